# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

PLANES := selftests/both/planes

$(eval $(call verbs_programs,$(wildcard $(PLANES)/*.c)))
$(PLANES)/run.sh: | $(call programs_of,$(PLANES))
$(PLANES)/routed.sh: | $(BUILD)/$(PLANES)/routed $(UNPACKED)

GUEST_TESTS += $(addprefix $(PLANES)/,operation.sh routed.sh run.sh)
$(eval $(call in_process,routed,$(PLANES)/routed.sh))
