# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# lib.sh, and the means to run the test programs of UCX and libfabric.

# shellcheck source=selftests/both/apps/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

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

# fabric ENDPOINT SIZE [OPTION...]
fabric()
{
	local port=$((20000 + tap_count))
	local command=(fi_pingpong -p verbs -c -I "$ITERATIONS" -e "$1" -S "${@:2}")

	serve h1 "$port" "${command[@]}" -d "$H1_DEVICE" -B "$port"
	connect h0 "${command[@]}" -d "$H0_DEVICE" -P "$port" "$H1_CONTROL"
	expect "$(grep -Ec " $ITERATIONS +=$ITERATIONS " <<<"$output")" -eq 2 "ends with a result"
}
