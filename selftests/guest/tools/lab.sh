#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The lab must do to packets what the other tests believe it does.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

DATAGRAMS=200

# spray ADDRESS: print what each path carried of datagrams from as many ports.
spray()
{
	local before

	before=$(lab counts h0)
	on h0 bash -c "for _ in {1..$DATAGRAMS}; do echo >/dev/udp/$1/9; done"
	paste <(echo "$before") <(lab counts h0) | awk '{ printf "%d ", $5 - $2 }'
}

spreads()
{
	local counts count

	read -ra counts <<<"$(spray "$1")"
	expect $((counts[0] + counts[1] + counts[2] + counts[3])) -eq "$DATAGRAMS" "packets"
	for count in "${counts[@]}"; do
		expect "$count" -gt 10 "one path's packets"
	done
}

ifindexes()
{
	ip -n "$1" -oneline link show | awk -F: '$2 != " lo" { print $1 }'
}

# topology.py says what rdma_cm would do otherwise.
ports_have_their_own_ifindexes()
{
	local port index

	for port in h0 h1; do
		IFS=: read -r index _ < <(ip -n switch -oneline link show "$port") || exit
		! { ifindexes h0 && ifindexes h1; } | grep -x "$index" || fail "a host has the index of port $port"
	done
}

black_hole()
{
	local counts

	lab blackhole p2 || exit
	read -ra counts <<<"$(spray "$H1_IP4")"
	expect "${counts[2]}" -eq 0 "the dead path's packets"
	expect "${counts[1]}" -gt 10 "a live path's packets"
	lab restore p2 || exit
	spreads "$H1_IP4"
}

loss()
{
	lab impair --loss 100 || exit
	! on h0 ping -c1 -W1 "$H1_IP4" || fail "a packet got through"
	on h0 ping -c1 -W5 "$H1_CONTROL" || fail "the control network is impaired"
	expect_match "$(on h0 ethtool -k eth0)" 'tx-udp-segmentation: off'
	lab clear || exit
	expect_match "$(on h0 ethtool -k eth0)" 'tx-udp-segmentation: on'
	on h0 ping -c1 -W5 "$H1_IP4"
}

delay()
{
	lab impair --delay 100ms || exit
	[[ $(on h0 ping -c1 -W5 "$H1_IP6") =~ time=([0-9]+) ]] || fail "no answer"
	expect "${BASH_REMATCH[1]}" -ge 200 "round trip in ms"
}

ecn()
{
	lab impair --rate 10mbit --ecn 2 || exit
	on h0 ping -q -Q 2 -s 4000 -l 40 -c 40 -W5 "$H1_IP4"
	expect_match "$(on h1 nstat -asz IpExtInCEPkts)" 'InCEPkts +[1-9]'
}

refuses()
{
	local output

	! output=$(lab "${@:2}" 2>&1) || fail "accepted"
	expect_match "$output" "$1"
}

keeps_the_lab_without_siw()
{
	lab clear || exit
	refuses "Module siw not found" up --driver siw
	on h0 ping -c1 -W5 "$H1_IP4"
}

leaves_nothing()
{
	lab down || exit
	expect "$(ip netns list)" = "" "namespaces"
}

lab_up --driver none --paths 4

check "IPv4 source ports spread over every path" spreads "$H1_IP4"
check "IPv6 source ports spread over every path" spreads "$H1_IP6"
check "no host shares an ifindex with a port of the switch" ports_have_their_own_ifindexes
check "a black hole takes one path until it is restored" black_hole
check "loss hits single packets and spares the control network" loss
check "delay applies in each direction" delay
check "a queue marks ECN" ecn
check "an unknown path is named" refuses "no host, path or plane 'p4'" blackhole p4
check "a rate without a unit is named" refuses "--rate: '100'" impair --rate 100
if [[ -d /sys/module/siw ]] || modinfo siw &>/dev/null; then
	skip "a missing siw is named, and the lab stays" "this guest has siw"
else
	check "a missing siw is named, and the lab stays" keeps_the_lab_without_siw
fi
check "down leaves nothing" leaves_nothing

finish
