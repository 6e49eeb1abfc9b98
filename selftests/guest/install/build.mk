# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

EXAMPLE := Documentation/examples/tags
INSTALL_TESTS := $(addprefix selftests/guest/install/,packages.sh clone.sh in-tree.sh)

HOST_TESTS += selftests/guest/install/staged.sh
GUEST_TESTS += selftests/guest/install/rdma-core.sh
selftests/guest/install/rdma-core.sh: | $(BUILD)/$(EXAMPLE) current-rdma-core \
	$(addprefix $(BUILD)/selftests/both/verbs/,cq lifecycle region srq window wr)

TIDY_SOURCES += $(EXAMPLE).c
tidy/$(EXAMPLE).c: TIDY_FLAGS = $(METAROCEDV_CFLAGS)
$(BUILD)/tidy/$(EXAMPLE).c: | $(METAROCEDV_HEADER)

$(BUILD)/$(EXAMPLE): $(EXAMPLE).c $(METAROCEDV)
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) $(METAROCEDV_CFLAGS) $(LDFLAGS) -o $@ $< $(METAROCEDV_LIBS)

.PHONY: current-rdma-core check-install

current-rdma-core:
	@! command -v micromamba >/dev/null || { prefix=$$(tools/setup/rdma-core) && \
		$(MAKE) BUILD=$(BUILD)/$@ RDMA_CORE="$$prefix" $(BUILD)/$@/lib/libmetaroce.so.1 && \
		ln -sfn "$$prefix" $(BUILD)/$@/prefix; }

check-install:
	@tools/setup/packages build guest deb debug cross ccache
	@tools/check/run --kernel $(KERNEL) --timeout 7200 --native $(call selected,$(INSTALL_TESTS))

# The provider as it was first released. A copy of the tree that lacks that commit skips the test.
RELEASED_COMMIT := 816dbd9
RELEASED_PROVIDER := $(BUILD)/released-provider

$(RELEASED_PROVIDER):
	@rm -rf $@.part && mkdir -p $@.part
	@if git cat-file -e $(RELEASED_COMMIT) 2>/dev/null; then \
		git archive $(RELEASED_COMMIT) Makefile providers uapi | tar -x -C $@.part && \
		$(MAKE) -s -C $@.part BUILD=build build/lib/libmetaroce.so; \
	fi
	@mv $@.part $@

GUEST_TESTS += selftests/guest/install/released.sh
selftests/guest/install/released.sh: | $(RELEASED_PROVIDER) selftests/both/verbs/run.sh
