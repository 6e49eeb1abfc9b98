#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Install from the packages, in a fresh guest.

# shellcheck source=selftests/install/lib.sh
. "$(dirname "$0")/lib.sh"

make -s deb BUILD="$KIT/build" >&2
(cd "$KIT" && mv build/deb/*.deb . && rm -r build && download printf '%s\n' dkms lsb-release)
in_fresh_guest packages
