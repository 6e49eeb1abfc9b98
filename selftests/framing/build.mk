# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

FRAMING_PROGRAMS := $(addprefix $(BUILD)/selftests/,$(basename $(patsubst selftests/%,%, \
	$(wildcard selftests/verbs/*.c))))

GUEST_TESTS += selftests/framing/verbs.sh selftests/framing/operation.sh
selftests/framing/verbs.sh: | $(FRAMING_PROGRAMS)
selftests/framing/operation.sh: | $(BUILD)/selftests/hosts/verify
