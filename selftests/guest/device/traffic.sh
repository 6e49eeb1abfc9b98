#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Debian's own RC programs, unchanged.  The client is always on h0.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups env -i)

# devinfo [COMMAND-PREFIX...]
devinfo()
{
	local output

	output=$(on h0 "$@" ibv_devinfo -v -d mr0) || fail "ibv_devinfo failed: $output"
	expect_match "$output" 'hca_id:\s+mr0$'
	expect_match "$output" 'vendor_id:\s+0x24d52$'
	expect_match "$output" 'state:\s+PORT_ACTIVE'
	expect_match "$output" 'active_mtu:\s+4096'
	expect_match "$output" 'link_layer:\s+Ethernet'
	expect_match "$output" "GID\[ *$H0_GID4\]:\s+::ffff:$H0_IP4,"
	expect_match "$output" "GID\[ *$H0_GID6\]:\s+fd00::2,"
}

# counted KIND SERVER VERSION COMMAND...
counted()
{
	moves h0 "$2" tx_packets "$ITERATIONS" "$1" h0 "${@:2}"
}

# programs SERVER VERSION WHERE PERFTEST...
programs()
{
	local program

	check "ibv_rc_pingpong -c $3" counted pingpong "$1" "$2" ibv_rc_pingpong -s 20000
	for program in "${@:4}"; do
		check "$program $3" counted perftest "$1" "$2" "$program"
	done
}

statistics()
{
	# Newer releases of iproute2 give each counter a line.
	expect_match "$(rdma statistic show link mr1/1 | xargs)" " rx_packets [1-9].* ud_rx_dropped [0-9]"
}

lab_up

check "ibv_devinfo -v" devinfo
check "ibv_devinfo -v, unprivileged" devinfo "${NOBODY[@]}"
programs h1 4 "over IPv4" ib_{send,write,read}_{bw,lat}
programs h1 6 "over IPv6" ib_read_bw
programs h0 4 "within one host" ib_write_bw
check "ibv_rc_pingpong -c -e, unprivileged" \
	counted pingpong h1 4 "${NOBODY[@]}" ibv_rc_pingpong -s 20000 -e
check "rdma statistic shows the counters" statistics

finish
