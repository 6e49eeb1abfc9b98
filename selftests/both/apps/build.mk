# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

APPS := selftests/both/apps
APP_TESTS := $(addprefix $(APPS)/,verbs.sh rdmacm.sh ucx.sh libfabric.sh mpi.sh pyverbs)

# These fetch gigabytes, so they run only among all the cases.
LONG_APP_TESTS := $(addprefix $(APPS)/,current.sh current-pyverbs.sh)
CHOSEN_APP_TESTS := $(APP_TESTS) $(if $(FULL),$(LONG_APP_TESTS))

GUEST_TESTS += $(CHOSEN_APP_TESTS)
$(foreach test,$(CHOSEN_APP_TESTS), \
	$(eval $(call in_process,apps-$(basename $(notdir $(test))),$(test))))
$(eval $(call in_one_host,apps-rdmacm,$(APPS)/rdmacm.sh))

ifdef FULL
PYVERBS_FAULTS := env PYVERBS_IMPAIR=loss=1,reorder=10
$(eval $(call in_process,apps-pyverbs-faulty,$$(PYVERBS_FAULTS) $(APPS)/pyverbs))
$(eval $(call in_process,apps-current-pyverbs-faulty,$$(PYVERBS_FAULTS) $(APPS)/current-pyverbs.sh))
$(foreach test,verbs ucx libfabric current, \
	$(eval $(call in_one_host,apps-$(test),$(APPS)/$(test).sh)))
$(foreach flavour,asan tsan,$(eval $(call in_flavour,apps-rdmacm,$(APPS)/rdmacm.sh,$(flavour))))
endif

$(APP_TESTS) $(LONG_APP_TESTS): | $(UNPACKED)
selftests/both/apps/mpi.sh: | $(BUILD)/tools/bench/collectives

CURRENT := $(BUILD)/current

ifneq ($(shell command -v micromamba),)
selftests/both/apps/current-pyverbs.sh: | current-rdma-core $(CURRENT)/pyverbs
selftests/both/apps/current.sh: | current-rdma-core $(addprefix $(CURRENT)/,debian-13 pytorch valkey \
	mpich mpich.collectives openmpi openmpi.collectives)
endif

$(CURRENT)/%.collectives: tools/bench/collectives.c | $(CURRENT)/%
	$(CC) $(USER_CFLAGS) -isystem $(CURRENT)/$*/include -o $@ $< -L$(CURRENT)/$*/lib -lmpi \
		-Wl,-rpath,$(abspath $(CURRENT)/$*/lib),--allow-shlib-undefined

$(CURRENT)/%:
	@mkdir -p $(@D)
	@prefix=$$(tools/setup/current $*) && ln -sfn "$$prefix" $@
