#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The native benchmark can run each of its players, here and between two hosts.
# Under the sandbox.  No figure is judged.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

# measures PLAYERS OPTION...: each player gets a figure, which is also kept.
measures()
{
	local output player

	output=$(on h0 "$TOP/tools/bench/native/bench" --runs 1 --shorten 30 --output "$SCRATCH" \
		--players "$1" "${@:2}" 2>&1) || fail "$output"
	for player in ${1//,/ }; do
		expect_match "$output" "^  $player +[0-9.]*[1-9][0-9.]* (Gbit/s|us) "
		grep -q "\"$player\"" "$SCRATCH/results.json" || fail "$player's figure was not kept"
	done
}

on_its_own_veth()
{
	measures sockets,ucx-plain,loop,libfabric,ucx-verbs,psp,dpdk,dpdk-loop \
		--rows loss-5,send-lat,psp-lat,dpdk-write-1m
	grep -q '<svg' "$SCRATCH/native-loss.svg" || fail "it drew no plot"
}

between_hosts()
{
	measures sockets,loop --rows send-1m,loss-1 --server "nsenter --net=/run/netns/h1" \
		--netdev eth0 --address "$H1_IP4"
	! grep '"loss-1"' "$SCRATCH/results.json" || fail "it impaired hosts that are not its own"
}

lab_up --paths 1
release_devices
check "the native benchmark runs on a veth of its own" on_its_own_veth
check "MPI runs in it on the device and on TCP" measures mpi,mpi-tcp-plain --rows all-reduce
check "the native benchmark runs between two hosts" between_hosts
finish
