# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Applications run from h0 to h1.  "make check" runs a quick case of each, on
# the faulty network if it can stand one.  "make check-apps" sets SELFTEST_FULL,
# which adds cases and runs them all on the clean network too.

# shellcheck source=selftests/programs.sh
. "$(dirname "${BASH_SOURCE[0]}")/../programs.sh"

UNPACKED=$TOP/build/unpacked
PATH=$PATH:$UNPACKED/usr/sbin
network=clean

full()
{
	[[ ${SELFTEST_FULL-} ]]
}

if full; then
	ITERATIONS=200
	PATIENCE=600
fi

# on_each_network FUNCTION: call FUNCTION, which makes checks.
on_each_network()
{
	! full || "$1"
	prepare_for_faults
	lab impair --loss 1 --delay 1ms --reorder 10 || bail_out "cannot impair the lab"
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

# Programs from tools/setup/current need a provider that was built for their rdma-core.
use_current_provider()
{
	if [[ ! -d $TOP/build/current-rdma-core/prefix ]]; then
		skip "current releases" "micromamba is missing, which would fetch them from conda-forge"
		finish
	fi
	export RDMAV_DRIVERS=$TOP/build/current-rdma-core/lib/libmetaroce
}
