#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Ordinary traffic.  The stock ionic driver goes first, which proves the model;
# ours must then do the same, with no command that ionic did not send.

# shellcheck source=selftests/guest/dsc/lib.sh
. "$(dirname "$0")/lib.sh"

BUSYBOX=/run/vm/busybox
FIRST=/sys/bus/pci/devices/0000:00:10.0

bound_only_by_override()
{
	modprobe metaroce_dsc || fail "cannot load the module"
	echo >"$FIRST/driver_override"
	if echo "${FIRST##*/}" >/sys/bus/pci/drivers/metaroce_dsc/bind; then
		fail "it took a card unasked"
	fi
	[[ ! $(modinfo -F alias /run/vm/metaroce_dsc.ko) ]] || fail "a card would load the module"
}

refuses_another_device()
{
	local bridge=/sys/bus/pci/devices/0000:00:00.0

	echo metaroce_dsc >"$bridge/driver_override"
	echo "${bridge##*/}" >/sys/bus/pci/drivers_probe
	echo >"$bridge/driver_override"
	[[ ! -e $bridge/driver ]] || fail "it took the host bridge"
}

# probed DRIVER
probed()
{
	expect_match "$(on h0 ethtool -i eth0)" "^driver: $1\$"
	expect_match "$(on h0 ethtool eth0)" "Speed: 100000Mb/s"
}

jumbo_pings()
{
	local scattered

	scattered=$(model 1 rx_scattered)
	await "an answer over IPv4" pings -M "do" -s 8972 "$H1_IP4"
	await "an answer over IPv6" pings -M "do" -s 8952 "$H1_IP6"
	expect "$(model 1 rx_scattered)" -ge $((scattered + 2)) "frames in several buffers"
}

carries_tcp()
{
	local gathered

	gathered=$(model 0 tx_gathered)
	serve h1 5000 "$BUSYBOX" nc -l -p 5000 -e "$BUSYBOX" dd of="$SCRATCH/received" bs=64k
	on h0 bash -c "cat $SCRATCH/sent >/dev/tcp/$H1_IP4/5000" || fail "cannot send"
	succeeds server
	cmp "$SCRATCH/sent" "$SCRATCH/received" || fail "the data arrived damaged"
	expect "$(model 0 tx_gathered)" -gt "$gathered" "frames from several buffers"
}

has_carrier()
{
	[[ $(on h0 ip link show eth0) == *LOWER_UP* ]]
}

lacks_carrier()
{
	! has_carrier
}

follows_the_link()
{
	lab tell 0 unplug
	await "the carrier to go" lacks_carrier
	lab tell 0 plug
	await "an answer" pings "$H1_IP4"
}

# h1 sends to an address that h0 had before, and to one that it never had.
filters_by_address()
{
	local frames

	on h0 ip link set eth0 address 02:00:00:00:00:09 || fail "cannot change the address"
	on h1 ip -batch - <<-EOF
		neighbour replace 10.0.0.7 lladdr $H0_MAC dev eth0
		neighbour replace 10.0.0.8 lladdr 02:00:00:00:00:08 dev eth0
	EOF
	frames=$(model 0 'rx[0-9]_bytes')
	send_jumbo 10.0.0.7
	expect "$(model 0 'rx[0-9]_bytes')" -lt $((frames + 8000)) "bytes for the old address"
	on h0 ip link set eth0 promisc on
	await "promiscuous mode" receives_from_elsewhere $((frames + 8000))
	on h0 ip link set eth0 promisc off address "$H0_MAC"
}

send_jumbo()
{
	on h1 bash -c "head -c 8000 $SCRATCH/sent | dd bs=8000 iflag=fullblock >/dev/udp/$1/9"
}

receives_from_elsewhere()
{
	send_jumbo 10.0.0.8
	(($(model 0 'rx[0-9]_bytes') >= $1))
}

leaves_the_card_reset()
{
	lab down
	expect "$(model 0 'lifs|ports')" -eq 0 "LIFs and ports left"
}

# exercise DRIVER: and keep the kinds of command that it sent.
exercise()
{
	behave 0 "${ODD[@]}"
	behave 1
	lab tell 0 forget-mac commands >/dev/null
	cards "$1" "$1"
	check "$1 probes" probed "$1"
	check "$1 carries jumbo pings" jumbo_pings
	check "$1 carries TCP" carries_tcp
	check "$1 follows the link" follows_the_link
	check "$1 filters by address" filters_by_address
	check "$1 leaves the card reset" leaves_the_card_reset
	lab tell 0 commands | tr ' ' '\n' | sort >"$SCRATCH/$1"
}

only_stock_commands()
{
	expect "$(wc -l <"$SCRATCH/metaroce_dsc")" -ge 20 "kinds of command"
	expect "$(comm -13 "$SCRATCH/ionic" "$SCRATCH/metaroce_dsc")" = "" "commands of our own"
}

head -c 1M /dev/urandom >"$SCRATCH/sent"
lab down
check "a card is bound only by driver_override" bound_only_by_override
check "driver_override on another kind of device is refused" refuses_another_device

if has_ionic; then
	exercise ionic
	exercise metaroce_dsc
	check "we send no kind of command that ionic does not" only_stock_commands
else
	skip "ionic on the model" "this kernel has no ionic module"
	exercise metaroce_dsc
fi
finish
