# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

NATIVE_TESTS += selftests/tools/runner.sh selftests/tools/vm.sh selftests/tools/manual.sh
GUEST_TESTS += selftests/tools/lab.sh selftests/tools/bench.sh

NATIVE_TESTS += selftests/tools/description.sh
selftests/tools/description.sh: | $(BUILD)/bin/metaroce
