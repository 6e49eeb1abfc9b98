# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

NIC_TESTS := $(BUILD)/selftests/native/nic
NIC_THREADS := selftests/native/nic/threads.c tools/native/threads.c

$(NIC_TESTS)/threads-asan: $(call native,asan,$(NIC_THREADS))
$(NIC_TESTS)/threads-tsan: $(call native,tsan,$(NIC_THREADS))
$(NIC_TESTS)/threads-asan $(NIC_TESTS)/threads-tsan: $(NIC_TESTS)/threads-%:
	@mkdir -p $(@D)
	$(CC) $(NATIVE_FLAGS_$*) $^ $(NATIVE_LIBS) -o $@

$(NATIVE_BUILD)/asan/selftests/native/nic/framing.o: NATIVE_CFLAGS += $(KSELFTEST_CFLAGS)
$(NATIVE_BUILD)/asan/selftests/native/nic/framing.o $(BUILD)/tidy/selftests/native/nic/framing.c: | $(KSELFTEST_DEPS)
$(NIC_TESTS)/allocation: $(call native,asan,selftests/native/nic/allocation.c $(NATIVE_PAIR))
$(NIC_TESTS)/framing: $(call native,asan,selftests/native/nic/framing.c $(NATIVE_PAIR))
$(NIC_TESTS)/allocation $(NIC_TESTS)/framing:
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(NATIVE_VIRTUAL_LIBS) -o $@

NATIVE_TESTS += $(addprefix $(NIC_TESTS)/,allocation framing threads-asan threads-tsan)
TIDY_SOURCES += $(wildcard selftests/native/nic/*.c)
tidy/selftests/native/nic/%: TIDY_FLAGS = $(NATIVE_CFLAGS) $(KSELFTEST_CFLAGS)
