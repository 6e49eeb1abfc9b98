#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The extensions' example; and the provider under the newest rdma-core, with
# tests that between them call every entry of its table.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "$0")/../../lib/verbs.sh"

CURRENT=$TOP/build/current-rdma-core

example()
{
	expect "$(timeout "$PATIENCE" "$TOP/build/Documentation/examples/tags" mr0 "$H0_GID4")" = \
		$'received on tag 1\nreceived on tag 0' output
}

current()
{
	export PATH=$CURRENT/prefix/bin:$PATH LD_LIBRARY_PATH=$CURRENT/lib:$CURRENT/prefix/lib
	export RDMAV_DRIVERS=$CURRENT/lib/libmetaroce
	"$@"
}

is_loaded()
{
	local libraries

	libraries=$(ldd "$TOP/build/selftests/both/verbs/cq")
	expect_match "$libraries" "libibverbs.so.1 => $CURRENT/"
	expect_match "$libraries" "libmetaroce.so.1 => $CURRENT/"
	expect_match "$(ibv_devinfo -v -d mr0)" PORT_ACTIVE
}

run_rping()
{
	serve h1 cm rping -s -V -C 5 -a "$H1_IP4"
	connect h0 rping -c -V -C 5 -a "$H1_IP4"
}

lab_up --paths 1
export_lab
check "the example of the extensions runs" example

if [[ ! -d $CURRENT/prefix ]]; then
	skip "rdma-core 65" "micromamba is missing, which would fetch it from conda-forge"
	finish
fi
check "rdma-core 65 loads the provider" current is_loaded
check "its ibv_rc_pingpong" current pingpong h0 h1 4 ibv_rc_pingpong -e -N
check "its ibv_ud_pingpong" current pingpong h0 h1 6 ibv_ud_pingpong
check "its rping" current run_rping
for program in cq lifecycle region srq window wr; do
	check "verbs/$program under it" current harness "both/verbs/$program" -V lossy
done
finish
