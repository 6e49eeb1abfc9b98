#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# ucx_perftest.  UCX resends its own datagrams, so ud_verbs meets the faults too.

# shellcheck source=selftests/both/apps/middleware.sh
. "$(dirname "$0")/middleware.sh"

cases()
{
	check_rc "ucx_perftest on rc_verbs" uct rc_verbs am_lat "put_bw -D zcopy -s 20000"
	check_ud "ucx_perftest on ud_verbs" uct ud_verbs am_lat "am_bw -D bcopy -s 2000"
	full || return 0

	check_rc "ucx_perftest on rc_verbs, other operations" uct rc_verbs put_lat \
		"am_bw -D bcopy -s 4000" "get -D zcopy -s 20000" fadd cswap
	check_rc "ucx_perftest through UCP on rc_verbs" ucp rc_verbs,ud_verbs tag_lat \
		"tag_bw -s 100000" "ucp_put_bw -s 20000" "ucp_get -s 20000" ucp_fadd stream_bw
	check_ud "ucx_perftest through UCP on ud_verbs" ucp ud_verbs tag_lat "tag_bw -s 20000"
}

# Debian 13's UCX needs this: see Documentation/applications.md.
export UCX_FENCE_MODE=weak
lab_up
on_each_network cases
finish
