"""The length of a strip, and the fewest iterations that repay one."""

from collections.abc import Sequence
from functools import cached_property

from polyvec.ir.access import Apart
from polyvec.ir.expr import Expr
from polyvec.ir.source import Refusal
from polyvec.plan.branches import Branching
from polyvec.plan.candidate import Planner
from polyvec.plan.code import Code
from polyvec.plan.frame import LaneLoop
from polyvec.plan.guard import Stage, staged
from polyvec.plan.openmp.layout import laid_out, needs_whole_strips, reject_fusable_pairs, reject_wide_conversions
from polyvec.plan.openmp.strips import strips
from polyvec.transform.recurrences import Reduction
from polyvec.transform.schedule import check_lane_loop

STRIP, SHORT_STRIP = 256, 64
STRIP_ENTRY, REDUCTION_ENTRY = 30, 100  # Cycles.


class StripPlanner(Planner):
    @cached_property
    def _whole(self) -> bool:
        return needs_whole_strips(self.schedule)

    def name(self, width: int) -> str:
        return f"strips of {width}"

    def widths(self, branching: Branching) -> Sequence[int]:
        short = self._whole or (branching.tests and not branching.fixes_up)
        return [min(SHORT_STRIP if short else STRIP, self.schedule.widest)]

    def can_branch(self, branching: Branching) -> bool:
        """Each test is a pass over the strip, so one is enough."""
        return len(branching.tests) <= 1 or self.settings.branches != "auto"

    def least(self, width: int, branching: Branching) -> int:
        return width if self._whole else min(width, 8)

    def lower(self, width: int, branching: Branching, names: dict[Expr, str]) -> tuple[LaneLoop, list[Apart]]:
        reject_fusable_pairs(self.loop)
        reject_wide_conversions(self.loop.roots())
        if self.loop.period > 1:
            raise Refusal("its statements are alike already, so the compiler can pack them itself")
        layout = laid_out(self.schedule, width)
        lowered = strips(layout, self.frame, width, self._whole, branching, Code(names))
        return lowered, check_lane_loop(layout.schedule, width, layout.levels)

    def _stage(self, width: int, branching: Branching, names: dict[Expr, str], once: float, each: float) -> Stage:
        main, aparts = self.lower(width, branching, names)
        least = self.least(width, branching)
        # The compiler's loop over a strip has a scalar remainder, and GCC joins a reduction's lanes one by one.
        joins = [1 if step.op else 3 for step in self.schedule.steps if isinstance(step, Reduction)]
        entry = STRIP_ENTRY + REDUCTION_ENTRY * max(joins, default=0)
        threshold = self._threshold(least, width, once + entry, self.original - each / width)
        return staged(self.schedule, self.frame, aparts, main.block, (least if least == width else 1, width), threshold)
