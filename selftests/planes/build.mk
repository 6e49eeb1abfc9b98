# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# selftests/verbs/build.mk has the C programs, and run.sh.

GUEST_TESTS += selftests/planes/operation.sh
