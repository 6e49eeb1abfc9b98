# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Every build.mk in providers/, selftests/ and tools/ is included here, so its
# paths start at the top of the tree.  It may use
#
#   $(BUILD)             the directory that takes all output
#   $(USER_CFLAGS)       flags for user-space C
#   $(SANITIZE)          ASan and UBSan, fatal at the first report
#   $(KSELFTEST_CFLAGS)  finds kselftest_harness.h, given $(KSELFTEST_DEPS) as
#                        an order-only prerequisite
#   $(IONIC_CFLAGS)      finds the kernel's ionic_if.h, given $(IONIC) likewise
#   $(UNPACKED)          a link to the packages of tools/setup/unpacked
#
# and append to
#
#   USER_TARGETS   what "make all" builds
#   NATIVE_TESTS   executables that print TAP, and need no kernel module
#   HOST_TESTS     the same, but they build the module or boot guests of their own
#   GUEST_TESTS    executables that print TAP, run as root in one guest
#   DSC_TESTS      the same, in a second guest that has modelled Pensando cards
#   DEBUG_TESTS    guest tests that need the debug kernel
#   TIDY_SOURCES   C files for clang-tidy; "tidy/FILE: TIDY_FLAGS = ..." gives
#                  FILE more flags than $(USER_CFLAGS)

RELEASE := 0.1.0
BUILD := build
KERNEL ?= 6.12
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/metaroce

CFLAGS ?= -O2 -g
WERROR := -Werror
USER_CFLAGS := -std=gnu11 -D_GNU_SOURCE= -fno-strict-aliasing -Wall -Wextra \
	-Wno-unused-parameter -Wno-sign-compare $(WERROR) $(CPPFLAGS) $(CFLAGS)

# The prefix of another rdma-core than the system's.
ifdef RDMA_CORE
USER_CFLAGS += -isystem $(RDMA_CORE)/include
override LDFLAGS += -L$(RDMA_CORE)/lib -Wl,-rpath,$(RDMA_CORE)/lib
endif

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
KSELFTEST_CFLAGS := -isystem $(CACHE)/source/tools/testing/selftests
KSELFTEST_DEPS := $(CACHE)/source
IONIC := $(CACHE)/ionic
IONIC_CFLAGS := -isystem $(IONIC) -Itools/dsc-model/include -Itools/include
UNPACKED := $(BUILD)/unpacked

USER_TARGETS :=
NATIVE_TESTS :=
HOST_TESTS :=
GUEST_TESTS :=
DSC_TESTS :=
DEBUG_TESTS :=
TIDY_SOURCES :=

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all user module check check-native check-apps check-debug demo demo-native demo-dsc bench \
	clean help FORCE

