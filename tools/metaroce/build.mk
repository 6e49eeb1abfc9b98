# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

CLI := $(BUILD)/bin/metaroce
CLI_SOURCES := $(wildcard tools/metaroce/*.c)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)
CLI_CFLAGS := $(USER_DEVICE_INCLUDES) -DRELEASE='"$(RELEASE)"'

USER_TARGETS += $(CLI)
TIDY_SOURCES += $(CLI_SOURCES)
$(CLI_SOURCES:%=tidy/%): TIDY_FLAGS = $(CLI_CFLAGS)

$(CLI_OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(CLI_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tools/metaroce/main.o: Makefile

CLI_SHARED := $(addprefix providers/user/,config.c message.c planes.c subnets.c) \
	kernel/nic/subnet.c $(wildcard kernel/transport/*.c)

$(CLI): $(CLI_OBJECTS) $(call user_objects,plain,$(CLI_SHARED)) | $(USER_DEVICE)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -flto=auto -o $@ $^ -lmnl -ljson-c -libverbs -linih

-include $(CLI_OBJECTS:.o=.d)
