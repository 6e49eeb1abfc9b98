#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A short search by each fuzzer, from a fixed seed and no corpus.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

# A fuzzer that no longer gets this far finds nothing, and would pass for ever.
LANDMARKS=(rx_kept rx_bad_msn rx_out_of_window tx_acks_sack tx_retransmits_sack
	   tx_retransmits_timeout tx_brnr rx_brnr_bits rx_hrnr tx_rnr_cancel tx_nak_invalid
	   tx_nak_access rx_nak_flow ack_too_old retry_exceeded no_memory)
# Completions, by the numbers of verbs: successes by opcode, and failures by status.
NIC_LANDMARKS=(opcode_{0,1,2,4,5,6,128} status_{1,2,4,5,6,10})

# search FUZZER RUNS LONGEST-INPUT [SEED]
# One seed must give one search.  libFuzzer also steers by addresses, so those are not random, and
# no variable or path of this host moves the stack.  Its entropic schedule is off, because with it
# searches differ even then.
search()
{
	env -i -C "$TOP" PATH=/usr/bin:/bin setarch --addr-no-randomize "build/fuzz/$1" \
		-seed="${4-1}" -runs="$2" -max_len="$3" -len_control=0 -reload=0 -entropic=0 \
		-verbosity=0 -artifact_prefix="build/fuzz/$1-" 2>>"$SCRATCH/$1" ||
		fail "$(grep -v '^counter ' "$SCRATCH/$1")"
}

# reached FUZZER LANDMARK...: any change to the code changes the course of a search, so one may
# miss a landmark.
reached()
{
	local name seed=1

	for name in "${@:2}"; do
		until grep -q "^counter $name [1-9]" "$SCRATCH/$1"; do
			((++seed <= 12)) || fail "no input moved $name"
			search "$1" 5000 384 "$seed"
		done
	done
}

check "any bytes parse safely" search parse 100000 160
check "a connection survives any peer" search connection 5000 384
check "the search reaches loss recovery, RNR and errors" reached connection "${LANDMARKS[@]}"
check "the NIC survives any rings, keys and datagrams" search nic 5000 384
check "the search reaches each kind of completion" reached nic "${NIC_LANDMARKS[@]}"
finish
