# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

MACHINES := selftests/guest/machines

$(eval $(call verbs_programs,$(MACHINES)/verify.c))
$(MACHINES)/run.sh: | $(BUILD)/$(MACHINES)/verify

HOST_TESTS += $(MACHINES)/run.sh $(MACHINES)/steering.sh
