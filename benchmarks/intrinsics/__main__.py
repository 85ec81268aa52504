"""Checks polyvec's output for kernels of SSE intrinsics, and times it beside each compiler's build of the original."""

import sys
from pathlib import Path

from ..harness.candidates import compare_candidates
from ..harness.options import add_compilers, make_parser, read_options
from ..harness.run import run
from ..harness.speedups import compare_speeds
from ..harness.suite import Suite


def main() -> int:
    suite = Suite(Path(__file__).resolve().parent, {})
    parser = make_parser(suite, __doc__)
    add_compilers(parser, parser.get_default("found"))
    parser.add_argument("--candidates", action="store_true", help="time every candidate plan beside the chosen one")
    args = parser.parse_args()
    options = read_options(parser, args, suite)
    if args.candidates:
        return run(suite, options, lambda runner: compare_candidates(runner, ()))
    return run(suite, options, lambda runner: compare_speeds(runner, args.compilers, {"polyvec": ()}))


if __name__ == "__main__":
    sys.exit(main())
