#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The build goes by what a kernel's headers have, and names what they lack.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

# probe HEADER TEXT: what is found in a kernel that has nothing else.
probe()
{
	local include

	include=$(mktemp -dp "$SCRATCH") && mkdir -p "$include/${1%/*}" || exit
	printf '%b\n' "$2" >"$include/$1"
	"$TOP/kernel/probe.sh" "$TOP/kernel/compat.h" "$include"
}

finds_a_parameter_of_the_right_operation()
{
	local with='int (*reg_user_mr)(int access,\n\t\tstruct ib_dmah *dmah);'
	local without='int (*reg_user_mr)(int access);\nint (*other)(struct ib_dmah *dmah);'

	expect "$(probe rdma/ib_verbs.h "$with" | grep -e -D)" = -DHAVE_DMAH flags
	expect "$(probe rdma/ib_verbs.h "$without" | grep -e -D)" = "" flags
}

names_what_is_missing()
{
	expect_match "$(probe rdma/ib_umem.h 'int ib_umem_get_other(void);')" '^ib_umem_get$'
	! matches "$(probe rdma/ib_umem.h 'int ib_umem_get_va(void);')" '^ib_umem_get$' ||
		fail "the newer name is not accepted"
}

every_probe_is_read()
{
	local used

	used=$(sed -En 's/^#ifn?def (HAVE_\w+)$/\1/p' "$TOP/kernel/compat.h" | sort)
	sed -E 's/(PROBE \w+) [^ ]+ [^ ].*/\1 any.h ./' "$TOP/kernel/compat.h" >"$SCRATCH/compat.h"
	echo text >"$SCRATCH/any.h"
	expect "$("$TOP/kernel/probe.sh" "$SCRATCH/compat.h" "$SCRATCH" | sed -n 's/^-D//p' | sort)" \
		= "$used" probes
}

check "a probe sees across lines, but not into the next declaration" \
	finds_a_parameter_of_the_right_operation
check "a missing interface is named" names_what_is_missing
check "each macro that compat.h tests has a probe" every_probe_is_read
finish