# Later ones use what earlier ones define.  A package's source has no selftests/.
include tools/native/build.mk $(sort $(wildcard providers/*/build.mk)) \
	$(wildcard selftests/lib/build.mk) $(sort $(wildcard selftests/*/*/build.mk)) \
	$(filter-out tools/native/%,$(sort $(wildcard tools/*/build.mk)))

ifeq ($(KERNEL),debug)
GUEST_TESTS += $(DEBUG_TESTS)
endif

# Packages are installed by a make of their own, before any compiler starts.
all:
	@tools/setup/packages build
	@$(MAKE) module user

user: $(USER_TARGETS)

module:
	@tools/setup/modules $(KERNEL) $(BUILD)/kernel/$(KERNEL)

$(KSELFTEST_DEPS):
	@tools/setup/source >/dev/null

$(UNPACKED): FORCE
	@mkdir -p $(@D)
	@directory=$$(tools/setup/unpacked) && ln -sfn "$$directory" $@

# TESTS keeps the tests whose path contains one of its words.
selected = $(strip $(if $(TESTS),$(foreach test,$1,$(if $(strip \
	$(foreach word,$(TESTS),$(findstring $(word),$(test)))),$(test))),$1))

# Plain "make check" repeats a few guest tests on the newest kernel.
ifeq ($(origin KERNEL)$(TESTS),file)
LATEST_TESTS := $(addprefix selftests/guest/device/,traffic.sh links.sh devlink.sh)
endif

# These take a device from under its users, which proves more if CPUs truly run at once.
RACING := selftests/guest/hardening/% selftests/guest/device/links.sh

# A long test that started last would have the machine to itself, and leave it idle.
LONGEST := $(filter $(IN_PROCESS)/verbs% %/dpdk %/sim.sh %/short.sh,$(NATIVE_TESTS))
LONGEST_FIRST := $(LONGEST) $(filter-out $(LONGEST),$(NATIVE_TESTS))

TEST_PACKAGES := build guest mpi apps wireshark conformance fuzz peers plots operator bpf

check:
	@tools/setup/packages $(TEST_PACKAGES) deb
	@$(MAKE) -s -j$$(nproc) user \
		$(call selected,$(NATIVE_TESTS) $(HOST_TESTS) $(GUEST_TESTS) $(DSC_TESTS))
	@tools/check/run --kernel $(KERNEL) $(CHECK_FLAGS) \
		--native $(call selected,$(HOST_TESTS)) \
		--light $(call selected,$(LONGEST_FIRST)) \
		--guest $(call selected,$(filter-out $(RACING),$(GUEST_TESTS))) \
		--racing $(call selected,$(filter $(RACING),$(GUEST_TESTS))) \
		--dsc $(call selected,$(DSC_TESTS)) \
		--latest $(LATEST_TESTS)

check-native:
	@tools/setup/packages $(TEST_PACKAGES)
	@$(MAKE) -s -j$$(nproc) user $(call selected,$(NATIVE_TESTS))
	@tools/check/run $(CHECK_FLAGS) --light $(call selected,$(LONGEST_FIRST))

check-apps:
	@$(MAKE) check TESTS="$(or $(TESTS),/apps /storage/ /interop/)" \
		CHECK_FLAGS="--full --timeout 1800"

# The tests of the driver and of the kernel's own consumers.  Others add only user space.
OF_THE_KERNEL := $(addprefix both/,verbs/ planes/ framing/ algorithms/ apps/rdmacm) \
	$(addprefix guest/device/,links netdev devlink containers monitoring apply) \
	$(addprefix guest/dsc/,steering planes faults framings allocation) \
	guest/hardening/ guest/storage/

check-debug:
	@$(MAKE) check KERNEL=debug TESTS="$(or $(TESTS),$(OF_THE_KERNEL))" \
		CHECK_FLAGS="--timeout 3600 $(CHECK_FLAGS)"

demo-native:
	@tools/setup/packages build demo
	@$(MAKE) -s -j$$(nproc) $(CLI) $(VERIFIED_WRITES)
	@tools/bench/demo-native

demo: demo-native
	@tools/setup/packages guest mpi
	@$(MAKE) -s $(COLLECTIVES)
	@tools/vm/run --kernel $(KERNEL) --timeout 600 -- tools/bench/demo

demo-dsc:
	@tools/vm/run --kernel $(KERNEL) --dsc 2 --timeout 600 -- tools/dsc-model/demo

bench:
	@tools/bench/bench --kernel $(KERNEL) $(BENCH)

clean:
	rm -rf $(BUILD)

help:
	@echo 'make all         build the module, the provider and the tools into $(BUILD)/'
	@echo 'make module      build only the module'
	@echo 'make dpdk        build what "metaroce run --dpdk" loads; install-dpdk installs it'
	@echo 'make install     install them on this host; DESTDIR, PREFIX and KDIR apply'
	@echo 'make uninstall   remove what that installed'
	@echo 'make deb         build Debian packages into $(BUILD)/deb/'
	@echo 'make check       run the tests; TESTS="WORD..." keeps paths that contain a WORD'
	@echo 'make check-native run only the tests that need no guest'
	@echo 'make check-debug run the guest tests under KASAN, UBSAN, lockdep and kmemleak'
	@echo 'make check-stress  tear devices down under traffic 100 times, and reach every limit'
	@echo 'make check-install install in fresh guests, and build inside an arm64 kernel tree'
	@echo 'make soak        move verified data through changing faults for SOAK_SECONDS (1800)'
	@echo 'make soak-user   the same on the device inside a process, natively'
	@echo 'make check-apps  run every case of MPI, UCX, NVMe-oF and the other applications'
	@echo 'make conformance judge the driver by the specification, and update its page'
	@echo 'make fuzz        fuzz the transport and the NIC for FUZZ_SECONDS (default 3600)'
	@echo 'make lint        run the static checks'
	@echo 'make demo-native show the device inside a process, with no module and no root'
	@echo 'make demo        that, and then in a guest: loss, a dead path, a dead plane and MPI'
	@echo 'make demo-dsc    show RDMA on modelled Pensando cards, in a guest'
	@echo 'make bench-native compare the device in a process with TCP; BENCH=--help likewise'
	@echo 'make bench       compare with rxe and siw in a guest; BENCH=--help lists the flags'
	@echo 'make bench-instructions  count the transport'\''s instructions for each packet'
	@echo 'make bench-lock  measure for how long the NIC holds a connection'\''s lock'
	@echo 'make sim         run the transport on a simulated fabric; SIM=--help lists the flags'
	@echo 'make clean       remove $(BUILD)/; kernels stay in $(CACHE)'
	@echo 'KERNEL=6.12 (default), 6.1, latest, rt or debug chooses the kernel.'
