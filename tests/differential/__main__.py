"""Compares random loops, nests and intrinsics before and after polyvec."""

import argparse
import itertools
import math
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from .campaign import run_jobs
from .jobs import COMPILERS, ISAS, TARGETS, Job, Scope
from .kinds import KINDS
from .registry import FAMILIES
from .shrink import replay
from .tally import TOTAL, Tally
from .tools import scratch


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/differential", description=__doc__)
    add = parser.add_argument_group("how long (default: 60 seconds, or one file with --seed)").add_argument
    add("--seconds", type=float, help="start new files for this long")
    add("--loops", type=int, metavar="N", help="go on until N loops have been rewritten and found right")
    add("--first-failure", action="store_true", help="start no file after a failure")
    add("--seed", type=int, help="of the first file; the same scope then gives the same files (default: random)")
    add("--jobs", type=int, default=1, help="files at a time")
    add = parser.add_argument_group("scope (default: everything that can run here)").add_argument
    several = {"nargs": "+", "action": "extend", "default": []}
    add("--kind", choices=KINDS, **several)
    add("--family", choices=FAMILIES, metavar="F", help="one of: %(choices)s", **several)
    add("--cc", help=f"{', '.join(COMPILERS)} or a path", **several)
    add("--isa", choices=ISAS, **several)
    add("--target", choices=TARGETS, **several)
    add("--parallel", action="store_true", help="always with --parallel and -fopenmp (default: a quarter of nests)")
    add("--kernels", type=int, metavar="N", help="per file")
    add("--large", action="store_true", help="do not favour small kernels")
    add = parser.add_argument_group("failures").add_argument
    add("--shrink", type=int, default=2, help="how many faults of each file to isolate (default: %(default)s)")
    add("--replay", type=Path, metavar="FOLDER", help="try a kept fault again")
    return parser.parse_args()


def _campaign(args: argparse.Namespace, scope: Scope) -> Tally:
    first = random.randrange(10**9) if args.seed is None else args.seed
    seconds = args.seconds if args.seconds is not None else math.inf if args.loops else 60 * (args.seed is None)
    deadline, total, done = time.monotonic() + seconds, Tally(), set()

    def jobs() -> Iterator[Job]:
        for seed in itertools.count(first):
            yield scope.job(seed)
            enough = total.loops[TOTAL] >= (args.loops or math.inf) or (args.first_failure and total.failures)
            if enough or time.monotonic() >= deadline:
                return

    try:
        for job, tally in run_jobs(jobs(), args.jobs, args.shrink):
            total.add(tally)
            done.add(job.seed)
            kind, loops, cost = FAMILIES[job.families[0]].kind, tally.loops[TOTAL], tally.seconds[TOTAL]
            print(f"seed {job.seed}: {kind}, {job.config}: {loops} in {cost:.1f} s, {total.loops[TOTAL]} so far")
            print("".join(f"\n{text}\n\n" for text in tally.failures + tally.notes), end="", flush=True)
    except KeyboardInterrupt:
        print("interrupted")
    print(f"\n{total.summary()}")
    print(f"Started at --seed {first}. To go on: --seed {next(s for s in itertools.count(first) if s not in done)}")
    return total


def main() -> int:
    args = _arguments()
    scratch()  # The processes share it.
    if args.replay:
        faults = replay(args.replay.resolve()).faults
        print("\n".join(fault.message for fault in faults) or "no failure")
        return int(bool(faults))
    scope = Scope(args.kind, args.family, args.cc, args.isa, args.target, args.parallel, args.kernels, args.large)
    for reason in sorted({base.unavailable() or "" for base in scope.bases()} - {""}):
        print(f"skipped: {reason}")
    if not scope.shares():
        print("nothing in this scope can run here", file=sys.stderr)
        return 2
    return int(bool(_campaign(args, scope).failures))


if __name__ == "__main__":
    sys.exit(main())
