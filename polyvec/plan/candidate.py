"""A candidate plan for a loop, and how its cost follows from its lowered code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from typing import Literal

from polyvec.ir.access import Apart, accesses
from polyvec.ir.build import Rewriter, value_of
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Loop
from polyvec.ir.polynomial import ITERATION
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import While, operands, statements
from polyvec.machine.targets import Machine
from polyvec.plan.branches import Branching, Strategy
from polyvec.plan.cleanup import without_unused
from polyvec.plan.cost import block_cost, loop_cost
from polyvec.plan.frame import Frame, LaneLoop
from polyvec.plan.guard import Stage, read_ahead, staged
from polyvec.plan.profile import Counts, Recorder
from polyvec.transform.recurrences import Reduction
from polyvec.transform.schedule import Schedule, Serial, check_lane_loop

Target = Literal["vector", "openmp"]
USUAL_TRIPS = 1000
MAX_SCATTERED = 32
WORTH_WIDENING = 0.95  # Of the cost at half the width.
TAKING_TURNS = 15  # Cycles.
BY_LANE_FACTOR = 1.25  # Work that moves between vectors and scalars takes longer than the sum of its parts.


@dataclass(frozen=True)
class Settings:
    machine: Machine
    target: Target = "vector"
    branches: Strategy = "auto"
    force: bool = False
    recorder: Recorder | None = None  # Set to count branches, in one masked loop of a fixed width.
    record: Mapping[str, Counts] = field(default_factory=dict)


@dataclass(frozen=True)
class Candidate:
    name: str
    cost: float  # Cycles per iteration of the source loop, at its expected length.
    schedule: Schedule
    branching: Branching
    width: int
    build: Callable[[dict[Expr, str]], Stage]  # Collects the user's names for temporaries.


def known_trips(loop: Loop) -> int | None:
    known = Rewriter(loop.region.initial)
    counts = [value_of(known(limit.most)) for limit in loop.bounds if not limit.passing]
    return min((count for count in counts if count and count < 1 << 24), default=None)


def usual_trips(loop: Loop) -> int:
    """An array is rarely walked to its very end."""
    return max(1, min(USUAL_TRIPS, loop.likely_most * loop.granule // 2)) if loop.likely_most else USUAL_TRIPS


def _is_independent(schedule: Schedule) -> bool:
    """Whether iterations may run in any order."""
    plain = not any(isinstance(step, Serial) for step in schedule.steps)
    reduced = sum(isinstance(step, Reduction) and bool(step.op) for step in schedule.steps) == len(
        schedule.loop.carried
    )
    distinct = all(a.regular and abs(a.stride) >= a.type.size for a in accesses(schedule.loop) if a.writes)
    return plain and reduced and distinct and not any(link.distance for link in schedule.links)


class Planner:
    """Lowers and costs the candidates for one schedule. Each target has a subclass."""

    def __init__(self, schedule: Schedule, settings: Settings, original: float) -> None:
        self.schedule, self.loop, self.settings, self.machine = schedule, schedule.loop, settings, settings.machine
        self.original = original
        self.frame = Frame(self.loop)
        self.known_trips = known_trips(self.loop)
        self.trips = self.known_trips or usual_trips(self.loop)

    def require_feasible(self) -> None:
        """What can be told before any lowering, which takes the time."""
        read_ahead(self.schedule)
        scattered = sum(not access.regular and access.address.op != "packed" for access in accesses(self.loop))
        if scattered > MAX_SCATTERED:
            raise Refusal(f"it has more than {MAX_SCATTERED} accesses that would be made lane by lane")

    def widths(self, branching: Branching) -> Sequence[int]:
        raise NotImplementedError

    def lower(self, width: int, branching: Branching, names: dict[Expr, str]) -> tuple[LaneLoop, list[Apart]]:
        raise NotImplementedError

    def can_branch(self, branching: Branching) -> bool:
        return not branching.fixes_up or _is_independent(self.schedule)

    def fills_registers(self, width: int) -> bool:
        return True

    def remainder_cost(self, width: int, in_groups: float) -> float:
        """For each iteration that whole groups leave."""
        return self.original

    def least(self, width: int, branching: Branching) -> int:
        return width

    def _costs(self, lowered: LaneLoop) -> tuple[float, float]:
        """Once, and per trip."""
        live = [ITERATION, *(variable for state in self.frame.state.values() for variable in state)]
        block = without_unused(lowered.block, live)
        loop = next(s for s in block if isinstance(s, While) and s.condition is lowered.loop.condition)
        nodes = walk(operand for statement in statements(loop.body) for operand in operands(statement))
        if self.settings.target == "vector" and not self.settings.force and all(node.type.lanes == 1 for node in nodes):
            raise Refusal("it only moves single elements, which vectors do not speed up")
        each = loop_cost(loop, self.machine) * (BY_LANE_FACTOR if lowered.by_lane else 1)
        each += lowered.deferred * lowered.width * self.original
        return block_cost(tuple(s for s in block if s is not loop), self.machine), each

    @cached_property
    def _guard_cost(self) -> float:
        aparts = check_lane_loop(self.schedule, 2)
        return block_cost(staged(self.schedule, self.frame, aparts, (), (2, 2), 2).block, self.machine)

    def candidate(self, width: int, branching: Branching) -> Candidate:
        once, each = self._costs(self.lower(width, branching, {})[0])
        once += self._guard_cost
        least = self.least(width, branching)
        turns = TAKING_TURNS * any(leaving.kind != "special" for leaving in self.loop.exits)
        left = self.trips if self.trips < least else self.trips % least if self.known_trips else least / 2
        total = once + turns + (self.trips - left) / width * each + left * self.remainder_cost(width, each / width)
        if self.trips < least and not self.settings.force:
            total = self.trips * self.original + once + turns
        name = self.name(width)
        name += f", {branching.name}" * (branching.name != "masked")
        name += f" ({len(branching.tests)} tests)" * (len(branching.tests) > 1)

        def build(names: dict[Expr, str]) -> Stage:
            return self._stage(width, branching, names, once, each)

        return Candidate(name, total / self.trips * self.loop.granule, self.schedule, branching, width, build)

    def _stage(self, width: int, branching: Branching, names: dict[Expr, str], once: float, each: float) -> Stage:
        raise NotImplementedError

    def name(self, width: int) -> str:
        raise NotImplementedError

    def _threshold(self, least: int, width: int, once: float, gain: float) -> int:
        """The fewest iterations whose gain repays a cost."""
        return least if self.settings.force or gain <= 0 else max(least, min(ceil(once / gain), 2 * width))
