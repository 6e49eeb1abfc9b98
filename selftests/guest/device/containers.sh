#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Containers on a macvlan or an ipvlan of a device's netdev, VRFs, and exclusive namespaces.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

POD4=10.0.0.10
POD6=fd00::10

# gid_of DEVICE ADDRESS: the index of an IPv4 address.
gid_of()
{
	local path

	# shellcheck disable=SC2086 # its four numbers
	path=$(grep -l "$(printf 'ffff:%02x%02x:%02x%02x$' ${2//./ })" \
		"/sys/class/infiniband/$1"/ports/1/gids/*) && echo "${path##*/}"
}

lacks_gid()
{
	! gid_of "$@"
}

# make_pod KIND [OPTION...]: beside h0, on its subnet.  Its lo stays down.
make_pod()
{
	ip netns add pod && ip -n h0 link add link eth0 name pod0 netns pod type "$@" &&
		ip -n pod -batch - <<-EOF || return
			link set pod0 up
			address add $POD6/64 dev pod0 nodad
			address add $POD4/24 dev pod0
			route add default via 10.0.0.1
			route add default via fd00::1
		EOF
	# The last pod had these addresses, and another MAC.
	ip -n switch neighbour flush dev h0 && await "the pod's GID" gid_of mr0 "$POD4"
}

remove_pod()
{
	ip netns del pod && await "the pod's GID to go" lacks_gid mr0 "$POD4"
}

# rping_from CLIENT SERVER ADDRESS [OPTION...]
rping_from()
{
	serve "$2" cm rping -s -a "$3" -C 3 -V -S 20000
	connect "$1" rping -c -a "$3" -C 3 -V -S 20000 "${@:4}"
}

connects_both_ways()
{
	rping_from pod h1 "$H1_IP4"
	rping_from pod h1 "$H1_IP6"
	rping_from h1 pod "$POD4"
	rping_from h1 pod "$POD6"
}

# refuses STATUS REGEX HOST COMMAND...
refuses()
{
	exits_with "$1" "$2" on "${@:3}"
}

shared_device()
{
	make_pod "$@" || exit
	connects_both_ways
	on pod metaroce doctor "$H1_IP4" || exit
	[[ $1 == macvlan ]] || remove_pod
}

own_firewall_and_routes()
{
	on pod nft 'add table inet pod; add chain inet pod out { type filter hook output priority 0; }
		add rule inet pod out udp dport 2766 drop' || exit
	refuses 1 "1 sent, 1 lost" pod metaroce ping -t 300 "$H1_IP4"
	on h0 metaroce ping "$H1_IP4" && on pod nft flush ruleset || exit
	ip -n pod route add prohibit "$H1_IP4" || exit
	refuses 1 "Permission denied" pod metaroce ping -S "$POD4" "$H1_IP4"
	ip -n pod route del prohibit "$H1_IP4" && on pod metaroce ping "$H1_IP4"
}

host_and_pod_keep_apart()
{
	local command=(ibv_rc_pingpong -n 1000000 -e -p $((20000 + tap_count)))

	refuses 1 "belongs to another network namespace" pod metaroce set tx_flows=1
	serve h1 "${command[-1]}" "${command[@]}" -d mr1 -g "$H1_GID4"
	refuses 1 "Failed to modify QP to RTR" h0 "${command[@]}" -d mr0 \
		-g "$(gid_of mr0 "$POD4")" "$H1_CONTROL"
	kill "${started[server]}"

	command[-1]=$((21000 + tap_count))
	serve h1 "${command[-1]}" "${command[@]}" -d mr1 -g "$H1_GID4"
	start client h0 "${command[@]}" -d mr0 -g "$H0_GID4" "$H1_CONTROL"
	await "the host's connection" eval "on h0 metaroce paths | grep -q ibv_rc_pingpong"
	expect "$(on pod metaroce paths)" = "no connections" "what the pod sees"
}

talks_to_itself()
{
	rping_from pod pod "$POD4"
	rping_from pod pod "$POD6"
}

