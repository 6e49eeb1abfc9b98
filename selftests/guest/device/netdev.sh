#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A device follows its netdev's addresses, state and MTU.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

# shows HOST REGEX: of ibv_devinfo's output, which is left in $info.
shows()
{
	info=$(on "$1" ibv_devinfo -v -d "$(of "$1" DEVICE)") && [[ $info =~ $2 ]]
}

# use_address HOST ADDRESS: make it the host's GID4 or GID6, once it is a GID.
use_address()
{
	local version=6 gid=$2

	[[ $2 == *:* ]] || version=4 gid=::ffff:$2
	await "a GID for $2" shows "$1" "GID\[ *([0-9]+)\]:\s+$gid,"
	printf -v "${1^^}_GID$version" %s "${BASH_REMATCH[1]}"
}

lacks_gid()
{
	! shows "$1" "$2," && [[ $info == *hca_id* ]]
}

# both_kinds VERSION: RC and UD from h0 to h1.
both_kinds()
{
	moves h0 h1 tx_packets "$ITERATIONS" pingpong h0 h1 "$1" ibv_rc_pingpong
	moves h0 h1 ud_tx_packets "$ITERATIONS" pingpong h0 h1 "$1" ibv_ud_pingpong -s 512
}

vlan()
{
	local n

	for n in 0 1; do
		ip -n "h$n" -batch - <<-END || exit
		link add vlan7 link direct up type vlan id 7
		address add 10.7.0.$((n + 1))/24 dev vlan7
		address add fd07::$((n + 1))/64 dev vlan7 nodad
		END
		use_address "h$n" "10.7.0.$((n + 1))"
		use_address "h$n" "fd07::$((n + 1))"
	done
	both_kinds 4
	both_kinds 6
	expect "$(ip netns exec h1 cat /sys/class/net/vlan7/statistics/rx_packets)" \
		-ge $((4 * ITERATIONS)) "tagged packets"

	serve h1 cm rping -s -V -C 5 -a 10.7.0.2
	connect h0 rping -c -V -C 5 -a 10.7.0.2

	ip -n h0 link delete vlan7 || exit
	await "the GID to go" lacks_gid h0 10.7.0.1
}

has_link_local()
{
	[[ $(ip -n "$1" address show dev direct -tentative) == *fe80::* ]]
}

link_local()
{
	local host

	for host in h0 h1; do
		shows "$host" "GID\[ *0\]:\s+fe80:" || fail "GID 0 is not link-local: $info"
		await "a link-local address" has_link_local "$host"
	done
	H0_GID6=0 H1_GID6=0 both_kinds 6
}

# port STATE EVENT
port()
{
	await "$2" says watcher "$2"
	shows h0 "state:\s+$1" || fail "the port is not $1: $info"
}

# down_and_up HOST: set the host's end of the cable down, and up again.
down_and_up()
{
	start watcher h0 ibv_asyncwatch -d "$H0_DEVICE"
	await "the watcher" says watcher "async event FD"
	ip -n "$1" link set direct down || exit
	port PORT_DOWN IBV_EVENT_PORT_ERR
	ip -n "$1" link set direct up || exit
	port PORT_ACTIVE IBV_EVENT_PORT_ACTIVE
	use_direct_addresses
	both_kinds 4
}

use_direct_addresses()
{
	use_address h0 10.2.0.1
	use_address h1 10.2.0.2
}

# mtu NETDEV-MTU ACTIVE-MTU
mtu()
{
	ip -n h0 link set direct mtu "$1" && ip -n h1 link set direct mtu "$1" || exit
	shows h0 "active_mtu:\s+$2 " || fail "the active MTU is not $2: $info"
	use_direct_addresses
	pingpong h0 h1 4 ibv_rc_pingpong -m "$2" -s 20000
	pingpong h0 h1 4 ibv_ud_pingpong -s "$2"
}

# rdma_cm leaves room for RoCE's headers, which over IPv6 are 8 bytes shorter than ours.
rdma_cm_at_mtu()
{
	local mtu n

	for n in 0 1; do
		ip -n "h$n" address add "fd02::$((n + 1))/64" dev direct nodad || exit
		use_address "h$n" "fd02::$((n + 1))"
	done
	for mtu; do
		ip -n h0 link set direct mtu "$mtu" && ip -n h1 link set direct mtu "$mtu" || exit
		serve h1 cm rping -s -V -C 3 -S 20000 -a fd02::2
		connect h0 rping -c -v -V -C 3 -S 20000 -a fd02::2
		expect_match "$output" "^ping data: rdma-ping-2: "
	done
}

# A slow link keeps the transfer going until it has been cut.
outage()
{
	local command=(ibv_rc_pingpong -c -e -n 100 -p 20000) before host

	use_direct_addresses
	# On a slow machine the commands below make the outage several seconds long.
	for host in 0 1; do
		on "h$host" devlink dev param set "platform/metaroce-direct$host" \
			name min_timeout_ms value 60000 cmode runtime || exit
	done
	before=$(counter h0 tx_packets)
	tc -n h0 qdisc add dev direct root netem delay 500ms || exit
	serve h1 20000 "${command[@]}" -d "$H1_DEVICE" -g "$H1_GID4"
	start client h0 "${command[@]}" -d "$H0_DEVICE" -g "$H0_GID4" "$H1_CONTROL"
	await "the transfer" has_counted h0 tx_packets $((before + 10))

	# One ip does both, so that a slow machine does not lengthen the outage.
	{
		echo "link set direct down"
		await "the link to go down" grep -q DOWN "/sys/class/infiniband/$H1_DEVICE/ports/1/state"
		sleep 1
		echo "link set direct up"
	} | ip -n h1 -batch - || exit
	tc -n h0 qdisc delete dev direct root
	succeeds client
	succeeds server
}

# VLANs and link-local addresses need a link that no router divides.
lab_up --driver none --paths 1
ip link add direct netns h0 type veth peer name direct netns h1
H0_DEVICE=direct0 H1_DEVICE=direct1
for n in 0 1; do
	ip -n "h$n" link set direct up
	ip -n "h$n" address add "10.2.0.$((n + 1))/24" dev direct
	on "h$n" rdma link add "direct$n" type metaroce netdev direct || bail_out "cannot add a device"
done

check "a VLAN's addresses are GIDs that carry traffic" vlan
check "link-local GID 0 carries traffic" link_local
check "the port follows its netdev down and up" down_and_up h0
check "the port follows the carrier" down_and_up h1
check "a connection outlasts a second without a link" outage
check "netdev MTU 1500 gives 1024" mtu 1500 1024
check "netdev MTU 4100 leaves no room for 4096" mtu 4100 2048
check "netdev MTU 9000 gives 4096" mtu 9000 4096
check "rdma_cm connects over IPv6 where only RoCE's headers would fit" rdma_cm_at_mtu 2144 4192 4199

rdma link delete direct0
rdma link delete direct1
finish
