#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# RDMA between modelled cards: plain ones, awkward ones, and one that ionic drives.

# shellcheck source=selftests/guest/dsc/lib.sh
. "$(dirname "$0")/lib.sh"

ITERATIONS=10

run_rping()
{
	local command=(rping -V -S 20000 -C "$ITERATIONS" -a "$H1_IP4")

	serve h1 cm "${command[@]}" -s
	connect h0 "${command[@]}" -c
}

# Each operation at sizes from 0 to 1 MiB.
each_size()
{
	local tests=({send,write,read}{,_with_imm}_of_each_size)

	harness both/verbs/transfer "${tests[@]/#/-rtransfers.$1.}"
}

# programs WHERE: h0 is always ours.
programs()
{
	local source program

	check "verified transfers $1" direct h0 transfers ipv6 mtu_8192
	check "every operation and size $1" direct h0 each_size mtu_8192
	check "rping -V $1" direct h0 run_rping
	check "ib_write_bw $1" direct h0 perftest h0 h1 4 ib_write_bw
	[[ ${SELFTEST_FULL-} ]] || return 0

	for program in ib_{send,read}_bw ib_{send,read}_lat; do
		check "$program $1" direct h0 perftest h0 h1 6 "$program"
	done
	for source in transfer atomic ordering unordered srq window datagram malformed; do
		run "both/verbs/$source"
	done
	mend_the_wire
}

# The model's own counts. Its transmit queues are data, ack and stack, then data and ack.
uses_its_queues()
{
	local before after sender receiver

	sender=$(lab tell 0 counters) && before=$(lab tell 1 counters) || exit
	many_connections
	after=$(lab tell 1 counters)
	expect "$(rise 'tx[03]_frames')" -eq 0 "frames on the receiver's data queues"
	expect "$(rise 'tx[14]_frames')" -gt 0 "frames on the receiver's ack queues"
	receiver=$(rise 'rx[0-9]_frames')
	expect "$(rise rx0_frames)" -gt 0 "frames on the first receive queue"
	expect "$(rise rx1_frames)" -gt 0 "frames on the second receive queue"

	before=$sender after=$(lab tell 0 counters)
	expect "$receiver" -ge $((8 * 5 * 8)) "frames received"
	expect "$(rise 'tx[03]_doorbells')" -lt "$(rise 'tx[03]_frames')" "doorbells for the frames"
	expect "$(rise tx2_bytes)" -lt 65536 "bytes through the stack's queue"
}

on_a_vlan()
{
	local host

	for host in 0 1; do
		on "h$host" ip -batch - <<-EOF || fail "cannot add a VLAN"
			link add link eth0 name vlan7 type vlan id 7
			address add 10.7.0.$((host + 1))/24 dev vlan7
			link set vlan7 up
		EOF
	done
	H0_IP4=10.7.0.1 H1_IP4=10.7.0.2
	await "the VLAN to work" pings "$H1_IP4"
	await "the GIDs" grep -q 0a07:0002 /sys/class/infiniband/mr1/ports/1/gids/{0..7}
	direct h0 transfers ipv4
}

was_awkward()
{
	local counters name

	counters=$(lab tell 0 counters)
	for name in eagains missed_doorbells merged; do
		expect "$(value "$counters" "$name")" -gt "$(value "$1" "$name")" "$name"
	done
	expect "$(value "$(statistics h0)" restarts)" -eq 0 "restarts"
}

overruns()
{
	on h1 bash -c "for _ in {1..64}; do echo >/dev/udp/$H0_IP4/9; done"
	(($(model 0 rx_ring_empty) > $1))
}

# While h0's card hears of no new buffers, it runs out of them.
outlasts_an_empty_ring()
{
	local dropped

	await "an answer" pings "$H1_IP4"
	dropped=$(model 0 rx_ring_empty) || exit
	lab tell 0 miss_doorbells=100
	await "a frame to find no buffer" overruns "$dropped"
	lab tell 0 "${AWKWARD[@]}"
	await "an answer" pings "$H1_IP4"
	transfers mtu_256
}

behave 0
behave 1
cards metaroce_dsc metaroce_dsc
programs "from DSC to DSC"
check "verified transfers on a lossy wire" direct h0 transfers lossy_ipv6
mend_the_wire
check "data, acks and RSS use the queues meant for them" uses_its_queues
check "a VLAN takes the direct path" on_a_vlan

counters=$(lab tell 0 counters)
awkward_cards
on h0 ethtool -G eth0 rx 16 tx 64
programs "on awkward cards"
check "the cards were awkward, and needed no restart" was_awkward "$counters"
check "an empty receive ring is filled again" outlasts_an_empty_ring

behave 0
behave 1 "${ODD[@]}"
if has_ionic; then
	cards metaroce_dsc ionic
	programs "with a soft device on ionic"
else
	skip "with a soft device on ionic" "this kernel has no ionic module"
fi
finish
