# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

LINT_SCRIPTS := $(addprefix lint-,module checkpatch layers manual shell python spdx)
.PHONY: lint lint-tidy $(LINT_SCRIPTS)

lint:
	@tools/setup/packages build lint
	@$(MAKE) --keep-going --output-sync -j$$(nproc) $(LINT_SCRIPTS) lint-tidy
	@echo "lint: clean"

$(LINT_SCRIPTS): lint-%:
	@tools/lint/$*

# A make of its own, because fragments read after this one add to the list.
lint-tidy:
	@echo "lint: clang-tidy on $(words $(sort $(TIDY_SOURCES))) files"
	@$(if $(TIDY_SOURCES),$(MAKE) $(addprefix tidy/,$(sort $(TIDY_SOURCES))))

# Even when quiet, clang-tidy counts what it found in system headers.
tidy/%: FORCE | $(KSELFTEST_DEPS)
	@output=$$(clang-tidy --quiet $* -- $(USER_CFLAGS) $(TIDY_FLAGS) 2>&1) || \
		{ printf '%s\n' "$$output"; exit 1; }
