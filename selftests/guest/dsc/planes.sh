#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Two functions of each host, bonded, as the planes of one device.

# shellcheck source=selftests/guest/dsc/lib.sh
. "$(dirname "$0")/lib.sh"

both_planes_carry()
{
	local plane sent received

	many_connections
	for plane in p0 p1; do
		sent=$(statistics h0 "$plane") && received=$(statistics h1 "$plane") || exit
		expect "$(value "$sent" 'data[0-9]+_packets')" -gt 0 "data sent by $plane"
		expect "$(value "$received" 'rx[0-9]+_direct')" -gt 0 "data received by $plane"
	done
}

behave 0
behave 1
cards metaroce_dsc metaroce_dsc 2
check "two functions are the planes of one device" both_planes_carry
run guest/dsc/faults -f planes
finish
