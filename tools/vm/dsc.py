# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Give a guest Pensando DSC functions, which tools/dsc-model serves."""

import socket
import subprocess
from pathlib import Path

import qemu

PROGRAM = "build/tools/dsc-model/dsc-model"
MAX_FUNCTIONS = 8
FIRST_SLOT = 0x10


class Model:
    """The model's process. It ends by itself once nobody holds QEMU's ends of its sockets."""

    def __init__(self, checkout: Path, functions: int, log: Path) -> None:
        pairs = [socket.socketpair() for _ in range(2 + functions)]
        fds = [ours.fileno() for ours, _ in pairs]
        with log.open("wb") as complaints:
            self.process = subprocess.Popen([str(checkout / PROGRAM), *map(str, fds)],
                                            pass_fds=fds, stdin=subprocess.DEVNULL,
                                            stderr=complaints)
        self.fds = [theirs.detach() for _, theirs in pairs]
        for ours, _ in pairs:
            ours.close()

    def arguments(self, memory: int) -> list[str]:
        qtest, control, *proxies = self.fds
        words = ["-object", f"memory-backend-memfd,id=ram,size={memory}M,share=on",
                 "-machine", "memory-backend=ram",
                 "-chardev", f"socket,id=qtest,fd={qtest}",
                 "-qtest", "chardev:qtest", "-qtest-log", "none",
                 *qemu.port("dsc-model", f"socket,fd={control}")]
        for slot, fd in enumerate(proxies, FIRST_SLOT):
            words += ["-device", f"x-pci-proxy-dev,fd={fd},addr={slot:x}"]
        return words

    def failed(self) -> bool:
        return bool(self.process.poll())

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
