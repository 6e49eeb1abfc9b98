#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Adding and deleting devices, and what is left when their netdev or namespace goes.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

# add HOST DEVICE NETDEV
add()
{
	on "$1" rdma link add "$2" type metaroce netdev "$3"
}

is_gone()
{
	[[ ! -e /sys/class/infiniband/$1 ]]
}

# refused MESSAGE HOST DEVICE NETDEV
refused()
{
	local before output

	before=$(ls /sys/class/infiniband)
	! output=$(add "${@:2}" 2>&1) || fail "accepted"
	expect_match "$output" "$1"
	expect "$(ls /sys/class/infiniband)" = "$before" devices
}

# new_host NAME: a namespace with only a netdev, d0.
new_host()
{
	ip netns add "$1" && ip -n "$1" link add d0 up type dummy
}

add_and_delete()
{
	local round

	new_host spare || exit
	for round in first second; do
		add spare extra d0 || fail "the $round add failed"
		expect_match "$(on spare rdma link show extra/1)" 'state ACTIVE .* netdev d0'
		expect_match "$(on spare ss -Hlun)" ':2766 '
		on spare rdma link delete extra || exit
		is_gone extra || fail "the device is still there"
		expect "$(on spare ss -Hlun)" = "" "UDP sockets"
	done
}

# From Linux 6.15, a dummy holds its instance lock while it tells of a change.
dummy_comes_up()
{
	ip -n spare link set d0 down && add spare extra d0 || exit
	start watcher spare ibv_asyncwatch -d extra
	await "the watcher" says watcher "async event FD"
	timeout "$PATIENCE" ip -n spare link set d0 up || exit
	await "the port" says watcher IBV_EVENT_PORT_ACTIVE
	expect_match "$(on spare rdma link show extra/1)" 'state ACTIVE'
	timeout "$PATIENCE" ip -n spare link set d0 carrier off || exit
	await "the carrier to go" says watcher IBV_EVENT_PORT_ERR
	expect "$(grep -c IBV_EVENT_PORT_ACTIVE "$SCRATCH/watcher")" -eq 1 "events for one change"
	ip -n spare link set d0 carrier on && on spare rdma link delete extra
}

counter_binds()
{
	on h0 rdma statistic qp set link mr0/1 auto type on || exit
	start waiter h0 ibv_rc_pingpong -d mr0 -g "$H0_GID4" -p $((20000 + tap_count))
	await "the QP" listens waiter $((20000 + tap_count))
	expect_match "$(on h0 rdma statistic qp show link mr0/1 | xargs)" \
		'cntn [0-9]+ .* tx_packets 0 '
	stop_started >/dev/null
	on h0 rdma statistic qp set link mr0/1 auto off
}

release_is_named()
{
	local release

	release=$(sed -n 's/^RELEASE := //p' "$TOP/Makefile")
	expect "$(metaroce --version)" = "metaroce $release" "the program's release"
	expect "$(</sys/module/metaroce/version)" = "$release" "the release in kernel/release.h"
}

port_in_use()
{
	start holder spare python3 -Suc "import signal, socket
s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('', $1)); print('bound'); signal.pause()"
	await "the socket" says holder bound
	dmesg --clear
	refused "Address already in use" spare extra d0
	expect_match "$(dmesg)" "port $1"
	expect "$(on spare ss -Hlun | wc -l)" -eq 1 "UDP sockets"
}

rxe_holds_the_port()
{
	ip netns attach initial 1 && ip link add d0 up type dummy && modprobe rdma_rxe || exit
	# Newer kernels' rxe takes the port only with its first link.
	ip link add d1 up type dummy && rdma link add holder type rxe netdev d1 || exit
	dmesg --clear
	refused "Address already in use" initial extra d0
	expect_match "$(dmesg)" '4791.*rxe|rxe.*4791'
	rdma link delete holder && ip link delete d1 || exit
	modprobe -r rdma_rxe && add initial extra d0 && ip link delete d0 && ip netns delete initial
}

distinct_guids()
{
	local guids

	guids=$(sort -u /sys/class/infiniband/mr[01]/node_guid | grep -cv '^[0:]*$')
	expect "$guids" -eq 2 "distinct GUIDs"
}

renamed()
{
	rdma dev set mr0 name renamed || exit
	H0_DEVICE=renamed pingpong h0 h1 4 ibv_rc_pingpong
	rdma dev set renamed name mr0
}

# interrupted HOST COMMAND...: COMMAND must take HOST's device from under a
# transfer, which must then end with an error and not hang.
interrupted()
{
	local command=(ib_write_bw -F -n 1000000 -p $((20000 + tap_count))) before

	before=$(counter "$1" tx_packets) || exit
	serve h0 "${command[-1]}" "${command[@]}" -d mr0 -x "$H0_GID4"
	start client "$1" "${command[@]}" -d "mr${1#h}" -x "$(of "$1" GID4)" "$H0_CONTROL"
	await "the transfer" has_counted "$1" tx_packets $((before + 100))
	timeout "$PATIENCE" "${@:2}" || exit
	await "the device to go" is_gone "mr${1#h}"
	wait "${started[client]}"
	expect_match "$?: $(<"$SCRATCH/client")" '^1: '
	# It either polls a flushed request or posts a new one first.
	says client "Completion with error|Couldn't post send"
}

# Only a process of another namespace can hold the device and not the namespace.
namespace_deleted()
{
	add spare extra d0 || exit
	start watcher h0 ibv_asyncwatch -d extra
	await "the watcher" says watcher "async event FD"
	ip netns delete spare || exit
	await "the device to go" is_gone extra
	await "the event" says watcher IBV_EVENT_DEVICE_FATAL
}

netdev_moved()
{
	ip -n h3 link set eth0 name moved netns h2 || exit
	await "the device to go" is_gone mr3
}

unload()
{
	timeout "$PATIENCE" modprobe -r metaroce || exit
	is_gone mr0 || fail "a device is still there"
	expect "$(on h0 ss -Hlun)" = "" "UDP sockets"
}

loads_on_demand()
{
	[[ ! -e /sys/module/metaroce ]] || fail "the module is already loaded"
	lab_up
	pingpong h0 h1 4 ibv_rc_pingpong
}

lab_up --hosts 4 --paths 1

check "a link can be added, deleted and added again" add_and_delete
check "a link on a dummy comes up, and says so once" dummy_comes_up
check "a counter binds to a QP" counter_binds
check "the module and the program name the release" release_is_named
check "the module keeps ib_uverbs loaded" test -e /sys/module/ib_uverbs/holders/metaroce
check "a netdev takes one link" refused "File exists" h0 extra eth0
check "a name in use is refused" refused "File exists" spare mr0 d0
check "a missing netdev is refused" refused "No such device" spare extra eth0
check "UDP port 2766 in use is named" port_in_use 2766
check "UDP port 4791 in use is named" port_in_use 4791
check "rxe holding port 4791 is named" rxe_holds_the_port
check "devices have distinct node GUIDs" distinct_guids
check "a renamed device still works" renamed
check "deleting the link ends a transfer" interrupted h1 rdma link delete mr1
check "deleting the netdev ends a transfer" interrupted h2 ip -n h2 link delete eth0
check "deleting the namespace removes an open device" namespace_deleted
check "moving the netdev to another namespace removes the device" netdev_moved
check "unloading the module removes its devices and sockets" unload
check "adding a link loads the module again" loads_on_demand

finish
