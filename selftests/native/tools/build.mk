# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

NATIVE_TESTS += $(addprefix selftests/native/tools/,description.sh dissector manual.sh probes.sh)
selftests/native/tools/description.sh: | $(BUILD)/bin/metaroce
selftests/native/tools/dissector: | conformance-packages
