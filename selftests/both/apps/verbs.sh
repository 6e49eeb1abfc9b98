#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Programs that exchange their addresses over TCP: pingpongs, perftest and qperf.

# shellcheck source=selftests/both/apps/lib.sh
. "$(dirname "$0")/lib.sh"

QPERF_PORT=19765

# qperf_for SECONDS TEST...: leaves in $idle the tests that counted nothing.
qperf_for()
{
	local name

	serve h1 "$QPERF_PORT" qperf
	# rdma_cm takes longer to resend a lost request than qperf waits by default.
	connect h0 qperf "$H1_IP4" --use_cm 1 --timeout "$PATIENCE" --time "$@" quit
	idle=()
	for name in "${@:2}"; do
		matches "${output//:$'\n'/:}" "^$name: +[a-z_]+ += +[0-9.]*[1-9]" || idle+=("$name")
	done
}

# run_qperf TEST...: on a slow machine, time can run out while qperf fills its queue.
run_qperf()
{
	local idle=("$@") seconds first=2

	! in_process || first=1
	for seconds in "$first" 8 32; do
		qperf_for "$seconds" "${idle[@]}"
		((${#idle[@]})) || return 0
	done
	fail "no result for ${idle[*]}"
}

reliable()
{
	check_rc "ibv_srq_pingpong -c" pingpong h0 h1 4 ibv_srq_pingpong
	check_rc "ib_atomic_bw, fetch and add" perftest h0 h1 4 ib_atomic_bw
	check_rc "qperf rc_bw" run_qperf rc_bw
	full || return 0

	check_rc "ibv_srq_pingpong -c -e over IPv6" pingpong h0 h1 6 ibv_srq_pingpong -e
	check_rc "ib_atomic_bw, compare and swap" perftest h0 h1 4 ib_atomic_bw -A CMP_AND_SWAP
	check_rc ib_atomic_lat perftest h0 h1 4 ib_atomic_lat
	QPS=8 check_rc "ib_send_bw on 8 QPs and an SRQ" \
		perftest h0 h1 4 ib_send_bw -q 8 --use-srq -s 8192
	check_rc "qperf, other RC tests" run_qperf rc_bi_bw rc_lat rc_rdma_{read,write}_{bw,lat} \
		rc_rdma_write_poll_lat
	check_rc "qperf, verified atomics" run_qperf ver_rc_{compare_swap,fetch_add}
}

lab_up

check_ud "ibv_ud_pingpong -c" pingpong h0 h1 4 ibv_ud_pingpong
if full; then
	check_ud "ibv_ud_pingpong -c over IPv6" pingpong h0 h1 6 ibv_ud_pingpong
	check_ud "ib_send_lat -c UD" perftest h0 h1 4 ib_send_lat -c UD
fi
on_each_network reliable

finish
