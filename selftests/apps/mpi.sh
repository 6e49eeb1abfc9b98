#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Open MPI over UCX, with one rank on each of eight hosts.

# shellcheck source=selftests/apps/lib.sh
. "$(dirname "$0")/lib.sh"

HOSTS=8

collectives()
{
	local host before=() rounds=1 bytes=65536

	! full || rounds=5 bytes=262144
	for ((host = 0; host < HOSTS; host++)); do
		before+=("$(counter "h$host" tx_bytes)")
	done
	start job h0 "$TOP/tools/lab/mpirun" "$TOP/build/tools/bench/collectives" "$bytes" "$rounds"
	succeeds job
	expect_match "$output" "all-reduce on $HOSTS ranks: every value correct"
	expect_match "$output" "all-to-all on $HOSTS ranks: every value correct"
	for ((host = 0; host < HOSTS; host++)); do
		expect "$(counter "h$host" tx_bytes)" -ge \
			$((before[host] + rounds * bytes * (HOSTS - 1))) "tx_bytes of h$host"
	done
}

cases()
{
	check_rc "all-reduce and all-to-all on $HOSTS hosts" collectives
}

PATIENCE=400
lab_up --hosts "$HOSTS"
on_each_network cases
finish
