#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# run.sh [PROGRAM [HARNESS-OPTION...]]
#
# Connections that move verified data over a bond of four planes.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "$0")/../../lib/verbs.sh"

# Host N also has 10.2.N.0 to 10.2.N.3.
add_addresses()
{
	local n switch

	for n in 0 1; do
		printf "address add 10.2.$n.%d/32 dev eth0\n" 0 1 2 3 | ip -n "h$n" -batch - || return
	done
	for switch in switch{,1,2,3}; do
		printf 'route add 10.2.%d.0/24 via 10.0.%d.2\n' 0 0 1 1 | ip -n "$switch" -batch - || return
	done
}

lab_up --planes 4 --paths 1
add_addresses || bail_out "cannot add addresses"
export_lab

if (($#)); then
	run "both/planes/$1" "${@:2}"
	finish
fi
for source in "$TOP"/selftests/both/planes/*.c; do
	program=${source##*/}
	[[ $program == routed.c ]] || run "both/planes/${program%.c}"
done
finish
