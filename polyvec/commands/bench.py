"""`polyvec bench`: times each rewritten loop before and after, under each compiler at hand."""

import argparse
import json
import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import TYPE_CHECKING

from polyvec.commands.arguments import command_parser, natural, parse, protect_inputs
from polyvec.commands.files import write_atomically
from polyvec.commands.jobs import Job, run_jobs
from polyvec.commands.pages import FileView, file_view, write_page
from polyvec.commands.report import LoopReport, counted
from polyvec.commands.verify import NO_CUDA, place_json
from polyvec.drivers.compilers import Compiler, find_compilers
from polyvec.ir.source import Refusal

if TYPE_CHECKING:
    from polyvec.drivers.measuring import Measured, Sizes, Timing


@dataclass(frozen=True)
class Request:
    compilers: list[Compiler]
    sizes: Sequence["Sizes"]
    rounds: int
    milliseconds: float


@dataclass(frozen=True)
class Timed:
    report: LoopReport
    measured: "Measured"

    @property
    def name(self) -> str:
        return f"{self.report.function}:{self.report.position.line}"

    @property
    def largest(self) -> list["Timing"]:
        """The timings of the input with the most iterations."""
        points = self.measured.points
        return max(points, key=lambda point: point.iterations).timings if points else []


@dataclass(frozen=True)
class Axis:
    """Of the charts. It is logarithmic, so that twice as fast and half as fast are equally long."""

    low: int  # Powers of two.
    high: int

    @property
    def ticks(self) -> list[float]:
        return [2.0**power for power in range(self.low, self.high + 1)]

    def percent(self, ratio: float) -> float:
        return round(100 * (math.log2(ratio) - self.low) / (self.high - self.low), 2)


def _axis(loops: Sequence[Timed]) -> Axis:
    powers = [math.log2(t.speedup) for loop in loops for point in loop.measured.points for t in point.timings]
    return Axis(math.floor(min([0, *powers])), math.ceil(max([1, *powers])))


def _size(text: str) -> tuple[str, list[int]]:
    name, _, values = text.rpartition("=")
    if not re.fullmatch(r"-?\d{1,18}(,-?\d{1,18})*", values) or (not name and "-" in values):
        raise argparse.ArgumentTypeError(f"'{text}' is neither NAME=N nor N, with commas between several numbers")
    return name, list(map(int, values.split(",")))


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


_positive.__name__ = "positive number"


def _parser() -> argparse.ArgumentParser:
    parser = command_parser("bench", "Times each rewritten loop before and after, under each compiler at hand.")
    add = parser.add_argument
    add(
        "--size",
        type=_size,
        action="append",
        default=[],
        metavar="[NAME=]N,...",
        help="values for this variable, or for every length; may be repeated (default: a small and a large size)",
    )
    add("--compilers", metavar="LIST", help=f"names or paths, beside --cc (default: {','.join(find_compilers())})")
    add(
        "--fail-below",
        type=_positive,
        metavar="RATIO",
        help="fail if a rewritten loop at its largest size, built by --cc, is not this much faster than every original",
    )
    add("--rounds", type=natural, default=11, metavar="N", help="how often the builds take turns (default: 11)")
    add("--round-ms", type=_positive, default=1, metavar="MS", help="the length of a turn (default: 1)")
    add("--json", type=Path, metavar="FILE.json", help="write the times; - prints them in place of the table")
    add("--html", type=Path, metavar="FILE.html", help="write one self-contained page, with charts")
    return parser


def main(words: Sequence[str]) -> int:
    parser = _parser()
    given, jobs = parse(parser, words)
    protect_inputs(parser, jobs, "--json", given.json, given.html)
    protect_inputs(parser, jobs, "--html", given.html)
    if given.target == "cuda":
        parser.error(NO_CUDA)
    if not given.rounds:
        parser.error("--rounds must be at least 1")
    named = dict(given.size)
    sizes = [dict(zip(named, values, strict=True)) for values in product(*named.values()) if values]
    request = Request(_compilers(parser, given.compilers), sizes, given.rounds, given.round_ms)
    results = list(run_jobs(partial(_work, request), jobs, 1).values())
    loops = [loop for _, timed in results for loop in timed]
    means = _means(loops)

    record = json.dumps({"means": means, "loops": [_as_json(loop) for loop in loops]}, indent=2) + "\n"
    if given.json == Path("-"):
        sys.stdout.write(record)
    else:
        _print_table(loops, means)
        if given.json:
            write_atomically(given.json, record.encode())
    if given.html:
        write_page(given.html, "bench.html", [view for view, _ in results], loops=loops, means=means, axis=_axis(loops))
    sys.stdout.flush()
    errors = list(_errors(loops, set(named) - {""}, given.fail_below))
    notes = (f"{loop.report.position}: note: {note}" for loop in loops for note in loop.measured.notes)
    total = f"{sum(bool(loop.largest) for loop in loops)} of {counted(len(loops), 'rewritten loop')} timed"
    name = jobs[0].path if len(jobs) == 1 else counted(len(results), "file")
    print(*notes, *errors, f"polyvec: {name}: {total if loops else 'no loop was rewritten'}", sep="\n", file=sys.stderr)
    return int(bool(errors) or len(results) < len(jobs))


