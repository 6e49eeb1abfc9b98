#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "metaroce run", the other commands on its device, and the hub.  Under the sandbox.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

OTHER_USER=(setpriv --reuid 65533 --regid 65533 --clear-groups)

# as_owner HOST COMMAND...
as_owner()
{
	on "$1" "${as_user[@]}" "${@:2}"
}

# prints REGEX COMMAND...
prints()
{
	local output

	output=$("${@:2}" 2>&1) || fail "status $?: $output"
	expect_match "$output" "$1"
}

bad_command_lines()
{
	local run=(as_owner h0 metaroce run)

	exits_with 2 "needs a program" "${run[@]}"
	exits_with 2 "try 'metaroce run --help'" "${run[@]}" --bogus true
	exits_with 2 "netdev is empty" "${run[@]}" --netdev '' true
	exits_with 2 "given twice" "${run[@]}" --netdev eth0,eth0 true
	exits_with 2 "no setting 'flows'" "${run[@]}" --set flows=1 true
	exits_with 2 "tx_flows must be from" "${run[@]}" --set tx_flows=-1 true
	exits_with 2 "algorithm must be" "${run[@]}" --set algorithm=other true
	exits_with 2 "percentage" "${run[@]}" --impair loss=101 true
	exits_with 2 "such as 500us" "${run[@]}" --impair delay=5 true
	exits_with 125 "no netdev eth9" "${run[@]}" --netdev eth9 true
	exits_with 127 "no-such-program" "${run[@]}" no-such-program
	exits_with 7 "^its own$" "${run[@]}" sh -c 'echo its own; exit 7'
	exits_with 1 "no setting 'flows'" as_owner h0 metaroce set flows=1
	exits_with 1 "none of loss" as_owner h0 metaroce impair lose=1
}

default_netdev()
{
	prints "netdev eth0" as_owner h0 metaroce run metaroce stats
	prints "netdev lo" "${as_user[@]}" metaroce run metaroce stats
}

settings_reach_the_device()
{
	prints '"algorithm":"baseline".*"tx_flows":3,' \
		as_owner h0 metaroce run --set tx_flows=3 --set algorithm=baseline metaroce --json stats
}

# stream NUMBER: Writes from h0 to h1, until the check ends.
stream()
{
	local command=(ib_write_bw -d mru0 -F -D 600 -t 4 -p $((21000 + 10 * tap_count + $1)))

	start "server-$1" h1 "${command[@]}"
	await "the server to listen" listens "server-$1" "${command[-1]}"
	start "client-$1" h0 "${command[@]}" "$H1_CONTROL"
	await "the connection" has_connections h1 "$1"
}

qpns_of()
{
	on "$1" metaroce --json paths | grep -Eo '"qpn":[0-9]+,"peer_qpn"' | tr -dc '0-9\n'
}

has_connections()
{
	(($(qpns_of "$1" | wc -l) >= $2))
}

has_flows()
{
	[[ $(on h0 metaroce --json paths) == *'"delivered":'[1-9]* ]]
}

connection_is_shown()
{
	local qpn

	stream 1
	await "traffic" has_flows
	qpn=$(qpns_of h0)
	prints "qp $qpn .*$H1_IP4" as_owner h0 metaroce paths
	prints "qp $qpn .*$H1_IP4" as_owner h0 metaroce top --count 1 --interval 100
	prints "^ +tx_packets +[1-9]" as_owner h0 metaroce stats
	prints "^ +cc_6 +[0-9]+ tries to shorten" as_owner h0 metaroce stats
	prints '"error_state":0' as_owner h0 metaroce --json ping --qp "$(qpns_of h1)" "$H1_IP4"
}

without_loopback()
{
	local command=(rping -V -S 60000 -C 5 -a "$H0_IP4")

	ip -n h0 link set lo down || exit
	await "doctor to notice" eval "as_owner h0 metaroce doctor | grep -q '^warning.*lo up'"
	serve h0 cm "${command[@]}" -s
	connect h0 "${command[@]}" -c
	ip -n h0 link set lo up
}

ping_and_doctor()
{
	as_owner h0 metaroce ping "$H1_IP4" && as_owner h0 metaroce ping --size 4096 "$H1_IP6" &&
		as_owner h0 metaroce doctor "$H1_IP4" || exit
	as_owner h1 metaroce impair loss=100 || exit
	exits_with 1 "^problem" as_owner h0 metaroce doctor "$H1_IP4"
	as_owner h1 metaroce impair && as_owner h0 metaroce ping "$H1_IP4"
}

# The devices that stay open between checks are at the usual port.
other_udp_port()
{
	local with_device=("${as_user[@]}" metaroce run --set udp_port=2777 --)

	pingpong h0 h1 4 ibv_rc_pingpong
	start watcher h0 ibv_asyncwatch
	await "the watcher" says watcher "^mru0:"
	prints ":2777 " on h0 ss -Hlun
	exits_with 1 "only 'metaroce run --set'" as_owner h0 metaroce set udp_port=2766
}

batch_is_taken_apart()
{
	local qpns

	stream 1
	stream 2
	mapfile -t qpns < <(qpns_of h1)
	prints "^4$" on switch "$TOP/selftests/native/process/mixed-batch" "$H1_IP4" "${qpns[@]}" 77 "${qpns[@]}"
}

