#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Cards that fail under traffic.  faults.c has the cases.

# shellcheck source=selftests/guest/dsc/lib.sh
. "$(dirname "$0")/lib.sh"

unloads()
{
	rmmod metaroce_dsc || fail "cannot unload the module"
	expect "$(model 1 'lifs|ports')" -eq 0 "LIFs and ports left"
	await "the device to go" test ! -e /sys/class/infiniband/mr1
}

# The cards still name the driver, so loading it binds them.
lets_go_of_a_dead_card()
{
	local card=/sys/bus/pci/devices/$H0_PCI driver=/sys/bus/pci/drivers/metaroce_dsc netdev

	modprobe metaroce_dsc || fail "cannot load the module"
	netdev=("$card"/net/*)
	ip link set "${netdev[0]##*/}" up || fail "cannot bring the netdev up"
	lab tell 0 all_ones=1
	echo "$H0_PCI" >"$driver/unbind" || fail "cannot unbind it"
	if echo "$H0_PCI" >"$driver/bind"; then
		fail "it bound a card that reads all ones"
	fi
	lab tell 0 all_ones=0
	echo "$H0_PCI" >"$driver/bind" || fail "cannot bind it once it works again"
}

awkward_cards
run guest/dsc/faults -f card
run guest/dsc/faults -f unbound
check "the module unloads from under a device" unloads
check "a dead card can be unbound, and bound once it lives" lets_go_of_a_dead_card
finish
