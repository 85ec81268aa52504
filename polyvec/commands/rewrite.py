"""From a C file to the rewritten file and a report on each loop."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from polyvec.commands.assembly import assemble
from polyvec.commands.options import Options
from polyvec.commands.planner import Planned, Planner
from polyvec.commands.report import LoopReport, readable_position
from polyvec.emit.original import Edit
from polyvec.emit.splice import spliced
from polyvec.frontend.compiler import Compiler
from polyvec.frontend.expansion import expanded
from polyvec.frontend.loops import FoundLoop, Program
from polyvec.frontend.text import SourceText
from polyvec.ir.budget import budgeted
from polyvec.ir.source import Refusal

RECURSION_LIMIT = 10_000


@dataclass(frozen=True)
class Result:
    output: bytes
    loops: list[LoopReport]
    warnings: list[str]
    program: Program
    planned: dict[FoundLoop, Planned]  # The loops that were rewritten.
    edits: list[Edit]  # What makes the output out of the program's source.
    kernels: bytes = b""  # The CUDA source that goes with the output, for --target cuda.


def rewrite_file(path: Path, options: Options) -> Result:
    """Raises InputError if the file cannot be read, preprocessed or compiled."""
    return rewrite_source(SourceText.read(path), options)


def rewrite_source(source: SourceText, options: Options, only: Sequence[LoopReport] = ()) -> Result:
    """With `only`, it leaves out the loops that are not on the line of one of these."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    compiler = Compiler(options.cc, options.flags)
    program = Program(expanded(source, compiler) if options.expand else source, compiler, options.reassociate)
    planner = Planner(program, options)
    reports: dict[FoundLoop, LoopReport] = {}
    chosen: dict[FoundLoop, Planned] = {}
    covered: set[FoundLoop | None] = set()
    lines = {loop.position[:2] for loop in only}
    for found in program.loops(options.target == "vector", {loop.function for loop in only}):
        if only and readable_position(found.position)[:2] not in lines:
            continue
        report = reports[found] = LoopReport(found.function, readable_position(found.position))
        try:
            if found.parent in covered:
                covered.add(found)
                raise Refusal("it is part of the rewritten loop around it")
            if isinstance(found.content, Refusal):
                raise found.content
            with budgeted():
                planned = planner.plan(found.content, report)
            chosen[found] = planned
            covered.update([found] * chosen[found].covers_inner_loops)
        except Exception as error:  # A bug must cost only this loop.
            refusal = Refusal.of(error)
            report.reason, report.reason_at = refusal.reason, refusal.position and readable_position(refusal.position)
    made = assemble(program, planner, reports, chosen)
    output = spliced(program.source, made.edits)
    loops = list(made.reports.values())
    return Result(output, loops, planner.warnings, program, made.rewritten, made.edits, made.kernels)
