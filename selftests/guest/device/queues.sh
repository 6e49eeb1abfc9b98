#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What the driver tells the host's own queues, and what it takes from them.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

# stream SECONDS
stream()
{
	timeout "$PATIENCE" "$TOP/build/tools/bench/verified-writes" --duration "$1" --size 256K \
		mr0 "$H0_GID4" mr1 "$H1_GID4"
}

# statistic HOST qdisc|class ID NAME: "Sent" or "dropped", in packets.
statistic()
{
	local pattern="$2 [a-z]+ $3 [^"$'\n'"]*"$'\n'" Sent [0-9]+ bytes ([0-9]+) pkt \(dropped ([0-9]+)"

	[[ $(tc -n "$1" -s "$2" show dev eth0) =~ $pattern ]] || fail "no $2 $3 on $1"
	echo "${BASH_REMATCH[$([[ $4 == Sent ]] && echo 1 || echo 2)]}"
}

# The first windows of these QPs would fill the queue sixty times over.
full_qdisc_slows_the_senders()
{
	local dropped sent lost

	dropped=$(counter h0 tx_dropped)
	tc -n h0 qdisc replace dev eth0 root handle 1: tbf rate 100mbit burst 128k limit 512k || exit
	QPS=64 ITERATIONS=8 perftest h0 h1 "$1" ib_write_bw -q 64 -s 65536
	sent=$(statistic h0 qdisc 1: Sent) && lost=$(statistic h0 qdisc 1: dropped) &&
		tc -n h0 qdisc del dev eth0 root || exit
	expect "$sent" -ge $((64 * 8)) "packets through the qdisc"
	expect "$lost" -eq 0 "packets that the qdisc dropped"
	expect "$(counter h0 tx_dropped)" -eq "$dropped" "tx_dropped"
}

# Band 1 of prio is served first, and ordinary traffic goes to band 2.
acks_overtake_data()
{
	local acks

	acks=$(counter h1 tx_acks)
	tc -n h0 qdisc replace dev eth0 root handle 1: prio &&
		tc -n h1 qdisc replace dev eth0 root handle 1: prio && stream 1 || exit
	acks=$(($(counter h1 tx_acks) - acks))
	expect "$acks" -gt 0 "acks"
	expect "$(statistic h1 class 1:1 Sent)" -ge "$acks" "acks in the first band"
	expect "$(statistic h0 class 1:2 Sent)" -ge "$acks" "data in the second"
	tc -n h0 qdisc del dev eth0 root && tc -n h1 qdisc del dev eth0 root
}

# An entry that nothing confirms would be probed within six seconds.
traffic_confirms_the_neighbour()
{
	local host

	for host in h0 h1; do
		on "$host" sysctl -qw net.ipv4.neigh.eth0.{base_reachable_time_ms=1000,delay_first_probe_time=4} &&
			ip -n "$host" -4 neighbour flush dev eth0 nud permanent || exit
		start "$host" "$host" ip -4 monitor neigh dev eth0
	done
	stream 7 || exit
	for host in h0 h1; do
		expect_match "$(<"$SCRATCH/$host")" REACHABLE
		! matches "$(<"$SCRATCH/$host")" PROBE || fail "$host has probed its neighbour"
	done
}

each_cpu_has_its_sockets()
{
	expect "$(on h0 ss -Huan sport = 2766 | wc -l)" -eq $((2 * $(nproc))) "sockets"
	! on h0 python3 -c 'import socket as s
ours = s.socket(s.AF_INET, s.SOCK_DGRAM)
ours.setsockopt(s.SOL_SOCKET, s.SO_REUSEPORT, 1)
ours.bind(("", 2766))' || fail "root has joined them"
}

failure_is_traced()
{
	local tracing=/sys/kernel/tracing event=events/metaroce/metaroce_qp_failed/enable

	[[ -e $tracing/trace ]] || mount -t tracefs none "$tracing" || exit
	echo 1 >"$tracing/$event" || exit
	lab blackhole h1 || exit
	! stream 1 || fail "Writes have crossed a black hole"
	echo 0 >"$tracing/$event"
	expect_match "$(<"$tracing/trace")" "dev=mr0 qpn=[0-9]+ tag=0 reason=the peer does not answer$"
}

lab_up --paths 1
check "a full qdisc slows the senders, and drops nothing" full_qdisc_slows_the_senders 4
check "the same over IPv6" full_qdisc_slows_the_senders 6
check "acks overtake data" acks_overtake_data
check "traffic confirms the neighbour" traffic_confirms_the_neighbour
check "each CPU has its sockets, which nobody else can join" each_cpu_has_its_sockets
check "a QP that fails leaves its reason in the trace" failure_is_traced
finish
