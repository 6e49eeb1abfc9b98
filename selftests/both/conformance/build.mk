# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

CONFORMANCE := selftests/both/conformance
CONFORMANCE_AGENT := $(BUILD)/$(CONFORMANCE)/agent
CONFORMANCE_RESULTS := $(BUILD)/conformance

USER_TARGETS += $(CONFORMANCE_AGENT)
TIDY_SOURCES += $(CONFORMANCE)/agent.c

NATIVE_TESTS += $(CONFORMANCE)/test-checker
$(CONFORMANCE)/test-checker: | conformance-packages

GUEST_TESTS += $(CONFORMANCE)/guest.sh $(CONFORMANCE)/framings.sh
$(CONFORMANCE)/guest.sh $(CONFORMANCE)/framings.sh: | $(CONFORMANCE_AGENT) conformance-packages
$(eval $(call in_process,conformance,$(CONFORMANCE)/guest.sh --planes))
$(eval $(call in_process,conformance-framings,$(CONFORMANCE)/framings.sh))
$(eval $(call on_dpdk,conformance,h0,$(CONFORMANCE)/guest.sh))

.PHONY: conformance conformance-packages

conformance-packages:
	@tools/setup/packages conformance

$(CONFORMANCE_AGENT): $(CONFORMANCE)/agent.c
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(LDFLAGS) -o $@ $< -libverbs

OTHER_FRAMINGS := ethernet esun psp
conformance_run = $(CONFORMANCE)/guest.sh $2 --report --json $(CONFORMANCE_RESULTS)/$1.json

# The page is written after a failure too, and then shows it.
conformance:
	@tools/setup/packages build guest conformance
	@$(MAKE) -s $(CONFORMANCE_AGENT)
	@rm -rf $(CONFORMANCE_RESULTS) && mkdir -p $(CONFORMANCE_RESULTS)
	@tools/vm/run --kernel $(KERNEL) --timeout 3600 -- sh -c ' \
		failed=0; echo "# Ordered placement off"; \
		$(call conformance_run,off,--planes --unordered) || failed=1; \
		echo "# Ordered placement on"; $(call conformance_run,on,--planes) || failed=1; \
		for framing in $(OTHER_FRAMINGS); do \
			echo "# $$framing"; \
			$(call conformance_run,$$framing,--framing $$framing) || failed=1; \
		done; exit $$failed'; \
	status=$$?; \
	$(CONFORMANCE)/page Documentation/conformance.md \
		$(patsubst %,$(CONFORMANCE_RESULTS)/%.json,off on $(OTHER_FRAMINGS)) && exit $$status
