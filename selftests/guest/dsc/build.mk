# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

DSC := selftests/guest/dsc

DSC_TESTS += $(addprefix $(DSC)/,netdev.sh rdma.sh steering.sh planes.sh faults.sh framings.sh)
DSC_TESTS += $(if $(filter debug,$(KERNEL)),$(DSC)/allocation.sh)

$(eval $(call verbs_programs,$(wildcard $(DSC)/*.c)))
$(DSC_TESTS): | $(call programs_of,$(DSC)) $(call programs_of,selftests/both/verbs)
