# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

DSC_MODEL := $(BUILD)/tools/dsc-model/dsc-model
DSC_MODEL_SOURCES := $(wildcard tools/dsc-model/*.c)
DSC_MODEL_OBJECTS := $(DSC_MODEL_SOURCES:%.c=$(BUILD)/%.o)

$(IONIC):
	@tools/setup/ionic >/dev/null

$(DSC_MODEL_OBJECTS): $(BUILD)/%.o: %.c | $(IONIC)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(IONIC_CFLAGS) -MMD -MP -c -o $@ $<

$(DSC_MODEL): $(DSC_MODEL_OBJECTS)
	$(CC) $(LDFLAGS) -o $@ $^

-include $(DSC_MODEL_OBJECTS:.o=.d)

TIDY_SOURCES += $(DSC_MODEL_SOURCES)
$(DSC_MODEL_SOURCES:%=tidy/%): TIDY_FLAGS = $(IONIC_CFLAGS)
$(DSC_MODEL_SOURCES:%=$(BUILD)/tidy/%): | $(IONIC)
