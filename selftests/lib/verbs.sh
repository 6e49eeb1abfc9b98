# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# programs.sh, and the means to run a C program that is built on lib/.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "${BASH_SOURCE[0]}")/programs.sh"

LOSSY_VARIANTS=(lossy lossy_ipv6)

# Mapped rings, pages that packets borrow, and "rdma link delete" exist only in the kernel.
left_out=
! in_process || left_out=" rings reuse removal "
# These take minutes under TSan, so there they are among the long cases.
[[ ${SELFTEST_FLAVOUR-} != tsan || ${SELFTEST_FULL-} ]] ||
	left_out+="crowd long ordering retry transfer wrap "
# Each test starts DPDK anew.  These ask nothing of a port that the others do not.
[[ ! ${SELFTEST_DPDK-} || ${SELFTEST_FULL-} ]] ||
	left_out+="completion cq flush posting protection region settings srq tags unordered window wr "
# Under a sanitizer or on DPDK, the quick cases do without "clean" ones, which have a lossy twin.
twins=()
[[ ! ${SELFTEST_FLAVOUR-}${SELFTEST_DPDK-} || ${SELFTEST_FULL-} ]] || twins=(-Vclean)

# Tell the programs of the lab that is up.
export_lab()
{
	# Tests that have given up root still look for the mark.
	chmod go+x "$SCRATCH"
	export "${!H0_@}" "${!H1_@}" LAB=$TOP/tools/lab/lab LAB_FAULTS_MARK=$SCRATCH/faults
}

# run DIRECTORY/PROGRAM [HARNESS-OPTION...]: pass its results on under our numbers.
run()
{
	local line planned='' first=$tap_count failures=$tap_failures

	while IFS= read -r line; do
		if [[ $line =~ ^(not )?ok\ [0-9]+\ (.*) ]]; then
			tap_count=$((tap_count + 1))
			[[ ! ${BASH_REMATCH[1]} ]] || tap_failures=$((tap_failures + 1))
			echo "${BASH_REMATCH[1]}ok $tap_count ${BASH_REMATCH[2]}"
		elif [[ $line =~ ^1\.\.([0-9]+) ]]; then
			planned=${BASH_REMATCH[1]}
		elif [[ ! $line =~ ^(TAP|#\ +(RUN|OK|FAIL|Starting|PASSED|Totals)) ]]; then
			echo "$line"
		fi
	done < <("${with_library[@]}" "$TOP/build/selftests/$1" "${@:2}" 2>&1)

	if ! wait $! && ((tap_failures == failures)) ||
		[[ $planned != "$((tap_count - first))" ]]; then
		check "$1 runs to its end" false
	fi
}

# run_all [HARNESS-OPTION...]: every program of this directory.
run_all()
{
	local source program

	for source in "$TOP"/selftests/both/verbs/*.c; do
		program=${source##*/}
		program=${program%.c}
		[[ $left_out == *" $program "* ]] || run "both/verbs/$program" "$@"
	done
}

# The lossy variants go last, because they may change the devices' timers.
run_all_variants()
{
	run_all "${LOSSY_VARIANTS[@]/#/-V}" "${twins[@]}"
	prepare_for_faults
	run_all "${LOSSY_VARIANTS[@]/#/-v}"
}

# harness DIRECTORY/PROGRAM [OPTION...]: as run, but inside one check.
harness()
{
	local output

	output=$("$TOP/build/selftests/$1" "${@:2}" 2>&1) || fail "$output"
	expect_match "$output" '^# Totals: pass:[1-9][0-9]* fail:0 xfail:0 xpass:0 skip:0 error:0'
}

# Let /proc/PID/fail-nth reach every allocation, and say nothing when it does.
allow_failures()
{
	local debug=/sys/kernel/debug knob

	for knob in failslab/{verbose,ignore-gfp-wait} \
		fail_page_alloc/{verbose,ignore-gfp-wait,ignore-gfp-highmem,min-order}; do
		echo 0 >"$debug/$knob" || return
	done
}
