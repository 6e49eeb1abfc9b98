# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

APP_TESTS := $(addprefix selftests/apps/,verbs.sh rdmacm.sh ucx.sh libfabric.sh mpi.sh \
	nvme.sh nfs.sh pyverbs rxe.sh)

GUEST_TESTS += $(APP_TESTS)
$(APP_TESTS): | $(UNPACKED)
selftests/apps/mpi.sh: | $(BUILD)/tools/bench/collectives
