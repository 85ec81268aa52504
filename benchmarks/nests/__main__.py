"""Checks polyvec's output for loop nests, and times it beside each compiler's build of the original, and Polly's."""

import sys
from dataclasses import replace
from pathlib import Path

from ..harness.options import add_compilers, list_of, make_parser, read_options
from ..harness.run import run
from ..harness.suite import Suite
from .polly import find_polly
from .sizes import SIZES, compare_sizes


def main() -> int:
    suite = Suite(Path(__file__).resolve().parent, {})
    parser = make_parser(suite, __doc__, rounds=5)
    rivals = parser.get_default("found") | find_polly()
    add_compilers(parser, rivals)
    parser.add_argument(
        "--sizes", type=list_of(SIZES), default=",".join(SIZES), metavar="LIST", help="default: %(default)s"
    )
    args = parser.parse_args()
    options = replace(read_options(parser, args, suite), found=rivals)
    if args.cc == "each":
        options = replace(options, builders=[cc for cc in options.builders if cc in args.compilers] or options.builders)
    if "polly" not in rivals:
        print("Polly is left out: it needs Debian's clang-19.", file=sys.stderr)
    return run(suite, options, lambda runner: compare_sizes(runner, args.compilers, args.sizes))


if __name__ == "__main__":
    sys.exit(main())