own_device()
{
	local command=(ibv_rc_pingpong -c -n 5 -p $((20000 + tap_count)))

	on pod rdma link add mrpod type metaroce netdev pod0 || exit
	await "its GID" gid_of mrpod "$POD4"
	connects_both_ways
	serve h1 "${command[-1]}" "${command[@]}" -d mr1 -g "$H1_GID4"
	connect pod "${command[@]}" -d mrpod -g "$(gid_of mrpod "$POD4")" "$H1_IP4"
	on pod metaroce ping "$H1_IP4" && on pod metaroce doctor "$H1_IP6"
}

# The namespace ends with its last process, while the peer still sends to it.
pod_ends_under_traffic()
{
	serve h1 cm rping -s -a "$H1_IP4" -S 60000
	start client pod rping -c -a "$H1_IP4" -S 60000
	await "traffic" has_counted h0 rx_packets $(($(counter h0 rx_packets) + 100))
	ip netns del pod && pkill -KILL -f "^rping -c" || exit
	await "the pod's GID to go" lacks_gid mr0 "$POD4"
	pingpong h0 h1 4 ibv_rc_pingpong
}

# The netdev joins it after the link was made.
in_a_vrf()
{
	ip -n h0 -batch - <<-EOF || exit
		link add red up type vrf table 7
		link set eth0 master red
		address replace $H0_IP6/64 dev eth0 nodad
		route add default via 10.0.0.1 vrf red
		route add default via fd00::1 vrf red
	EOF
	pingpong h0 h1 4 ibv_rc_pingpong
	rping_from h0 h1 "$H1_IP4" -I "$H0_IP4"
	rping_from h1 h0 "$H0_IP6"
	refuses 0 "^warning .*in a VRF" h0 metaroce doctor "$H1_IP4"
}

process_in_a_vrf()
{
	local command=(ibv_rc_pingpong -c -n 5 -p $((20000 + tap_count)))

	[[ $(ip -n h0 link show master red) == *eth0* ]] || fail "eth0 is in no VRF"
	on h0 rdma link delete mr0 || exit
	serve h1 "${command[-1]}" "${command[@]}" -d mr1 -g "$H1_GID4"
	connect h0 metaroce run --netdev eth0 -- "${command[@]}" -d mru0 -g 0 "$H1_CONTROL"
	serve h1 cm rping -s -a "$H1_IP6" -C 3 -V
	connect h0 metaroce run --netdev eth0 -- rping -c -a "$H1_IP6" -C 3 -V
}

sees()
{
	[[ $(on "$1" rdma dev show) == *"$2:"* ]]
}

# It can change only once all other namespaces have ended.
set_mode()
{
	rdma system set netns "$1" 2>/dev/null
}

exclusive_namespaces()
{
	ip -batch - <<-EOF || exit
		netns add one
		netns add two
		link add eth0 netns one type veth peer name eth0 netns two
	EOF
	ip -n one address add 10.5.0.1/24 dev eth0 && ip -n one link set eth0 up || exit
	ip -n two address add 10.5.0.2/24 dev eth0 && ip -n two link set eth0 up || exit
	on one rdma link add mra type metaroce netdev eth0 &&
		on two rdma link add mrb type metaroce netdev eth0 || exit
	{ sees one mra && sees two mrb; } || fail "a namespace lacks its link"
	{ ! sees one mrb && [[ ! $(rdma dev show) ]]; } || fail "a link shows in another namespace"
	await "an echo" on one metaroce ping 10.5.0.2

	ip netns add three && on one rdma dev set mra netns three || exit
	expect_match "$(on three metaroce stats)" "^mra "
	on three metaroce ping --source 10.5.0.1 10.5.0.2 && on three metaroce set tx_flows=8
}

lab_up
check "a pod on an ipvlan uses the host's device" shared_device ipvlan mode l2
check "so does one on a macvlan" shared_device macvlan
check "it goes by its own firewall and routes" own_firewall_and_routes
check "it cannot change the device or see the host's connections, nor the host use its address" \
	host_and_pod_keep_apart
check "it talks to itself while lo is down" talks_to_itself
check "it can have a device of its own" own_device
check "it can end under traffic" pod_ends_under_traffic
check "a netdev in a VRF works with default sysctls" in_a_vrf
check "so it does for a device in a process" process_in_a_vrf
lab down

await "exclusive mode" set_mode exclusive
check "in exclusive mode a link belongs to its namespace, and can be moved" exclusive_namespaces
ip -all netns delete
await "shared mode" set_mode shared
finish
