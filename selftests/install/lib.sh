# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Hand what $KIT holds to a fresh guest, which runs guest.sh.  That prints the TAP.

# shellcheck source=tools/setup/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../tools/setup/lib.sh"

cd "$SETUP/../.." || exit
KIT=$(mktemp -d)
trap 'rm -rf "$KIT"' EXIT

in_fresh_guest()
{
	local kernel=${SELFTEST_KERNEL:-6.12}

	cp --parents selftests/{lib,programs,install/guest}.sh "$KIT"
	tools/vm/run --kernel "$kernel" --fresh --memory 4096 --append mitigations=off -- \
		"$KIT/selftests/install/guest.sh" "$1" "$(kernel_tree "$kernel")"
}
