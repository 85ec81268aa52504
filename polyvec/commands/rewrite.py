"""From a C file to the rewritten file and a report on each loop."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from polyvec.commands.conditions import conditions
from polyvec.commands.options import Options
from polyvec.commands.profiles import line_openings, read_profile
from polyvec.commands.report import LoopReport
from polyvec.emit.counters import counter_lines
from polyvec.emit.prelude import Prelude
from polyvec.emit.splice import Rewrite, spliced
from polyvec.frontend.checks import Probe, expansions
from polyvec.frontend.compiler import Compiler
from polyvec.frontend.loops import FoundLoop, Program, Readable
from polyvec.ir.dump import block_lines
from polyvec.ir.source import Position, Refusal
from polyvec.machine.targets import PORTABLE, machine_for
from polyvec.pipeline import Pipeline
from polyvec.plan.choice import Settings
from polyvec.plan.plans import Lowered, Piece, Plan
from polyvec.plan.profile import Recorder

RECURSION_LIMIT = 10_000


@dataclass(frozen=True)
class Result:
    output: bytes
    loops: list[LoopReport]
    warnings: list[str]


def rewrite_file(path: Path, options: Options) -> Result:
    """Raises InputError if the file cannot be read, preprocessed or compiled."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    program = Program(path, Compiler(options.cc, options.flags), options.reassociate)
    planner = _Planner(program, options)
    reports: dict[FoundLoop, LoopReport] = {}
    chosen: dict[FoundLoop, tuple[Readable, Lowered]] = {}
    covered: set[FoundLoop | None] = set()
    for found in program.loops():
        report = reports[found] = LoopReport(found.function, _readable(found.position))
        try:
            if found.parent in covered:
                covered.add(found)
                raise Refusal("it is part of the rewritten loop around it")
            if isinstance(found.content, Refusal):
                raise found.content
            chosen[found] = found.content, planner.plan(found.content, report)
            covered.add(found)
        except Exception as error:  # A bug must cost only this loop.
            refusal = error if isinstance(error, Refusal) else Refusal.internal(error)
            report.reason, report.reason_at = refusal.reason, refusal.position and _readable(refusal.position)
    probes = [Probe(loop.extent.start, loop.extent.line, loop.macros) for loop, _ in chosen.values()]
    expanded = expansions(program.compiler, program.source, probes)
    rewrites = []
    for found, (loop, lowered) in chosen.items():
        if loop.extent.start in expanded:
            rewrites.append(Rewrite(loop, lowered, expanded[loop.extent.start]))
            reports[found].rewritten, reports[found].plan = True, lowered.description
        else:
            reports[found].reason = "its macros cannot be expanded outside it, so a later build could not check them"
    prelude = Prelude(program.unit.prefix, planner.machine, options.target == "openmp")
    if planner.recorder and planner.recorder.slots:
        prelude.counters = counter_lines(program.unit.prefix, line_openings(program.source, planner.recorder))
    return Result(spliced(program, rewrites, prelude), list(reports.values()), planner.warnings)


def _readable(position: Position) -> Position:
    return position._replace(file=os.fsdecode(position.file.encode("latin-1")))


def _print_dump(name: str, lines: Iterable[str]) -> None:
    print(f"--- after {name}", *lines, sep="\n", file=sys.stderr)


class _Planner:
    def __init__(self, program: Program, options: Options) -> None:
        self.options, self.machine = options, PORTABLE
        self.unsupported: Refusal | None = None
        try:
            self.machine = machine_for(program.unit.predefined, options.flags, options.target == "openmp")
        except Refusal as refusal:
            self.unsupported = refusal
        record, self.warnings = read_profile(options.profile, program.source) if options.profile else ({}, [])
        self.recorder = Recorder() if options.instrument else None
        force = options.force or options.instrument or options.candidate is not None
        branches = "masked" if options.instrument else options.branches
        settings = Settings(self.machine, options.target, branches, force, self.recorder, record)
        self.pipeline = Pipeline(settings, options.renaming, _print_dump if options.dump else None)

    def plan(self, readable: Readable, report: LoopReport) -> Lowered:
        """Fills in the report as far as planning gets."""
        if self.unsupported:
            raise Refusal(self.unsupported.reason)
        if self.options.dump:
            print(f"=== {report.position}: loop in {report.function}", file=sys.stderr)
        loop = self.pipeline.counted(readable.region)
        plans, pieces = self.pipeline.plans(loop)
        plan = self._picked(plans)
        renamed = next((renamed for _, renamed in plan.pieces), pieces[0].renamed)
        if renamed:
            report.statements, report.dependences, report.cycles = (
                renamed.statements,
                renamed.dependences,
                renamed.cycles,
            )
        if len(plans) > 1:
            report.candidates, report.chosen = [(other.name, other.cost) for other in plans], plans.index(plan)
        if not plan.pieces:
            raise self._why_not(plans, pieces)
        lowered = plan.lowered()
        for stage in lowered.stages * self.options.dump:
            _print_dump("lowering", block_lines(stage))
        applied = dict.fromkeys(renaming for _, renamed in plan.pieces for renaming in renamed.renamings)
        report.renamings = [
            {"kind": kind, "reference": site.text, "line": site.position.line} for kind, site in applied
        ]
        for site, kind, strategy in dict.fromkeys(conditions(loop, plan)):
            file, line, _ = _readable(site.position)
            report.conditions.append(
                {"text": site.text, "file": file, "line": line, "class": kind, "strategy": strategy}
            )
        return lowered

    def _picked(self, plans: list[Plan]) -> Plan:
        if self.options.candidate is not None:
            return plans[min(self.options.candidate, len(plans) - 1)]
        return next((plan for plan in plans if plan.pieces), plans[0]) if self.pipeline.settings.force else plans[0]

    @staticmethod
    def _why_not(plans: list[Plan], pieces: list[Piece]) -> Refusal:
        refusal = next((piece.refusal for piece in reversed(pieces) if piece.refusal), None)
        best = next((plan for plan in plans if plan.pieces), None)
        if best is None:
            return refusal or Refusal("no piece of its range has work for vectors")
        original = next(plan for plan in plans if not plan.pieces)
        costs = (
            f"the best plan is estimated at {best.cost:.1f} cycles per iteration, the original at {original.cost:.1f}"
        )
        return Refusal(f"{refusal.reason}, and {costs}", refusal.position) if refusal else Refusal(costs)
