#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A device's settings, through "devlink dev param".

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

# param HOST VERB ARGUMENT...
param()
{
	on "$1" devlink dev param "$2" "platform/metaroce-$(of "$1" DEVICE)" "${@:3}"
}

# set_param HOST NAME VALUE
set_param()
{
	param "$1" set name "$2" value "$3" cmode runtime
}

# has HOST NAME VALUE
has()
{
	expect_match "$(param "$1" show name "$2")" "cmode runtime value $3$"
}

# changes NAME DEFAULT VALUE: on h0, and only there.
changes()
{
	has h0 "$1" "$2"
	set_param h0 "$1" "$3" || exit
	has h0 "$1" "$3"
	has h1 "$1" "$2"
}

# refused MESSAGE NAME VALUE...
refused()
{
	local before output value

	before=$(param h1 show name "$2") || exit
	for value in "${@:3}"; do
		! output=$(set_param h1 "$2" "$value" 2>&1) || fail "$value was accepted"
		expect_match "$output" "$1"
	done
	expect "$(param h1 show name "$2")" = "$before" "the setting"
}

# arrived HOST DSCP: how many packets from HOST the filter for DSCP has matched.
arrived()
{
	[[ $(tc -n switch -s filter show dev "$1" ingress pref "$2") =~ \ ([0-9]+)\ pkt ]] &&
		echo "${BASH_REMATCH[1]}"
}

dscp_on_the_wire()
{
	local host dscp

	for host in h0 h1; do
		echo "qdisc add dev $host ingress"
		for dscp in 10 12 24 46; do
			echo "filter add dev $host ingress pref $dscp protocol ip u32" \
			     "match ip dsfield $((dscp << 2)) 0xfc action pass"
		done
	done | tc -n switch -batch - || exit
	set_param h0 data_dscp 10 && set_param h0 ack_dscp 12 || exit
	pingpong h0 h1 4 ibv_rc_pingpong

	expect "$(arrived h0 10)" -ge "$ITERATIONS" "h0's data with its own DSCP"
	expect "$(arrived h0 12)" -gt 0 "h0's acks with their own DSCP"
	expect $(($(arrived h0 24) + $(arrived h0 46))) -eq 0 "h0's packets with a default DSCP"
	expect "$(arrived h1 24)" -ge "$ITERATIONS" "h1's data with the default DSCP"
	expect "$(arrived h1 46)" -gt 0 "h1's acks with the default DSCP"
}

lab_up --paths 1

check "a number can be read and set" changes tx_flows 16 256
check "the algorithm can be read and set" changes algorithm adaptive baseline
check "a number out of range is refused, with the range" \
	refused "tx_flows must be from 1 to 256" tx_flows 0 257 4294967295
check "an unknown algorithm is refused, with the choices" \
	refused "algorithm must be baseline or adaptive" algorithm cubic
check "data_dscp and ack_dscp reach the wire" dscp_on_the_wire

finish
