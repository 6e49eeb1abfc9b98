#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# verbs.sh [FRAMING...]
#
# The verbs tests on each framing, under loss.  Without SELFTEST_FULL, only those
# that move data, and only over IPv4.

# shellcheck source=selftests/both/framing/lib.sh
. "$(dirname "$0")/lib.sh"

(($#)) || set -- ethernet esun psp
lab_up --mtu 9000 --flat
export_lab

for framing; do
	echo "# $framing"
	use_framing "$framing"
	# The next lossy test sets the faults that suit this framing.
	rm -f "$LAB_FAULTS_MARK"
	in_process || lab clear
	if [[ ${SELFTEST_FULL-} ]]; then
		run_all_variants
		continue
	fi
	prepare_for_faults
	for program in atomic transfer; do
		run "both/verbs/$program" -v lossy
	done
done
finish
