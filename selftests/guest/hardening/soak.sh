#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# soak.sh SECONDS
#
# Verified data over four planes, whose faults change all the while.

# shellcheck source=selftests/guest/hardening/lib.sh
. "$(dirname "$0")/lib.sh"

PHASE_SECONDS=20
FAULTS=(
	"impair --loss 1 --delay 1ms --reorder 10"
	"blackhole plane1"
	"impair --loss 10 --delay 500us --reorder 25 --duplicate 2 --corrupt 2"
	"cut h1/plane2"
	"impair --rate 20mbit --ecn 8"
	"blackhole p0"
	"impair p1 --delay 20ms"
	"impair --rate 10mbit --limit 16"
	"cut plane0"
)

least()
{
	printf '%s\n' "$@" | sort -n | head -n 1
}

# Packets in flight come and go, so the least readings are compared.
memory_is_flat()
{
	local third=$((${#readings[@]} / 3)) early late

	early=$(least "${readings[@]:third / 2:third}")
	late=$(least "${readings[@]: -third}")
	echo "# kernel memory: $early KiB early, $late KiB late" >&3
	expect "$late" -le $((early + SLACK_KIB)) "KiB of kernel memory"
}

faults_struck()
{
	local name

	for name in rx_retransmits_needed rx_duplicate rx_bad_crc rx_ecn_marked port_failovers; do
		expect "$(counter h1 "$name")" -gt 0 "$name"
	done
}

least_seconds=$((PHASE_SECONDS * ${#FAULTS[@]}))
if [[ ! ${1-} =~ ^[1-9][0-9]*$ ]] || (($1 < least_seconds)); then
	bail_out "the time must be a whole number of seconds from $least_seconds, not '${1-}'"
fi
exec 3>&1
lab_up --planes 4 --paths 2
export_lab
"$TOP/build/selftests/guest/hardening/soak" &
program=$!

readings=()
end=$((SECONDS + $1))
for ((phase = 0; SECONDS < end; phase++)); do
	read -ra words <<<"${FAULTS[phase % ${#FAULTS[@]}]}"
	next=$((SECONDS + PHASE_SECONDS))
	{ lab clear && lab "${words[@]}"; } || bail_out "cannot change the lab"
	((next <= SECONDS)) || sleep $((next - SECONDS))
	[[ -e /proc/$program ]] || break
	readings+=("$(kernel_memory)")
	echo "# $SECONDS s: $(($(counter h1 rx_bytes) >> 20)) MiB at h1;" \
		"kernel memory ${readings[-1]} KiB; ${words[*]}"
done
kill "$program"
wait "$program"

check "every message arrives whole, once and in order" expect $? -eq 0 "exit status"
check "the faults struck" faults_struck
check "no page stays pinned" nothing_is_pinned
if memory_is_readable; then
	check "memory stays flat" memory_is_flat
else
	skip "memory stays flat" "KASAN holds freed memory back"
fi
finish
