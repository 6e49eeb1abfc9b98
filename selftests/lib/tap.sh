# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# For tests written in Bash: TAP output, and programs run in the lab.
#
#	. "$(dirname "$0")/../../lib/tap.sh"
#	lab_up --paths 4
#	check "h1 answers" on h0 ping -c1 "$H1_IP4"
#	finish

set -uo pipefail
export LC_ALL=C

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
SCRATCH=$(mktemp -d)
tap_count=0
tap_failures=0
lab_is_up=

# Set on the debug kernel, which is many times slower, and pads and holds back its memory.
[[ ! -e /sys/kernel/debug/kmemleak ]] || export DEBUG_KERNEL=1

clean_up()
{
	! in_process || release_devices
	[[ ! $lab_is_up ]] || lab down
	rm -rf "$SCRATCH"
}
trap clean_up EXIT

echo "TAP version 13"

# Under selftests/lib/sandbox, the hosts' devices are inside their programs.
in_process()
{
	[[ ${SELFTEST_IN_PROCESS-} ]]
}

# check NAME COMMAND...: one test, which passes if COMMAND does.  COMMAND runs
# in a subshell, and its output is shown only when it fails.
check()
{
	local name=$1

	shift
	tap_count=$((tap_count + 1))
	if ("$@") >"$SCRATCH/check" 2>&1; then
		echo "ok $tap_count $name"
	else
		awk '{ print "# " $0 }' "$SCRATCH/check"
		echo "not ok $tap_count $name"
		tap_failures=$((tap_failures + 1))
	fi
}

# fail MESSAGE: end the current check.
fail()
{
	echo "$*" >&2
	exit 1
}

# skip NAME REASON
skip()
{
	tap_count=$((tap_count + 1))
	echo "ok $tap_count $1 # SKIP $2"
}

bail_out()
{
	echo "Bail out! $*"
	exit 1
}

# The plan comes last, so a script that stops early has none and fails.
finish()
{
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}

# expect ACTUAL OPERATOR EXPECTED WHAT: as test(1), or fail with both values.
expect()
{
	test "$1" "$2" "$3" || fail "$4: got '$1', expected $2 '$3'"
}

# matches TEXT REGEX: as grep -E, without the process.
matches()
{
	local line lines

	mapfile -t lines <<<"$1"
	for line in "${lines[@]}"; do
		[[ ! $line =~ $2 ]] || return 0
	done
	return 1
}

# expect_match TEXT REGEX
expect_match()
{
	matches "$1" "$2" || fail "no line matches '$2' in:"$'\n'"$1"
}

# exits_with STATUS REGEX COMMAND...: what it has printed is left in $output.
exits_with()
{
	output=$("${@:3}" 2>&1)
	expect $? -eq "$1" "the status of ${*:3}, which printed '$output'"
	expect_match "$output" "$2"
}

lab()
{
	"$TOP/tools/lab/lab" "$@"
}

# lab_up OPTION...: build the lab, and set H0_IP4, H0_GID4 and their kin.
lab_up()
{
	lab up ${SELFTEST_IN_PROCESS:+--driver user} "$@" || bail_out "cannot build the lab"
	lab_is_up=1
	# shellcheck source=/dev/null
	. /run/lab/env
	! in_process || adopt_lab
}

# The faults that applications are to meet.
make_network_faulty()
{
	prepare_for_faults
	lab impair --loss 1 --delay 1ms --reorder 10 || bail_out "cannot impair the lab"
}

# The words that give a program its device, if it needs any.
# shellcheck disable=SC2034 # for the scripts that source this
with_device=()

# The same for a program that enters the hosts' namespaces itself.
# shellcheck disable=SC2034
with_library=()

# The same for an MPI launcher, and for each of its ranks.
# shellcheck disable=SC2034
as_launcher=() as_rank=()

# An impaired packet costs the debug kernel milliseconds, so a window of them would
# outlast the longest round trip that the default timers allow.
prepare_for_faults()
{
	local host

	[[ ${DEBUG_KERNEL-} ]] || return 0
	for host in h0 h1; do
		printf "dev param set platform/metaroce-$(of "$host" DEVICE) name %s value %d cmode runtime\n" \
			min_timeout_ms 30000 fast_start_qwnd 16 |
			on "$host" devlink --batch - || bail_out "cannot lengthen the timers"
	done
}

# on HOST COMMAND...
on()
{
	nsenter --net="/run/netns/$1" "${@:2}"
}

# of HOST NAME: a variable of the lab; "of h1 IP4" is $H1_IP4.
of()
{
	local variable=${1^^}_$2

	echo "${!variable}"
}

# read_counter HOST NAME: into $count.  It starts no process, which is slow under
# emulation, so several counters can be read at nearly one moment.
read_counter()
{
	local device=${1^^}_DEVICE

	read -r count <"/sys/class/infiniband/${!device}/ports/1/hw_counters/$2" || exit
}

# counter HOST NAME
counter()
{
	local count

	read_counter "$@"
	echo "$count"
}

# has_counted HOST NAME AT-LEAST
has_counted()
{
	local count

	read_counter "$1" "$2"
	((count >= $3))
}

# That file replaces some of the functions above.
# shellcheck source=selftests/lib/in-process.sh
! in_process || . "$TOP/selftests/lib/in-process.sh"
