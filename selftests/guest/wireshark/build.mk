# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

WIRESHARK := selftests/guest/wireshark

$(eval $(call verbs_programs,$(WIRESHARK)/traffic.c))
$(WIRESHARK)/run.sh: | $(BUILD)/$(WIRESHARK)/traffic

GUEST_TESTS += $(WIRESHARK)/run.sh
