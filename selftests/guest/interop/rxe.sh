#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Our datagrams are plain RoCEv2: rxe, which checks the ICRC, is the judge.

# shellcheck source=selftests/both/apps/lib.sh
. "$(dirname "$0")/../../both/apps/lib.sh"

# exchange VERSION SIZE: rxe's host has no control address, so it is the client.
exchange()
{
	# shellcheck disable=SC2034 # read through "of"
	local H0_CONTROL=$H0_IP4

	moves h0 h0 ud_tx_packets "$ITERATIONS" pingpong h1 h0 "$1" ibv_ud_pingpong -s "$2"
}

lab_up --hosts 1 --driver metaroce,rxe

check "ibv_ud_pingpong -c with rxe over IPv4" exchange 4 2048
check "ibv_ud_pingpong -c with rxe over IPv6" exchange 6 2048
check "ibv_ud_pingpong -c with rxe, padded" exchange 4 1001

# Loaded, it would keep UDP port 4791 from later tests.
lab down
modprobe -r rdma_rxe || bail_out "cannot unload rxe"
finish
