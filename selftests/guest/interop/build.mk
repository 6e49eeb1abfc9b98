# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

INTEROP := selftests/guest/interop

GUEST_TESTS += $(INTEROP)/rxe.sh $(INTEROP)/process.sh
$(INTEROP)/rxe.sh: | $(UNPACKED)
$(INTEROP)/process.sh: | $(BUILD)/tools/bench/verified-writes $(if $(FULL),interop-siw)

.PHONY: interop-siw
interop-siw:
	@source=$$(tools/setup/siw $(KERNEL)) && \
		tools/setup/kbuild $(KERNEL) "$$source" $(BUILD)/$(INTEROP)/siw CONFIG_RDMA_SIW=m
