#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Open MPI over UCX, with eight ranks.  Those with a device of their own share hosts.

# shellcheck source=selftests/both/apps/lib.sh
. "$(dirname "$0")/lib.sh"

RANKS=8
HOSTS=8
! in_process || HOSTS=4

collectives()
{
	local host before=() rounds=1 bytes=65536

	[[ ! ${SELFTEST_FULL-} ]] || rounds=5 bytes=262144
	for ((host = 0; host < HOSTS; host++)); do
		before+=("$(counter "h$host" tx_bytes)")
	done
	launch "$TOP/tools/lab/mpirun" -n "$RANKS" --oversubscribe "${as_rank[@]}" \
		"$TOP/build/tools/bench/collectives" "$bytes" "$rounds"
	expect_match "$output" "all-reduce on $RANKS ranks: every value correct"
	expect_match "$output" "all-to-all on $RANKS ranks: every value correct"
	for ((host = 0; host < HOSTS; host++)); do
		expect "$(counter "h$host" tx_bytes)" -ge \
			$((before[host] + rounds * bytes * (RANKS - 1))) "tx_bytes of h$host"
	done
}

cases()
{
	check_rc "all-reduce and all-to-all of $RANKS ranks on $HOSTS hosts" collectives
}

PATIENCE=400
lab_up --hosts "$HOSTS"
on_each_network cases
finish
