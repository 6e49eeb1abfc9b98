# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_SOURCES := $(filter-out %/nic.c,$(wildcard selftests/native/fuzz/*.c))
FUZZ_INCLUDES := -Iuapi -Ikernel/transport -Itools/include -Iselftests/native/transport/lib
FUZZ_CFLAGS := $(USER_CFLAGS) $(SANITIZE) $(FUZZ_INCLUDES) \
	-Wno-missing-field-initializers -Wno-initializer-overrides
FUZZ_SECONDS ?= 3600

fuzz_objects = $(patsubst %.c,$(FUZZ_BUILD)/%.o,$1)
FUZZ_TRANSPORT := $(call fuzz_objects,$(wildcard kernel/transport/*.c))
FUZZ_HOST := $(call fuzz_objects,$(wildcard selftests/native/transport/lib/*.c))
FUZZERS := $(FUZZ_BUILD)/parse $(FUZZ_BUILD)/connection $(FUZZ_BUILD)/nic
FUZZ_NIC := $(call fuzz_objects,$(wildcard kernel/nic/*.c))
FUZZ_NIC_HOST := $(call fuzz_objects,selftests/native/fuzz/nic.c $(NATIVE_HOST) $(NATIVE_PAIR))

NATIVE_TESTS += selftests/native/fuzz/short.sh
selftests/native/fuzz/short.sh: | $(FUZZERS)

TIDY_SOURCES += $(FUZZ_SOURCES)
tidy/selftests/native/fuzz/%: TIDY_FLAGS = $(FUZZ_INCLUDES) -Wno-missing-field-initializers \
	-Wno-initializer-overrides
TIDY_SOURCES += selftests/native/fuzz/nic.c
tidy/selftests/native/fuzz/nic.c: TIDY_FLAGS = $(NATIVE_CFLAGS)

.PHONY: fuzz fuzz-packages

fuzz: $(FUZZERS)
	@selftests/native/fuzz/long.sh $(FUZZ_SECONDS)

fuzz-packages:
	@tools/setup/packages build fuzz

# Only the product's own branches guide the search.
$(FUZZ_TRANSPORT) $(FUZZ_NIC): FUZZ_CFLAGS += -fsanitize=fuzzer-no-link
$(FUZZ_NIC) $(FUZZ_NIC_HOST): FUZZ_CFLAGS += $(NATIVE_CFLAGS)

$(FUZZ_BUILD)/%.o: %.c | fuzz-packages
	@mkdir -p $(@D)
	clang $(FUZZ_CFLAGS) -MMD -MP -c -o $@ $<

$(FUZZ_BUILD)/parse: $(call fuzz_objects,selftests/native/fuzz/parse.c)
$(FUZZ_BUILD)/connection: $(call fuzz_objects,$(filter-out %/parse.c,$(FUZZ_SOURCES)))
$(FUZZ_BUILD)/parse $(FUZZ_BUILD)/connection: $(FUZZ_HOST)
$(FUZZ_BUILD)/nic: $(FUZZ_NIC) $(FUZZ_NIC_HOST)
$(FUZZ_BUILD)/nic: FUZZ_LIBS = $(NATIVE_VIRTUAL_LIBS)
$(FUZZERS): $(FUZZ_TRANSPORT)
	clang $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(FUZZ_LIBS)

-include $(patsubst %.o,%.d,$(FUZZ_TRANSPORT) $(FUZZ_HOST) $(FUZZ_NIC) $(FUZZ_NIC_HOST) \
	$(call fuzz_objects,$(FUZZ_SOURCES)))
