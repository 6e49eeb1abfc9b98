# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# One file is both the plug-in that libibverbs loads and the libmetaroce that
# users of <infiniband/metarocedv.h> link with.  Such a program in this tree
# depends on $(METAROCEDV), and uses $(METAROCEDV_CFLAGS) and $(METAROCEDV_LIBS).

PROVIDER := $(BUILD)/lib/libmetaroce.so.1
PROVIDER_SOURCES := $(wildcard providers/metaroce/*.c)
PROVIDER_OBJECTS := $(PROVIDER_SOURCES:%.c=$(BUILD)/%.o)
PROVIDER_ABI := $(BUILD)/providers/metaroce/rdma-core.h
PROVIDER_CFLAGS := -Iuapi -I$(dir $(PROVIDER_ABI))
LIBIBVERBS = $(if $(RDMA_CORE),$(RDMA_CORE)/lib/libibverbs.so,$(shell \
	$(CC) -print-file-name=libibverbs.so))

METAROCEDV_HEADER := $(BUILD)/include/infiniband/metarocedv.h
METAROCEDV := $(METAROCEDV_HEADER) $(BUILD)/lib/libmetaroce.so
METAROCEDV_CFLAGS := -I$(BUILD)/include
METAROCEDV_LIBS := -L$(BUILD)/lib -Wl,-rpath,$(abspath $(BUILD)/lib) -lmetaroce -libverbs

USER_TARGETS += $(METAROCEDV)
TIDY_SOURCES += $(PROVIDER_SOURCES)
$(PROVIDER_SOURCES:%=tidy/%): TIDY_FLAGS = $(PROVIDER_CFLAGS)
$(PROVIDER_SOURCES:%=$(BUILD)/tidy/%) $(PROVIDER_OBJECTS): | $(PROVIDER_ABI)

$(PROVIDER_ABI): FORCE
	@mkdir -p $(@D)
	@text=$$(providers/metaroce/describe-abi $(LIBIBVERBS)) && \
		{ echo "$$text" | cmp -s - $@ || echo "$$text" >$@; }

# -MD, not -MMD: a new verbs.h may move fields that libibverbs reads.
$(PROVIDER_OBJECTS): $(BUILD)/%.o: %.c
	$(CC) $(USER_CFLAGS) $(PROVIDER_CFLAGS) -fPIC -fno-plt -MD -MP -c -o $@ $<

# libibverbs looks for a name that ends with the number of its ABI.
$(PROVIDER): $(PROVIDER_OBJECTS) providers/metaroce/libmetaroce.map
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -Wl,-z,defs,-soname,$(@F) \
		-Wl,--version-script,providers/metaroce/libmetaroce.map \
		-o $@ $(PROVIDER_OBJECTS) -libverbs -pthread
	rm -f $(@D)/libmetaroce-rdmav*.so
	ln -s $(@F) $(@D)/libmetaroce-rdmav$$(sed -n 's/.*_ABI //p' $(PROVIDER_ABI)).so

$(BUILD)/lib/libmetaroce.so: $(PROVIDER)
	ln -sf $(<F) $@

$(METAROCEDV_HEADER): providers/metaroce/metarocedv.h
	install -D -m 644 $< $@

-include $(PROVIDER_OBJECTS:.o=.d)
