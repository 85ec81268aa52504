"""Picks the plan for each loop that the options ask for."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from polyvec.commands.describe import describe
from polyvec.commands.nests import plan_nest
from polyvec.commands.options import Options
from polyvec.commands.profiles import read_profile
from polyvec.commands.report import LoopReport
from polyvec.frontend.loops import Program, Readable
from polyvec.ir.dump import block_lines
from polyvec.ir.loop import Loop
from polyvec.ir.source import Position, Refusal
from polyvec.machine.targets import PORTABLE, machine_for
from polyvec.pipeline import Pipeline
from polyvec.plan.candidate import Settings, Target
from polyvec.plan.nests.choice import NestPlan
from polyvec.plan.plans import REQUIRED_RATIO, Lowered, Piece, Plan
from polyvec.plan.profile import Recorder
from polyvec.transform.nests.reading import has_inner_loop

_Ranked = tuple[Loop, list[Plan], list[Piece]]


@dataclass(frozen=True)
class Planned:
    loop: Readable
    lowered: Lowered
    plan: Plan | NestPlan
    covers_inner_loops: bool = True  # Whether they need no plans of their own.


def _print_dump(name: str, lines: Iterable[str]) -> None:
    print(f"--- after {name}", *lines, sep="\n", file=sys.stderr)


class Planner:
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
        target: Target = "vector" if options.target == "cuda" else options.target  # What runs where the GPU does not.
        settings = Settings(self.machine, target, branches, force, self.recorder, record)
        self._single: dict[Readable, _Ranked | Refusal] = {}
        self._in_nests: set[Readable | Refusal] = set()  # The loops inside a nest that has a plan.
        self.pipeline = Pipeline(settings, options.renaming, _print_dump if options.dump else None)

    def plan(self, readable: Readable, report: LoopReport) -> Planned:
        """Fills in the report as far as planning gets."""
        if self.unsupported:
            raise Refusal(self.unsupported.reason)
        if self.options.dump:
            print(f"=== {report.position}: loop in {report.function}", file=sys.stderr)
        planned = self._plan(readable, report)
        for stage in planned.lowered.stages * self.options.dump:
            _print_dump("lowering", block_lines(stage))
        return planned

    def _plan(self, readable: Readable, report: LoopReport) -> Planned:
        if readable in self._in_nests and has_inner_loop(readable.region):
            with suppress(Refusal):
                return self._plan_loop(readable, report)
            raise Refusal("it is part of the rewritten loop around it")
        if not self._may_plan_nest(readable):
            return self._plan_loop(readable, report)
        # Short inner loops can be written out, and rare ones left to the original, so it may be a single loop too.
        single = None
        with suppress(Refusal):
            single = self._plan_loop(readable, report)
        if single and not self._leaves_inner_loop(single):
            return single
        try:
            own = replace(report, renamings=[], conditions=[], conflict=None)
            planned = self._plan_nest(readable, own)
        except Refusal:
            if single:
                return single
            report.candidates, report.chosen = own.candidates, own.chosen
            report.conflict = own.conflict
            raise
        vars(report).update(vars(own))
        return planned

    @staticmethod
    def _leaves_inner_loop(planned: Planned) -> bool:
        assert isinstance(planned.plan, Plan)
        exits = (leaving for candidate, _ in planned.plan.pieces for leaving in candidate.schedule.loop.exits)
        return any(leaving.at_loop for leaving in exits)

    def _may_plan_nest(self, readable: Readable) -> bool:
        """Options that ask for a way to handle the conditions of single loops keep those loops in charge."""
        by_loop = self.options.instrument or self.options.branches != "auto"
        return has_inner_loop(readable.region) and not readable.region.vector_bytes and not by_loop

    def _plan_nest(self, readable: Readable, report: LoopReport) -> Planned:
        alone = partial(self._cost_alone, readable)
        plan, lowered = plan_nest(readable, report, self.options, self.pipeline.settings, alone, self.pipeline.dump)
        self._in_nests.update(found.content for found in readable.inner)
        # What the guard turns away is mostly too short for any plan. A call in place is not, nor what a GPU can take.
        return Planned(readable, lowered, plan, not plan.suits_calls_in_place and self.options.target != "cuda")

    def _cost_alone(self, nest: Readable, position: Position) -> float | None:
        found = next((found.content for found in nest.inner if found.position[:2] == position[:2]), None)
        with suppress(Refusal):
            if isinstance(found, Readable):
                plans = self._plans(found)[1]
                return plans[0].cost if plans[0].pieces else plans[0].cost * REQUIRED_RATIO or None
        return None

    def _plans(self, readable: Readable) -> _Ranked:
        """Kept, since the nests around a loop ask for them before its own turn."""
        if readable not in self._single:
            try:
                loop = self.pipeline.counted(readable.region)
                self._single[readable] = (loop, *self.pipeline.plans(loop))
            except Refusal as refusal:
                self._single[readable] = refusal
        found = self._single[readable]
        if isinstance(found, Refusal):
            raise found
        return found

    def _plan_loop(self, readable: Readable, report: LoopReport) -> Planned:
        try:
            loop, plans, pieces = self._plans(readable)
        finally:
            self._single.pop(readable, None)
        plan = self._picked(plans)
        describe(report, loop, plan, plans, pieces)
        if not plan.pieces:
            raise self._why_not(plans, pieces)
        return Planned(readable, plan.lowered(), plan)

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
