#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The benchmark's way of working between two hosts.  No figure is judged.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

between_hosts()
{
	local output

	output=$(on h0 "$TOP/tools/bench/bench" --server "nsenter --net=/run/netns/h1" --netdev eth0 \
		--address "$H1_IP4" --drivers metaroce --rows send-lat,loss-1 --runs 1 \
		--output "$SCRATCH") || fail "$output"
	expect_match "$output" '^  metaroce +[0-9.]+ us '
	grep -q '"send-lat"' "$SCRATCH/results.json" || fail "the figure was not kept"
	! grep '"loss-1"' "$SCRATCH/results.json" || fail "it measured a row that needs the lab"
	expect "$(rdma link show)" = "" "links left"
}

lab_up --driver none --paths 1
check "the benchmark runs between two hosts, and leaves no link" between_hosts
finish
