#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What an operator sees and does, with iproute2 and the metaroce program.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

DEVLINK=platform/metaroce-mr0
TRACING=/sys/kernel/tracing
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps=-all)

# shows REGEX COMMAND...: in h0.
shows()
{
	on h0 "${@:2}" | tr -s '\n ' ' ' | grep -Eq -- "$1"
}

# refuses STATUS REGEX COMMAND...: in h0.
refuses()
{
	exits_with "$1" "$2" on h0 "${@:3}"
}

# One QP from h0 to h1, until the check ends.  Its number is left in $qpn.
keep_busy()
{
	local command=(ibv_rc_pingpong -s 262144 -n 1000000 -m 4096 -e -p $((20000 + tap_count)))

	serve h1 $((20000 + tap_count)) "${command[@]}" -d mr1 -g "$H1_GID4"
	start client h0 "${command[@]}" -d mr0 -g "$H0_GID4" "$H1_CONTROL"
	await "traffic" shows ' FLOW ' metaroce paths
	[[ $(on h0 metaroce paths) =~ mr0\ qp\ ([0-9]+) ]] && qpn=${BASH_REMATCH[1]}
}

ports_follow_the_bond()
{
	expect "$(on h0 devlink port show | grep -c "^$DEVLINK/")" -eq 4 ports
	ip -n h0 link set plane1 nomaster || exit
	await "port 1 to go" shows "$DEVLINK/0[^/]*/metaroce-mr0/2" devlink port show
	ip -n h0 link set plane1 master eth0 || exit
	await "port 1 to return" shows "$DEVLINK/1: [^/]* state active opstate attached" devlink port
}

draining()
{
	local plane

	for plane in 0 1 2; do
		on h0 devlink port function set "$DEVLINK/$plane" state inactive || exit
	done
	shows "state inactive opstate attached" devlink port show "$DEVLINK/1" || fail "not shown"
	refuses 1 "no other plane" devlink port function set "$DEVLINK/3" state inactive
	expect_match "$(on h1 metaroce ping --plane 1 "$H0_IP4")" "active ports 0x8$"
	for plane in 0 1 2; do
		on h0 devlink port function set "$DEVLINK/$plane" state active || exit
	done
}

sixteen_planes()
{
	local n

	ip netns add wide || exit
	{
		echo "link add bond0 up type bond"
		for n in {0..16}; do
			echo "link add member$n master bond0 type veth peer name cable$n"
		done
	} | ip -n wide -batch - || exit
	on wide rdma link add mrwide type metaroce netdev bond0 || exit
	expect "$(on wide devlink port show | grep -c mrwide)" -eq 16 ports
	ip -n wide link del member3 || exit
	expect_match "$(on wide metaroce stats)" "plane 3 +member16"
	ip netns del wide
	await "the device to go with its namespace" test ! -e /sys/class/infiniband/mrwide
}

health_and_tracepoints()
{
	local event

	mountpoint -q "$TRACING" || mount -t tracefs none "$TRACING" || exit
	# Recording names would patch the scheduler, over which QEMU trips.
	echo 0 >"$TRACING/options/record-cmd" || exit
	echo 1 >"$TRACING/events/metaroce/enable" || exit
	keep_busy
	lab blackhole h1/plane3 || exit
	await "a report" shows "state error" devlink health show "$DEVLINK" reporter planes
	await "plane 3 to be blamed" shows "plane: 3 netdev: plane3 state: silent" \
		devlink health diagnose "$DEVLINK" reporter planes
	echo 0 >"$TRACING/events/metaroce/enable"
	cat "$TRACING/trace" >"$SCRATCH/trace"
	for event in "retransmit: dev=mr0 qpn=$qpn .*plane=3 .*timeout=1" \
		"entropy_change: dev=mr0 qpn=$qpn .* plane=3" "failover: dev=mr0 .*old_plane=3"; do
		grep -Eq "metaroce_$event" "$SCRATCH/trace" || fail "no event $event"
	done
	lab restore h1/plane3 || exit
	await "recovery" shows "state healthy" devlink health show "$DEVLINK" reporter planes
}

link_down_is_reported()
{
	lab cut h0/plane1 || exit
	await "a report" shows "state error" devlink health show "$DEVLINK" reporter planes
	shows "opstate detached" devlink port show "$DEVLINK/1" || fail "port 1 seems attached"
	refuses 1 "^plane 1 \(plane1\): link down" metaroce ping "$H1_IP4"
	lab restore h0/plane1 || exit
	await "recovery" shows "state healthy" devlink health show "$DEVLINK" reporter planes
	await "every plane to answer" shows "4 sent, 0 lost" metaroce ping "$H1_IP6"
}

# Both ends of the plane lose their link in turn.
connects_without()
{
	local host

	for host in "${@:2}"; do
		ip -n "$host" link set "plane$1" down || exit
		serve h1 cm rping -s -a "$H1_IP4" -C 3 -V
		connect h0 rping -c -a "$H1_IP4" -C 3 -V
		ip -n "$host" link set "plane$1" up || exit
	done
}

