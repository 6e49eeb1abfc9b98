#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# ucx_perftest.  UCX resends its own datagrams, so ud_verbs meets the faults too.

# shellcheck source=selftests/apps/lib.sh
. "$(dirname "$0")/lib.sh"

# batch TRANSPORTS TEST...: each TEST is a line of options, in which DEVICE
# stands for the host's own.  Given on the command line, the client's device
# would be the server's too, and no packet would leave it.
batch()
{
	local port=$((20000 + tap_count)) host
	# Debian 13's takes itself for a rank of MPI, unless its input is a terminal.
	local command=(sh -c 'exec "$@" </dev/ptmx' - ucx_perftest -f -p "$port" -n "$ITERATIONS" -w 10)

	for host in h0 h1; do
		printf 'result %s\n' "${@:2}" |
			sed "s/DEVICE/$(of "$host" DEVICE):1/" >"$SCRATCH/$host"
	done
	export UCX_TLS=$1
	serve h1 "$port" env UCX_NET_DEVICES="$H1_DEVICE:1" "${command[@]}" -b "$SCRATCH/h1"
	connect h0 env UCX_NET_DEVICES="$H0_DEVICE:1" "${command[@]}" -b "$SCRATCH/h0" "$H1_CONTROL"
	expect "$(grep -Ec "^ *result +$ITERATIONS " "$SCRATCH/client")" -eq $(($# - 1)) results
	[[ $output != *"UCX  ERROR"* ]] || fail "UCX reported an error"
}

# uct TRANSPORT TEST...
uct()
{
	local tests=("${@:2}")

	batch "$1" "${tests[@]/#/-x $1 -d DEVICE -t }"
}

# ucp TRANSPORTS TEST...
ucp()
{
	local tests=("${@:2}")

	batch "$1" "${tests[@]/#/-t }"
}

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

lab_up
on_each_network cases
finish
