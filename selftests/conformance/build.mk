# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

CONFORMANCE := selftests/conformance
CONFORMANCE_AGENT := $(BUILD)/$(CONFORMANCE)/agent
CONFORMANCE_RESULTS := $(BUILD)/conformance

USER_TARGETS += $(CONFORMANCE_AGENT)
TIDY_SOURCES += $(CONFORMANCE)/agent.c

NATIVE_TESTS += $(CONFORMANCE)/test-checker
$(CONFORMANCE)/test-checker: | conformance-packages

GUEST_TESTS += $(CONFORMANCE)/guest.sh
$(CONFORMANCE)/guest.sh: | $(CONFORMANCE_AGENT) conformance-packages

.PHONY: conformance conformance-packages

conformance-packages:
	@tools/setup/packages conformance

$(CONFORMANCE_AGENT): $(CONFORMANCE)/agent.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(LDFLAGS) -o $@ $< -libverbs

conformance_run = $(CONFORMANCE)/guest.sh --planes $2 --report --json $(CONFORMANCE_RESULTS)/$1.json

# The page is written after a failure too, and then shows it.
conformance:
	@tools/setup/packages build guest conformance
	@$(MAKE) -s $(CONFORMANCE_AGENT)
	@rm -rf $(CONFORMANCE_RESULTS) && mkdir -p $(CONFORMANCE_RESULTS)
	@tools/vm/run --kernel $(KERNEL) --timeout 3600 -- sh -c ' \
		echo "# Ordered placement off"; $(call conformance_run,off,--unordered); off=$$?; \
		echo "# Ordered placement on"; $(call conformance_run,on) && exit $$off'; \
	status=$$?; \
	$(CONFORMANCE)/page Documentation/conformance.md $(CONFORMANCE_RESULTS)/off.json \
		$(CONFORMANCE_RESULTS)/on.json && exit $$status
