#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# IPsec policies and routing rules that name ports or a TOS apply to our packets.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

KEY=0x$(printf '%040d' 1)

# protect VERSION PORT: both hosts send to PORT only in ESP, and accept nothing else on it.
protect()
{
	local host from to direction

	for host in h0 h1; do
		for from in h0 h1; do
			to=h$((1 - ${from#h}))
			[[ $from == "$host" ]] && direction=out || direction=in
			set -- "$1" "$2" "src $(of "$from" "IP$1") dst $(of "$to" "IP$1")"
			echo "xfrm state add $3 proto esp spi $((256 + $2)) reqid $2" \
				"aead rfc4106(gcm(aes)) $KEY 128 sel $3"
			echo "xfrm policy add $3 proto udp dport $2 dir $direction" \
				"tmpl proto esp reqid $2"
		done | ip -n "$host" -batch - || exit
	done
}

# encrypted VERSION PORT COMMAND...: a pingpong, none of whose packets is in clear.
encrypted()
{
	local host

	protect "$1" "$2"
	pingpong h0 h1 "$1" "${@:3}"
	for host in h0 h1; do
		expect_match "$(on "$host" cat /proc/net/xfrm_stat)" '^XfrmInTmplMismatch\s+0$'
	done
	expect_match "$(ip -n h0 -s xfrm state list src "$(of h0 "IP$1")" reqid "$2")" \
		'\(bytes\), [1-9][0-9]+\(packets\)'
}

# prohibited VERSION SELECTOR...: a rule with SELECTOR stops an echo request.
prohibited()
{
	local ping=(metaroce ping --source "$(of h0 "IP$1")" "$(of h1 "IP$1")") output

	ip -n h0 "-$1" rule add pref 5 "${@:2}" prohibit || exit
	output=$(on h0 "${ping[@]}" 2>&1)
	ip -n h0 "-$1" rule del pref 5 || exit
	# IPv4 takes a destination without a route to be on the given link, where h1 is not.
	expect_match "$output" "Permission denied|no answer"
	on h0 "${ping[@]}"
}

# ESP needs room beside a full packet.
lab_up --paths 1 --mtu 4400
on h0 devlink dev param set platform/metaroce-mr0 name ack_dscp value 4 cmode runtime ||
	bail_out "cannot set the DSCP"

for version in 4 6; do
	check "an IPv$version rule on ports applies" \
		prohibited "$version" ipproto udp sport 49152-65534 dport 2766
	check "an IPv$version rule on the TOS applies" prohibited "$version" tos 0x10
done
for version in 4 6; do
	if ip -n h0 xfrm state >/dev/null 2>&1; then
		check "an IPv$version policy on port 2766 encrypts connections" \
			encrypted "$version" 2766 ibv_rc_pingpong -m 4096 -s 32768
		check "an IPv$version policy on port 4791 encrypts datagrams" \
			encrypted "$version" 4791 ibv_ud_pingpong
	else
		skip "IPv$version policies encrypt our packets" "this kernel has no IPsec"
	fi
done
finish
