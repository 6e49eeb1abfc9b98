#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Congestion control algorithms that are loaded into the kernel.

# shellcheck source=selftests/both/algorithms/lib.sh
. "$(dirname "$0")/lib.sh"

BUILT=$TOP/build/selftests/both/algorithms

choose()
{
	on h0 devlink dev param set platform/metaroce-mr0 name algorithm value "$1" cmode runtime
}

# Verified Writes from h0, until stop_writes.
start_writes()
{
	start writer h0 "$TOP/build/tools/bench/verified-writes" --duration 600 --size 32K --depth 2 \
		mr0 "$H0_GID4" mr1 "$H1_GID4"
}

stop_writes()
{
	kill -INT "${started[writer]}"
	succeeds writer
}

sends_more()
{
	await "more packets" has_counted h0 tx_packets $(($(counter h0 tx_packets) + 100))
}

example_loads()
{
	prints "^loaded swift$" metaroce algorithm load "$EXAMPLE"
	output=$(metaroce algorithm list | xargs)
	expect "$output" = "baseline built in adaptive built in swift loaded" "the list"
}

mistakes_are_refused()
{
	echo "int broken = ;" >"$SCRATCH/broken.c"
	exits_with 1 "broken.c:1:14: error: " metaroce algorithm load "$SCRATCH/broken.c"
	exits_with 1 "No such file" metaroce algorithm load "$SCRATCH/none.c"
	exits_with 1 "is no name for" metaroce algorithm load "$BUILT/stray-name.bpf.o"
	exits_with 1 "'adaptive' already" metaroce algorithm load "$BUILT/stray-built-in.bpf.o"
	exits_with 1 "another release" metaroce algorithm load "$BUILT/stray-abi.bpf.o"
	exits_with 1 "is built in" metaroce algorithm unload adaptive
	exits_with 1 "no algorithm 'cubic'" metaroce algorithm unload cubic
	exits_with 1 "needs CAP_SYS_ADMIN" setpriv --bounding-set -all metaroce algorithm unload swift
}

stray_writes_are_refused()
{
	local where

	for where in before behind; do
		exits_with 1 "may write only to" metaroce algorithm load "$BUILT/stray-$where.bpf.o"
		expect_match "$output" "^; .*OFFSET\) = 1;"
	done
}

both_builds_agree()
{
	local name

	metaroce algorithm load "$BUILT/recorder.bpf.o" && choose recorder || exit
	tc -n switch qdisc add dev h1 root netem loss 15 || exit
	start_writes
	await "a cut for loss" has_counted h0 cc_1 $(($(counter h0 cc_1) + 3))
	await "a timeout" has_counted h0 cc_2 $(($(counter h0 cc_2) + 1))
	sends_more
	tc -n switch qdisc del dev h1 root || exit
	stop_writes

	output=$("$BUILT/replay") || exit
	for name in init ack loss timeout round "changes of the window"; do
		expect_match "$output" "^$name [1-9]"
	done
	exits_with 1 "they differ" "$BUILT/replay" 100000000
	metaroce algorithm unload recorder
}

nonsense_is_survived()
{
	metaroce algorithm load "$BUILT/nonsense.bpf.o" || exit
	exits_with 1 "'nonsense' already" metaroce algorithm load "$BUILT/nonsense.bpf.o"
	choose adaptive && on h0 metaroce profile set odd "$H1_IP4" algorithm=nonsense || exit
	start_writes
	await "100 calls of its hooks" h0_shows "^ +cc_63 +[0-9]{3,}$" stats
	h0_shows " nonsense +profile odd" paths || fail "no connection runs it"

	metaroce algorithm unload nonsense || exit
	h0_shows " adaptive +profile odd" paths || fail "the default has not taken over"
	sends_more
	stop_writes
}

# The profile still names the algorithm that has been unloaded.
choice_outlasts_unloading()
{
	exits_with 1 "or one that is loaded" choose nonsense
	start_writes
	sends_more
	h0_shows " adaptive +profile odd" paths || fail "the default does not stand in"
	stop_writes

	metaroce algorithm load "$BUILT/nonsense.bpf.o" || exit
	start_writes
	await "a connection to run it" h0_shows " nonsense +profile odd" paths
	metaroce algorithm unload nonsense || exit
	sends_more
	stop_writes
}

holders_at_most()
{
	(($(</sys/module/metaroce/refcnt) <= $1))
}

module_is_let_go()
{
	metaroce algorithm unload swift || exit
	expect "$(metaroce --json algorithm)" = '[{"name":"baseline"},{"name":"adaptive"}]' "the list"
	await "the module to be let go" holders_at_most "$1"
}

# Before Linux 6.11 a module can have no struct_ops, and the debug kernel has no BTF.
if [[ ${DEBUG_KERNEL-} || $(uname -r) == 6.1.* ]]; then
	check "the kernel says what it lacks" \
		exits_with 1 "this kernel lacks (BPF struct_ops|CONFIG_)" metaroce algorithm load "$EXAMPLE"
	skip "algorithms in the kernel" "this one cannot load them"
	finish
fi

lab_up --paths 1
export_lab
references=$(</sys/module/metaroce/refcnt)
check "the example compiles, loads and is listed" example_loads
check "a program chooses it by name" harness both/algorithms/choose
check "mistakes are refused, with the compiler's words or ours" mistakes_are_refused
check "the verifier refuses a write next to what is the algorithm's" stray_writes_are_refused
check "the native and the BPF build give the same windows" both_builds_agree
check "data arrives under nonsense, and after it is unloaded under traffic" nonsense_is_survived
check "a choice outlasts unloading" choice_outlasts_unloading
check "after the last is unloaded, nothing holds the module" module_is_let_go "$references"
finish
