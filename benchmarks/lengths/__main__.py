"""Times polyvec's output beside the same compiler's build of the original, at each trip count."""

import sys
from pathlib import Path

from ..harness.options import list_of, make_parser, read_options
from ..harness.run import run
from ..harness.suite import Suite
from .grid import compare_lengths

LEVELS, TARGETS = ("O2", "O3"), ("vector", "openmp")


def counts(text: str) -> list[int]:
    return [int(float(word)) for word in text.split(",")]


def main() -> int:
    suite = Suite(Path(__file__).resolve().parent, {})
    parser = make_parser(suite, __doc__, rounds=9)
    parser.set_defaults(round_ms=0.2)
    add, default = parser.add_argument, "default: %(default)s"
    add("--trips", type=counts, default="3,17,100,1e4,1e7", metavar="LIST", help=default)
    add("--levels", type=list_of(LEVELS), default=",".join(LEVELS), metavar="LIST", help=default)
    add("--target", choices=TARGETS, default=TARGETS[0], help=default)
    args = parser.parse_args()
    options = read_options(parser, args, suite)
    return run(suite, options, lambda runner: compare_lengths(runner, args.trips, args.levels, args.target))


if __name__ == "__main__":
    sys.exit(main())
