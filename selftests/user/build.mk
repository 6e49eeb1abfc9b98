# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each of these runs a test in the sandbox, on devices that are inside its programs.
# selftests/verbs/build.mk has the C programs of this directory.

IN_PROCESS := $(BUILD)/selftests/user

# $(call in_process,NAME,THE SANDBOX'S ARGUMENTS,PREREQUISITES)
define in_process
NATIVE_TESTS += $(IN_PROCESS)/$1
$(IN_PROCESS)/$1: selftests/user/build.mk | $(BUILD)/bin/metaroce $(filter %.sh %/pyverbs,$2) $3
	@mkdir -p $$(@D)
	@printf '#!/bin/sh\ncd "$$(CURDIR)" && exec selftests/user/sandbox %s\n' '$2' >$$@
	@chmod +x $$@
endef

# The same with both ends on one host, and under each sanitizer.
in_one_host = $(call in_process,$1-one-host,--one-host $2)
in_flavour = $(call in_process,$1-$3,--flavour $3 $2,$(BUILD)/$3/bin/metaroce)

# The program finds the libraries beside its own directory.
$(BUILD)/asan/bin/metaroce $(BUILD)/tsan/bin/metaroce: $(BUILD)/%/bin/metaroce: \
		$(BUILD)/bin/metaroce $(call user_device,%)
	install -D $< $@

$(foreach test,verbs rdmacm ucx libfabric mpi, \
	$(eval $(call in_process,apps-$(test),selftests/apps/$(test).sh)))
$(eval $(call in_process,apps-pyverbs,selftests/apps/pyverbs))
$(eval $(call in_process,algorithms,selftests/algorithms/process.sh,$(BUILD)/selftests/algorithms/choose))
$(eval $(call in_process,commands,selftests/user/commands.sh))
$(eval $(call in_process,conformance,selftests/conformance/guest.sh --planes))
$(eval $(call in_process,framing-operation,selftests/framing/operation.sh))
$(eval $(call in_process,framing-verbs,selftests/framing/verbs.sh))
$(eval $(call in_process,conformance-framings,selftests/conformance/framings.sh))
$(eval $(call in_process,routed,selftests/planes/routed.sh))
$(eval $(call in_process,own,selftests/user/run.sh))
$(eval $(call in_process,verbs,selftests/verbs/run.sh))
$(eval $(call in_one_host,apps-rdmacm,selftests/apps/rdmacm.sh))
$(foreach flavour,asan tsan, \
	$(eval $(call in_flavour,own,selftests/user/run.sh,$(flavour))) \
	$(eval $(call in_flavour,verbs,selftests/verbs/run.sh,$(flavour))))

on_dpdk = $(call in_process,$1-dpdk-$2,--dpdk $2 $3,$(DPDK_DRIVER))
$(eval $(call on_dpdk,conformance,h0,selftests/conformance/guest.sh))
$(eval $(call on_dpdk,verbs,h0,selftests/verbs/run.sh))
$(eval $(call in_process,dpdk,selftests/user/dpdk.sh,$(DPDK_DRIVER) $(BUILD)/selftests/hosts/verify))

CRC_TEST := $(IN_PROCESS)/crc

NATIVE_TESTS += $(CRC_TEST)
TIDY_SOURCES += selftests/user/crc/crc.c
tidy/selftests/user/crc/crc.c: TIDY_FLAGS = $(KSELFTEST_CFLAGS)
$(CRC_TEST): selftests/user/crc/crc.c providers/user/crc.c | $(KSELFTEST_DEPS)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(SANITIZE) $(KSELFTEST_CFLAGS) $(LDFLAGS) -o $@ $^ -lisal

# Under ASan, a driver that plays frames from a file stands in for DPDK's.
REPLAY_DRIVER := $(BUILD)/asan/lib/metaroce/libmetaroce-dpdk.so

TIDY_SOURCES += selftests/user/driver/replay.c
$(REPLAY_DRIVER): selftests/user/driver/replay.c providers/user/ether/driver.h
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(SANITIZE) -fPIC -shared $(LDFLAGS) -o $@ $<

$(eval $(call in_process,frames,--flavour asan selftests/user/frames.py, \
	$(REPLAY_DRIVER) $(BUILD)/asan/bin/metaroce))
$(eval $(call in_process,bench,selftests/user/bench.sh,native-bench))

ifneq ($(filter --full,$(CHECK_FLAGS)),)
$(eval $(call on_dpdk,verbs,h1,selftests/verbs/run.sh))
$(eval $(call on_dpdk,verbs-one-host,h0,--one-host selftests/verbs/run.sh))
PYVERBS_FAULTS := env PYVERBS_IMPAIR=loss=1,reorder=10
$(eval $(call in_process,apps-pyverbs-faulty,$$(PYVERBS_FAULTS) selftests/apps/pyverbs))
$(eval $(call in_process,apps-current-pyverbs-faulty, \
	$$(PYVERBS_FAULTS) selftests/apps/current-pyverbs.sh))
$(foreach test,current current-pyverbs, \
	$(eval $(call in_process,apps-$(test),selftests/apps/$(test).sh)))
$(foreach test,verbs ucx libfabric current, \
	$(eval $(call in_one_host,apps-$(test),selftests/apps/$(test).sh)))
$(eval $(call in_one_host,verbs,selftests/verbs/run.sh))
$(foreach flavour,asan tsan, \
	$(eval $(call in_flavour,apps-rdmacm,selftests/apps/rdmacm.sh,$(flavour))))
endif

GUEST_TESTS += selftests/user/interop.sh
selftests/user/interop.sh: | $(BUILD)/tools/bench/verified-writes

.PHONY: interop-siw
interop-siw:
	@source=$$(tools/setup/siw $(KERNEL)) && \
		tools/setup/kbuild $(KERNEL) "$$source" $(IN_PROCESS)/siw CONFIG_RDMA_SIW=m
selftests/user/interop.sh: | $(if $(filter --full,$(CHECK_FLAGS)),interop-siw)

.PHONY: soak-user
soak-user:
	@tools/setup/packages build guest
	@$(MAKE) -s $(BUILD)/bin/metaroce $(BUILD)/selftests/hardening/soak
	@selftests/user/sandbox selftests/user/soak.sh $(SOAK_SECONDS)
