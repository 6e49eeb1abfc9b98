# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Choose an accelerator and spell QEMU's command line."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from initramfs import Initramfs

PROGRAM = "qemu-system-x86_64"
KVM = ["-accel", "kvm", "-cpu", "host"]

# Without tsc=reliable the guest changes to a slow clock in mid-run, and
# without no_timer_check a busy host can make it panic while it boots.
KERNEL_ARGUMENTS = ("console=ttyS0 loglevel=5 printk.devkmsg=on panic=-1 oops=panic "
                    "tsc=reliable no_timer_check cryptomgr.notests")

# At addresses that change, the emulator translates every new process's libraries again.
TCG_ARGUMENTS = "norandmaps"

PROBE_SECONDS = 10


def escape(path: Path) -> str:
    return str(path).replace(",", ",,")


def machine(kernel: Path, initramfs: Path, console: Path, append: str = "",
            program: str = PROGRAM) -> list[str]:
    """A machine with no network card, which dies with us however we die."""
    # The default board's ACPI code for routing interrupts takes the debug kernel minutes.
    return ["setpriv", "--pdeathsig", "KILL", program,
            "-machine", "q35,sata=off,smbus=off",
            "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
            "-kernel", str(kernel / "vmlinux"), "-initrd", str(initramfs),
            "-append", f"{KERNEL_ARGUMENTS} {append}",
            "-chardev", f"file,id=console,path={escape(console)}",
            "-serial", "chardev:console"]


def share(tag: str, path: Path, writable: bool) -> list[str]:
    return ["-virtfs", f"local,mount_tag={tag},path={escape(path)},security_model=none,"
            f"multidevs=remap,readonly={'off' if writable else 'on'}"]


def port(name: str, backend: str) -> list[str]:
    return ["-chardev", f"{backend},id={name}",
            "-device", f"virtserialport,chardev={name},name={name}"]


def boots_with_kvm(kernel: Path) -> bool:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        initramfs = Initramfs(scratch / "tree")
        initramfs.write("init", b"#!/bin/busybox sh\n"
                        b"echo reached user space\n/bin/busybox poweroff -f\n")
        initramfs.pack(scratch / "initramfs")
        command = machine(kernel, scratch / "initramfs", scratch / "console")
        try:
            subprocess.run(command + KVM + ["-smp", "2", "-m", "1024"], check=True,
                           stdin=subprocess.DEVNULL, capture_output=True,
                           timeout=PROBE_SECONDS)
        except subprocess.SubprocessError:
            return False
        return b"reached user space" in (scratch / "console").read_bytes()


def kvm_works(kernel: Path) -> bool:
    """Trust KVM only if it has booted this kernel: a nested one may not."""
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    verdict = kernel / f"kvm-on-{os.uname().release}"
    if not verdict.exists():
        print("Trying whether KVM works here", file=sys.stderr)
        verdict.write_text("yes" if boots_with_kvm(kernel) else "no")
    return verdict.read_text() == "yes"


def emulator(take_turns: bool, x86_64_v2: bool) -> list[str]:
    # With "-cpu max" the kernel picks PCLMUL for CRCs, which emulates at half the
    # speed of the table and would distort every comparison.
    return ["-accel", "tcg,thread=single" if take_turns else "tcg,thread=multi",
            "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt" if x86_64_v2 else "qemu64"]
