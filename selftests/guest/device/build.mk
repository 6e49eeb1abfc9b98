# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

GUEST_TESTS += $(addprefix selftests/guest/device/,links.sh netdev.sh policy.sh devlink.sh incast.sh \
	queues.sh spraying.sh containers.sh monitoring.sh apply.sh traffic.sh)
selftests/guest/device/monitoring.sh selftests/guest/device/apply.sh: | $(UNPACKED)
selftests/guest/device/queues.sh selftests/guest/device/spraying.sh: | $(BUILD)/tools/bench/verified-writes
