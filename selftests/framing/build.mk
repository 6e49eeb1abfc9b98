# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

GUEST_TESTS += selftests/framing/verbs.sh selftests/framing/operation.sh
DSC_TESTS += selftests/framing/dsc.sh
selftests/framing/verbs.sh: | $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/verbs/*.c))
