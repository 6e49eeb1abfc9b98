#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# tools/lint/manual finds each kind of drift, in a copy of the tree that has one planted.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

TREE=$SCRATCH/tree

mkdir "$TREE"
cp -r "$TOP"/{README.md,Documentation,kernel} "$TREE"
ln -s "$TOP"/{LICENSE,providers,selftests,tools,uapi} "$TREE"

# finds REGEX FILE SED-SCRIPT
finds()
{
	local output status

	sed -E "$3" "$TOP/$2" >"$TREE/$2"
	output=$("$TOP/tools/lint/manual" "$TREE")
	status=$?
	cp "$TOP/$2" "$TREE/$2"
	expect "$status" -eq 1 "the exit status"
	expect_match "$output" "$1"
}

check "the manual as it is passes" "$TOP/tools/lint/manual" "$TREE"
while IFS='|' read -r pattern file script; do
	check "$pattern" finds "$pattern" "$file" "$script"
done <<-'EOF'
	the default of epsilon is|kernel/transport/config.c|s/\(epsilon, /&9/
	the default of algorithm is|kernel/transport/config.c|s/MRT_CC_ADAPTIVE/MRT_CC_BASELINE/
	the range of backlog is|kernel/transport/config.h|s/(define MRT_MAX_FLOWS\s+)/\19/
	the mark of ack_dscp is|kernel/transport/config.c|s/MRT_PROFILE/MRT_DEVICE/
	the setting zeta has no row|kernel/transport/config.c|s/\(epsilon,/(zeta,/
	the code has no setting epsilon|kernel/transport/config.c|/\(epsilon,/d
	the counter rx_ping has no row|kernel/transport/counters.h|s/rx_echo/rx_ping/
	the code has no counter rx_psp_bad|kernel/nic/device.h|/rx_psp_bad/d
	the counter rx_echo has a row already|Documentation/tuning.md|/^. .rx_echo/p
	the code has no tracepoint|kernel/host/trace.h|s/metaroce_failover/metaroce_moved/
	sq.c has no mrn_sq_fetch|kernel/nic/sq.c|s/\*mrn_sq_fetch/*mrn_sq_take/
	there is no kernel/nic/gone.c|Documentation/architecture.md|s,nic/sq\.c,nic/gone.c,
	there is no Documentation/gone.md|README.md|s/tuning\.md/gone.md/
	tuning.md has no heading|Documentation/tuning.md|s/^## Counters/## Numbers/
EOF
finish