connection_is_shown()
{
	local port bound sent

	port=$(counter h0 tx_packets)
	keep_busy
	shows "lqpn $qpn .* drv_qwnd [1-9].* drv_srtt_ns [1-9].* drv_rate_hint_gbps 40" \
		rdma resource show qp link mr0/1 -dd || fail "rdma resource shows no window"
	on h0 rdma statistic qp bind link mr0/1 lqpn "$qpn" || exit
	await "the bound counter" shows " tx_packets [1-9]{3}.*LQPN: <$qpn>" rdma statistic qp show

	expect_match "$(on h0 metaroce paths --qp "$qpn")" \
		"^ +0 +[0-3] +(49|[56][0-9])[0-9]{3} +[0-9]+ .* [mu]s "
	shows '"flows":\[\{"flow":0,.*"packets_per_second":[1-9]' \
		metaroce --json top --count 3 --interval 300 || fail "top shows no rate"
	shows "below .* [1-9][0-9]* #.* cc_3" metaroce stats || fail "no histogram"
	expect_match "$(on h1 metaroce ping --qp "$qpn" --plane 2 "$H0_IP4")" "QP $qpn ready"
	[[ $(on h1 metaroce paths) != *"mr0 qp"* ]] || fail "h1 sees h0's connection"
	expect "$(metaroce --json paths)" = "[]" "connections in the initial namespace"

	stop_started >/dev/null
	bound=$(($(counter h0 tx_packets) - port))
	sent=$(on h0 cat /proc/net/dev | awk '/plane/ { n += $10 } END { print int(n / 4096) }')
	expect "$bound" -le "$sent" "packets on the port, which must not count the bound QP's twice"
}

profiles()
{
	local kept="mr0: far 10.9.0.0/16 fd00:9::/32 algorithm=baseline epsilon=8"

	on h0 metaroce profile set far 10.9.1.1/16 fd00:9::/32 epsilon=8 algorithm=baseline || exit
	refuses 1 "epsilon must be from 1 to 100" metaroce profile set far epsilon=101
	refuses 1 "epsilom: no such setting" metaroce profile set far epsilom=1
	refuses 1 "store_kib: a profile cannot hold" metaroce profile set far store_kib=1
	refuses 2 "'10.0.0.0/33' is neither" metaroce profile set far 10.0.0.0/33
	refuses 1 "another profile has" metaroce profile set near 10.9.0.0/16
	refuses 1 "needs CAP_NET_ADMIN" "${NOBODY[@]}" metaroce profile del far
	refuses 1 "no Meta-RoCE device mr1" metaroce -d mr1 profile del far
	expect "$(on h0 "${NOBODY[@]}" metaroce profile)" = "$kept" profiles
	on h0 metaroce profile del far || exit
	refuses 1 "no such profile" metaroce profile del far
}

# udp_port HOST PORT
udp_port()
{
	on "$1" devlink dev param set "platform/metaroce-$(of "$1" DEVICE)" name udp_port \
		value "$2" cmode runtime
}

another_udp_port()
{
	refuses 1 "from 1 to 65535" devlink dev param set "$DEVLINK" name udp_port value 4791 \
		cmode runtime
	udp_port h0 5000 || exit
	refuses 1 "no answer" metaroce ping --plane 0 --timeout 200 "$H1_IP4"
	udp_port h1 5000 && pingpong h0 h1 4 ibv_rc_pingpong || exit
	udp_port h0 2766 && udp_port h1 2766
}

doctor()
{
	on h0 "${NOBODY[@]}" metaroce doctor "$H1_IP4" || exit
	refuses 1 "^problem +mr0 provider: " env -u RDMAV_DRIVERS unshare --mount \
		sh -c 'mount -t tmpfs none /etc/libibverbs.d && metaroce doctor'
	refuses 1 "^problem +mr0 route: leaves from $H0_CONTROL" metaroce doctor "$H1_CONTROL"
	refuses 0 "^warning +memlock: .* 64 KiB" "${NOBODY[@]}" prlimit --memlock=65536 metaroce doctor

	ip -n switch2 link set h1 mtu 1500 || exit
	refuses 1 "^problem +mr0 mtu: plane 2 loses" metaroce doctor "$H1_IP4"
	ip -n switch2 link set h1 mtu 4200 || exit
	on h0 metaroce doctor "$H1_IP4" || exit

	ip -n h0 link set plane1 mtu 1500 || exit
	refuses 1 "^problem +mr0 mtu: plane 1 \(plane1\) has an MTU of 1500" metaroce doctor
	ip -n h0 link set plane1 mtu 4200
}

