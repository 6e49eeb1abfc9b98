# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

VERBS := selftests/both/verbs

$(eval $(call verbs_programs,$(wildcard $(VERBS)/*.c)))
$(VERBS)/run.sh: | $(call programs_of,$(VERBS))

GUEST_TESTS += $(VERBS)/run.sh
$(eval $(call in_process,verbs,$(VERBS)/run.sh))
$(foreach flavour,asan tsan,$(eval $(call in_flavour,verbs,$(VERBS)/run.sh,$(flavour))))
$(eval $(call on_dpdk,verbs,h0,$(VERBS)/run.sh))

ifdef FULL
$(eval $(call in_one_host,verbs,$(VERBS)/run.sh))
$(eval $(call on_dpdk,verbs,h1,$(VERBS)/run.sh))
$(eval $(call on_dpdk,verbs-one-host,h0,--one-host $(VERBS)/run.sh))
endif
