#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# fi_pingpong on libfabric's verbs provider.

# shellcheck source=selftests/both/apps/middleware.sh
. "$(dirname "$0")/middleware.sh"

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
