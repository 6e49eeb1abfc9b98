#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# soak.sh SECONDS
#
# Verified data between devices inside a process, whose faults change all the while.
# Under the sandbox.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "$0")/../../lib/verbs.sh"

PHASE_SECONDS=10
SLACK_KIB=8192
FAULTS=(
	""
	"loss=1 delay=1ms reorder=10"
	"loss=10 delay=500us reorder=25 duplicate=2 corrupt=2"
	"reorder=50"
	"delay=20ms"
	"loss=5"
)

least()
{
	printf '%s\n' "$@" | sort -n | head -n 1
}

# Buffers come and go, so the least readings are compared.
memory_is_flat()
{
	local third=$((${#readings[@]} / 3))

	expect "$(least "${readings[@]: -third}")" -le \
		$(($(least "${readings[@]:third:third}") + SLACK_KIB)) "resident KiB"
}

faults_struck()
{
	local name

	for name in rx_retransmits_needed rx_duplicate rx_bad_crc rx_out_of_order; do
		expect "$(counter h1 "$name")" -gt 0 "$name"
	done
}

in_process || bail_out "start this through selftests/lib/sandbox"
least_seconds=$((PHASE_SECONDS * ${#FAULTS[@]}))
if [[ ! ${1-} =~ ^[1-9][0-9]*$ ]] || (($1 < least_seconds)); then
	bail_out "the time must be a whole number of seconds from $least_seconds, not '${1-}'"
fi
lab_up
export_lab
"${with_library[@]}" "$TOP/build/selftests/guest/hardening/soak" &
program=$!

readings=()
end=$((SECONDS + $1))
for ((phase = 0; SECONDS < end; phase++)); do
	read -ra words <<<"${FAULTS[phase % ${#FAULTS[@]}]}"
	for host in h0 h1; do
		on "$host" metaroce impair "${words[@]}" || bail_out "cannot change the faults"
	done
	sleep "$PHASE_SECONDS"
	[[ -e /proc/$program/exe ]] || break
	readings+=("$(awk '/^VmRSS/ { print $2 }' "/proc/$program/status")")
	echo "# $SECONDS s: $(($(counter h1 rx_bytes) >> 20)) MiB at h1;" \
		"${readings[-1]} KiB resident; ${words[*]}"
done
kill "$program"
wait "$program"

check "every message arrives whole, once and in order" expect $? -eq 0 "exit status"
check "the faults struck" faults_struck
check "memory stays flat" memory_is_flat
finish
