# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

SIM_BUILD := $(BUILD)/sim
SIM_INCLUDES := -Itools/include -Iuapi -Ikernel/transport -Itools/sim/core -Itools/sim/search
SIM_CORE := $(wildcard kernel/transport/*.c tools/sim/core/*.c)
SIM_RANDOM := $(SIM_CORE) $(wildcard tools/sim/search/*.c tools/sim/random/*.c) \
	selftests/native/transport/algorithms/nonsense.c
SIM_FABRIC := $(SIM_CORE) $(wildcard tools/sim/fabric/*.c)

$(SIM_BUILD)/plain/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(SIM_INCLUDES) -MMD -MP -c $< -o $@

$(SIM_BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(SANITIZE) $(SIM_INCLUDES) -MMD -MP -c $< -o $@

$(SIM_BUILD)/random: $(SIM_RANDOM:%.c=$(SIM_BUILD)/sanitized/%.o)
	$(CC) $(SANITIZE) $^ -o $@

# For long searches, at several times the speed.
$(SIM_BUILD)/random-fast: $(SIM_RANDOM:%.c=$(SIM_BUILD)/plain/%.o)
	$(CC) $^ -o $@

$(SIM_BUILD)/fabric: $(SIM_FABRIC:%.c=$(SIM_BUILD)/plain/%.o)
	$(CC) $^ -lm -ldl -o $@

-include $(wildcard $(SIM_BUILD)/*/kernel/transport/*.d $(SIM_BUILD)/*/tools/sim/*/*.d \
	$(SIM_BUILD)/*/selftests/native/transport/algorithms/*.d)

SIM ?= --algorithm adaptive,baseline

.PHONY: sim
sim:
	@tools/setup/packages build plots
	@$(MAKE) -s $(SIM_BUILD)/fabric
	@tools/sim/sim $(SIM)

USER_TARGETS += $(SIM_BUILD)/fabric
NATIVE_TESTS += $(SIM_BUILD)/random $(SIM_BUILD)/random-fast
TIDY_SOURCES += $(filter-out tools/sim/nic/%,$(wildcard tools/sim/*/*.c))
$(addprefix tidy/tools/sim/,core/% fabric/% random/% search/%): TIDY_FLAGS = $(SIM_INCLUDES)

NIC_SEARCH := $(NATIVE_VIRTUAL) $(wildcard tools/sim/search/*.c tools/sim/nic/*.c)

$(SIM_BUILD)/random-nic: $(call native,asan,$(NIC_SEARCH))
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(NATIVE_VIRTUAL_LIBS) -o $@

# For long searches, at several times the speed.
$(SIM_BUILD)/random-nic-fast: $(call native,plain,$(NIC_SEARCH))
	@mkdir -p $(@D)
	$(CC) $^ $(NATIVE_VIRTUAL_LIBS) -o $@

NATIVE_TESTS += $(SIM_BUILD)/random-nic
TIDY_SOURCES += $(wildcard tools/sim/nic/*.c)
tidy/tools/sim/nic/%: TIDY_FLAGS = $(NATIVE_CFLAGS)
