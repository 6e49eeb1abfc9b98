# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

CLI := $(BUILD)/bin/metaroce
CLI_SOURCES := $(wildcard tools/metaroce/*.c)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)

USER_TARGETS += $(CLI)
TIDY_SOURCES += $(CLI_SOURCES)
$(CLI_SOURCES:%=tidy/%): TIDY_FLAGS = -Iuapi

$(CLI_OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) -Iuapi -MMD -MP -c -o $@ $<

$(CLI): $(CLI_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^ -lmnl -ljson-c -libverbs

-include $(CLI_OBJECTS:.o=.d)
