#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# run.sh [PROGRAM [HARNESS-OPTION...]]
#
# What a process or a peer cannot do to others.

# shellcheck source=selftests/guest/hardening/lib.sh
. "$(dirname "$0")/lib.sh"

# Leaves in $TEST_CGROUP a new cgroup that counts memory.
make_cgroup()
{
	local root=/sys/fs/cgroup

	export TEST_CGROUP=$root/metaroce-$$
	{ mountpoint -q "$root" || mount -t cgroup2 none "$root"; } &&
		echo +memory >"$root/cgroup.subtree_control" && mkdir "$TEST_CGROUP"
} 2>/dev/null

# Each ring is a mapping, and one process is to take all of a device.
echo 1000000 >/proc/sys/vm/max_map_count
lab_up --paths 1
export_lab
make_cgroup || TEST_CGROUP=

if (($#)); then
	run "guest/hardening/$1" "${@:2}"
	finish
fi
run guest/hardening/scribble
run guest/hardening/disclosure
if [[ $TEST_CGROUP ]] && memory_is_readable; then
	run guest/hardening/cgroup
else
	skip "connections are charged to their cgroup" \
		"this kernel has no memory cgroups, or holds freed memory back"
fi
if [[ ${SELFTEST_FULL-} ]]; then
	run guest/hardening/limits
else
	run guest/hardening/limits -t members_of_a_group -v pd
fi
check "no page stays pinned" await "pages to be unpinned" nothing_is_pinned
finish
