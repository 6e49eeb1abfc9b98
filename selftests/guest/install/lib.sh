# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Hand what $KIT holds to a fresh guest, which runs guest.sh.  That prints the TAP.

# shellcheck source=tools/setup/apt.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../tools/setup/apt.sh"

cd "$SETUP/../.." || exit
KIT=$(mktemp -d)
trap 'rm -rf "$KIT"' EXIT

KERNEL=${SELFTEST_KERNEL:-6.12}
TREE=$(realpath "$(kernel_tree "$KERNEL")")

# An emulated compiler needs most of an hour for the modules.  So they are first compiled here,
# at the path that the guest will use, and ccache hands it each object whose inputs are the same.
mkdir "$KIT/ccache"
echo "sloppiness = file_stat_matches, locale" >"$KIT/ccache/ccache.conf"
COMPILING=(env CCACHE_DIR="$KIT/ccache" DEBIAN_KERNEL_USE_CCACHE=y KCFLAGS=-g0)

in_fresh_guest()
{
	cp --parents selftests/{lib/tap,lib/programs,guest/install/guest}.sh "$KIT"
	tools/vm/run --kernel "$KERNEL" --fresh --memory 4096 --append mitigations=off \
		--stop-at-report -- "${COMPILING[@]}" "$KIT/selftests/guest/install/guest.sh" "$1" "$TREE"
}
