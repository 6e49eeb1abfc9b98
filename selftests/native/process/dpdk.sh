#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The device on DPDK's ports: two of them on memif, and one against the device on
# sockets.  Under the sandbox.  frames.py has ARP and neighbour discovery in detail.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

EAL="--no-huge --no-pci"
GROUP=239.1.2.3

# Each host's options of "metaroce run", and the words before those.
# shellcheck disable=SC2034 # launch takes them by name
declare -a of_h0 of_h1 rights

# launch NAME HOST COMMAND...: as start, with that host's device.
launch()
{
	local -n options=of_$2
	local with_device=("${rights[@]}" metaroce run "${options[@]}" --)

	start "$@"
}

# both PORT ADDRESS COMMAND...: the server on h1, and then the client, who is given ADDRESS.
both()
{
	launch server h1 "${@:3}"
	await "the server to listen" listens server "$1"
	launch client h0 "${@:3}" "$2"
	output=
	succeeds client
	succeeds server
}

# use_memifs COUNT [OPTION...]: h1 is their server.
use_memifs()
{
	local number role=client host ports

	for host in 0 1; do
		ports=
		for ((number = 0; number < $1; number++)); do
			ports+=" --vdev=net_memif$number,id=$number,role=$role,socket-abstract=no"
			ports+=",socket=$SCRATCH/memif-$tap_count-$number"
		done
		declare -n options=of_h$host
		options=(--dpdk "$EAL$ports" --address "10.9.0.$((host + 1))/24,fd00:9::$((host + 1))/64"
			 "${@:2}")
		role=server
	done
	rights=("${as_user[@]}")
}

# use_port VDEV [OPTION...]: h0 has that and 10.9.0.1, and h1 is on sockets, at the cable's end.
use_port()
{
	of_h0=(--dpdk "$EAL --vdev=$1" --address "10.9.0.1/24,fd00:9::1/64" "${@:2}")
	# shellcheck disable=SC2034
	of_h1=(--netdev cable)
	rights=()
}

# perftests GID-INDEX PROGRAM...: the long cases run all five programs, whichever are named.
perftests()
{
	local program port=$((20000 + tap_count))

	[[ ! ${SELFTEST_FULL-} ]] || set -- "$1" ib_{write,send,read}_bw ib_{write,send}_lat
	for program in "${@:2}"; do
		both "$port" "$H1_CONTROL" "$program" -d mru0 -x "$1" -F -n "$ITERATIONS" -p "$port"
		expect_perftest_result
	done
}

every_byte()
{
	local verify=$TOP/build/selftests/guest/machines/verify
	local common=(env -u SELFTEST_USER H1_IP4=none H1_IP6=none "LAB_FAULTS_MARK=$SCRATCH/none")

	launch server h1 "${common[@]}" H0_IP4=10.9.0.2 H0_IP6=fd00:9::2 SELFTEST_STAY=1 "$verify" \
		responder "$H1_CONTROL"
	launch client h0 "${common[@]}" H0_IP4=10.9.0.1 H0_IP6=fd00:9::1 SELFTEST_STAY=1 "$verify" \
		requester "$H1_CONTROL"
	succeeds client
	succeeds server
}

pingpongs()
{
	local program gid port=$((20000 + tap_count))

	for program in ibv_{rc,ud}_pingpong; do
		for gid in 0 1; do
			both "$port" "$H1_CONTROL" "$program" -c -d mru0 -g "$gid" -s 1000 \
				-n "$ITERATIONS" -p "$port"
			expect_match "$output" "^$ITERATIONS iters in"
			[[ $output != *"invalid data"* ]] || fail "the data arrived damaged"
		done
	done
}

# The server ends only once it has heard of the disconnection.
run_rping()
{
	launch server h1 rping -V -S 20000 -C "$ITERATIONS" -a "$1" -s
	await "the server to listen" listens server cm
	launch client h0 rping -V -S 20000 -C "$ITERATIONS" -a "$1" -c
	succeeds client
	succeeds server
}

