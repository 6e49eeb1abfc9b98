# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

STORAGE_TESTS := $(addprefix selftests/guest/storage/,nvme.sh nfs.sh $(if $(FULL),scsi.sh))

GUEST_TESTS += $(STORAGE_TESTS)
$(STORAGE_TESTS): | $(UNPACKED)
