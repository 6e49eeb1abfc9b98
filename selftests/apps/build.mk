# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

APP_TESTS := $(addprefix selftests/apps/,verbs.sh rdmacm.sh ucx.sh libfabric.sh mpi.sh \
	nvme.sh nfs.sh pyverbs rxe.sh)

# These fetch gigabytes, or take long, so they run only among all the cases.
LONG_APP_TESTS := $(addprefix selftests/apps/,scsi.sh current.sh current-pyverbs.sh)

GUEST_TESTS += $(APP_TESTS) $(if $(filter --full,$(CHECK_FLAGS)),$(LONG_APP_TESTS))
$(APP_TESTS) $(LONG_APP_TESTS): | $(UNPACKED)
selftests/apps/mpi.sh: | $(BUILD)/tools/bench/collectives

CURRENT := $(BUILD)/current

ifneq ($(shell command -v micromamba),)
selftests/apps/current-pyverbs.sh: | current-rdma-core $(CURRENT)/pyverbs
selftests/apps/current.sh: | current-rdma-core $(addprefix $(CURRENT)/,debian-13 pytorch valkey \
	mpich mpich.collectives openmpi openmpi.collectives)
endif

$(CURRENT)/%.collectives: tools/bench/collectives.c | $(CURRENT)/%
	$(CC) $(USER_CFLAGS) -isystem $(CURRENT)/$*/include -o $@ $< -L$(CURRENT)/$*/lib -lmpi \
		-Wl,-rpath,$(abspath $(CURRENT)/$*/lib),--allow-shlib-undefined

$(CURRENT)/%:
	@mkdir -p $(@D)
	@prefix=$$(tools/setup/current $*) && ln -sfn "$$prefix" $@
