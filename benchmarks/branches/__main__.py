"""Checks and times each of polyvec's strategies for branches, over a range of branch probabilities."""

import argparse
import sys
from pathlib import Path

from ..harness.options import make_parser, read_options
from ..harness.run import run
from ..harness.suite import Suite
from .strategies import RANDOM, compare_strategies


def percent(text: str) -> float:
    if not 0 <= float(text) <= 100:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 100")
    return round(float(text), 9)


def percents(text: str) -> list[float]:
    return [] if text == "none" else sorted({percent(word) for word in text.split(",")})


def main() -> int:
    suite = Suite(Path(__file__).resolve().parent, {"random": RANDOM})
    parser = make_parser(suite, __doc__)
    parser.add_argument(
        "--likely",
        type=percent,
        default="98",
        metavar="PERCENT",
        help="how often the likely arm is taken in the main table (default: %(default)s)",
    )
    parser.add_argument(
        "--sweep",
        type=percents,
        default="50,70,90,95,99,100",
        metavar="LIST",
        help="percentages for the second table, or none (default: %(default)s)",
    )
    args = parser.parse_args()
    if args.cc == "each":
        parser.error("this suite needs a single compiler for --cc")
    options = read_options(parser, args, suite)
    return run(suite, options, lambda runner: compare_strategies(runner, args.likely, args.sweep))


if __name__ == "__main__":
    sys.exit(main())
