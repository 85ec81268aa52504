"""The command-line options that all suites share."""

import argparse
import shlex
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from polyvec.drivers.compilers import Compiler, find_compilers

from .suite import Kernel, Suite


@dataclass(frozen=True)
class Options:
    kernels: list[Kernel]
    found: dict[str, Compiler]
    builders: list[str]
    """The compilers that build polyvec's output."""
    march: str
    fast_math: bool
    flags: list[str]
    polyvec: list[str]
    polyvec_options: list[str]
    check_only: bool
    rounds: int
    round_ms: float
    json: Path
    keep: Path | None

    @property
    def host(self) -> Compiler:
        """Builds the driver and the reference."""
        return next(iter(self.found.values()))


def list_of(known: Collection[str]) -> Callable[[str], list[str]]:
    """An argument type: some of the known words, separated by commas."""

    def parse(text: str) -> list[str]:
        words = list(dict.fromkeys(text.split(",")))
        if unknown := [word for word in words if word not in known]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not available; choose from {', '.join(known)}")
        return words

    return parse


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def make_parser(suite: Suite, description: str | None, rounds: int = 11) -> argparse.ArgumentParser:
    name = suite.cases.parent.name
    found = find_compilers()
    parser = argparse.ArgumentParser(
        prog=f"python -m benchmarks.{name}", description=description, epilog=f"Groups: {' '.join(suite.groups)}"
    )
    parser.set_defaults(found=found)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="kernels or groups (default: all)")
    add("--cc", choices=[*found, "each"], help="the compiler that builds polyvec's output (default: gcc)")
    add("--march", default="native", help="the processor to build for (default: native)")
    add("--fast-math", action="store_true", help="build with -ffast-math, and compare within a tolerance")
    add("--flags", type=shlex.split, default=[], help="more compiler flags, as in --flags=-O2")
    add("--options", type=shlex.split, default=[], help="more options for polyvec, as in --options=--force")
    add("--polyvec", type=shlex.split, default=[sys.executable, "-m", "polyvec"], metavar="COMMAND")
    add("--check-only", action="store_true", help="check the results, and time nothing")
    add("--rounds", type=_count, default=rounds, help="how often the builds take turns (default: %(default)s)")
    add("--round-ms", type=float, default=2, metavar="MS", help="the length of a turn (default: %(default)s)")
    add("--json", type=Path, default=Path(f"build/{name}.json"), metavar="FILE", help="default: %(default)s")
    add("--keep", type=Path, metavar="FOLDER", help="leave the rewritten files, reports and libraries there")
    return parser


def add_compilers(parser: argparse.ArgumentParser, known: Collection[str]) -> None:
    text = f"the compilers that build the original (default: all found, {','.join(known)})"
    parser.add_argument("--compilers", type=list_of(known), default=list(known), metavar="LIST", help=text)


def read_options(parser: argparse.ArgumentParser, args: argparse.Namespace, suite: Suite) -> Options:
    if not args.found:
        parser.error("no C compiler found; scripts/install-compilers installs some")
    try:
        kernels = suite.select(args.names or ["all"])
    except KeyError as error:
        parser.error(f"no kernel or group is named {error}; the groups are {' '.join(suite.groups)}")
    return Options(
        kernels=kernels,
        found=args.found,
        builders=list(args.found) if args.cc == "each" else [args.cc or next(iter(args.found))],
        march=args.march,
        fast_math=args.fast_math,
        flags=args.flags,
        polyvec=args.polyvec,
        polyvec_options=args.options,
        check_only=args.check_only,
        rounds=args.rounds,
        round_ms=args.round_ms,
        json=args.json,
        keep=args.keep,
    )
