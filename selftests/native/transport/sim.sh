#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The fabric simulator as an engineer uses it, and the figures that are quick.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

PAIR=(--nodes 2 --senders 1 --leaf-size 1 --warmup 200us --time 500us)
SMALL=(--nodes 16 --leaf-size 4 --spines 4)

sim()
{
	"$TOP/tools/sim/sim" --output "$SCRATCH/out" "$@"
}

# figure NAME [RUN]: from the CSV file of the last sweep.
figure()
{
	awk -F, -v name="$1" -v row=$((${2:-1} + 1)) '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i }
		NR == row && column { print $column }' "$SCRATCH/out/results.csv"
}

# within VALUE LEAST MOST WHAT
within()
{
	awk -v x="$1" -v a="$2" -v b="$3" 'BEGIN { exit !(x != "" && x >= a && x <= b) }' ||
		fail "$4: got '$1', expected $2 to $3"
}

# A Write has 48 bytes of headers, and the wire adds 90.
line_rate()
{
	sim "${PAIR[@]}" --rate 100G,400G || fail "no run"
	within "$(figure goodput_gbps 1)" 96.5 96.9 "100G * 4096 / 4234"
	within "$(figure goodput_gbps 2)" 386.5 387.2 "400G * 4096 / 4234"
}

# 1000 times 10 us of propagation, and 4 hops of 186 + 122 bytes at 400 Gbit/s.
round_trip()
{
	sim --nodes 2 --senders 1 --leaf-size 1 --message 48 --size 48000 --depth 1 || fail "no run"
	within "$(figure time_us)" 10024 10026 "1000 round trips"
}

oversubscription()
{
	sim --nodes 16 --spines 2 --warmup 200us --time 300us || fail "no run"
	within "$(figure goodput_gbps)" 1450 1550 "4 uplinks"
	within "$(figure marked_percent)" 1 100 "marks"
	sim --nodes 16 --spines 2 --warmup 200us --time 300us --ecn off || fail "no run"
	within "$(figure marked_percent)" 0 0 "marks without ECN"
	within "$(figure dropped_percent)" 1 100 "drops"
	within "$(figure longest_queue_kib)" 500 512 "a full buffer"
}

loss()
{
	sim "${PAIR[@]}" --loss 5 || fail "no run"
	within "$(figure resent_percent)" 4 7 "retransmissions"
}

# The first bursts are all marked, and most flows close.
slow_planes()
{
	local run

	sim --profile host --workload incast --nodes 2 --leaf-size 1 --spines 1 --planes 4 \
		--rate 10G --downlink-rate 12M --rtt 1ms --buffer 4MiB --ecn-min 33KiB \
		--ecn-max 100KiB --ack-priority off --message 64KiB --warmup 1s --time 8s \
		--seed 5,8,11,12 || fail "no run"
	for run in 1 2 3 4; do
		within "$(figure goodput_gbps "$run")" 0.0441 0.0465 "95% of four planes"
	done
}

seeds()
{
	local first

	sim "${SMALL[@]}" --size 1MiB --loss 1 --seed 1,2 || fail "no run"
	first=$(<"$SCRATCH/out/results.csv")
	expect "$(figure time_us 1)" != "$(figure time_us 2)" "the times of two seeds"
	sim "${SMALL[@]}" --size 1MiB --loss 1 --seed 1,2 || fail "no run"
	expect "$(<"$SCRATCH/out/results.csv")" = "$first" "a second time"
}

collectives()
{
	sim "${SMALL[@]}" --size 32MiB --workload allreduce,alltoall || fail "no run"
	within "$(figure of_ideal_percent 1)" 85 100 "all-reduce"
	within "$(figure of_ideal_percent 2)" 85 100 "all-to-all"
}

incast()
{
	sim --workload incast --senders 63 --size 4MiB --operation write,read || fail "no run"
	for run in 1 2; do
		within "$(figure unsettled_senders "$run")" 0 0 "senders not read"
		within "$(figure window_error_packets "$run")" 0 1 "window error"
		within "$(figure settled_us "$run")" 30 250 "last reading"
		within "$(figure of_ideal_percent "$run")" 90 100 "link"
		within "$(figure jain "$run")" 0.98 1 "Jain index"
	done
}

