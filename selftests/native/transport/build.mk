# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

UNIT_DIR := selftests/native/transport
UNIT_SOURCES := $(wildcard $(UNIT_DIR)/*.c)
UNIT_LIB := $(wildcard $(UNIT_DIR)/lib/*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
UNIT_SHARED := $(UNIT_LIB:%.c=$(BUILD)/%.o) \
	$(patsubst kernel/%.c,$(BUILD)/$(UNIT_DIR)/%.o,$(wildcard kernel/transport/*.c))

# As in the kernel, an initialiser may leave out a field or override a default.
UNIT_CFLAGS := -Iuapi -Ikernel/transport -Itools/include $(KSELFTEST_CFLAGS) \
	-Wno-missing-field-initializers -Wno-override-init

NATIVE_TESTS += $(UNIT_TESTS) $(UNIT_DIR)/planted $(UNIT_DIR)/sim.sh
$(UNIT_DIR)/planted: | $(BUILD)/sim/random-fast $(BUILD)/sim/random-nic-fast
$(UNIT_DIR)/sim.sh: | $(BUILD)/sim/fabric

TIDY_SOURCES += $(UNIT_SOURCES) $(UNIT_LIB) $(wildcard $(UNIT_DIR)/algorithms/*.c)
tidy/$(UNIT_DIR)/%: TIDY_FLAGS = $(UNIT_CFLAGS)

# Each assertion doubles the paths of a test, so the analyser gets a small budget.
$(UNIT_SOURCES:%=tidy/%): UNIT_CFLAGS += -Xclang -analyzer-config -Xclang max-nodes=5000

# The harness's macros take far longer to optimise and instrument than to run.
# The transport, and the host that owns its buffers, get both.
$(UNIT_TESTS:=.o): UNIT_CFLAGS += -O0 -fno-sanitize=all

$(UNIT_TESTS:=.o) $(UNIT_LIB:%.c=$(BUILD)/%.o): $(BUILD)/%.o: %.c | $(KSELFTEST_DEPS)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(SANITIZE) $(UNIT_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/$(UNIT_DIR)/transport/%.o: kernel/transport/%.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(SANITIZE) $(UNIT_CFLAGS) -MMD -MP -c -o $@ $<

$(UNIT_TESTS): %: %.o $(UNIT_SHARED)
	$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^

-include $(UNIT_TESTS:=.d) $(UNIT_SHARED:.o=.d)
