#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# A function is bound and brought up again and again, with its nth allocation
# failing.  The debug kernel's kmemleak finds what that leaks.

# shellcheck source=selftests/guest/dsc/lib.sh
. "$(dirname "$0")/lib.sh"

DRIVER=/sys/bus/pci/drivers/metaroce_dsc

# sweep FILE VALUE UNDO...: write VALUE to FILE, and run UNDO if that succeeded.
sweep()
{
	local nth left=0 failures=0 status file

	exec {file}>"$1"
	for ((nth = 1; left == 0; nth += 1 + nth / 32)); do
		echo "$nth" >&"$fail_nth"
		echo "$2" 1>&"$file"
		status=$?
		read -r left <"/proc/$BASHPID/fail-nth"
		echo 0 >&"$fail_nth"
		if ((status)); then
			failures=$((failures + 1))
		else
			"${@:3}"
		fi
	done
	expect "$status" -eq 0 "status without a failed allocation"
	expect "$failures" -gt 0 "failed attempts"
}

put()
{
	echo "$2" >"$1" || exit
}

binding()
{
	exec {fail_nth}>"/proc/$BASHPID/fail-nth"
	put "$DRIVER/unbind" "$H0_PCI"
	sweep "$DRIVER/bind" "$H0_PCI" put "$DRIVER/unbind" "$H0_PCI"
	expect "$(model 0 'lifs|ports')" -eq 0 "LIFs and ports left"
}

opening()
{
	local flags

	exec {fail_nth}>"/proc/$BASHPID/fail-nth"
	put "$DRIVER/bind" "$H0_PCI"
	flags=("/sys/bus/pci/devices/$H0_PCI"/net/*/flags)
	sweep "${flags[0]}" 0x1003 put "${flags[0]}" 0x1002
}

allow_failures || bail_out "this kernel cannot fail allocations; use KERNEL=debug"
behave 0
behave 1
cards metaroce_dsc metaroce_dsc
check "binding unwinds" binding
check "opening unwinds" opening
cards metaroce_dsc metaroce_dsc
check "the card still works" many_connections
finish