# Ordered memory can pass the ideal by what the links had carried into its stores before.
black_hole()
{
	sim "${SMALL[@]}" --pod-size 2 --spine-speed 0 --fault-at 100us --warmup 300us \
		--time 200us --memory relaxed,ordered || fail "a QP failed"
	within "$(figure of_ideal_percent 1)" 85 100 "three tiers, less a spine"
	within "$(figure of_ideal_percent 2)" 85 105 "the same into ordered memory"
}

# kept_by_ordered LEAST FLAG...: ordered memory has at least LEAST % of what relaxed memory gets.
kept_by_ordered()
{
	sim --profile host --message 64MiB --memory relaxed,ordered "${@:2}" || fail "a QP failed"
	within "$(awk "BEGIN { print 100 * $(figure goodput_gbps 2) / $(figure goodput_gbps 1) }")" \
		"$1" 105 "${*:2}"
}

ordered_memory()
{
	local pair=(--nodes 2 --senders 1 --leaf-size 1 --rate 25G --depth 4 --time 200ms)

	kept_by_ordered 90 "${pair[@]}" --loss 1
	kept_by_ordered 90 "${pair[@]}" --spine-speed 0
	kept_by_ordered 90 --workload incast --nodes 5 --rate 100G --ecn off --time 100ms
}

# The path holds 3 MiB. A packet takes a little more than its payload of the store.
small_store()
{
	local run least=(20 10 5 0.1)

	sim --profile host --nodes 2 --senders 1 --leaf-size 1 --rate 25G --rtt 1ms --loss 1 \
		--message 64MiB --qp-store-kib 2048,1024,512,0 --warmup 100ms --time 300ms ||
		fail "a QP failed"
	for run in 1 2 3 4; do
		within "$(figure of_ideal_percent "$run")" "${least[run - 1]}" 100 "store $run"
		within "$(figure resent_percent "$run")" 0 20 "retransmissions with store $run"
	done
}

# is_orderly FLAG...: a crowd shares its link, in every run.
is_orderly()
{
	local run

	sim --profile host "$@" || fail "a QP failed"
	for run in $(seq "$(tail -n +2 "$SCRATCH/out/results.csv" | wc -l)"); do
		within "$(figure of_ideal_percent "$run")" 80 101 "link in run $run"
		within "$(figure resent_percent "$run")" 0 20 "retransmissions in run $run"
		within "$(figure jain "$run")" 0.9 1 "Jain index in run $run"
	done
}

nobody_fails()
{
	sim --profile host --workload incast --nodes 9,65,129,257 --rate 100M --ecn off --seed 1,2,3 \
		--time 20s || fail "a QP failed"
}

# Their first bursts make a crowd, whose losses take seconds to repair.
few_senders_recover()
{
	is_orderly --workload incast --nodes 9 --rate 10G --downlink-rate 2M --mtu 1024 --rtt 1ms \
		--buffer 110KiB --ecn-min 17KiB --ecn-max 52KiB --message 2KiB --depth 256 \
		--memory relaxed --warmup 9s --time 30s
}

# Loss and a long round trip are also the signs of a crowd. Pacing would leave under 1%.
lossy_path_is_no_crowd()
{
	local run

	sim --profile host --nodes 2 --rate 100M --rtt 20ms --loss 10 --mtu 1024 --message 4KiB \
		--depth 8 --seed "$(seq -s, 10)" --time 120s || fail "a QP failed"
	for run in {1..10}; do
		within "$(figure of_ideal_percent "$run")" 6 100 "seed $run"
	done
}

