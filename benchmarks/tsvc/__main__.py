"""Checks polyvec's output for the TSVC loops, and times it beside each compiler's build of the original."""

import sys
from dataclasses import replace
from pathlib import Path

from ..harness.candidates import compare_candidates
from ..harness.options import add_compilers, list_of, make_parser, read_options
from ..harness.run import run
from ..harness.speedups import compare_speeds
from ..harness.suite import Suite
from .counts import PUBLISHED, compare_counts

VARIANTS = {
    "vector": ("--target", "vector"),
    "openmp": ("--target", "openmp"),
    "calland": ("--target", "vector", "--renaming", "calland"),
    "chu": ("--target", "vector", "--renaming", "chu"),
    "openmp-calland": ("--target", "openmp", "--renaming", "calland"),
    "openmp-chu": ("--target", "openmp", "--renaming", "chu"),
}


def main() -> int:
    suite = Suite(Path(__file__).resolve().parent, {"renaming": PUBLISHED})
    parser = make_parser(suite, __doc__)
    add_compilers(parser, parser.get_default("found"))
    parser.add_argument(
        "--variants",
        type=list_of(VARIANTS),
        default="vector,openmp,calland,chu",
        metavar="LIST",
        help=f"some of {','.join(VARIANTS)} (default: %(default)s); --candidates and --counts take the first",
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--candidates", action="store_true", help="time every candidate plan beside the chosen one")
    modes.add_argument("--counts", action="store_true", help="compare cycles and renamings with the published table")
    args = parser.parse_args()
    options = read_options(parser, args, suite)
    if args.cc == "each" and (args.candidates or args.counts):
        parser.error("--candidates and --counts need a single compiler for --cc")

    first = VARIANTS[args.variants[0]]
    if args.candidates:
        return run(suite, options, lambda runner: compare_candidates(runner, first))
    if args.counts:
        return run(suite, options, lambda runner: compare_counts(runner, first))
    if args.cc == "each":
        options = replace(options, builders=args.compilers)
    variants = {name: VARIANTS[name] for name in args.variants}
    return run(suite, options, lambda runner: compare_speeds(runner, args.compilers, variants))


if __name__ == "__main__":
    sys.exit(main())
