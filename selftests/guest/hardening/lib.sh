# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The verbs tests' lib.sh, and readings of the kernel's memory.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/verbs.sh"

# What caches and allocators may keep for themselves.
# shellcheck disable=SC2034 # for the scripts that source this
SLACK_KIB=2048

# In KiB, all that is neither free, nor a process's, nor a cache of files.
kernel_memory()
{
	awk '/^MemTotal:/ { kib += $2 }
	     /^(MemFree|Buffers|Cached|AnonPages|SReclaimable|PageTables|KernelStack):/ { kib -= $2 }
	     /^ +count:/ { kib -= 4 * $2 }
	     END { print kib }' /proc/meminfo /proc/zoneinfo
}

# KASAN holds freed memory back for long, and kmemleak looks for leaks there instead.
memory_is_readable()
{
	[[ ! ${DEBUG_KERNEL-} ]]
}

# Each CPU holds its latest counts back for up to a second, unless they are asked for.
pinned_pages()
{
	echo 1 >/proc/sys/vm/stat_refresh
	awk '/^nr_foll_pin_acquired/ { pages += $2 } /^nr_foll_pin_released/ { pages -= $2 }
	     END { print pages }' /proc/vmstat
}

nothing_is_pinned()
{
	(($(pinned_pages) == 0))
}

rings()
{
	grep -c mrv_ring_alloc /proc/vmallocinfo
}

has_rings()
{
	(($(rings) == $1))
}