multicast()
{
	launch server h1 mckey -m "$GROUP" -b 10.9.0.2 -C 10
	await "the receiver to join" says server "receiving data"
	launch client h0 mckey -m "$GROUP" -b 10.9.0.1 -C 10 -s
	succeeds client
	succeeds server
}

has_acks()
{
	[[ $(on h0 metaroce --json stats 2>&1) =~ \"rx_acks\":[0-9]{3} ]]
}

stream()
{
	local command=(ib_write_bw -d mru0 -x 0 -F -D 600 -p $((20000 + tap_count)))

	launch server h1 "${command[@]}"
	await "the server to listen" listens server "${command[-1]}"
	launch client h0 "${command[@]}" "$H1_CONTROL"
	await "data to flow" has_acks
}

planes_have_delivered()
{
	local plane paths

	paths=$(on h0 metaroce paths)
	for plane in 0 1 2 3; do
		matches "$paths" "^ +[0-9]+ +$plane +[0-9]+ .* [1-9][0-9]{3,} +[0-9]+ +[0-9]+ +[0-9]+$" ||
			return
	done
}

every_plane_is_used()
{
	stream
	await "each plane to deliver" planes_have_delivered
	expect "$(on h0 metaroce doctor 10.9.0.2 | grep -c 'answers on plane')" -eq 4 "planes that answer"
	expect_match "$(on h0 metaroce ping --count 1 fd00:9::2)" "plane 3"
}

late_server()
{
	local command=(ibv_rc_pingpong -c -d mru0 -g 0 -n "$ITERATIONS" -p $((20000 + tap_count)))

	launch first h1 ibv_asyncwatch
	await "the first server's device" says first "^mru0:"
	launch server h0 "${command[@]}"
	await "the program to listen" listens server "${command[-1]}"
	kill "${started[first]}" && wait "${started[first]}"
	rm "$SCRATCH/memif-$tap_count-0"
	launch client h1 "${command[@]}" "$H0_CONTROL"
	succeeds client
	succeeds server
}

# DPDK unmaps a memif under the threads that poll it.
outlives_its_peer()
{
	stream
	pkill -KILL -P "${started[server]}"
	wait "${started[client]}"
	expect $? -eq 1 "the client's status"
	expect_match "$(<"$SCRATCH/client")" "Failed status 12"
}

# refused STATUS REGEX ARGUMENT...: of "metaroce run".
refused()
{
	exits_with "$1" "$2" on h0 "${as_user[@]}" metaroce run "${@:3}"
}

bad_command_lines()
{
	local port=(--dpdk "$EAL --vdev=net_null0") address=(--address 10.9.0.1/24)

	refused 2 "needs an --address" "${port[@]}" true
	refused 2 "only for --dpdk" "${address[@]}" true
	refused 2 "either --netdev or --dpdk" "${port[@]}" "${address[@]}" --netdev eth0 true
	refused 2 "as in 10.9.0.1/24" "${port[@]}" --address 10.9.0.1 true
	refused 2 "of up to 32" "${port[@]}" --address 10.9.0.1/33 true
	refused 2 "not the IP address of a host" "${port[@]}" --address 224.0.0.1/24 true
	refused 2 "given twice" "${port[@]}" "${address[@]}" "${address[@]}" true
	refused 2 "subnet of no --address" "${port[@]}" "${address[@]}" --gateway 10.8.0.1 true
	refused 2 "MTU must be from" "${port[@]}" "${address[@]}" --mtu 100 true
	refused 255 "DPDK cannot start with" --dpdk "$EAL --bogus" "${address[@]}" ibv_devinfo
	refused 255 "DPDK has no port" --dpdk "$EAL" "${address[@]}" ibv_devinfo
}

one_process_at_a_time()
{
	launch first h0 ibv_asyncwatch
	await "the device" says first "^mru0:"
	refused 125 "another process has these DPDK ports" "${of_h0[@]}" true
}

# maps_of_device OPTION...
maps_of_device()
{
	on h0 metaroce run "$@" sh -c 'test -d /sys/class/infiniband/mru0 && cat /proc/$$/maps'
}

loaded_only_when_asked()
{
	local maps

	maps=$(maps_of_device --netdev eth0) || exit
	[[ $maps == *libmetaroce-user* && $maps != *librte_* ]] || fail "sockets have loaded DPDK"
	expect_match "$(maps_of_device "${of_h0[@]}")" librte_eal
}

address_cable()
{
	ip -n h1 -batch - <<-END
		address add 10.9.0.2/24 dev cable
		address add fd00:9::2/64 dev cable nodad
		link set cable up
	END
	on h1 ethtool -K cable tx off >/dev/null
}

# The kernel has no neighbour to begin with, and drops a wrong UDP checksum.
against_sockets()
{
	await "the cable" eval "ip -n h1 link show cable | grep -q 'state UP'"
	pingpongs
	run_rping 10.9.0.2
	expect "$(ip -n h1 neighbour show dev cable | grep -cE '^(10.9.0.1|fd00:9::1) lladdr')" -eq 2 \
		"neighbours that the kernel has found"
}

# The tap comes with the program, which is therefore the server, and on the same host.
on_a_tap()
{
	local command=(ibv_rc_pingpong -c -d mru0 -g 1 -s 1000 -n "$ITERATIONS"
		       -p $((20000 + tap_count)))

	launch server h0 "${command[@]}"
	await "the server to listen" listens server "${command[-1]}"
	ip -n h0 link set cable address 02:00:00:09:00:02
	ip -n h0 address add fd00:9::2/64 dev cable nodad
	command[5]=0
	with_device=(metaroce run --netdev cable --)
	start client h0 "${command[@]}" 127.0.0.1
	succeeds client
	succeeds server
	expect_match "$(on h0 cat /proc/net/snmp6)" '^Udp6InCsumErrors\s+0$'
}

lab_up --paths 1
release_devices

use_memifs 1
check "bad command lines" bad_command_lines
check "perftest on memif" eval "use_memifs 1; perftests 0 ib_{write,read}_bw ib_send_lat"
check "perftest on memif, over IPv6" eval "use_memifs 1; perftests 1 ib_send_bw ib_write_lat"
check "pingpongs on memif" eval "use_memifs 1; pingpongs"
check "every byte on memif, under faults" eval \
	"use_memifs 1 --impair loss=2,reorder=10,corrupt=1; every_byte"
check "rping on memif" eval "use_memifs 1; run_rping 10.9.0.2; run_rping fd00:9::2"
check "multicast on memif" eval "use_memifs 1; multicast"
check "four ports are four planes" eval "use_memifs 4; every_plane_is_used"
check "four ports with a subnet each are four planes" eval "use_memifs 4 --plane $(
	printf '%d=10.%d.0.0/16,' 0 9 1 20 2 21 3 22; printf '%d=fd00:%d::/32,' 0 9 1 20 2 21 3 22
	); every_plane_is_used"
check "a program outlives its peer on memif" eval "use_memifs 1; outlives_its_peer"
check "a memif client finds its next server" eval "use_memifs 1; late_server"
use_port net_null0
rights=("${as_user[@]}")
check "one process at a time has the ports" one_process_at_a_time
check "DPDK is loaded only when it is asked for" loaded_only_when_asked

ip -n h0 link add cable type veth peer cable netns h1
ip -n h0 link set cable arp off up
address_cable
use_port net_af_packet0,iface=cable
check "a packet socket against the device on sockets" against_sockets
if [[ ${SELFTEST_USER-} ]]; then
	ip -n h1 neighbour flush dev cable
	use_port net_af_xdp0,iface=cable
	check "AF_XDP against the device on sockets" against_sockets
else
	skip "AF_XDP against the device on sockets" "loading its program needs root"
fi
ip -n h0 link del cable
if [[ -w /dev/net/tun ]]; then
	use_port net_tap0,iface=cable
	check "a port that offloads UDP's checksum" on_a_tap
else
	skip "a port that offloads UDP's checksum" "there is no /dev/net/tun"
fi
finish
