#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# run.sh [PROGRAM [HARNESS-OPTION...]]: this directory's programs, under the sandbox.

# shellcheck source=selftests/verbs/lib.sh
. "$(dirname "$0")/../verbs/lib.sh"

in_process || bail_out "start this through selftests/user/sandbox"
lab_up
export_lab

if (($#)); then
	run "user/$1" "${@:2}"
	finish
fi

for source in "$TOP"/selftests/user/*.c; do
	run "user/$(basename "$source" .c)"
done
finish
