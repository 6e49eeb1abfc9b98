#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Which received frames pass the IP stack by.  steering.c has the cases.

# shellcheck source=selftests/guest/dsc/lib.sh
. "$(dirname "$0")/lib.sh"

behave 0
behave 1
cards metaroce_dsc metaroce_dsc
run guest/dsc/steering
finish
