"""`polyvec verify`: runs each rewritten loop against its original, on inputs that it makes up."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from polyvec.commands.arguments import command_parser, natural, parse, protect_inputs
from polyvec.commands.files import write_atomically
from polyvec.commands.jobs import Job, run_jobs
from polyvec.commands.options import Options
from polyvec.commands.report import LoopReport, counted
from polyvec.ir.source import Refusal

if TYPE_CHECKING:
    from polyvec.commands.rewrite import Result
    from polyvec.drivers.checking import Verdict

CASES = 1000
NO_CUDA = "--target cuda is not supported here: the loops are run in a process of their own, with no GPU"


@dataclass(frozen=True)
class Checked:
    report: LoopReport
    verdict: "Verdict"

    def lines(self) -> Iterator[str]:
        place, verdict = self.report.position, self.verdict
        loop = f"loop in {self.report.function}"
        if failure := verdict.failure:
            yield f"{place}: error: {loop} is wrong{' under sanitizers' * failure.sanitized}: {failure.message}"
            yield from (fill(line, 120, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in failure.inputs)
        elif verdict.status == "verified":
            same = "the same results within rounding" if verdict.tolerant else "the same results"
            overlaps = f", {verdict.overlapping} with overlapping pointers" * bool(verdict.overlapping)
            inputs = f"{counted(verdict.cases, 'input')}{overlaps}"
            yield f"{place}: remark: {loop} verified: {same} on {inputs}; the fast path ran on {verdict.fast}"
        else:
            yield f"{place}: warning: {loop} not exercised: {verdict.reason}"
        yield from (f"{place}: note: {note}" for note in verdict.notes)

    def as_json(self) -> dict[str, object]:
        return {**place_json(self.report), "status": self.verdict.status, **asdict(self.verdict)}


def place_json(report: LoopReport) -> dict[str, object]:
    file, line, column = report.position
    return {"file": file, "function": report.function, "line": line, "column": column, "plan": report.plan}


def main(words: Sequence[str]) -> int:
    parser = command_parser("verify", "Runs each rewritten loop against its original, on inputs that it makes up.")
    add = parser.add_argument
    add("--cases", type=natural, default=CASES, metavar="N", help="inputs to try for each loop (default: %(default)s)")
    add("--seed", type=natural, default=0, metavar="N", help="another number gives other inputs")
    add("--strict", action="store_true", help="also fail if a loop could not be exercised")
    add("--json", type=Path, metavar="FILE.json", help="write the verdict on each loop")
    given, jobs = parse(parser, words)
    protect_inputs(parser, jobs, "--json", given.json)
    if given.target == "cuda":
        parser.error(NO_CUDA)
    if not given.cases:
        parser.error("--cases must be at least 1")
    results = run_jobs(partial(_work, given.cases, given.seed), jobs, given.jobs)
    loops = [loop for checked in results.values() for loop in checked]
    sys.stdout.buffer.write(os.fsencode("".join(line + "\n" for loop in loops for line in loop.lines())))
    sys.stdout.flush()
    if given.json:
        write_atomically(given.json, (json.dumps({"loops": [x.as_json() for x in loops]}, indent=2) + "\n").encode())
    counts = Counter(loop.verdict.status for loop in loops)
    others = "".join(f", {counts[status]} {status}" for status in ("failed", "not exercised") if counts[status])
    name = jobs[0].path if len(jobs) == 1 else counted(len(results), "file")
    total = f"{counts['verified']} of {counted(len(loops), 'rewritten loop')} verified{others}"
    print(f"polyvec: {name}: {total if loops else 'no loop was rewritten'}", file=sys.stderr)
    return int(bool(len(results) < len(jobs) or counts["failed"] or (given.strict and counts["not exercised"])))


def _work(cases: int, seed: int, job: Job) -> list[Checked]:
    from polyvec.commands.rewrite import rewrite_file  # Keeps isl and networkx out of --help and wrong calls.

    return verify(rewrite_file(job.path, job.options), job.options, cases, seed)


def verify(result: "Result", options: Options, cases: int = CASES, seed: int = 0) -> list[Checked]:
    from polyvec.commands.proving import subjects
    from polyvec.drivers.checking import Verdict, check
    from polyvec.drivers.wrapper import Wrapper

    with subjects(result, options) as found:
        versions = [found.shop.exact(found.flags), found.shop.sanitized(found.flags)]
        found.build(versions)

        def verdict(loop: Wrapper | str) -> Verdict:
            try:
                return Verdict(reason=loop) if isinstance(loop, str) else check(found.shop, loop, versions, cases, seed)
            except Exception as error:  # A bug must cost only this loop.
                return Verdict(reason=Refusal.of(error).reason)

        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            verdicts = pool.map(verdict, [loop for _, loop in found.loops])
            return [Checked(report, v) for (report, _), v in zip(found.loops, verdicts, strict=True)]
        finally:
            pool.shutdown(cancel_futures=True)
