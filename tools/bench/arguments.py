# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the command lines of both benchmarks share."""

import argparse
import shlex
from collections.abc import Callable


def names(choices: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = choices if text == "all" else text.split(",")
        for name in chosen:
            if name not in choices:
                raise argparse.ArgumentTypeError(
                    f"no '{name}'; choose from {', '.join(choices)}, or all")
        return list(dict.fromkeys(chosen))
    return parse


def add_real_hosts(parser: argparse.ArgumentParser, description: str) -> None:
    real = parser.add_argument_group("between this host and another", description)
    real.add_argument("--server", type=shlex.split, metavar="COMMAND",
                      help="runs a command on the other host, such as 'ssh root@peer'")
    real.add_argument("--address", help="the other host's, on the netdev")
    real.add_argument("--netdev", type=lambda text: (text.split(",") * 2)[:2],
                      metavar="NAME[,NAME]", help="here, and there if it differs")


def parse_checked(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_args()
    if len({bool(options.server), bool(options.address), bool(options.netdev)}) > 1:
        parser.error("--server, --address and --netdev go together")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options
