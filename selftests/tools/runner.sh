#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The runner must not call a broken test program a pass.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# counts SUMMARY TAP [COMMAND]: a program that prints TAP and then runs COMMAND.
counts()
{
	local output status=0 expected=1

	cd "$SCRATCH" || exit
	printf '#!/bin/sh\nprintf "%s"\n%s\n' "$2" "${3-}" >sample
	chmod +x sample
	output=$("$TOP/tools/check/run" --timeout 2 --native sample) || status=$?
	echo "$output"
	expect "${output##*$'\n'}" = "$1" "last line"
	[[ $1 != *" 0 failed"* ]] || expected=0
	expect "$status" -eq "$expected" "exit status"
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
check "a timeout fails" counts "1 passed, 1 failed" '1..1\nok 1 a\n' 'sleep 60'

finish
