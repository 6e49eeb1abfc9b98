#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What an operator does with encapsulations and keys, on either kind of device.

# shellcheck source=selftests/both/framing/lib.sh
. "$(dirname "$0")/lib.sh"

OTHER_KEY=$SCRATCH/other-key

echoes()
{
	of_device h0 ping --count 1 --timeout 300 "${1-$H1_IP4}"
}

# The first frame only has the kernel look for the neighbour.
finds_neighbours()
{
	ip -n h0 neighbour del "$H1_IP4" dev eth0 || exit
	await "an echo" echoes
	pingpong h0 h1 4 ibv_rc_pingpong
}

# The peer no longer has that address, and so answers no neighbour solicitation.
reaches_a_gid_made_from_a_mac()
{
	local mac gid

	IFS=: read -ra mac < <(ip -n h1 -json link show eth0 | grep -oP '"address":"\K[^"]+')
	printf -v gid 'fe80::%02x%s:%sff:fe%s:%s%s' $((0x${mac[0]} ^ 2)) "${mac[@]:1}"
	ip -n h1 address flush dev eth0 scope link || exit
	await "an echo" of_device h0 ping --count 1 --timeout 300 --source "$(link_local h0)" "$gid"
}

link_local()
{
	ip -n "$1" -json address show eth0 scope link | grep -oP '"local":"\K[^"]+'
}

# Of h0's frames, by their EtherType.
leaves_as()
{
	local rule="ether type $1 counter"

	on switch nft "add table netdev seen;
		add chain netdev seen in { type filter hook ingress device h0 priority 0; };
		add rule netdev seen in $rule" || exit
	pingpong h0 h1 6 ibv_rc_pingpong
	[[ $(on switch nft list table netdev seen) =~ packets\ ([0-9]+) ]] || exit
	on switch nft delete table netdev seen
	expect "${BASH_REMATCH[1]}" -ge "$ITERATIONS" "frames of type $1"
}

no_router_forwards_it()
{
	ip -n h0 route replace "$H1_IP4" via 10.0.0.1 || exit
	exits_with 1 "behind the router 10.0.0.1" of_device h0 doctor "$H1_IP4"
	exits_with 1 "unreachable" echoes
	ip -n h0 route replace "$H1_IP4" dev eth0
}

makes_keys()
{
	metaroce key new "$OTHER_KEY" || exit
	expect "$(stat -c '%a %s' "$OTHER_KEY")" = "600 32" "the key's mode and size"
	! cmp -s "$KEY" "$OTHER_KEY" || fail "two keys are the same"
	expect "$(metaroce key new | wc -c)" -eq 32 "bytes on standard output"
	exits_with 1 "File exists" metaroce key new "$OTHER_KEY"
}

refuses_bad_input()
{
	{ cat "$KEY" && echo; } >"$SCRATCH/long"
	exits_with 1 "exactly 32 bytes" of_device h0 key set 0 "$SCRATCH/long"
	exits_with 1 "exactly 32 bytes" of_device h0 key set 0 /dev/null
	exits_with 1 "No such file" of_device h0 key set 0 "$SCRATCH/none"
	exits_with 2 "0 or 1" of_device h0 key set 2 "$KEY"
	exits_with 1 "no key" of_device h0 key use 1
	exits_with 1 "udp, ethernet, esun or psp" of_device h0 set encapsulation=vxlan
	echoes
}

each_host()
{
	of_device h0 "$@" && of_device h1 "$@"
}

rotates_under_traffic()
{
	local command=(ib_write_bw -F -p 20100 -s 8192 -t 4 --run_infinitely -D 1) step before

	serve h1 20100 "${command[@]}" -d "$H1_DEVICE" -x "$H1_GID4"
	start client h0 "${command[@]}" -d "$H0_DEVICE" -x "$H0_GID4" "$H1_CONTROL"
	for step in "set 1 $OTHER_KEY" "use 1" "del 0" "set 0 $KEY" "use 0" "del 1" show; do
		before=$(counter h1 rx_packets) || exit
		await "traffic before 'key $step'" has_counted h1 rx_packets $((before + 50))
		# shellcheck disable=SC2086 # a step is several words
		output=$(each_host key $step) || exit
	done
	expect_match "$output" "key 0  sending"
	expect_match "$output" "key 1  empty"
	expect "$(counter h0 retry_exceeded)" -eq 0 "connections that failed"
	expect "$(($(counter h0 rx_psp_bad) + $(counter h1 rx_psp_bad)))" -eq 0 "packets dropped"
	in_process || exits_with 1 "while there are connections" of_device h0 set encapsulation=udp
}

