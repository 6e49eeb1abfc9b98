# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The verbs tests' library, and the means to give every host of a lab an encapsulation.

# A packet socket and port 1000 need privilege, so programs keep ours.
unset SELFTEST_USER

# shellcheck source=selftests/lib/verbs.sh
[[ -v LOSSY_VARIANTS ]] || . "$(dirname "${BASH_SOURCE[0]}")/../../lib/verbs.sh"

KEY=$SCRATCH/key
metaroce key new "$KEY" || bail_out "cannot make a key"

# of_device HOST ARGUMENT...: a command of "metaroce" for that host's device.
of_device()
{
	on "$1" metaroce -d "$(of "$1" DEVICE)" "${@:2}"
}

# use_framing NAME [SETTING=VALUE...]
use_framing()
{
	local host setting options=(--set "encapsulation=$1" --key "$KEY")

	export LAB_FRAMING=$1
	if in_process; then
		for setting in "${@:2}"; do
			options+=(--set "$setting")
		done
		use_device --netdev eth0 "${options[@]}"
		with_library=("${sanitized[@]}" metaroce run --netdev lo "${options[@]}" --
			      env METAROCE_NETDEVS=eth0)
		return
	fi
	for host in h0 h1; do
		of_device "$host" key set 0 "$KEY" || bail_out "cannot give $host a key"
		of_device "$host" set "encapsulation=$1" "${@:2}" ||
			bail_out "cannot give $host the encapsulation $1"
	done
}
