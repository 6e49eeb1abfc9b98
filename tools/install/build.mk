# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
SYSCONFDIR ?= /etc
KDIR ?= /lib/modules/$(shell uname -r)/build

PLACE = BUILD='$(BUILD)' RELEASE='$(RELEASE)' DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' \
	LIBDIR='$(LIBDIR)' SYSCONFDIR='$(SYSCONFDIR)' KDIR='$(KDIR)' tools/install/place

.PHONY: install install-user install-module install-dpdk installable uninstall deb

# Both parts are built before either is placed.  Another compiler may warn where ours does not.
install: PARTS = module user
install-user: PARTS = user
install-module: PARTS = module
install install-user install-module:
	@CC='$(CC)' CPPFLAGS='$(CPPFLAGS) $(RDMA_CORE:%=-I%/include)' \
		tools/setup/packages $(PARTS:%=install-%)
	@$(if $(filter user,$(PARTS)),$(MAKE) -s WERROR= installable)
	@$(PLACE) $(PARTS)

# It goes with install-user, and is apart only because DPDK is so many packages.
install-dpdk:
	@$(MAKE) -s WERROR= $(DPDK_DRIVER)
	@$(PLACE) dpdk

installable: $(METAROCEDV) $(BUILD)/bin/metaroce

uninstall:
	@$(PLACE) remove

deb:
	@tools/install/deb $(BUILD)/deb $(RELEASE)
