# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

HOST_TESTS += $(addprefix selftests/guest/tools/,runner.sh vm.sh)
GUEST_TESTS += $(addprefix selftests/guest/tools/,lab.sh bench.sh)
