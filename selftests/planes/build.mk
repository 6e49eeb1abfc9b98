# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# selftests/verbs/build.mk has the C programs, and run.sh.

GUEST_TESTS += selftests/planes/operation.sh

GUEST_TESTS += selftests/planes/routed.sh
selftests/planes/routed.sh: | $(BUILD)/selftests/planes/routed $(UNPACKED)
