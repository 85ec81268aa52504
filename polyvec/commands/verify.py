"""`polyvec verify`: runs each rewritten loop against its original, on inputs that it makes up."""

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

from polyvec.commands.arguments import command_parser, natural, positive
from polyvec.commands.jobs import Job, run_jobs
from polyvec.commands.options import Options
from polyvec.commands.outcomes import STANDARD_OUTPUT, parse_run, place_json, sum_up, write_json
from polyvec.commands.report import FileReport, LoopReport, counted
from polyvec.ir.source import Refusal

if TYPE_CHECKING:
    from polyvec.commands.rewrite import Result
    from polyvec.drivers.checking import Verdict

CASES = 1000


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


def main(words: Sequence[str]) -> int:
    parser = command_parser("verify", "Runs each rewritten loop against its original, on inputs that it makes up.")
    add = parser.add_argument
    add("--cases", type=positive, default=CASES, metavar="N", help="inputs to try for each loop (default: %(default)s)")
    add("--seed", type=natural, default=0, metavar="N", help="another number gives other inputs")
    add("--strict", action="store_true", help="also fail if a loop could not be exercised")
    add("--json", type=Path, metavar="FILE.json", help="write the verdicts; - prints them in place of the notes")
    given, jobs = parse_run(parser, words)
    results = list(run_jobs(partial(_work, given.cases, given.seed), jobs, given.jobs).values())
    loops = [loop for _, checked in results for loop in checked]
    if given.json != STANDARD_OUTPUT:
        sys.stdout.buffer.write(os.fsencode("".join(line + "\n" for loop in loops for line in loop.lines())))
    write_json(given.json, {"loops": [loop.as_json() for loop in loops]})
    counts = Counter(loop.verdict.status for loop in loops)
    others = "".join(f", {counts[status]} {status}" for status in ("failed", "not exercised") if counts[status])
    sum_up([report for report, _ in results], (), counts["verified"], f"verified{others}")
    return int(bool(len(results) < len(jobs) or counts["failed"] or (given.strict and counts["not exercised"])))


def _work(cases: int, seed: int, job: Job) -> tuple[FileReport, list[Checked]]:
    from polyvec.commands.rewrite import rewrite_file  # Keeps isl and networkx out of --help and wrong calls.

    result = rewrite_file(job.path, job.options)
    return FileReport(str(job.path), result.loops, result.warnings), verify(result, job.options, cases, seed)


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
