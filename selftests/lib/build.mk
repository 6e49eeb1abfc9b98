# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What the fragments of the tests share.

# $(eval $(call verbs_programs,SOURCES)): each source is a program, on this directory's harness.
HARNESS_SOURCES := $(wildcard selftests/lib/*.c)
HARNESS_CFLAGS = $(KSELFTEST_CFLAGS) $(METAROCEDV_CFLAGS) -Iuapi -Iselftests

define verbs_objects
TIDY_SOURCES += $1
$(1:%=tidy/%): TIDY_FLAGS = $$(HARNESS_CFLAGS)
$(1:%=$(BUILD)/tidy/%): | $(METAROCEDV_HEADER)

$(1:%.c=$(BUILD)/%.o): $(BUILD)/%.o: %.c | $(KSELFTEST_DEPS) $(METAROCEDV_HEADER)
	@mkdir -p $$(@D)
	$$(CC) $$(USER_CFLAGS) $$(HARNESS_CFLAGS) -MMD -MP -c -o $$@ $$<

-include $(1:%.c=$(BUILD)/%.d)
endef

define verbs_programs
$(call verbs_objects,$1)

$(1:%.c=$(BUILD)/%): %: %.o $(HARNESS_SOURCES:%.c=$(BUILD)/%.o) | $(METAROCEDV)
	$$(CC) $$(LDFLAGS) -o $$@ $$^ $$(METAROCEDV_LIBS) $$(LDLIBS) -pthread
endef

$(eval $(call verbs_objects,$(HARNESS_SOURCES)))

# $(call programs_of,DIRECTORY): what its C files are built into.
programs_of = $(patsubst %.c,$(BUILD)/%,$(wildcard $1/*.c))

# $(eval $(call in_process,NAME,THE SANDBOX'S ARGUMENTS,PREREQUISITES)): a native test that runs
# a script in the sandbox, on devices that are inside its programs.
IN_PROCESS := $(BUILD)/selftests/in-process

define in_process
NATIVE_TESTS += $(IN_PROCESS)/$1
$(IN_PROCESS)/$1: $(lastword $(filter %.mk,$(MAKEFILE_LIST))) | $(BUILD)/bin/metaroce \
		$(filter %.sh %/pyverbs,$2) $3
	@mkdir -p $$(@D)
	@printf '#!/bin/sh\ncd "$$(CURDIR)" && exec selftests/lib/sandbox %s\n' '$2' >$$@
	@chmod +x $$@
endef

# The same with both ends on one host, under a sanitizer, and with one host on DPDK.
in_one_host = $(call in_process,$1-one-host,--one-host $2)
in_flavour = $(call in_process,$1-$3,--flavour $3 $2,$(BUILD)/$3/bin/metaroce)
on_dpdk = $(call in_process,$1-dpdk-$2,--dpdk $2 $3,$(DPDK_DRIVER))

# The program finds the libraries beside its own directory.
$(BUILD)/asan/bin/metaroce $(BUILD)/tsan/bin/metaroce: $(BUILD)/%/bin/metaroce: \
		$(BUILD)/bin/metaroce $(call user_device,%)
	install -D $< $@

# Not empty if the long cases are to run too.
FULL := $(filter --full,$(CHECK_FLAGS))
