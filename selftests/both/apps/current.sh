#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Current releases of applications, on the faulty network.  The guest is slow, so only
# devices inside the programs get a clean network too, and MPI on more than two ranks.

# shellcheck source=selftests/both/apps/middleware.sh
. "$(dirname "$0")/middleware.sh"

CURRENT=$TOP/build/current
RSH=$TOP/tools/lab/rsh
VALKEY_PORT=6379
RANKS=2
HOSTS=2
! in_process || RANKS=8 HOSTS=4

# from NAME COMMAND...: with the programs that tools/setup/current has under NAME.
from()
{
	PATH=$(realpath "$CURRENT/$1")/bin:$PATH "${@:2}"
}

# collectives MPI LAUNCHER...
collectives()
{
	launch "$RSH" "$H0_CONTROL" "${@:2}" -n "$RANKS" "${as_rank[@]}" "$CURRENT/$1.collectives" \
		262144 2
	expect_match "$output" "all-reduce on $RANKS ranks: every value correct"
	expect_match "$output" "all-to-all on $RANKS ranks: every value correct"
}

# mpich VARIABLE=VALUE...
mpich()
{
	collectives mpich env "$@" mpiexec -launcher rsh -launcher-exec "$RSH" -iface control \
		-hosts "$controls" -genvlist "$(IFS=,; echo "${*%%=*}")"
}

openmpi()
{
	collectives openmpi mpirun --allow-run-as-root --host "$controls" \
		--prtemca plm_ssh_agent "$RSH" --prtemca prte_if_include control --bind-to none \
		--map-by :oversubscribe \
		--mca pml ucx --mca opal_common_ucx_tls any --mca opal_common_ucx_devices any \
		--mca btl self -x UCX_TLS=rc_v,ud_v,self
}

gloo()
{
	local rank device

	export GLOO_DEVICE_TRANSPORT=IBVERBS MASTER_ADDR=$H0_CONTROL MASTER_PORT=29500 WORLD_SIZE=2
	# Debian builds it without libuv.
	export USE_LIBUV=0
	for rank in 0 1; do
		device=$(of "h$rank" DEVICE)
		start "rank-$rank" "h$rank" env RANK="$rank" GLOO_SOCKET_IFNAME="$device" \
			TORCH_GLOO_IBV_NAME="$device" TORCH_GLOO_IBV_INDEX="$(of "h$rank" GID4)" \
			python3 -B "$TOP/selftests/both/apps/all_reduce.py"
	done
	succeeds rank-0
	succeeds rank-1
	expect "$(grep -c 'every value correct' <<<"$output")" -eq 2 "ranks with a result"
}

valkey()
{
	local server=(--rdma -h "$H1_IP4" -p "$VALKEY_PORT")
	local cli=(on h0 timeout "$PATIENCE" "${with_device[@]}" valkey-cli "${server[@]}")

	serve h1 cm valkey-server --port 0 --rdma-bind "$H1_IP4" --rdma-port "$VALKEY_PORT" \
		--protected-mode no --save ''
	start benchmark h0 valkey-benchmark "${server[@]}" -c 4 -n 500 -d 4096 -t set,get -q
	succeeds benchmark
	expect_match "$output" 'GET: [0-9.]+ requests per second'

	# More than the 1 MiB that each end lends the other to write into.
	head -c 3M /dev/urandom | base64 -w 0 >"$SCRATCH/value"
	expect "$("${cli[@]}" -x set key <"$SCRATCH/value")" = OK "the answer to SET"
	"${cli[@]}" --raw get key | cmp - <(cat "$SCRATCH/value" && echo)
}

cases()
{
	local program

	for program in ib_{write,read,send,atomic}_bw ib_{write,read,send}_lat; do
		check_rc "perftest 25: $program" from debian-13 perftest h0 h1 4 "$program"
	done
	check_rc "libfabric 2.1: fi_pingpong -c -e msg" from debian-13 fabric msg 20000
	check_rc "libfabric 2.1: fi_pingpong -c -e rdm" from debian-13 fabric rdm 200000
	UCX_FENCE_MODE=weak check_rc "UCX 1.18: UCP" from debian-13 ucp rc "ucp_put_bw -s 20000" \
		"ucp_get -s 20000"
	check_rc "UCX 1.22: rc_verbs" from mpich uct rc_verbs am_lat "put_bw -D zcopy -s 20000"
	check_rc "UCX 1.22: UCP" from mpich ucp rc tag_lat "tag_bw -s 100000" "ucp_put_bw -s 20000" \
		"ucp_get -s 20000" ucp_fadd
	check_rc "MPICH 5 on UCX 1.22" from mpich mpich MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=rc,self
	check_rc "MPICH 5 on libfabric 2.6" from mpich mpich MPIR_CVAR_CH4_NETMOD=ofi \
		FI_PROVIDER=verbs FI_VERBS_IFACE=eth0
	check_rc "Open MPI 5 on UCX 1.22" from openmpi openmpi
	check_rc "Valkey 9" from valkey valkey
	check_rc "PyTorch 2.14: all-reduce over Gloo" from pytorch gloo
}

use_current_provider
lab_up --hosts "$HOSTS"
controls=$(sed -n 's/^H[0-9]*_CONTROL=//p' /run/lab/env | paste -sd,)
! in_process || cases
make_network_faulty
network=faulty
cases
finish
