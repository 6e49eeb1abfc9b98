#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The benchmark's way of working between two hosts, and the program that checks
# the demo's bytes.  No figure is judged.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

WRITES=$TOP/build/tools/bench/verified-writes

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

# keeps OPERATOR [OPTION]: how the count of early packets that were kept compares with before.
keeps()
{
	local kept output

	kept=$(counter h1 rx_kept)
	output=$("$WRITES" --size 256K --depth 4 --duration 1 "${@:2}" "${ends[@]}") || exit
	expect_match "$output" '^[0-9.]+ MiB/s: [1-9][0-9]* Writes of 262144 bytes .* every byte checked$'
	expect "$(counter h1 rx_kept)" "$1" "$kept" rx_kept
}

# spoil PID: overwrite the start of its buffers.  Succeeds once it has ended.
spoil()
{
	local buffer

	find "/proc/$1/map_files" -lname '/dev/zero*' | while read -r buffer; do
		echo "$SRANDOM" 1<>"$buffer"
	done
	[[ ! -e /proc/$1 ]]
}

notices_wrong_bytes()
{
	"$WRITES" --depth 1 --duration "$PATIENCE" "${ends[@]}" 2>"$SCRATCH/errors" &
	await "it to end" spoil $!
	wait $!
	expect $? -eq 1 "exit status"
	expect_match "$(<"$SCRATCH/errors")" 'Write [0-9]+ completed with wrong bytes'
}

# refuses REGEX ARGUMENT...
refuses()
{
	exits_with 2 "$1" "$WRITES" "${@:2}"
}

lab_up --driver none --paths 1
check "the benchmark runs between two hosts, and leaves no link" between_hosts

lab_up --delay 10ms --reorder 25
ends=("$H0_DEVICE" "$H0_GID4" "$H1_DEVICE" "$H1_GID4")
check "verified-writes uses ordered memory" keeps -gt
check "verified-writes --relaxed does not" keeps -eq --relaxed
check "verified-writes notices wrong bytes" notices_wrong_bytes
check "verified-writes names a bad size" refuses "--size must be .* not '1G'" --size 1G "${ends[@]}"
check "verified-writes names a missing device" refuses "no RDMA device 'mr9'" mr9 1 mr1 1
finish