# Together they get 200 a second. A slow machine only takes longer.
unprivileged_pings_are_rationed()
{
	local begun=${EPOCHREALTIME/./} n

	for n in 1 2; do
		start "pinger$n" h0 "${NOBODY[@]}" metaroce ping -c 100 -i 1 "$H1_IP4"
	done
	succeeds pinger1
	succeeds pinger2
	expect $((${EPOCHREALTIME/./} - begun)) -ge $((799 * 5000)) "microseconds for 800 echoes"
}

doctor_without_a_device()
{
	local output

	ip netns add bare || exit
	# shellcheck disable=SC2016 # Perl's
	! output=$(on bare perl -MIO::Socket::INET -e 'exit !!system "metaroce", "doctor" if
		$held = IO::Socket::INET->new(Proto => "udp", LocalPort => 2766)') ||
		fail "it found nothing wrong"
	ip netns del bare
	expect_match "$output" "^problem +device: none"
	expect_match "$output" "^problem +port: UDP port 2766 is in use"
	expect_match "$output" "^ok +port: UDP port 4791 is free"
}

pings_do_not_hold_a_device()
{
	local n

	for n in 1 2 3; do
		start "pinger$n" h0 metaroce ping -c 1000 -i 1 --timeout $((n * 700)) 10.0.0.99
	done
	await "a ping" says pinger1 "no answer"
	on h0 timeout 60 rdma link delete mr0
}

batches_count_as_their_packets()
{
	local command=(ib_write_bw -F -p $((20000 + tap_count))) sent dropped

	sent=$(counter h0 tx_packets) && dropped=$(counter h0 tx_dropped) || exit
	printf 'qdisc add dev plane%d root pfifo limit 0\n' 0 1 2 3 | tc -n h0 -batch - || exit
	serve h1 "${command[-1]}" "${command[@]}" -d mr1 -x "$H1_GID4"
	start client h0 "${command[@]}" -d mr0 -x "$H0_GID4" "$H1_CONTROL"
	wait "${started[client]}"
	printf 'qdisc del dev plane%d root\n' 0 1 2 3 | tc -n h0 -batch - || exit

	sent=$(($(counter h0 tx_packets) - sent))
	# One whole batch. How many follow depends on how soon the fast start ends.
	expect "$sent" -ge 15 "packets sent"
	expect $(($(counter h0 tx_dropped) - dropped)) -ge "$sent" "packets dropped"
}

command_line()
{
	refuses 0 "^usage: metaroce" metaroce --help
	refuses 2 "no command 'route'" metaroce route
	refuses 2 "stats has no option --plane" metaroce stats --plane 1
	refuses 2 "--count: '0' is not a number from 1" metaroce ping --count 0 "$H1_IP4"
	refuses 2 "'h1' is not an IP address" metaroce ping h1
	refuses 1 "mr0 has no plane 9" metaroce ping --plane 9 "$H1_IP4"
	refuses 1 "no connection has QP number 5" metaroce paths --qp 5
}

# The stack has one neighbour for the bond, which is the router of plane 0.
routers_with_their_own_macs()
{
	local plane address

	for plane in 1 2 3; do
		ip -n "switch$plane" link set h0 address "02:00:00:77:00:0$plane" || exit
		printf 'neighbour replace %s lladdr 02:00:00:00:00:02 dev h0 nud permanent\n' \
			"$H0_IP4" "$H0_IP6" | ip -n "switch$plane" -batch - || exit
		ip -n h0 neighbour flush dev "plane$plane" || exit
	done
	for address in "$H1_IP4" "$H1_IP6"; do
		await "all planes to answer" shows "4 sent, 0 lost" metaroce ping -t 300 "$address"
	done
	expect "$(ip -n h0 neighbour show dev plane2 | grep -c 02:00:00:77:00:02)" -eq 2 "neighbours"
}

lab_up --planes 4 --paths 1
check "a connection is shown by rdma and metaroce, in its own namespace" connection_is_shown
check "devlink ports follow the bond's members" ports_follow_the_bond
check "planes are drained, but not the last" draining
check "a device has 16 planes, and a spare member takes a free number" sixteen_planes
check "a silent plane is reported and traced" health_and_tracepoints
check "a plane without a link is reported" link_down_is_reported
for plane in 0 1 2 3; do
	check "rdma_cm connects while plane $plane is down" connects_without "$plane" h0 h1
done
check "a batch that a member drops counts as all its packets" batches_count_as_their_packets
check "profiles are set, and bad ones change nothing" profiles
check "the UDP port can be changed" another_udp_port
check "doctor finds a missing provider, a wrong route, memlock and a small MTU" doctor
check "doctor finds a port in use" doctor_without_a_device
check "unprivileged users can ping, but not flood" unprivileged_pings_are_rationed
check "a bond uses routers that share an address but not a MAC" routers_with_their_own_macs
check "a bad command line is explained" command_line
check "pings do not keep a device from being deleted" pings_do_not_hold_a_device
finish
