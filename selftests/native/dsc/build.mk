# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

DSC_SOURCES := $(wildcard selftests/native/dsc/*.c)
DSC_NATIVE := $(DSC_SOURCES:%.c=$(BUILD)/%)

NATIVE_TESTS += $(DSC_NATIVE)

$(BUILD)/selftests/native/dsc/layout: kernel/dsc/hw.h
$(BUILD)/selftests/native/dsc/model: $(filter-out %/main.c,$(wildcard tools/dsc-model/*.[ch]))
$(DSC_NATIVE): $(BUILD)/%: %.c | $(IONIC)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(IONIC_CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^)

TIDY_SOURCES += $(DSC_SOURCES)
$(DSC_SOURCES:%=tidy/%): TIDY_FLAGS = $(IONIC_CFLAGS)
$(DSC_SOURCES:%=$(BUILD)/tidy/%): | $(IONIC)
