# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

LINT_SCRIPTS := $(addprefix lint-,checkpatch layers manual shell python spdx)
.PHONY: lint lint-module lint-tidy $(LINT_SCRIPTS)

lint:
	@tools/setup/packages build lint
	@$(MAKE) --keep-going --output-sync -j$$(nproc) lint-module $(LINT_SCRIPTS) lint-tidy
	@echo "lint: clean"

$(LINT_SCRIPTS): lint-%:
	@tools/lint/$*

lint-module: $(BUILD)/lint/module

$(BUILD)/lint/module: tools/lint/module tools/setup/modules $(shell find kernel uapi)
	@tools/lint/module
	@mkdir -p $(@D) && touch $@

# A make of its own, because fragments read after this one add to the list.
lint-tidy:
	@echo "lint: clang-tidy on $(words $(sort $(TIDY_SOURCES))) files"
	@$(if $(TIDY_SOURCES),$(MAKE) -s $(addprefix tidy/,$(sort $(TIDY_SOURCES))))

tidy/%: $(BUILD)/tidy/% ;

# The analyser spends most of its time in the few functions that exhaust its budget of paths.
# Tests and models get the budget of its "shallow" mode.
$(addprefix $(BUILD)/tidy/,selftests/% tools/sim/% tools/native/% tools/dsc-model/%): \
	TIDY_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=75000

# A file that has passed is checked again once it, a header or a makefile changes.
# Even when quiet, clang-tidy counts what it found in system headers.
.PRECIOUS: $(BUILD)/tidy/%
$(BUILD)/tidy/%: % .clang-tidy Makefile $(wildcard */*/build.mk */*/*/build.mk) | $(KSELFTEST_DEPS)
	@mkdir -p $(@D)
	@output=$$(clang-tidy --quiet $* -- $(USER_CFLAGS) $(TIDY_FLAGS) $(TIDY_BUDGET) \
		-Wp,-MD,$@.d -Wp,-MT,$@,-MP 2>&1) || { printf '%s\n' "$$output"; exit 1; }
	@touch $@

-include $(shell find $(BUILD)/tidy -name '*.d' 2>/dev/null)
