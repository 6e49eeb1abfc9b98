# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

GUEST_TESTS += selftests/stock/rc.sh
