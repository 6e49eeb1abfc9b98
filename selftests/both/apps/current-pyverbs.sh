#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# rdma-core 65's own tests, with its pyverbs.

# shellcheck source=selftests/both/apps/lib.sh
. "$(dirname "$0")/lib.sh"

use_current_provider
export PYVERBS_PREFIX=$TOP/build/current/pyverbs
RDMAV_DRIVERS+=:$TOP/build/current-rdma-core/prefix/lib/libibverbs/librxe
"$PYVERBS_PREFIX/bin/python3" -B "$TOP/selftests/both/apps/pyverbs" | sed '/^TAP version/d'
