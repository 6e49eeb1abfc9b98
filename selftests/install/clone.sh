#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Install from a clone of what is committed, in a fresh guest.

# shellcheck source=selftests/install/lib.sh
. "$(dirname "$0")/lib.sh"

git clone --quiet --bare --no-local --depth 1 . "$KIT/metaroce.git"
in_fresh_guest clone
