# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A program that answers each line with a line."""

import select
import shlex
import subprocess

from verdict import Fatal

ANSWER_SECONDS = 120


class Child:
    def __init__(self, role: str, command: str) -> None:
        self.role = role
        try:
            self.process = subprocess.Popen(shlex.split(command) or [""], text=True, bufsize=1,
                                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except (OSError, ValueError) as error:
            raise Fatal(f"cannot start the {role} '{command}': {error}") from None

    def tell(self, line: str) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(line + "\n")
        except BrokenPipeError:
            raise Fatal(f"the {self.role} ended with status {self.process.wait()}") from None

    def answer(self) -> list[str]:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], ANSWER_SECONDS)[0]:
            self.process.kill()
            raise Fatal(f"the {self.role} has not answered for {ANSWER_SECONDS} s")
        if not (line := self.process.stdout.readline()):
            raise Fatal(f"the {self.role} ended with status {self.process.wait()}")
        words = line.split()
        if not words or words[0] not in ("ok", "error", "unsupported"):
            raise Fatal(f"the {self.role} answered {line!r:.80}")
        return words

    def ask(self, line: str) -> list[str]:
        self.tell(line)
        return self.answer()

    def close(self) -> None:
        try:
            self.process.communicate(timeout=ANSWER_SECONDS)
        except (subprocess.TimeoutExpired, BrokenPipeError):
            self.process.kill()
