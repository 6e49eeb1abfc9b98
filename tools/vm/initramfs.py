# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Pack the initramfs of one boot.

The module and the provider travel in it, so that a rebuild cannot change them
under a running guest and every user there can read them.
"""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUSYBOX = Path("/bin/busybox")
BOOT_MODULES = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay"]


def kmod(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True,
                          env={"PATH": "/usr/sbin:/sbin"}).stdout


class Initramfs:
    def __init__(self, tree: Path) -> None:
        self.tree = tree
        self.copy("init", HERE / "init")
        self.copy("bin/busybox", BUSYBOX)

    def write(self, name: str, content: bytes) -> None:
        path = self.tree / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def copy(self, name: str, source: Path) -> None:
        self.write(name, source.read_bytes())

    def add_boot_modules(self, kernel: Path, more: list[str]) -> None:
        """Add what init needs to mount the root, and more, named in loading order."""
        release, = os.listdir(kernel / "lib/modules")
        plan = kmod("modprobe", "--config", "/dev/null", "--dirname", kernel,
                    "--set-version", release, "--show-depends", "--all", *BOOT_MODULES, *more)
        paths = [Path(line.split()[1]) for line in plan.splitlines()
                 if line.startswith("insmod ")]
        for number, path in enumerate(dict.fromkeys(paths)):
            self.copy(f"modules/{number:02}-{path.name}", path)

    def add_job(self, variables: dict[str, str]) -> None:
        script = "".join(f"{name}={shlex.quote(value)}\n"
                         for name, value in variables.items())
        self.write("overlay/run/vm/job", os.fsencode(script))
        self.copy("overlay/run/vm/supervise", HERE / "supervise")
        self.copy("overlay/run/vm/busybox", BUSYBOX)
        (self.tree / "overlay/usr/lib/modules").mkdir(parents=True)

    def add_module(self, module: Path) -> None:
        """Let modprobe, and the kernel through it, load a module of ours."""
        name = module.stem
        self.copy(f"overlay/run/vm/{name}.ko", module)
        depends = kmod("modinfo", "--field", "depends", module).strip().replace(",", " ")
        rules = [f"alias {alias} {name}\n"
                 for alias in kmod("modinfo", "--field", "alias", module).split()]
        rules.append(f"install {name} /sbin/modprobe -a ib_core {depends} && "
                     f"/sbin/insmod /run/vm/{name}.ko $CMDLINE_OPTS\n")
        self.write(f"overlay/etc/modprobe.d/{name}.conf", "".join(rules).encode())

    def add_provider(self, provider: Path) -> None:
        plugin, = provider.parent.glob("libmetaroce-rdmav*.so")
        self.copy(f"overlay/run/vm/{plugin.name}", plugin)
        self.write("overlay/etc/libibverbs.d/metaroce.driver",
                   b"driver /run/vm/libmetaroce\n")

    def pack(self, archive: Path) -> None:
        paths = sorted(self.tree.rglob("*"))
        for path in paths:
            path.chmod(0o644 if path.suffix == ".conf" else 0o755)
        names = "".join(f"{path.relative_to(self.tree)}\n" for path in paths)
        with archive.open("wb") as output:
            subprocess.run(["cpio", "--create", "--quiet", "--format=newc", "--owner=0:0"],
                           input=names.encode(), stdout=output, cwd=self.tree, check=True)
        shutil.rmtree(self.tree)
