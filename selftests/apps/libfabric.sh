#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# fi_pingpong on libfabric's verbs provider.

# shellcheck source=selftests/apps/lib.sh
. "$(dirname "$0")/lib.sh"

# fabric ENDPOINT SIZE [OPTION...]
fabric()
{
	local port=$((20000 + tap_count))
	local command=(fi_pingpong -p verbs -c -I "$ITERATIONS" -e "$1" -S "${@:2}")

	serve h1 "$port" "${command[@]}" -d "$H1_DEVICE" -B "$port"
	connect h0 "${command[@]}" -d "$H0_DEVICE" -P "$port" "$H1_CONTROL"
	expect "$(grep -Ec " $ITERATIONS +=$ITERATIONS " <<<"$output")" -eq 2 "ends with a result"
}

cases()
{
	check_rc "fi_pingpong -c -e msg" fabric msg 20000
	check_rc "fi_pingpong -c -e rdm" fabric rdm 20000
	full || return 0

	check_rc "fi_pingpong -c -e msg, inline" fabric msg 64
	check_rc "fi_pingpong -c -e rdm, inline and tagged" fabric rdm 64 -m tagged
	check_rc "fi_pingpong -c -e rdm, by rendezvous" fabric rdm 200000
}

lab_up
on_each_network cases
finish
