# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each C file of these directories is a program, and lib/ is what they share.
# The directory's run.sh runs them.

VERBS_DIRS := $(addprefix selftests/,verbs algorithms planes wireshark hardening hosts user)
VERBS_SOURCES := $(wildcard $(VERBS_DIRS:=/*.c) selftests/verbs/lib/*.c)
VERBS_OBJECTS := $(VERBS_SOURCES:%.c=$(BUILD)/%.o)
VERBS_LIB := $(filter $(BUILD)/selftests/verbs/lib/%,$(VERBS_OBJECTS))
VERBS_PROGRAMS := $(basename $(filter-out $(VERBS_LIB),$(VERBS_OBJECTS)))
VERBS_CFLAGS := $(KSELFTEST_CFLAGS) $(METAROCEDV_CFLAGS) -Iuapi -Iselftests/verbs

GUEST_TESTS += $(filter-out selftests/hosts/% selftests/user/%,$(VERBS_DIRS:=/run.sh))
NATIVE_TESTS += selftests/hosts/run.sh selftests/hosts/steering.sh
$(foreach dir,$(VERBS_DIRS),$(eval $(dir)/run.sh: | $(filter $(BUILD)/$(dir)/%,$(VERBS_PROGRAMS))))

TIDY_SOURCES += $(VERBS_SOURCES)
$(VERBS_SOURCES:%=tidy/%): TIDY_FLAGS = $(VERBS_CFLAGS)
$(VERBS_SOURCES:%=tidy/%): | $(METAROCEDV_HEADER)

$(VERBS_OBJECTS): $(BUILD)/%.o: %.c | $(KSELFTEST_DEPS) $(METAROCEDV_HEADER)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(VERBS_CFLAGS) -MMD -MP -c -o $@ $<

$(VERBS_PROGRAMS): %: %.o $(VERBS_LIB) | $(METAROCEDV)
	$(CC) $(LDFLAGS) -o $@ $^ $(METAROCEDV_LIBS) $(LDLIBS) -pthread

-include $(VERBS_OBJECTS:.o=.d)
