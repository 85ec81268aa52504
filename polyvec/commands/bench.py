"""`polyvec bench`: times each rewritten loop before and after, under each compiler at hand."""

import argparse
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import TYPE_CHECKING

from polyvec.commands.arguments import command_parser, positive, protect_inputs
from polyvec.commands.charts import Timed, axis_for, print_table
from polyvec.commands.jobs import Job, run_jobs
from polyvec.commands.outcomes import STANDARD_OUTPUT, parse_run, place_json, sum_up, write_json
from polyvec.commands.pages import FileView, file_view, write_page
from polyvec.drivers.compilers import Compiler, find_compilers
from polyvec.ir.source import Refusal

if TYPE_CHECKING:
    from polyvec.drivers.measuring import Sizes, Timing


@dataclass(frozen=True)
class Request:
    compilers: list[Compiler]
    sizes: Sequence["Sizes"]
    rounds: int
    milliseconds: float


def _size(text: str) -> tuple[str, list[int]]:
    name, _, values = text.rpartition("=")
    if not re.fullmatch(r"-?\d{1,18}(,-?\d{1,18})*", values) or (not name and "-" in values):
        raise argparse.ArgumentTypeError(f"'{text}' is neither NAME=N nor N, with commas between several numbers")
    return name, list(map(int, values.split(",")))


def _above_zero(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0")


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
        type=_above_zero,
        metavar="RATIO",
        help="fail if a rewritten loop at its largest size, built by --cc, is not this much faster than every original",
    )
    add("--rounds", type=positive, default=11, metavar="N", help="how often the builds take turns (default: 11)")
    add("--round-ms", type=_above_zero, default=1, metavar="MS", help="the length of a turn (default: 1)")
    add("--json", type=Path, metavar="FILE.json", help="write the times; - prints them in place of the table")
    add("--html", type=Path, metavar="FILE.html", help="write one self-contained page, with charts")
    return parser


def main(words: Sequence[str]) -> int:
    parser = _parser()
    given, jobs = parse_run(parser, words)
    protect_inputs(parser, jobs, "--html", given.html)
    named: dict[str, list[int]] = {}
    for name, values in given.size:
        named.setdefault(name, []).extend(values)
    sizes = [dict(zip(named, values, strict=True)) for values in product(*named.values()) if values]
    request = Request(_compilers(parser, given.compilers), sizes, given.rounds, given.round_ms)
    results = list(run_jobs(partial(_work, request), jobs, 1).values())
    views, loops = [view for view, _ in results], [loop for _, timed in results for loop in timed]
    means = _means(loops)
    if given.json != STANDARD_OUTPUT:
        print_table(loops, means)
    write_json(given.json, {"means": means, "loops": [_as_json(loop) for loop in loops]})
    if given.html:
        write_page(given.html, "bench.html", views, loops=loops, means=means, axis=axis_for(loops))
    errors = list(_errors(loops, set(named) - {""}))
    if given.fail_below:
        errors += _shortfalls(loops, given.fail_below, given.compilers is not None)
    notes = (f"{loop.report.position}: note: {note}" for loop in loops for note in loop.measured.notes)
    sum_up([view.report for view in views], [*notes, *errors], sum(bool(loop.largest) for loop in loops), "timed")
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


def _error(loop: Timed, text: str) -> str:
    return f"{loop.report.position}: error: loop in {loop.report.function} {text}"


def _errors(loops: Sequence[Timed], names: set[str]) -> Iterator[str]:
    known = {name for loop in loops for name in loop.measured.names}
    for name in sorted(names - known) if known else ():
        yield f"polyvec: error: no timed loop has the input '{name}'; there are {', '.join(sorted(known))}"
    for loop in loops:
        if loop.measured.wrong:
            yield _error(loop, f"is wrong: {loop.measured.wrong}; polyvec verify finds a small case")


def _shortfalls(loops: Sequence[Timed], least: float, rivals_are_named: bool) -> Iterator[str]:
    """A comparison that the user has asked for by name must not pass by being left out."""
    for loop in loops:
        if (worst := min(loop.largest, key=lambda t: t.against, default=None)) and worst.against < least:
            rival = f"the original under {worst.compiler}"
            yield _error(loop, f"runs at {worst.against:.2f}x the speed of {rival}, which is below {least:g}")
        if rivals_are_named and loop.measured.absent:
            yield _error(loop, f"cannot be compared with {' or '.join(loop.measured.absent)}")
    if not any(loop.largest for loop in loops):
        yield "polyvec: error: --fail-below has no loop to judge"
