#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The runner must not call a broken test program a pass.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

# counts SUMMARY TAP [COMMAND]: a program that prints TAP and then runs COMMAND.
counts()
{
	local output status=0 expected=1

	cd "$SCRATCH" || exit
	printf '#!/bin/sh\nprintf "%s"\n%s\n' "$2" "${3-}" >sample
	chmod +x sample
	output=$("$TOP/tools/check/run" --timeout "${LIMIT:-60}" --native sample) || status=$?
	echo "$output"
	expect "${output##*$'\n'}" = "$1" "last line"
	[[ $1 != *" 0 failed"* ]] || expected=0
	expect "$status" -eq "$expected" "exit status"
}

# sample NAME COMMAND: a program that passes, notes which boot it ran in, and runs COMMAND.
sample()
{
	# shellcheck disable=SC2016 # that shell's
	printf '#!/bin/sh\necho 1..1; echo "ok 1 %s in $(cat %s)"\n%s\n' \
		"$1" /proc/sys/kernel/random/boot_id "$2" >"$SCRATCH/$1"
	chmod +x "$SCRATCH/$1"
}

# The runner deals programs out to two guests in turn.  Without being stopped,
# "hangs" would outlast this test's own limit.
survives_reports()
{
	local output

	cd "$SCRATCH" || exit
	sample hangs 'echo "<4>WARNING: first" >/dev/kmsg; sleep 100000'
	sample before true
	sample after-hang true
	sample ends 'echo "<4>WARNING: second" >/dev/kmsg'
	sample last true
	sample after-end true
	output=$("$TOP/tools/check/run" --kernel "${SELFTEST_KERNEL:-6.12}" --timeout 100000 --jobs 1 \
		--guest hangs before after-hang ends last after-end)
	expect $? -eq 1 "exit status"
	echo "$output"
	expect_match "$output" "^FAIL hangs: the kernel reported 'WARNING: first'"
	expect_match "$output" "^FAIL ends: the kernel reported 'WARNING: second'"
	expect "${output##*$'\n'}" = "6 passed, 2 failed" "last line"
	expect "$(boot_of after-hang)" != "$(boot_of hangs)" "the boot after a hang"
	expect "$(boot_of last)" = "$(boot_of after-hang)" "the boot after a pass"
	expect "$(boot_of after-end)" != "$(boot_of ends)" "the boot after a report"
}

# Each of them waits until a second has started, so one at a time would never end.
light_ones_run_once_and_in_pairs()
{
	local name output

	mkdir "$SCRATCH/started" && cd "$SCRATCH" || exit
	for name in light-{1..5}; do
		sample "$name" "mkdir started/$name || exit
			until [ \$(ls started | wc -l) -ge 2 ]; do sleep 0.1; done"
	done
	output=$("$TOP/tools/check/run" --timeout 60 --jobs "$1" --light light-{1..5}) || fail "$output"
	expect "${output##*$'\n'}" = "5 passed, 0 failed" "last line"
	rm -r started
}

# boot_of NAME: where that sample last ran.
boot_of()
{
	sed -n 's/^ok 1 .* in //p' "$TOP/build/check/$1.log"
}

check "passes are counted" counts "2 passed, 0 failed" '1..2\nok 1 a\nok 2 b\n'
check "the plan may come last" counts "1 passed, 0 failed" 'ok 1 a\n1..1'
check "a failure counts once" counts "1 passed, 1 failed" '1..2\nok 1\nnot ok 2\n' 'exit 1'
check "a failure outweighs exit status 0" counts "0 passed, 1 failed" '1..1\nnot ok 1 a # SKIP\n'
check "a skip is counted apart" counts "0 passed, 0 failed, 1 skipped" '1..1\nok 1 a # SKIP why\n'
check "no plan fails" counts "1 passed, 1 failed" 'ok 1 a\n'
check "an empty plan fails" counts "0 passed, 1 failed" '1..0\n'
check "a short count fails" counts "1 passed, 1 failed" '1..2\nok 1 a\n'
check "a repeated number fails" counts "1 passed, 1 failed" '1..2\nok 1 a\nok 1 a\n'
check "bailing out fails" counts "1 passed, 1 failed" '1..1\nok 1 a\nBail out!\n'
check "a bad exit status fails" counts "1 passed, 1 failed" '1..1\nok 1 a\n' 'exit 23'
check "a crash fails" counts "1 passed, 1 failed" '1..1\nok 1 a\n' 'kill -KILL $$'
LIMIT=5 check "a timeout fails" counts "1 passed, 1 failed" '1..1\nok 1 a\n' 'sleep 600'
check "one job runs two light tests at a time" light_ones_run_once_and_in_pairs 1
check "several jobs run each of them once" light_ones_run_once_and_in_pairs 3
check "a kernel report fails its test, and the rest run in a new guest" survives_reports

finish
