# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The device in a process: the library that "metaroce run" preloads, and the hub.
# $(call user_device,FLAVOUR) names both: plain, or for the tests "asan" or "tsan".

DPDK_SOURCES := $(wildcard providers/user/dpdk/*.c)
USER_DEVICE_OWN := $(filter-out $(DPDK_SOURCES),$(wildcard providers/user/*.c providers/user/*/*.c))
USER_DEVICE_PRELOAD := $(filter providers/user/preload/%,$(USER_DEVICE_OWN))
USER_DEVICE_HUB := $(filter providers/user/hub/% providers/user/cm/%,$(USER_DEVICE_OWN))
USER_DEVICE_CORE := $(filter-out $(USER_DEVICE_PRELOAD) $(USER_DEVICE_HUB),$(USER_DEVICE_OWN)) \
	$(NATIVE_NIC) \
	$(addprefix providers/metaroce/,cq.c modify.c poll.c qp.c recv.c ring.c send.c srq.c wr.c)

# The provider's copies of these get other names, because the library exports the plain ones.
USER_DEVICE_RENAMED := add_addresses create_qp is_supported post_recv reset_tag wr_rdma_read_imm
USER_DEVICE_INCLUDES := -Itools/include -Iproviders/user/shim -Iuapi -Wno-missing-field-initializers
USER_DEVICE_CFLAGS := $(USER_DEVICE_INCLUDES) $(PROVIDER_CFLAGS) -DRELEASE='"$(RELEASE)"' \
	-DMRN_HOST_LENDS=false \
	$(foreach name,$(USER_DEVICE_RENAMED),-Dmetarocedv_$(name)=mru_dv_$(name))
USER_DEVICE_CODE := -fPIC -fno-plt -fvisibility=hidden -ftls-model=initial-exec

user_device_root = $(BUILD)$(addprefix /,$(filter-out plain,$1))
user_device = $(addprefix $(call user_device_root,$1)/lib/metaroce/,libmetaroce-user.so metaroce-hub)
user_objects = $(patsubst %.c,$(BUILD)/user/$1/%.o,$2)

USER_DEVICE := $(call user_device,plain)
USER_TARGETS += $(USER_DEVICE)

TIDY_SOURCES += $(USER_DEVICE_OWN)
tidy/providers/user/%: TIDY_FLAGS = $(USER_DEVICE_CFLAGS)
$(USER_DEVICE_OWN:%=$(BUILD)/tidy/%): | $(PROVIDER_ABI)

# A packet passes many small functions in many files. Only preload/ must stay as it is written.
$(call user_objects,plain,$(USER_DEVICE_CORE)): USER_DEVICE_CODE += -flto=auto

define user_device_flavour
$(BUILD)/user/$1/%.o: %.c | $(PROVIDER_ABI)
	@mkdir -p $$(@D)
	$$(CC) $$(USER_CFLAGS) $$(NATIVE_FLAGS_$1) $$(USER_DEVICE_CFLAGS) $$(USER_DEVICE_CODE) \
		-MMD -MP -c $$< -o $$@

$(call user_objects,$1,providers/user/preload/lookup.c): USER_DEVICE_CODE += -O2 -fno-sanitize=all

$(firstword $(call user_device,$1)): $(call user_objects,$1,$(USER_DEVICE_PRELOAD) $(USER_DEVICE_CORE))
	@mkdir -p $$(@D)
	$$(CC) $$(LDFLAGS) $$(NATIVE_FLAGS_$1) -flto=auto -shared -Wl,-z,defs,-z,nodelete \
		-o $$@ $$^ $$(NATIVE_LIBS) -lmnl

$(lastword $(call user_device,$1)): $(call user_objects,$1,$(USER_DEVICE_HUB) $(USER_DEVICE_CORE))
	@mkdir -p $$(@D)
	$$(CC) $$(LDFLAGS) $$(NATIVE_FLAGS_$1) -flto=auto -o $$@ $$^ $$(NATIVE_LIBS) -lmnl
endef
$(foreach flavour,plain asan tsan,$(eval $(call user_device_flavour,$(flavour))))

# DPDK is many packages, so its driver is built only on request. Its headers are not ours to judge.
DPDK_DRIVER := $(BUILD)/lib/metaroce/libmetaroce-dpdk.so
DPDK_CFLAGS = $$(pkg-config --cflags libdpdk | sed 's/-I/-isystem /g') -Wno-missing-field-initializers
DPDK_LIBS = $$(pkg-config --libs libdpdk)

TIDY_SOURCES += $(DPDK_SOURCES)
tidy/providers/user/dpdk/%: TIDY_FLAGS = $(DPDK_CFLAGS)
$(DPDK_SOURCES:%=$(BUILD)/tidy/%): | dpdk-packages

$(DPDK_DRIVER): $(DPDK_SOURCES) providers/user/dpdk/dpdk.h providers/user/ether/driver.h \
		| dpdk-packages
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(DPDK_CFLAGS) -fPIC -fvisibility=hidden $(LDFLAGS) -shared -Wl,-z,defs \
		-o $@ $(DPDK_SOURCES) $(DPDK_LIBS)

.PHONY: dpdk dpdk-packages
dpdk: $(DPDK_DRIVER) $(BUILD)/bin/metaroce
dpdk-packages:
	@tools/setup/packages install-dpdk

-include $(wildcard $(BUILD)/user/*/*/*/*.d $(BUILD)/user/*/*/*/*/*.d)
