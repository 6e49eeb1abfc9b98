#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A switch that sprays the packets of every flow over paths of unequal length.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

MOST_RESENT=30

# resent_share: prints how many in a thousand packets of a stream a selective ack had resent.
resent_share()
{
	local sent resent

	sent=$(counter h0 tx_packets) && resent=$(counter h0 tx_retransmits_sack) || exit
	timeout "$PATIENCE" "$TOP/build/tools/bench/verified-writes" --duration 5 \
		mr0 "$H0_GID4" mr1 "$H1_GID4" >&2 || exit
	echo $((1000 * ($(counter h0 tx_retransmits_sack) - resent) / ($(counter h0 tx_packets) - sent)))
}

reordering_is_not_taken_for_loss()
{
	expect "$(resent_share)" -le "$MOST_RESENT" "packets resent, in a thousand"
}

without_an_allowance_it_is()
{
	on h0 devlink dev param set platform/metaroce-mr0 name reorder_max_permille value 0 \
		cmode runtime || exit
	expect "$(resent_share)" -gt "$MOST_RESENT" "packets resent, in a thousand"
}

lab_up --spray --rate 20mbit --delay 2ms
for path in 1 2 3; do
	lab impair "p$path" --delay $((2 * path))ms || bail_out "cannot impair the lab"
done
check "reordering is not taken for loss" reordering_is_not_taken_for_loss
check "without an allowance it is" without_an_allowance_it_is
finish
