#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Install from a clone of what is committed, in a fresh guest.

# shellcheck source=selftests/guest/install/lib.sh
. "$(dirname "$0")/lib.sh"

git clone --quiet --bare --no-local --depth 1 . "$KIT/metaroce.git"
git clone --quiet "file://$KIT/metaroce.git" "$KIT/metaroce"
"${COMPILING[@]}" make -sC "$KIT/metaroce" install-module KDIR="$TREE" DESTDIR="$KIT/stage" >&2
rm -rf "$KIT"/{metaroce,stage}
# The guest has no network.
tools/setup/libbpf >/dev/null
in_fresh_guest clone
