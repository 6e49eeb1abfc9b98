#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# long.sh SECONDS
#
# Search from a new seed, and from where earlier runs stopped.  An input that
# fails is kept in build/fuzz/; give its path to the fuzzer to run it again.

set -euo pipefail
cd "$(dirname "$0")/../../../build/fuzz"

if [[ $# != 1 || ! $1 =~ ^[1-9][0-9]+$ ]]; then
	echo "fuzz: the time must be a whole number of seconds from 10, not '$*'" >&2
	exit 2
fi

# search FUZZER SECONDS LONGEST-INPUT
search()
{
	local TIMEFORMAT="$1: %0R s, of which %0U s user and %0S s system CPU time"

	mkdir -p "corpus/$1"
	echo "$1: fuzzing for $2 s; the log is build/fuzz/$1.log"
	if ! time "./$1" -max_total_time="$2" -max_len="$3" -artifact_prefix="$PWD/$1-" \
		"corpus/$1" 2>"$1.log"; then
		grep -Ev '^(#[0-9]|counter )' "$1.log" >&2
		exit 1
	fi
	sed -En "s/^#([0-9]+)\s+DONE +cov: ([0-9]+).*/$1: \1 inputs, \2 edges, no failure/p" \
		"$1.log"
}

search parse $(($1 / 10)) 160
search nic $(($1 * 4 / 10)) 1024
search connection $(($1 - $1 / 10 - $1 * 4 / 10)) 1024
