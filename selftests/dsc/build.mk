# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

DSC_BUILD := $(BUILD)/selftests/dsc
DSC_NATIVE := $(addprefix $(DSC_BUILD)/,layout model)
DSC_PROGRAMS := $(addprefix $(DSC_BUILD)/,faults steering)

NATIVE_TESTS += $(DSC_NATIVE)
DSC_TESTS += $(addprefix selftests/dsc/,netdev.sh rdma.sh steering.sh planes.sh faults.sh)
DSC_TESTS += $(if $(filter debug,$(KERNEL)),selftests/dsc/allocation.sh)

$(DSC_BUILD)/layout: kernel/dsc/hw.h
$(DSC_BUILD)/model: $(filter-out %/main.c,$(wildcard tools/dsc-model/*.[ch]))
$(DSC_NATIVE): $(BUILD)/%: %.c | $(IONIC)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(IONIC_CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^)

# The variables of selftests/verbs/build.mk are not yet set here.
.SECONDEXPANSION:
$(DSC_TESTS): | $(DSC_PROGRAMS) $$(VERBS_PROGRAMS)
$(DSC_PROGRAMS): $(BUILD)/%: %.c $$(VERBS_LIB) $(wildcard selftests/verbs/lib/*.h) | $$(METAROCEDV)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(VERBS_CFLAGS) $(LDFLAGS) -o $@ $< $(VERBS_LIB) $(METAROCEDV_LIBS) -pthread

TIDY_SOURCES += $(wildcard selftests/dsc/*.c)
tidy/selftests/dsc/%: TIDY_FLAGS = $(VERBS_CFLAGS)
$(DSC_NATIVE:$(BUILD)/%=tidy/%.c): TIDY_FLAGS = $(IONIC_CFLAGS)
$(DSC_NATIVE:$(BUILD)/%=tidy/%.c): | $(IONIC)
$(DSC_PROGRAMS:$(BUILD)/%=tidy/%.c): | $(METAROCEDV_HEADER)
