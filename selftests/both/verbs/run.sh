#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# run.sh [PROGRAM [HARNESS-OPTION...]]
#
# Run the verbs test programs, or one of them, as one TAP stream.  They share a
# lab, because building one takes longer than most of them do.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "$0")/../../lib/verbs.sh"

# A jumbo MTU leaves room for packets of 8192 bytes.
lab_up --mtu 9000
export_lab

if (($#)); then
	run "both/verbs/$1" "${@:2}"
	finish
fi

run_all_variants
finish
