#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# allocation.sh [HARNESS-OPTION...]
#
# Allocations that fail, on the debug kernel.  Its kmemleak finds what they leak.

# shellcheck source=selftests/guest/hardening/lib.sh
. "$(dirname "$0")/lib.sh"

allow_failures || bail_out "this kernel cannot fail allocations; use KERNEL=debug"
lab_up --planes 2 --paths 1
export_lab
idle_rings=$(rings)
run guest/hardening/allocation -F unloaded "$@"
check "no page stays pinned" await "pages to be unpinned" nothing_is_pinned
check "no ring stays" await "rings to be freed" has_rings "$idle_rings"
run guest/hardening/allocation -f unloaded
finish
