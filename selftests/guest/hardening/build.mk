# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

HARDENING := selftests/guest/hardening
SOAK_SECONDS ?= 1800

$(eval $(call verbs_programs,$(wildcard $(HARDENING)/*.c)))
$(HARDENING)/run.sh: | $(call programs_of,$(HARDENING))

GUEST_TESTS += $(HARDENING)/run.sh $(HARDENING)/teardown.sh
DEBUG_TESTS += $(HARDENING)/allocation.sh
$(HARDENING)/teardown.sh: | $(BUILD)/$(HARDENING)/traffic
$(HARDENING)/allocation.sh: | $(BUILD)/$(HARDENING)/allocation
$(BUILD)/$(HARDENING)/allocation: LDLIBS += -lmnl

.PHONY: check-stress soak

check-stress:
	@$(MAKE) check TESTS=$(HARDENING)/ CHECK_FLAGS="--full --timeout 7200"

soak:
	@tools/setup/packages build guest
	@$(MAKE) -s $(BUILD)/$(HARDENING)/soak
	@tools/vm/run --kernel $(KERNEL) -- $(HARDENING)/soak.sh $(SOAK_SECONDS)
