# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# What the tests of the kernel's algorithms and of those in a process share.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/verbs.sh"

# shellcheck disable=SC2034 # for the scripts that source this
EXAMPLE=$TOP/Documentation/examples/swift.c SOURCES=$TOP/selftests/both/algorithms/sources

# prints REGEX COMMAND...
prints()
{
	local output

	output=$("${@:2}" 2>&1) || fail "status $?: $output"
	expect_match "$output" "$1"
}

# h0_shows REGEX ARGUMENT...: of metaroce.
h0_shows()
{
	matches "$(on h0 metaroce "${@:2}")" "$1"
}
