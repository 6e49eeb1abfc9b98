# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

PROCESS := selftests/native/process

$(eval $(call verbs_programs,$(wildcard $(PROCESS)/*.c)))
$(PROCESS)/run.sh: | $(call programs_of,$(PROCESS))

$(eval $(call in_process,own,$(PROCESS)/run.sh))
$(foreach flavour,asan tsan,$(eval $(call in_flavour,own,$(PROCESS)/run.sh,$(flavour))))
$(eval $(call in_process,commands,$(PROCESS)/commands.sh))
$(eval $(call in_process,dpdk,$(PROCESS)/dpdk.sh, \
	$(DPDK_DRIVER) $(BUILD)/selftests/guest/machines/verify))

CRC_TEST := $(BUILD)/$(PROCESS)/crc

NATIVE_TESTS += $(CRC_TEST)
TIDY_SOURCES += selftests/native/process/crc/crc.c
tidy/selftests/native/process/crc/crc.c: TIDY_FLAGS = $(KSELFTEST_CFLAGS)
$(CRC_TEST): selftests/native/process/crc/crc.c providers/user/crc.c | $(KSELFTEST_DEPS)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(SANITIZE) $(KSELFTEST_CFLAGS) $(LDFLAGS) -o $@ $^ -lisal

MESSAGE_TEST := $(BUILD)/$(PROCESS)/message

NATIVE_TESTS += $(MESSAGE_TEST)
TIDY_SOURCES += $(PROCESS)/message/message.c
tidy/$(PROCESS)/message/message.c: TIDY_FLAGS = $(KSELFTEST_CFLAGS) $(USER_DEVICE_INCLUDES)
$(MESSAGE_TEST): $(PROCESS)/message/message.c providers/user/message.c | $(KSELFTEST_DEPS)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(KSELFTEST_CFLAGS) $(USER_DEVICE_INCLUDES) -ffunction-sections \
		$(LDFLAGS) -Wl,--gc-sections -o $@ $^

# Under ASan, a driver that plays frames from a file stands in for DPDK's.
REPLAY_DRIVER := $(BUILD)/asan/lib/metaroce/libmetaroce-dpdk.so

TIDY_SOURCES += selftests/native/process/driver/replay.c
$(REPLAY_DRIVER): selftests/native/process/driver/replay.c providers/user/ether/driver.h
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(SANITIZE) -fPIC -shared $(LDFLAGS) -o $@ $<

$(eval $(call in_process,frames,--flavour asan selftests/native/process/frames.py, \
	$(REPLAY_DRIVER) $(BUILD)/asan/bin/metaroce))
$(eval $(call in_process,bench,selftests/native/process/bench.sh,native-bench))

.PHONY: soak-user
soak-user:
	@tools/setup/packages build guest
	@$(MAKE) -s $(BUILD)/bin/metaroce $(BUILD)/selftests/guest/hardening/soak
	@selftests/lib/sandbox selftests/native/process/soak.sh $(SOAK_SECONDS)