stopped_process_holds_up_no_command()
{
	local pid

	start watcher h0 ibv_asyncwatch
	await "the watcher" says watcher "^mru0:"
	pid=$(pgrep -P "${started[watcher]}")
	kill -STOP "$pid"
	prints "has it been stopped" as_owner h0 metaroce stats
	prints "mru0" on h0 "${with_device[@]}" ibv_devices
	kill -CONT "$pid"
}

other_user_is_kept_out()
{
	local directory

	exits_with 125 "user $SELFTEST_USER holds the UDP ports" on h0 "${OTHER_USER[@]}" metaroce run true
	exits_with 1 "only that user and root" on h0 "${OTHER_USER[@]}" metaroce set tx_flows=1
	exits_with 1 "only that user and root" on h0 "${OTHER_USER[@]}" metaroce impair loss=100
	for directory in "$TMPDIR"/metaroce-*; do
		exits_with 2 "Permission denied" "${OTHER_USER[@]}" ls "$directory"
	done
	# The hub does not rely on the program's good manners: it hangs up unasked.
	prints "^b''$" on h0 "${OTHER_USER[@]}" python3 -c 'import socket
hub = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
hub.settimeout(30)
hub.connect("\0metaroce-hub")
print(hub.recv(1))'
	exits_with 1 "Address already in use" on h0 "${OTHER_USER[@]}" python3 -c 'import socket
port = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
port.bind(("", 2766))'
}

# Root's own attempt leaves a hub for a moment.
root_can_become_a_user()
{
	prints mru0 on switch metaroce run "${as_user[@]}" ibv_devices
}

port_in_use_is_named()
{
	exits_with 125 "UDP port 2766 is in use" on switch python3 -c 'import socket, subprocess, sys
port = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
port.bind(("", 2766))
sys.exit(subprocess.call(["metaroce", "run", "true"]))'
}

# A copy of the hub asks for libmnl by a name that only LD_LIBRARY_PATH leads to.
hub_finds_its_libraries()
{
	local root=$SCRATCH/moved hub=lib/metaroce/metaroce-hub

	mkdir -p "$root"/{bin,lib/metaroce} && cp "$TOP/build/bin/metaroce" "$root/bin" &&
		cp "$TOP"/build/lib/metaroce/{libmetaroce-user.so,metaroce-hub} "$root/lib/metaroce" &&
		ln -s "$(ldd "$root/$hub" | awk '/libmnl/ { print $3 }')" "$root/lib/libMNL.so.0" &&
		LC_ALL=C sed -i 's/libmnl\.so\.0/libMNL.so.0/' "$root/$hub" || exit
	exits_with 125 "libMNL" unshare --net "$root/bin/metaroce" run true
	prints mru0 unshare --net env "LD_LIBRARY_PATH=$root/lib" "$root/bin/metaroce" run ibv_devices
}

port_events()
{
	start watcher h1 ibv_asyncwatch
	await "the watcher" says watcher "^mru0:"
	on h1 ip address add 10.99.0.1/32 dev eth0 || exit
	await "a GID" says watcher IBV_EVENT_GID_CHANGE
	prints "::ffff:10.99.0.1," on h1 "${with_device[@]}" ibv_devinfo -v
	on switch ip link set h1 down || exit
	await "the port to fail" says watcher IBV_EVENT_PORT_ERR
	on switch ip link set h1 up || exit
	await "the port to return" says watcher IBV_EVENT_PORT_ACTIVE
}

killed_hub_is_replaced()
{
	start watcher h0 ibv_asyncwatch
	await "the watcher" says watcher "^mru0:"
	on h0 sh -c 'pkill -KILL --ns $$ --nslist net -x metaroce-hub' || exit
	await "the device to fail" says watcher IBV_EVENT_DEVICE_FATAL
	prints "mru0" on h0 "${with_device[@]}" ibv_devices
}

no_hub_is_left()
{
	! pgrep -x metaroce-hub
}

hubs_end_by_themselves()
{
	await "the hubs to end" no_hub_is_left
	expect "$(find "$TMPDIR" -maxdepth 1 -name 'metaroce-*' | wc -l)" -eq 0 "directories left"
}

in_process || bail_out "start this through selftests/lib/sandbox"
lab_up
check "a bad command line is explained" bad_command_lines
check "the netdev is the default route's, or else loopback" default_netdev
check "rdma link shows it" prints "^link mru0/1 state ACTIVE .*netdev eth0" \
	as_owner h0 metaroce run rdma link show
check "--set reaches the device" settings_reach_the_device
check "paths, top, stats and ping show a connection" connection_is_shown
check "programs of one host connect while lo is down" without_loopback
check "ping and doctor find a peer, and miss a silent one" ping_and_doctor
check "data moves on another UDP port" other_udp_port
check "a batch for two processes reaches both" batch_is_taken_apart
check "a connection to nobody is refused" exits_with 255 "RDMA_CM_EVENT_REJECTED, error 8" \
	on h0 "${with_device[@]}" rping -c -C 1 -a "$H1_IP4"
check "a stopped process holds up no other" stopped_process_holds_up_no_command
check "a port that is in use is named" port_in_use_is_named
check "the hub finds its libraries where the program does" hub_finds_its_libraries
if [[ ${SELFTEST_USER-} ]]; then
	check "another user is kept out" other_user_is_kept_out
	check "a program that gives up root gets the device" root_can_become_a_user
else
	skip "other users" "a user namespace has only one; run this as root"
fi
check "addresses and the link give events" port_events
release_devices
check "the hubs end by themselves, and leave no file" hubs_end_by_themselves
check "a hub that is killed fails its devices, and is replaced" killed_hub_is_replaced
finish
