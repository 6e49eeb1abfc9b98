#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The first release's provider on today's module: the verbs tests that lean on the
# shared rings and commands, or with SELFTEST_FULL all of them.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "$0")/../../lib/verbs.sh"

RELEASED=$TOP/build/released-provider/build/lib

if [[ ! -e $RELEASED/libmetaroce.so.1 ]]; then
	skip "the released provider" "this copy of the tree has no git history to take it from"
	finish
fi

lab_up --mtu 9000
export_lab
export LD_LIBRARY_PATH=$RELEASED RDMAV_DRIVERS=$RELEASED/libmetaroce

check "the tests load it" expect_match "$(ldd "$TOP/build/selftests/both/verbs/cq")" \
	"libmetaroce.so.1 => $RELEASED/"
if [[ ${SELFTEST_FULL-} ]]; then
	run_all_variants
	finish
fi
for program in cq datagram posting srq window wr; do
	check "verbs/$program" harness "both/verbs/$program" "${LOSSY_VARIANTS[@]/#/-V}"
done
finish
