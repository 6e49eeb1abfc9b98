# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# kernel/nic/ in ordinary programs. $(call native,FLAVOUR,SOURCE...) names the objects of the
# NIC and of the given sources, built plain, with ASan and UBSan ("asan"), or with TSan.

NATIVE_BUILD := $(BUILD)/native
# As in the kernel, an initialiser may leave out fields.
NATIVE_CFLAGS := -Itools/include -Iproviders/user/shim -Itools/native -Iuapi -Ikernel/transport \
	-Itools/sim/core -Itools/sim/search -Wno-missing-field-initializers
NATIVE_LIBS := -lisal -lcrypto -pthread
NATIVE_NIC := $(wildcard kernel/transport/*.c kernel/nic/*.c)
NATIVE_HOST := $(addprefix tools/native/,frame.c host.c stream.c verbs.c) \
	$(wildcard providers/user/shim/*.c)
NATIVE_VIRTUAL := tools/native/virtual.c tools/sim/core/event.c tools/sim/core/util.c
NATIVE_PAIR := tools/native/pair.c $(NATIVE_VIRTUAL)
NATIVE_VIRTUAL_LIBS := $(NATIVE_LIBS) -Wl,--wrap=spin_lock

# TSan does not model fences. Ours only keep a wake-up from being lost, and guard no data.
NATIVE_FLAGS_asan := $(SANITIZE)
NATIVE_FLAGS_tsan := -fsanitize=thread -Wno-tsan

native = $(patsubst %.c,$(NATIVE_BUILD)/$1/%.o,$(NATIVE_NIC) $(NATIVE_HOST) $2)

.PHONY: native-packages
native-packages:
	@tools/setup/packages build

define native_flavour
$(NATIVE_BUILD)/$1/%.o: %.c | native-packages
	@mkdir -p $$(@D)
	$$(CC) $$(USER_CFLAGS) $$(NATIVE_FLAGS_$1) $$(NATIVE_CFLAGS) -MMD -MP -c $$< -o $$@
endef
$(foreach flavour,plain asan tsan,$(eval $(call native_flavour,$(flavour))))

-include $(wildcard $(NATIVE_BUILD)/*/*/*/*.d $(NATIVE_BUILD)/*/*/*/*/*.d)

TIDY_SOURCES += $(wildcard tools/native/*.c)
tidy/tools/native/%: TIDY_FLAGS = $(NATIVE_CFLAGS)
