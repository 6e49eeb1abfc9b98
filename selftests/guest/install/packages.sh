#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Install from the packages, in a fresh guest.

# shellcheck source=selftests/guest/install/lib.sh
. "$(dirname "$0")/lib.sh"

make -s deb BUILD="$KIT/build" >&2
(cd "$KIT" && mv build/deb/*.deb . && rm -r build && download printf '%s\n' dkms lsb-release)

# shellcheck disable=SC2016 # that shell's
"${COMPILING[@]}" unshare --map-root-user --mount sh -ec '
	mount -t tmpfs tmpfs /var/lib && mkdir -p "$2" && cp -r Kbuild kernel uapi "$2"
	make -sC "$1" -j"$(nproc)" M="$2" CONFIG_RDMA_METAROCE=m CONFIG_RDMA_METAROCE_DSC=m modules' \
	- "$TREE" "/var/lib/dkms/metaroce/$(dpkg-deb --field "$KIT"/metaroce_*.deb Version)/build" >&2 ||
	say "Nothing was compiled in advance, so the guest will be slow"
in_fresh_guest packages
