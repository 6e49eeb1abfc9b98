# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Applications run from h0 to h1.  "make check" runs a quick case of each, on
# the faulty network if it can stand one.  Natively, it first runs every case on
# the clean network.  "make check-apps" sets SELFTEST_FULL, which runs every case
# on both, and for longer.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib/programs.sh"

UNPACKED=$TOP/build/unpacked
PATH=$PATH:$UNPACKED/usr/sbin
network=clean

# Whether every case is to run on the present network.
full()
{
	[[ ${SELFTEST_FULL-} ]] || { in_process && [[ $network == clean ]]; }
}

[[ ! ${SELFTEST_FULL-} ]] || ITERATIONS=200 PATIENCE=600

# on_each_network FUNCTION: call FUNCTION, which makes checks.
on_each_network()
{
	! full || "$1"
	make_network_faulty
	network=faulty
	"$1"
}

# check_rc NAME COMMAND...: COMMAND must also send Meta-RoCE packets.
check_rc()
{
	check "$1, $network network" moves h0 h1 tx_packets "$ITERATIONS" "${@:2}"
}

# check_ud NAME COMMAND...: COMMAND must also send datagrams.
check_ud()
{
	check "$1, $network network" moves h0 h1 ud_tx_packets "$ITERATIONS" "${@:2}"
}

# launch COMMAND...: an MPI job, whose program comes after "${as_rank[@]}".
launch()
{
	local with_device=("${as_launcher[@]}")

	start job h0 "$@"
	succeeds job
}

# Programs from tools/setup/current need a provider that was built for their rdma-core.
use_current_provider()
{
	if [[ ! -d $TOP/build/current-rdma-core/prefix ]]; then
		skip "current releases" "micromamba is missing, which would fetch them from conda-forge"
		finish
	fi
	export RDMAV_DRIVERS=$TOP/build/current-rdma-core/lib/libmetaroce
}