# A steady extra delay is also what the top of a full queue looks like.
detour_is_no_queue()
{
	local far=(--profile host --nodes 2 --senders 1 --rate 1G --rtt 100ms --fault-at 300ms
		   --buffer 4MiB --ecn off --warmup 5s --time 10s) loss

	for loss in 1 5 10; do
		sim "${far[@]}" --loss "$loss" --new-rtt 100ms,104ms || fail "a QP failed"
		within "$(awk "BEGIN { print $(figure goodput_gbps 2) / $(figure goodput_gbps 1) }")" \
			0.8 1.2 "the rate after the detour at $loss% loss"
	done
	# This one is long enough to bound the window, by backlog. Backing off would leave 1%.
	sim "${far[@]}" --loss 1 --new-rtt 110ms || fail "a QP failed"
	within "$(figure of_ideal_percent)" 5 100 "a longer detour"
}

# after_20_round_trips FLAG...: the link is at least half full, with a window that could fill it.
after_20_round_trips()
{
	sim --profile host --nodes 2 --senders 1 --leaf-size 1 --rate 10G --downlink-rate 100M \
		--buffer 4MiB --ecn off "$@" || fail "a QP failed"
	within "$(figure of_ideal_percent)" 50 105 "$*"
}

long_round_trips()
{
	after_20_round_trips --rtt 200us --new-rtt 300ms --fault-at 1s --warmup 6100ms --time 900ms
	after_20_round_trips --rtt 600ms --warmup 10200ms --time 1800ms
	after_20_round_trips --rtt 1100ms --warmup 18700ms --time 3300ms
}

dead_fabric()
{
	sim --nodes 2 --size 4096 --loss 100
	expect $? = 1 status
	within "$(figure failed_qps)" 1 2 "failed QPs"
	within "$(wc -l <"$SCRATCH/out/timeline-1.csv")" 1000 20000 "rows of so long a timeline"
}

outputs()
{
	local text

	text=$(sim "${PAIR[@]}" --loss 0,1 --algorithm=adaptive,baseline 2>&1) || fail "$text"
	expect_match "$text" "^run 4 of 4"
	expect_match "$text" "^loss +algorithm .*% of ideal"
	expect_match "$text" "^1 +baseline +500 "
	expect "$(wc -l <"$SCRATCH/out/results.csv")" = 5 "lines of CSV"
	expect "$(wc -l <"$SCRATCH/out/timeline-4.csv")" -gt 50 "samples"
}

plots()
{
	sim "${PAIR[@]}" --loss 0,1 --algorithm adaptive,baseline || fail "no run"
	expect_match "$(<"$SCRATCH/out/timeline.svg")" "--loss 1 --algorithm baseline"
	expect_match "$(<"$SCRATCH/out/sweep.svg")" "--algorithm baseline"
	sim --nodes 2 --time 1us || fail "a run too short to plot"
	[[ ! -e $SCRATCH/out/sweep.svg ]] || fail "the old plot is still there"
}

