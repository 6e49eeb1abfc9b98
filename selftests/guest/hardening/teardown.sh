#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# teardown.sh [WAY...]
#
# Take things away from under traffic, again and again: 100 rounds of each way
# with SELFTEST_FULL.  h1 is what suffers.  h0's device is on a bridge, so that
# it outlives h1's cable.

# shellcheck source=selftests/guest/hardening/lib.sh
. "$(dirname "$0")/lib.sh"

ROUNDS=${SELFTEST_FULL:+100}
ROUNDS=${ROUNDS:-2}
MTU=4200
export H0_DEVICE=mr0 H0_IP4=10.3.0.1 H0_IP6='' H0_MAC=02:00:00:00:03:01
export H1_DEVICE=mr1 H1_IP4=10.3.0.2 H1_IP6='' H1_MAC=02:00:00:00:03:02

# give_address HOST PEER: commands for ip.
give_address()
{
	local own=$1_IP4 peer=$2_IP4 mac=$2_MAC

	echo "address add ${!own}/24 dev eth0"
	echo "neighbour replace ${!peer} lladdr ${!mac} dev eth0"
}

build_h0()
{
	ip netns add h0 && on h0 ip -batch - <<-END
		link add eth0 mtu $MTU address $H0_MAC up type bridge
		link add anchor mtu $MTU master eth0 up type dummy
		$(give_address H0 H1)
	END
}

# Whatever the last round has removed.
repair()
{
	local host

	[[ -e /run/netns/h1 ]] || { ip netns add h1 && cable=; } || return
	if [[ ! $cable ]]; then
		on h0 ip link add "port$((++cables))" mtu "$MTU" master eth0 up type veth \
			peer name eth0 netns h1 mtu "$MTU" address "$H1_MAC" &&
			on h1 ip -batch - <<<"link set eth0 up"$'\n'"$(give_address H1 H0)" || return
		cable=1
	fi
	for host in 0 1; do
		[[ -e /sys/class/infiniband/mr$host ]] ||
			on "h$host" rdma link add "mr$host" type metaroce netdev eth0 || return
	done
}

device_goes()
{
	await "the device to go" test ! -e /sys/class/infiniband/mr1
}

# hears WORD: from the traffic program.
hears()
{
	local line

	read -rt "$PATIENCE" -u "$from_traffic" line || fail "round $round: it hangs, or has died"
	[[ $line == "$1" ]] || fail "round $round: $line"$'\n'"$(timeout 5 cat <&"$from_traffic")"
}

# ends WORD
ends()
{
	hears "$1"
	wait "$traffic" || fail "round $round: it exited with $?"
}

killing()
{
	kill -KILL "$traffic"
	wait "$traffic"
	expect $? -eq 137 "exit status"
}

deleting_the_link()
{
	rdma link delete mr1 || exit
	ends flushed
}

deleting_the_netdev()
{
	on h1 ip link delete eth0 && cable= || exit
	ends flushed
	device_goes
}

deleting_the_namespace()
{
	ip netns delete h1 || exit
	ends flushed
	device_goes
}

# interrupt AWAY BACK: commands for h1's ip, with a pause between them.
interrupt()
{
	on h1 ip -batch - <<<"$1" || exit
	read -rt 0.05 -u "$silent_pipe"
	on h1 ip -batch - <<<"$2" || exit
	kill -USR1 "$traffic"
	ends verified
}

changing_the_mtu()
{
	interrupt "link set eth0 mtu 1500" "link set eth0 mtu $MTU"
}

changing_the_address()
{
	interrupt "address delete $H1_IP4/24 dev eth0"$'\n'"address add 10.4.0.2/24 dev eth0" \
		"address delete 10.4.0.2/24 dev eth0"$'\n'"$(give_address H1 H0)"
}

unloading_the_module()
{
	rmmod metaroce || exit
	ends flushed
}

one_round()
{
	exec {from_traffic}< <(exec "$TOP/build/selftests/guest/hardening/traffic" 2>&1)
	traffic=$!
	hears flowing
	((round)) || expect "$(pinned_pages)" -gt 0 "pinned pages under traffic"
	"$1"
	exec {from_traffic}<&-
	repair || fail "round $round: cannot build the hosts again"
}

holds_at_most()
{
	(($(kernel_memory) <= $1))
}

# rounds WAY: the first ones fill caches, so memory counts from after them.
rounds()
{
	local cables=$((tap_count * 1000)) round idle_rings memory

	idle_rings=$(rings) || fail "the devices' own rings are not seen"
	for ((round = 0; round < ROUNDS; round++)); do
		one_round "$1"
		((round != ROUNDS / 10)) || memory=$(kernel_memory)
	done
	await "pages to be unpinned" nothing_is_pinned
	await "rings to be freed" has_rings "$idle_rings"
	! memory_is_readable ||
		await "memory to return to $memory KiB" holds_at_most $((memory + SLACK_KIB))
}

remove_hosts()
{
	rdma link delete mr0
	rdma link delete mr1
	ip -batch - <<<$'netns delete h0\nnetns delete h1'
}

(($#)) || set -- killing deleting_the_{link,netdev,namespace} changing_the_{mtu,address} \
	unloading_the_module
cable='' cables=0
{ build_h0 && repair; } || bail_out "cannot build the hosts"
export_lab
for way; do
	check "$ROUNDS rounds of ${way//_/ } hang and leak nothing" rounds "$way"
done
remove_hosts
finish
