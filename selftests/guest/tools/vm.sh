#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What tools/vm/run promises, in as few boots as will show it.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

AWKWARD="a 'b' \"c\" \$d *"$'\n'
KEPT=build/vm-test-$$

# With one CPU, QEMU cannot trip over code that another patches.
guest()
{
	"$TOP/tools/vm/run" --no-module --cpus 1 "$@" >"$SCRATCH/stdout" 2>"$SCRATCH/stderr"
	status=$?
}

cd "$TOP" || exit
head -c 1000000 /dev/urandom >"$SCRATCH/stdin"
cat >"$SCRATCH/script" <<'END'
cat
printf '%s|' "$1" "$2" "$PWD" >/dev/stderr
touch Makefile 2>/dev/null || echo read-only >"$3"
sleep 1000 &
exit 7
END

guest --timeout 200 -- sh "$SCRATCH/script" "$AWKWARD" "" "$KEPT" <"$SCRATCH/stdin"
check "the exit status is the command's" expect "$status" -eq 7 status
check "standard input and output pass unchanged" cmp "$SCRATCH/stdin" "$SCRATCH/stdout"
check "arguments, directory and standard error pass unchanged" \
	expect "$(tail -n 2 "$SCRATCH/stderr")" = "$AWKWARD||$TOP|" stderr
check "of the checkout only build/ is writable" grep -q read-only "$KEPT"
rm -f "$KEPT"

guest --timeout 200 -- sh -c 'echo "<4>WARNING: planted" >/dev/kmsg'
check "a kernel report fails a command that succeeded" expect "$status" -eq 125 status
check "the report is shown" grep -q "WARNING: planted" "$SCRATCH/stderr"

# oops BYTES: a breakpoint's report, with BYTES at the end of its code.
oops()
{
	guest --timeout 200 -- sh -c "printf '<0>%s\n' 'Oops: int3: 0000' 'Code: 00 $1' >/dev/kmsg"
}

# How much a kernel prints before a report depends on the host's CPU.
told_after_any_lines()
{
	PYTHONPATH=tools/vm python3 -B - <<'END'
from console import emulator_tripped
for lines in range(8):
    assert emulator_tripped("booting\n" * lines + "Oops: int3: 0000\nCode: 00 66 <90>"), lines
END
}

oops "66 <90>"
check "a breakpoint that is not in the code is the emulator's fault" expect "$status" -eq 123 status
check "however few lines precede its report" told_after_any_lines
oops "cc <90>"
check "one that is, is the kernel's" expect "$status" -eq 125 status

guest --timeout 1 -- sleep 1000
check "a timeout stops the guest" expect "$status" -eq 124 status

finish
