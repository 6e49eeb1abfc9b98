# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

GUEST_TESTS += $(addprefix selftests/device/,links.sh netdev.sh policy.sh devlink.sh incast.sh \
	queues.sh spraying.sh containers.sh monitoring.sh apply.sh)
selftests/device/monitoring.sh selftests/device/apply.sh: | $(UNPACKED)
selftests/device/queues.sh selftests/device/spraying.sh: | $(BUILD)/tools/bench/verified-writes
NATIVE_TESTS += selftests/device/probes.sh
