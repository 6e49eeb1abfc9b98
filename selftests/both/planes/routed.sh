#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Planes without a bond, in both layouts.  In the guest, or under selftests/lib/sandbox.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "$0")/../../lib/verbs.sh"

BIRD=$TOP/build/unpacked/usr/sbin/bird

# rpings ADDRESS...: from h0 to each of h1's.
rpings()
{
	local address

	for address; do
		serve h1 cm rping -s -a "$address" -C 3 -V
		connect h0 rping -c -a "$address" -C 3 -V
	done
}

# follow_doctor HOST ADDRESS: it must name a remedy for rdma_cm, and be content after that.
follow_doctor()
{
	local findings

	findings=$(on "$1" metaroce doctor "$2")
	[[ $findings =~ (warning|problem)\ +mr.\ rdma_cm:[^$'\n']*run:\ ([^$'\n']*) ]] ||
		fail "no remedy in: $findings"
	on "$1" sh -ec "${BASH_REMATCH[2]}" || exit
	findings=$(on "$1" metaroce doctor "$2") || fail "$findings"
	! matches "$findings" "^warning" || fail "$findings"
}

remedies_work()
{
	follow_doctor h0 "$H1_IP4"
	follow_doctor h0 "$H1_IP6"
	follow_doctor h1 "$H0_IP4"
	follow_doctor h1 "$H0_IP6"
	# The host's other traffic must still get through.
	on h0 ping -qc1 "$H1_IP4" && on h0 ping -qc1 "$H1_IP6"
}

doctor_is_content()
{
	local findings

	findings=$(on h0 metaroce doctor "$H1_IP6") || fail "$findings"
	expect "$(grep -c "answers on plane" <<<"$findings")" -eq 4 "planes that answer"
}

# connects_without HOW: plane 0, whose neighbours are then forgotten.
connects_without()
{
	lab "$1" plane0 || exit
	ip -n h0 neighbour flush dev plane0 && ip -n h1 neighbour flush dev plane0 || exit
	rpings "$H1_IP4" "$H1_IP6"
	lab restore plane0
}

stream()
{
	local command=(ib_write_bw -F -D 600 -t 8 -Q 1 -p $((20000 + tap_count)))

	serve h1 "${command[-1]}" "${command[@]}" -d "$H1_DEVICE" -x "$(of h1 "GID$1")"
	start client h0 "${command[@]}" -d "$H0_DEVICE" -x "$(of h0 "GID$1")" "$H1_CONTROL"
}

shows()
{
	matches "$(on h0 "${@:2}")" "$1"
}

lacks()
{
	! shows "$@"
}

# uses PLANES: these alone have flows of h0's, and each has delivered.
uses()
{
	[[ $(on h0 metaroce paths | awk '$1 ~ /^[0-9]+$/ && $8 > 0 { print $2 }' | sort -u |
		tr -d '\n') == "$1" ]]
}

# drop_on_plane_2 MATCH: at its switch, by nftables.
drop_on_plane_2()
{
	on switch2 nft -f - <<-EOF
		table inet lossy {
			chain out {
				type filter hook postrouting priority 0
				$1 drop
			}
		}
	EOF
}

run_of_losses()
{
	drop_on_plane_2 "oifname h1 meta l4proto udp numgen inc mod 1000 < 8" || exit
	expect_match "$(on h0 metaroce doctor "$H1_IP4")" "^problem .*plane 2 is degraded"
}

lossy_plane()
{
	local health=(devlink health diagnose platform/metaroce-mr0 reporter planes)

	stream 4
	await "all planes to be used" uses 0123
	shows "process [0-9]+ \(ib_write_bw\)" metaroce paths || fail "paths names no process"
	drop_on_plane_2 "oifname { h0, h1 } numgen random mod 100 < 20" || exit
	await "the plane to be shunned" uses 013
	await "it to be called degraded" shows "plane 2 .*degraded" metaroce plane show
	in_process || shows "state: degraded" "${health[@]}" || fail "the health reporter is content"
	expect_match "$(on h0 metaroce doctor "$H1_IP4")" "^problem .*plane 2 is degraded"
	on switch2 nft flush ruleset || exit
	await "the plane to be used again" uses 0123
	await "it to be called healthy" lacks degraded metaroce plane show
}

counters_outlive_connections()
{
	local text plane

	text=$(on h0 metaroce stats --prometheus) || exit
	for plane in 0 1 2 3; do
		expect_match "$text" "^metaroce_plane_tx_bytes_total\{.*plane=\"$plane\"\} [0-9]{5,}$"
		expect_match "$text" "^metaroce_plane_round_trip_seconds\{.*plane=\"$plane\"\} 0\.0*[1-9]"
	done
	expect_match "$text" '^metaroce_plane_tx_retransmits_total\{.*plane="2"\} [1-9]'
	expect_match "$(on h1 metaroce stats)" "received [1-9][0-9]* packets, [1-9]"
}

