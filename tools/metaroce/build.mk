# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

CLI := $(BUILD)/bin/metaroce
CLI_SOURCES := $(wildcard tools/metaroce/*.c)
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)
LIBBPF := $(BUILD)/libbpf
LIBBPF_CFLAGS := -isystem $(LIBBPF)/include
LIBBPF_LIBS := -L$(LIBBPF)/lib -lbpf -lelf -lz
CC_HEADER := $(BUILD)/include/metaroce-cc.h
CLI_CFLAGS := $(USER_DEVICE_INCLUDES) $(LIBBPF_CFLAGS) -DRELEASE='"$(RELEASE)"'

USER_TARGETS += $(CLI)
TIDY_SOURCES += $(CLI_SOURCES)
$(CLI_SOURCES:%=tidy/%): TIDY_FLAGS = $(CLI_CFLAGS)

$(CLI_OBJECTS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(CLI_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tools/metaroce/main.o: Makefile
$(BUILD)/tools/metaroce/bpf.o $(BUILD)/tidy/tools/metaroce/bpf.c: | $(LIBBPF)

$(LIBBPF):
	@mkdir -p $(@D)
	@directory=$$(tools/setup/libbpf) && ln -sfn "$$directory" $@

# The program compiles algorithms against the header beside its own directory.
$(CC_HEADER): uapi/metaroce-cc.h
	@install -D -m 644 $< $@

CLI_SHARED := $(addprefix providers/user/,algorithm.c config.c keys.c message.c planes.c subnets.c) \
	providers/user/hub/netlink.c kernel/nic/subnet.c $(wildcard kernel/transport/*.c)

$(CLI): $(CLI_OBJECTS) $(call user_objects,plain,$(CLI_SHARED)) | $(USER_DEVICE) $(CC_HEADER) $(LIBBPF)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -flto=auto -o $@ $^ -lmnl -ljson-c -libverbs -linih $(LIBBPF_LIBS)

-include $(CLI_OBJECTS:.o=.d)
