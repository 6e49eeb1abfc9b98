# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# One file is both the plug-in that libibverbs loads and the libmetaroce that
# users of <infiniband/metarocedv.h> link with.  Such a program in this tree
# depends on $(METAROCEDV), and uses $(METAROCEDV_CFLAGS) and $(METAROCEDV_LIBS).

PROVIDER := $(BUILD)/lib/libmetaroce-rdmav34.so
PROVIDER_SOURCES := $(wildcard providers/metaroce/*.c)
PROVIDER_OBJECTS := $(PROVIDER_SOURCES:%.c=$(BUILD)/%.o)
PROVIDER_CFLAGS := -Iuapi
LIBIBVERBS = $(shell $(CC) -print-file-name=libibverbs.so)

METAROCEDV_HEADER := $(BUILD)/include/infiniband/metarocedv.h
METAROCEDV := $(METAROCEDV_HEADER) $(BUILD)/lib/libmetaroce.so $(BUILD)/lib/libmetaroce.so.1
METAROCEDV_CFLAGS := -I$(BUILD)/include
METAROCEDV_LIBS := -L$(BUILD)/lib -Wl,-rpath,$(abspath $(BUILD)/lib) -lmetaroce -libverbs

USER_TARGETS += $(PROVIDER) $(METAROCEDV)
TIDY_SOURCES += $(PROVIDER_SOURCES)
$(PROVIDER_SOURCES:%=tidy/%): TIDY_FLAGS = $(PROVIDER_CFLAGS)

.PHONY: check-provider-abi
check-provider-abi:
	@providers/metaroce/check-abi $(LIBIBVERBS)

# -MD, not -MMD: a new verbs.h may move fields that libibverbs reads.
$(PROVIDER_OBJECTS): $(BUILD)/%.o: %.c | check-provider-abi
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(PROVIDER_CFLAGS) -fPIC -fno-plt -MD -MP -c -o $@ $<

$(PROVIDER): $(PROVIDER_OBJECTS) providers/metaroce/libmetaroce.map
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -Wl,-z,defs,-soname,libmetaroce.so.1 \
		-Wl,--version-script,providers/metaroce/libmetaroce.map \
		-o $@ $(PROVIDER_OBJECTS) -libverbs -pthread

$(BUILD)/lib/libmetaroce.so $(BUILD)/lib/libmetaroce.so.1: $(PROVIDER)
	ln -sf $(<F) $@

$(METAROCEDV_HEADER): providers/metaroce/metarocedv.h
	install -D -m 644 $< $@

-include $(PROVIDER_OBJECTS:.o=.d)