# bird_on NAMESPACE AS EXPORT PEER...: each PEER is "ADDRESS as NUMBER".
bird_on()
{
	local peer version with_device=()

	{
		echo "router id 0.0.0.$2; protocol device {}"
		echo 'protocol direct { ipv4; ipv6; interface "eth0"; }'
		for version in 4 6; do
			echo "protocol kernel { merge paths; ipv$version { export filter { $3 }; }; }"
		done
		for peer in "${@:4}"; do
			[[ $peer == *:* ]] && version=6 || version=4
			echo "protocol bgp { local as $2; neighbor $peer; connect delay time 1;"
			echo "	connect retry time 1; ipv$version { import all; export all; }; }"
		done
	} >"$SCRATCH/$1.conf"
	start "bird-$1" "$1" "$BIRD" -f -c "$SCRATCH/$1.conf" -s "$SCRATCH/$1.socket"
}

has_next_hops()
{
	local routes

	routes=$(ip -n h0 route show "$H1_IP4" && ip -n h0 -6 route show "$H1_IP6" &&
		 ip -n h1 route show "$H0_IP4" && ip -n h1 -6 route show "$H0_IP6")
	(($(grep -c nexthop <<<"$routes") == 4 * $1))
}

routes_come_from_bird()
{
	local plane host switch peers

	for plane in 0 1 2 3; do
		switch=switch${plane#0}
		printf 'route del %s\n' "$H0_IP4" "$H0_IP6" "$H1_IP4" "$H1_IP6" |
			ip -n "$switch" -batch - || exit
		bird_on "$switch" 100 "accept;" {"10.1$plane.0.2","fd1$plane::2"}" as 1" \
			{"10.1$plane.1.2","fd1$plane:1::2"}" as 2"
	done
	for host in 0 1; do
		printf 'route del %s\n' 10.0.0.0/16 fd00::/16 | ip -n "h$host" -batch - || exit
		peers=({10.1{0..3}."$host".1,fd1{0..3}:"$host"::1}" as 100")
		bird_on "h$host" $((host + 1)) "if source != RTS_BGP then reject;
			if net.type = NET_IP4 then krt_prefsrc = 10.0.$host.2;
			else krt_prefsrc = fd00:$host::2; accept;" "${peers[@]}"
	done
	await "the routes" has_next_hops 4
	in_process || remedies_work || exit
	rpings "$H1_IP4" "$H1_IP6"
	stream 6
	await "all planes to be used" uses 0123

	# The switch withdraws its route, and h1's link stays up.
	kill "${started[bird-switch3]}"
	await "a route to go" has_next_hops 3
	await "its plane to be left" uses 012
	shows "^plane 3 .*: no route" metaroce ping "$H1_IP6" || fail "ping finds a route"
}

# As FRR installs them.  IPv6 chooses among them by a hash, whatever netdev it is asked for.
next_hop_groups()
{
	{
		printf 'nexthop add id 1%d via fd1%d::1 dev plane%d\n' 0 0 0 1 1 1 2 2 2 3 3 3
		echo "nexthop add id 20 group 10/11/12/13"
		echo "route add $H1_IP6 nhid 20"
	} | ip -n h0 -batch - || exit
	lab blackhole plane1 || exit
	output=$(on h0 metaroce ping --timeout 300 "$H1_IP6")
	lab restore plane1 && ip -n h0 route del "$H1_IP6" || exit
	expect_match "$output" "^plane 1 .*no answer"
	expect_match "$output" "^4 sent, 1 lost"
}

refused()
{
	local output

	! output=$(on h0 metaroce plane "${@:2}" 2>&1) || fail "plane ${*:2} succeeded"
	expect_match "$output" "$1"
}

planes_come_and_go()
{
	local before

	before=$(on h0 metaroce plane show)
	refused "is a plane already" add plane1
	refused "no such netdev" add plane9
	refused "another plane has that prefix" add control prefix 10.11.0.0/16
	refused "one length" add control prefix 10.20.0.0/24
	refused "bits set beyond" add control prefix 10.20.0.1/16
	refused "another plane has that number" add control --plane 1
	refused "no such plane" del control
	expect "$(on h0 metaroce plane show)" = "$before" "the planes"

	stream 4
	await "all planes to be used" uses 0123
	on h0 metaroce plane del plane1 || exit
	await "the plane to be left" uses 023
	on h0 metaroce plane add plane1 || exit
	shows "^problem .*plane 1 .*has no prefix" metaroce doctor || fail "doctor misses the prefix"
	on h0 metaroce plane del plane1 || exit
	on h0 metaroce plane add plane1 prefix 10.11.0.0/16 prefix fd11::/16 || exit
	await "the plane to be used again" uses 0123
}

for layout in address subnets; do
	lab_up --planes 4 --paths 1 --layout "$layout"
	export_lab
	in_process || check "$layout: doctor's remedies for rdma_cm work" remedies_work
	check "$layout: doctor finds every plane" doctor_is_content
	for how in cut blackhole; do
		check "$layout: rdma_cm connects after a $how of plane 0" connects_without "$how"
	done
	if [[ $layout == subnets ]]; then
		check "doctor does not take a run of losses for a dead plane" run_of_losses
		on switch2 nft flush ruleset
		check "a lossy plane is shunned and reported, until its repair" lossy_plane
		on switch2 nft flush ruleset
		check "each plane's counters outlive its connections" counters_outlive_connections
		in_process || check "planes come and go, and bad ones are refused" planes_come_and_go
	else
		in_process || check "IPv6 keeps to a plane in a group of next hops" next_hop_groups
	fi
	echo "# layout $layout"
	run both/planes/routed
done

lab_up --planes 4 --paths 1 --layout address
check "planes follow the routes that BIRD learns" routes_come_from_bird
finish
