# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

FRAMING := selftests/both/framing

$(FRAMING)/verbs.sh: | $(call programs_of,selftests/both/verbs)

GUEST_TESTS += $(FRAMING)/verbs.sh $(FRAMING)/operation.sh
$(foreach test,operation verbs,$(eval $(call in_process,framing-$(test),$(FRAMING)/$(test).sh)))
