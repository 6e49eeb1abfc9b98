#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# run.sh [PROGRAM [HARNESS-OPTION...]]: this directory's programs, under the sandbox.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "$0")/../../lib/verbs.sh"

in_process || bail_out "start this through selftests/lib/sandbox"
lab_up
export_lab

if (($#)); then
	run "native/process/$1" "${@:2}"
	finish
fi

for source in "$TOP"/selftests/native/process/*.c; do
	run "native/process/$(basename "$source" .c)"
done
finish
