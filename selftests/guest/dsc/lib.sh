# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The verbs tests' lib.sh, on the lab of modelled cards.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/verbs.sh"

# What both drivers must put up with.  ionic gives up on an admin command at the
# first EAGAIN, and takes a second to repeat a doorbell.
ODD=(odd_ids=1 merge=8)
AWKWARD=("${ODD[@]}" old_queues=1 eagain=1 miss_doorbells=10)

lab()
{
	"$TOP/tools/dsc-model/lab" "$@"
}

# cards DRIVER DRIVER [PLANES]: build the lab, for programs too.
cards()
{
	lab_up "$@"
	export_lab
	export MODEL LAB=$TOP/tools/dsc-model/lab
	# A new link cannot yet find neighbours, and ib_core asks for one only once.
	await "IPv4 to work" pings "$H1_IP4"
	await "IPv6 to work" pings "$H1_IP6"
}

# After a lossy test.
mend_the_wire()
{
	rm -f "$LAB_FAULTS_MARK"
	lab clear
}

# behave FUNCTION [SETTING...]: in place of its earlier settings.
behave()
{
	lab tell "$1" plain "${@:2}" || bail_out "the model does not answer"
}

awkward_cards()
{
	behave 0 "${AWKWARD[@]}"
	behave 1 "${AWKWARD[@]}"
	cards metaroce_dsc metaroce_dsc
}

has_ionic()
{
	[[ -d /sys/module/ionic ]] || modinfo ionic >/dev/null 2>&1
}

# value TEXT NAME: from the model's "NAME=1" or ethtool's "NAME: 1".  NAME is a
# pattern, and all that match are added up.
value()
{
	local text=" $1" pattern="[[:space:]]($2)(=|: )([0-9]+)(.*)" sum=

	while [[ $text =~ $pattern ]]; do
		sum=$((sum + BASH_REMATCH[-2]))
		text=${BASH_REMATCH[-1]}
	done
	echo "${sum:?no $2 in: $1}"
}

# model FUNCTION COUNTER
model()
{
	value "$(lab tell "$1" counters)" "$2"
}

# statistics HOST [NETDEV]
statistics()
{
	on "$1" ethtool -S "${2-eth0}"
}

pings()
{
	on h0 ping -q -c 1 -W 1 "$@" >/dev/null
}

# Enough flows to reach every queue and plane.
many_connections()
{
	local command=(ib_write_bw -F -q 8 -n 5 -s 32768)

	serve h1 18515 "${command[@]}" -d mr1 -x "$H1_GID4"
	connect h0 "${command[@]}" -d mr0 -x "$H0_GID4" "$H1_CONTROL"
}

# direct HOST COMMAND...: nearly all that HOST's device sends and receives
# meanwhile must pass the IP stack by.  The rest waited for a neighbour.
direct()
{
	local before after sent received

	before=$(statistics "$1") && sent=$(counter "$1" tx_packets) &&
		received=$(counter "$1" rx_packets) || exit
	"${@:2}" || exit
	sent=$(($(counter "$1" tx_packets) - sent))
	received=$(($(counter "$1" rx_packets) - received))
	after=$(statistics "$1")
	expect $((sent + received)) -ge "$ITERATIONS" "data packets"
	expect "$(rise 'data[0-9]+_packets')" -ge $((sent / 2)) "packets on the data queues"
	expect "$(rise 'rx[0-9]+_direct')" -ge $((received / 2)) "packets received directly"
}

# rise COUNTER: from $before to $after.
rise()
{
	echo $(($(value "$after" "$1") - $(value "$before" "$1")))
}

# transfers VARIANT...: 400 operations of every kind, with each byte verified.
transfers()
{
	local names=("${@/#/-rtransfers.}")

	harness both/verbs/transfer "${names[@]/%/.mixed_operations_complete_in_order}"
}
