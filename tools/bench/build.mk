# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

COLLECTIVES := $(BUILD)/tools/bench/collectives
MPI_CFLAGS := -isystem $(UNPACKED)/usr/lib/x86_64-linux-gnu/openmpi/include

TIDY_SOURCES += tools/bench/collectives.c
tidy/tools/bench/collectives.c: TIDY_FLAGS = $(MPI_CFLAGS)
$(BUILD)/tidy/tools/bench/collectives.c: | $(UNPACKED)

$(COLLECTIVES): tools/bench/collectives.c | $(UNPACKED)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(MPI_CFLAGS) $(LDFLAGS) -o $@ $< -l:libmpi.so.40

VERIFIED_WRITES := $(BUILD)/tools/bench/verified-writes

USER_TARGETS += $(VERIFIED_WRITES)
TIDY_SOURCES += tools/bench/verified-writes.c

$(VERIFIED_WRITES): tools/bench/verified-writes.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(LDFLAGS) -o $@ $< -libverbs

INSTRUCTIONS := $(BUILD)/tools/bench/instructions
TRANSPORT_CFLAGS := -Itools/include -Iuapi -Ikernel/transport

TIDY_SOURCES += tools/bench/instructions.c
tidy/tools/bench/instructions.c: TIDY_FLAGS = $(TRANSPORT_CFLAGS) -Wno-unknown-attributes

$(INSTRUCTIONS): tools/bench/instructions.c $(wildcard kernel/transport/*.[ch])
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(TRANSPORT_CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^)

.PHONY: bench-instructions
bench-instructions:
	@tools/setup/packages build callgrind
	@$(MAKE) -s $(INSTRUCTIONS)
	@tools/bench/instructions $(INSTRUCTIONS)

LOCK_BENCH := $(BUILD)/tools/bench/lock

TIDY_SOURCES += tools/bench/lock.c
tidy/tools/bench/lock.c: TIDY_FLAGS = $(NATIVE_CFLAGS)

$(LOCK_BENCH): $(call native,plain,tools/bench/lock.c $(NATIVE_PAIR))
	@mkdir -p $(@D)
	$(CC) $^ $(NATIVE_VIRTUAL_LIBS) \
		-Wl,--wrap=spin_unlock,--wrap=mrn_host_enter,--wrap=mrn_host_leave -o $@

.PHONY: bench-lock
bench-lock:
	@tools/setup/packages build
	@$(MAKE) -s $(LOCK_BENCH)
	@$(LOCK_BENCH)

BARE_LOOP := $(BUILD)/tools/bench/bare-loop
BARE_LOOP_SOURCES := $(wildcard tools/bench/native/*.c)

TIDY_SOURCES += $(BARE_LOOP_SOURCES)

$(BARE_LOOP): $(BARE_LOOP_SOURCES) providers/user/crc.c tools/bench/native/loop.h \
		providers/user/ether/driver.h
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) -Wno-missing-field-initializers $(LDFLAGS) -o $@ $(filter %.c,$^) -lisal

.PHONY: bench-native native-bench
native-bench: $(BARE_LOOP) $(COLLECTIVES) $(BUILD)/bin/metaroce $(DPDK_DRIVER)

bench-native:
	@tools/setup/packages build demo mpi peers plots
	@$(MAKE) -s -j$$(nproc) native-bench
	@tools/bench/native/bench $(BENCH)

# A benchmark of PSP needs the same key on both hosts, and no secret.
native-bench: $(BUILD)/tools/bench/zero.key
$(BUILD)/tools/bench/zero.key:
	@mkdir -p $(@D)
	@head -c 32 /dev/zero >$@
