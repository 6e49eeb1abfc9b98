#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Many CPUs share a connection, and still do not reorder its flows: in one guest whose
# receive is steered over four, and between two guests on multiqueue virtio-net with XPS.
# The network loses nothing, so a packet that a selective ack has resent was overtaken.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

cd "$TOP" || exit

# guest ROLE VM-OPTION...: one that QEMU itself crashes, with status 123, is booted again.
guest()
{
	for _ in 1 2 3; do
		tools/vm/run --kernel "${SELFTEST_KERNEL:-6.12}" --timeout 500 --stop-at-report \
			"${@:2}" -- selftests/guest/machines/steered "$1" >"$SCRATCH/$1" 2>&1
		(($? == 123)) || break
	done
}

# counted ROLE COUNTER
counted()
{
	sed -n "s/^$2 //p" "$SCRATCH/$1"
}

# stays_in_order SENDER RECEIVER
stays_in_order()
{
	cat "$SCRATCH/$1"
	[[ $1 == "$2" ]] || cat "$SCRATCH/$2"
	expect "$(counted "$1" tx_packets)" -ge 100000 "packets"
	expect "$(counted "$2" receiving_cpus)" -ge 2 "CPUs that received"
	expect $((100000 * $(counted "$1" tx_retransmits_sack))) -le "$(counted "$1" tx_packets)" \
		"100,000 times the packets resent"
}

# A batch has 15 packets, and draws one ack. GRO may join two, or end one early.
batches_arrive_whole()
{
	expect "$(counted receiver rx_packets)" -ge $((10 * $(counted receiver tx_acks))) "packets"
}

# The taps, and the bridge between them, live in a namespace that ends with the guests.
between_two_guests()
{
	local tap

	ip link add bridge0 up type bridge || exit
	for tap in tap0 tap1; do
		ip tuntap add "$tap" mode tap multi_queue vnet_hdr &&
			ip link set "$tap" mtu 4200 txqueuelen 10000 master bridge0 up || exit
	done
	guest receiver --tap tap1 &
	guest sender --tap tap0
	wait
}

guest both --cpus 4
check "receive that is steered over four CPUs reorders nothing" stays_in_order both both

ISOLATED=(unshare --net)
((EUID == 0)) || ISOLATED+=(--map-current-user --keep-caps)
if [[ -w /dev/net/tun ]] && "${ISOLATED[@]}" true; then
	export -f guest between_two_guests
	SCRATCH=$SCRATCH "${ISOLATED[@]}" bash -c between_two_guests
	check "nor does multiqueue virtio-net with XPS" stays_in_order sender receiver
	check "batches arrive there whole" batches_arrive_whole
else
	skip "multiqueue virtio-net" "it needs /dev/net/tun, and a network namespace to keep taps in"
fi
grep -H '^[a-z_]* [0-9]*$' "$SCRATCH"/{both,sender,receiver} 2>/dev/null | sed "s|^$SCRATCH/|# |"
finish