progress_on_a_terminal()
{
	local text

	text=$(python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$TOP/tools/sim/sim" \
		--output "$SCRATCH/out" --size 2MiB </dev/null)
	expect_match "$text" "run 1 of 1: [0-9]+%, [0-9.]+ ms simulated"
}

# refuses FLAG ARGUMENT...: before any run, and by name.
refuses()
{
	local text

	text=$(sim "${@:2}" 2>&1)
	expect $? = 2 "the status of ${*:2}"
	[[ $text == "sim: "*"$1"* && $text != *$'\n'* ]] || fail "${*:2}: $text"
}

bad_flags()
{
	refuses --nodez --nodez 4
	refuses --nodes --nodes
	refuses --nodes --nodes 1
	refuses --nodes --nodes 4 --nodes 8
	refuses --loss --loss 0,-1
	refuses --loss --loss 1,
	refuses --rtt --rtt 10
	refuses --mtu --mtu 3000
	refuses --workload --workload ring
	refuses --tx-flows --tx-flows 257
	refuses --senders --workload incast --senders 64
	refuses --cut --cut down
	refuses --memory --memory strong
	refuses --new-rtt --new-rtt 1us
	refuses --connections --workload incast --connections 2
	refuses --timeline --timeline "$SCRATCH/x"
	refuses --figures --figures none
	refuses --loss --figures host --loss 1
	refuses "'64'" 64
	touch "$SCRATCH/file"
	"$TOP/tools/sim/sim" --output "$SCRATCH/file" 2>&1 | grep -q -- --output
	expect "${PIPESTATUS[*]}" = "2 0" "--output at a file"
}

# A file alone is run beside the built-in two. Without ECN, only delay keeps the queue short.
own_algorithm()
{
	local swift=$TOP/Documentation/examples/swift.c

	sim --nodes 16 --spines 2 --ecn off --warmup 500us --time 500us --algorithm "$swift" ||
		fail "no run"
	expect "$(figure algorithm 1) $(figure algorithm 3)" = "$swift baseline" "the runs"
	within "$(figure of_ideal_percent 1)" 85 101 "the example's rate"
	within "$(figure dropped_percent 1)" 0 0.1 "the example's drops"
	within "$(figure dropped_percent 3)" 1 100 "the baseline's drops"
	within "$(figure cc_0 1)" 100 1000000 "the example's count of its cuts"
}

bad_algorithm()
{
	local text

	refuses --algorithm --algorithm cubic
	refuses --rival --rival "$SCRATCH/none.c"
	echo 'int x;' >"$SCRATCH/empty.c"
	refuses METAROCE_CC_ALGORITHM --algorithm "$SCRATCH/empty.c"
	echo 'int x = y;' >"$SCRATCH/broken.c"
	text=$(sim --algorithm "$SCRATCH/broken.c" 2>&1)
	expect $? = 2 status
	expect_match "$text" "broken.c:1:.*error"
}

nonsense()
{
	sim "${SMALL[@]}" --size 1MiB --loss 0,5 --workload permutation,incast \
		--algorithm "$TOP/selftests/native/transport/algorithms/nonsense.c,baseline" ||
		fail "a QP failed"
	within "$(figure cc_63)" 1000 1000000000 "calls of its hooks"
}

figures()
{
	sim --figures "$1" || fail "a target is missed"
	expect "$(grep -c ',met$' "$SCRATCH/out/figures.csv")" = "$2" "targets met"
}

check "one pair runs at the line rate" line_rate
check "a round trip takes its propagation and serialisation" round_trip
check "few uplinks bound the rate, and mark or drop" oversubscription
check "lost packets are resent" loss
check "one seed gives one run" seeds
check "small collectives are near the ideal" collectives
check "an incast settles" incast
check "a black hole is avoided" black_hole
check "ordered memory keeps up with relaxed memory" ordered_memory
check "a small store slows a connection in proportion" small_store
check "1,023 senders share 100 Mbit/s" is_orderly --workload incast --nodes 1024 --rate 100M \
	--warmup 10s --time 30s
check "400 connections of one host share 20 Mbit/s" is_orderly --nodes 2 --senders 1 \
	--connections 400 --rate 10G --downlink-rate 20M --rtt 1ms --buffer 830KiB --ecn off \
	--message 32KiB --depth 1 --time 30s --seed "$(seq -s, 12)"
check "no sender of a smaller crowd is locked out of a queue that does not mark" nobody_fails
check "eight senders that overflow a marking queue at first end up even" few_senders_recover
check "a long path that loses packets at random is not taken for a crowd" lossy_path_is_no_crowd
check "a lossy path that grows a little longer keeps its rate" detour_is_no_queue
check "a long round trip is used, also if it was short" long_round_trips
check "a QP that fails is reported" dead_fabric
check "a sweep gives a table and CSV files" outputs
if command -v gnuplot >/dev/null; then
	check "a sweep gives plots" plots
else
	skip "a sweep gives plots" "gnuplot is not installed"
fi
check "a terminal gets a progress line" progress_on_a_terminal
check "a bad flag is named" bad_flags
check "an algorithm from a file runs beside the built-in ones" own_algorithm
check "a file that is no algorithm is refused, with the reason" bad_algorithm
check "transfers complete under an algorithm that returns nonsense" nonsense
check "the driver's defaults meet their targets on a busy host" figures host 4
check "planes meet their targets" figures planes 5
check "a small window finds its way back to every plane" slow_planes
check "the default algorithm shares a link with the baseline" figures sharing 6
check "a ping beside a bulk QP meets a short queue" figures latency 7
finish
