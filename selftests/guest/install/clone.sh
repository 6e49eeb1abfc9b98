#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Install from a clone of what is committed, in a fresh guest.

# shellcheck source=selftests/guest/install/lib.sh
. "$(dirname "$0")/lib.sh"

# User space is compiled in advance too.  ccache cannot keep what the linker optimises.
COMPILING+=(PATH=/usr/lib/ccache:/usr/local/bin:/usr/sbin:/usr/bin CFLAGS=-O0)

git clone --quiet --bare --no-local --depth 1 . "$KIT/metaroce.git"
git clone --quiet "file://$KIT/metaroce.git" "$KIT/metaroce"
"${COMPILING[@]}" make -sC "$KIT/metaroce" install KDIR="$TREE" DESTDIR="$KIT/stage" >&2
rm -rf "$KIT"/{metaroce,stage}
in_fresh_guest clone
