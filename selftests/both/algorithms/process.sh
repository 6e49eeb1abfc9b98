#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "metaroce run --algorithm".  Under selftests/lib/sandbox.

# shellcheck source=selftests/both/algorithms/lib.sh
. "$(dirname "$0")/lib.sh"

our()
{
	on h0 "${as_user[@]}" metaroce "$@"
}

# stray DEFINITION: print the name of a file that has the mistake.
stray()
{
	printf '#define %s\n#include "%s"\n' "$1" "$SOURCES/stray.c" >"$SCRATCH/stray.c"
	echo "$SCRATCH/stray.c"
}

mistakes_are_refused()
{
	echo "int broken = ;" >"$SCRATCH/broken.c"
	echo "int empty;" >"$SCRATCH/empty.c"
	exits_with 125 "broken.c:1:14: error: " our run --algorithm "$SCRATCH/broken.c" true
	exits_with 125 "No such file" our run --algorithm "$SCRATCH/none.c" true
	exits_with 2 "has no METAROCE_CC_ALGORITHM" our run --algorithm "$SCRATCH/empty.c" true
	exits_with 2 "is no name for" our run --algorithm "$(stray 'NAME "a,b"')" true
	exits_with 2 "'adaptive' already" our run --algorithm "$(stray 'NAME "adaptive"')" true
	exits_with 2 "another release" our run --algorithm "$(stray OTHER_ABI)" true
	exits_with 2 "given twice" our run --algorithm "$EXAMPLE" --algorithm "$EXAMPLE" true
}

shared_directory_is_refused()
{
	local user=${SELFTEST_USER-$EUID}

	install -d -o "$user" -m 777 "$SCRATCH/metaroce-algorithms-$user" || exit
	TMPDIR=$SCRATCH exits_with 125 "not a directory of yours alone" our run --algorithm "$EXAMPLE" true
}

# runs NAME COUNTER: Writes arrive, and the algorithm's count outlasts their process.
runs()
{
	perftest h0 h1 4 ib_write_bw
	prints "algorithm $1 " our stats
	prints "^ +$2 +[1-9][0-9]*$" our stats
}

can_be_set_by_name()
{
	our set algorithm=baseline && prints "algorithm baseline " our stats
	our set algorithm=swift && prints "algorithm swift " our stats
	exits_with 1 "must be baseline or adaptive or swift" our set algorithm=cubic
}

lab_up --paths 1
export_lab
check "mistakes are refused, with the compiler's words or ours" mistakes_are_refused
check "a directory that others can write is refused" shared_directory_is_refused

use_device --netdev eth0 --algorithm "$EXAMPLE" --impair loss=5
check "the example runs, and counts its cuts" runs swift cc_1
check "metaroce set knows it by name" can_be_set_by_name
with_library=(metaroce run --netdev lo --algorithm "$EXAMPLE" --set algorithm=adaptive --
	env METAROCE_NETDEVS=eth0)
run both/algorithms/choose

use_device --netdev eth0 --algorithm "$SOURCES/nonsense.c"
ITERATIONS=5
check "data arrives under nonsense, and the last counter is shown" runs nonsense cc_63
finish
