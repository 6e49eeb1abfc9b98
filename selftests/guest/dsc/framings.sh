#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each framing on the queues of modelled Pensando cards.

# shellcheck source=selftests/guest/dsc/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=selftests/both/framing/lib.sh
. "$(dirname "$0")/../../both/framing/lib.sh"

ITERATIONS=10

behave 0
behave 1
for framing in ethernet esun psp; do
	# The last connections linger, and would keep the devices in their framing.
	cards metaroce_dsc metaroce_dsc
	use_framing "$framing"
	check "verified transfers in $framing" direct h0 transfers ipv4
	check "the same on a lossy wire" direct h0 transfers lossy_ipv6
	mend_the_wire
done
finish
