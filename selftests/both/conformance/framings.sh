#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Run the cases of bare Ethernet, ESUN and PSP, each on a device that is set to that framing.

run_each()
{
	local framing status=0

	for framing in ethernet esun psp; do
		"$(dirname "$0")/guest.sh" --framing "$framing" --untimed |
			sed -E "/^(TAP version|1\.\.)/d; s/^((not )?ok) [0-9]+/\1 $framing:/"
		((PIPESTATUS[0] == 0)) || status=1
	done
	return $status
}

echo "TAP version 13"
run_each | awk '/^(not )?ok / { sub(/ok/, "ok " ++count) } { print } END { print "1.." count + 0 }'
exit "${PIPESTATUS[0]}"