shows_no_key()
{
	local hex

	hex=$(od -An -tx1 -N8 "$KEY" | tr -d ' ')
	{
		of_device h0 --json stats && of_device h0 --json key
		in_process || { on h0 metaroce save && dmesg; }
	} >"$SCRATCH/shown" || exit
	grep -q psp "$SCRATCH/shown" || fail "nothing shows the encapsulation"
	! od -An -v -tx1 "$SCRATCH/shown" | tr -d ' \n' | cat - "$SCRATCH/shown" | grep -qi "$hex" ||
		fail "the key is shown"
}

another_key_gets_nowhere()
{
	of_device h0 key set 0 "$OTHER_KEY" || exit
	! echoes || fail "the peer has answered"
	await "the peer to count it" has_counted h1 rx_psp_bad 1
	exits_with 1 "encapsulation psp and our key" of_device h0 doctor "$H1_IP4"
	of_device h0 key del 0 || exit
	exits_with 1 "psp has no key" of_device h0 doctor
	of_device h0 key set 0 "$KEY" && echoes
}

counts_packets_in_clear()
{
	on h0 bash -c "head -c 64 /dev/zero >/dev/udp/$H1_IP4/2766" || exit
	await "the packet to be counted" has_counted h1 rx_wrong_framing 1
	expect_match "$(of_device h1 doctor)" "another encapsulation than psp"
}

# 4200 bytes carry 4096 in clear, but not with PSP's header and ICV.
refuses_what_cannot_fit()
{
	expect_match "$(of_device h0 doctor)" "2048 bytes a packet; an MTU of 4228"
	ip -n h0 link set eth0 mtu 4000 || exit
	serve h1 20101 ibv_rc_pingpong -p 20101 -m 2048 -d "$H1_DEVICE" -g "$H1_GID4"
	start client h0 ibv_rc_pingpong -p 20101 -m 4096 -d "$H0_DEVICE" -g "$H0_GID4" "$H1_CONTROL"
	await "RTR to fail" says client "Failed to modify QP to RTR"
	ip -n h0 link set eth0 mtu 4200
}

comes_from_the_file()
{
	local file=$SCRATCH/metaroce.conf

	printf '[link mr0]\nnetdev = eth0\n' >"$file" && on h0 metaroce apply "$file" || exit
	of_device h0 key del 0 || exit
	printf 'encapsulation = psp\nkey0 = %s\n' "$SCRATCH/none" >>"$file"
	exits_with 1 "metaroce.conf:4: .*No such file" on h0 metaroce apply "$file"
	[[ $(on h0 metaroce save) != *psp* ]] || fail "a file with a mistake has changed something"
	cp "$KEY" "$SCRATCH/none" && on h0 metaroce apply "$file" && echoes
}

run_rping()
{
	serve h1 cm rping -V -S 20000 -C 10 -a "$H1_IP4" -s
	connect h0 rping -V -S 20000 -C 10 -a "$H1_IP4" -c
}

lab_up --flat
use_framing ethernet
check "raw Ethernet has its EtherType" leaves_as 0x88b6
check "it finds a peer in the neighbour table" finds_neighbours
check "it is refused across a router, and doctor says why" no_router_forwards_it
use_framing esun
check "ESUN has its EtherType" leaves_as 0xfc0e
check "it reaches a GID that is made from a MAC address" reaches_a_gid_made_from_a_mac

use_framing psp psp_version=1
check "keys are made, and none is overwritten" makes_keys
check "bad keys and names are refused, and change nothing" refuses_bad_input
check "rdma_cm connects under PSP" run_rping
check "keys are rotated under traffic" rotates_under_traffic
check "no command shows a key" shows_no_key
check "a host with another key, or none, gets nowhere" another_key_gets_nowhere
check "a packet in clear is counted" counts_packets_in_clear
check "a path MTU that cannot fit is refused at RTR" refuses_what_cannot_fit
in_process || check "the configuration file has the encapsulation and the keys" comes_from_the_file
finish