def _compilers(parser: argparse.ArgumentParser, text: str | None) -> list[Compiler]:
    found = find_compilers()
    chosen = []
    for word in found if text is None else filter(None, text.split(",")):
        compiler = found.get(word) or Compiler.on_path(word)
        if compiler is None:
            parser.error(f"cannot find the compiler '{word}'; those at hand are {', '.join(found)}")
        chosen.append(compiler)
    return chosen


def _work(request: Request, job: Job) -> tuple[FileView, list[Timed]]:
    from polyvec.commands.proving import subjects  # Keeps isl and networkx out of --help and wrong calls.
    from polyvec.commands.rewrite import rewrite_file
    from polyvec.drivers.measuring import Measured, Turns, measure

    result = rewrite_file(job.path, job.options)
    timed, turns = [], Turns(request.rounds, request.milliseconds)
    with subjects(result, job.options) as found:
        shop = found.shop
        exact, rivals = shop.exact(found.flags), shop.for_timing(request.compilers, bool(found.flags))
        found.build([exact, *rivals, *(version.original for version in rivals)])
        for report, loop in found.loops:
            try:
                if isinstance(loop, str):
                    measured = Measured(notes=[f"not timed: {loop}"])
                else:
                    measured = measure(shop, loop, exact, rivals, request.sizes, turns)
            except Exception as error:  # A bug must cost only this loop.
                measured = Measured(notes=[f"not timed: {Refusal.of(error).reason}"])
            timed.append(Timed(report, measured))
    return file_view(result), timed


def _means(loops: Sequence[Timed]) -> dict[str, dict[str, float]]:
    """By compiler: geometric means over the loops, each at its largest size."""
    by_compiler: dict[str, list[Timing]] = {}
    for timing in (timing for loop in loops for timing in loop.largest):
        by_compiler.setdefault(timing.compiler, []).append(timing)
    return {
        name: {ratio: geometric_mean(getattr(t, ratio) for t in timings) for ratio in ("speedup", "against")}
        for name, timings in by_compiler.items()
    }


def _as_json(loop: Timed) -> dict[str, object]:
    measured = loop.measured
    status = "failed" if measured.wrong else "timed" if measured.points else "not timed"
    inputs = [asdict(point) for point in measured.points]
    return {
        **place_json(loop.report),
        "status": status,
        "wrong": measured.wrong,
        "notes": measured.notes,
        "inputs": inputs,
    }


def _errors(loops: Sequence[Timed], names: set[str], least: float | None) -> Iterator[str]:
    known = {name for loop in loops for name in loop.measured.names}
    for name in sorted(names - known) if known else ():
        yield f"polyvec: error: no timed loop has the input '{name}'; there are {', '.join(sorted(known))}"
    for loop in loops:
        start = f"{loop.report.position}: error: loop in {loop.report.function}"
        if loop.measured.wrong:
            yield f"{start} is wrong: {loop.measured.wrong}; polyvec verify finds a small case"
        elif least and (worst := min(loop.largest, key=lambda t: t.against, default=None)) and worst.against < least:
            rival = f"the original under {worst.compiler}"
            yield f"{start} runs at {worst.against:.2f}x the speed of {rival}, which is below {least:g}"
    if least and not any(loop.largest for loop in loops):
        yield "polyvec: error: --fail-below has no loop to judge"


def _print_table(loops: Sequence[Timed], means: dict[str, dict[str, float]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    if not means:
        return
    against = [f"vs {next(iter(means))} after"] * (len(means) > 1)
    numbers = ["iterations", "fast path", "before/ns", "after/ns", "speedup", *against]
    columns = [Column(title, justify="right") for title in numbers]
    table = Table(
        "loop", "input", *columns[:2], "compiler", *columns[2:], box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False
    )
    for loop in loops:
        for point in loop.measured.points:
            head = [loop.name, point.label, str(point.iterations), f"{point.fast_share:.0%}"]
            for t in point.timings:
                ratios = [f"{t.speedup:.2f}x", *(f"{t.against:.2f}x" for _ in against)]
                table.add_row(*head, t.compiler, f"{t.before_ns:.1f}", f"{t.after_ns:.1f}", *ratios)
                head = [""] * len(head)
    table.add_section()
    for number, (name, mean) in enumerate(means.items()):
        ratios = [f"{mean['speedup']:.2f}x", *(f"{mean['against']:.2f}x" for _ in against)]
        table.add_row(*(("", "") if number else ("geometric mean", "largest")), "", "", name, "", "", *ratios)
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 1000).print(table)
