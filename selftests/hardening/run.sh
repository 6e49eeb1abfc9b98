#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# run.sh [PROGRAM [HARNESS-OPTION...]]
#
# What a process or a peer cannot do to others.

# shellcheck source=selftests/hardening/lib.sh
. "$(dirname "$0")/lib.sh"

# Each ring is a mapping, and one process is to take all of a device.
echo 1000000 >/proc/sys/vm/max_map_count
lab_up --paths 1
export_lab

if (($#)); then
	run "hardening/$1" "${@:2}"
	finish
fi
run hardening/scribble
run hardening/disclosure
if [[ ${SELFTEST_FULL-} ]]; then
	run hardening/limits
else
	run hardening/limits -t members_of_a_group -v pd
fi
check "no page stays pinned" await "pages to be unpinned" nothing_is_pinned
finish
