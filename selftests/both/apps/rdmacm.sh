#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The programs of rdmacm-utils, and perftest through rdma_cm.

# shellcheck source=selftests/both/apps/lib.sh
. "$(dirname "$0")/lib.sh"

GROUP=239.1.2.3

# run_rping ADDRESS [OPTION...]
run_rping()
{
	local command=(rping -V -S 20000 -C "$ITERATIONS" -a "$@")

	serve h1 cm "${command[@]}" -s
	connect h0 "${command[@]}" -c
}

# rping's client exits without waiting for an answer, and its server ends only once it is told.
disconnect_survives_loss()
{
	# A message's attribute is 16 bytes into it, after 28 of UDP's and RoCE's headers.
	local dreq="udp dport 4791 @th,352,16 0x15"

	on switch nft "add table inet lossy;
		add chain inet lossy forward { type filter hook forward priority 0; };
		add rule inet lossy forward $dreq numgen inc mod 1000 < 2 counter drop" || exit
	run_rping "$H1_IP4"
	expect_match "$(on switch nft list table inet lossy)" "counter packets 2 "
	on switch nft delete table inet lossy
}

# example PROGRAM [OPTION...]: ucmatose or udaddy.
example()
{
	serve h1 cm "$@" -C "$ITERATIONS" -b "$H1_IP4"
	connect h0 "$@" -C "$ITERATIONS" -s "$H1_IP4"
	expect "$(grep -c '^data transfers complete' <<<"$output")" -eq 2 "ends that completed"
}

# run_rstream [OPTION...]
run_rstream()
{
	local command=(rstream -T verify -S 20000 -C 10 -I $((ITERATIONS / 10)) "$@")

	serve h1 cm "${command[@]}" -b "$H1_IP4"
	connect h0 "${command[@]}" -s "$H1_IP4"
	# A failed transfer prints no row, but does not change the exit status.
	expect "$(grep -c '^custom ' <<<"$output")" -eq 2 "ends with a result"
}

perftest_cm()
{
	local command=("$1" -R -F -n "$ITERATIONS")

	serve h1 cm "${command[@]}" -d "$H1_DEVICE"
	connect h0 "${command[@]}" -d "$H0_DEVICE" "$H1_IP4"
	expect_perftest_result
}

run_mckey()
{
	start server h1 mckey -m "$GROUP" -b "$H1_CONTROL" -C "$ITERATIONS"
	await "the receiver to join" says server "receiving data"
	connect h0 mckey -m "$GROUP" -b "$H0_CONTROL" -C "$ITERATIONS" -s
	expect "$(grep -c '^data transfers complete' <<<"$output")" -eq 2 "ends that completed"
}

reliable()
{
	local program

	check_rc "rping -V" run_rping "$H1_IP4"
	check_rc ucmatose example ucmatose
	check_rc "rstream -T verify" run_rstream
	check_rc "ib_write_bw -R" perftest_cm ib_write_bw
	full || return 0

	check_rc "rping -V over IPv6" run_rping "$H1_IP6"
	check_rc "rping -V with its own QP" run_rping "$H1_IP4" -q
	check_rc "ucmatose with 16 connections" example ucmatose -c 16
	check_rc "rstream -T verify, blocking" run_rstream -T blocking
	for program in ib_{send,read}_bw ib_{send,write,read}_lat; do
		check_rc "$program -R" perftest_cm "$program"
	done
}

lab_up

check_ud udaddy example udaddy
in_process || check "a server hears of the disconnect, though two packets of it are lost" \
	disconnect_survives_loss
on_each_network reliable

# The switch routes no multicast, but the control network is one bridge.
network=clean
if in_process; then
	use_device --netdev control
else
	H0_DEVICE=group0 H1_DEVICE=group1
	for host in h0 h1; do
		on "$host" rdma link add "$(of "$host" DEVICE)" type metaroce netdev control
	done
fi
check_ud mckey run_mckey

finish
