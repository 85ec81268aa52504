"""Builds the candidate plans for a prepared loop, and ranks them by cost."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import ceil, inf, lcm
from typing import Literal

from polyvec.ir.access import Apart, accesses
from polyvec.ir.build import Rewriter, compare, const, sub, value_of
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.loop import Carried, Loop, Store
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Block, If, Stmt, operands, statements
from polyvec.ir.types import BOOL, U64
from polyvec.machine.targets import Machine
from polyvec.plan.branches import Branching, Strategy, branchings
from polyvec.plan.carrying import sparse_updates
from polyvec.plan.cleanup import without_unused
from polyvec.plan.code import Code
from polyvec.plan.cost import block_cost, loop_cost
from polyvec.plan.frame import Frame, LaneLoop
from polyvec.plan.guard import WIDEST_WINDOW, Stage, read_ahead, staged
from polyvec.plan.layout import laid_out, needs_whole_strips, reject_fusable_pairs
from polyvec.plan.overlapping import can_overlap, skewed_start, to_the_end
from polyvec.plan.peeling import aligning, finishing, skew
from polyvec.plan.profile import Counts, Recorder
from polyvec.plan.strips import strips
from polyvec.plan.widen import Widening
from polyvec.transform.recurrences import Reduction
from polyvec.transform.schedule import Schedule, Serial, check_lane_loop

Target = Literal["vector", "openmp"]
USUAL_TRIPS = 1000
STRIP, SHORT_STRIP = 256, 64
STRIP_ENTRY, REDUCTION_ENTRY, TAKING_TURNS = 30, 100, 15  # Cycles.
BY_LANE_FACTOR = 1.2  # Work that moves between vectors and scalars takes longer than the sum of its parts.
MAX_WIDTH = 128
MAX_SCATTERED = 32
# For alignment to repay its cost: the accesses that a pair of groups aligns, and the vectors after scalar iterations.
PAIR_ALIGNS_FROM, SCALARS_ALIGN_FROM = 48, 32
WORTH_WIDENING, HOPELESS = 0.95, 1.3  # Of the cost at half the width, and of the original's.
LEFT_BEHIND = 1.15  # Of the cost of the best way to branch, at the same width.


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


def candidates(schedule: Schedule, settings: Settings, original: float) -> list[Candidate]:
    """`original` is the cost of a scalar iteration. Raises the first refusal if there is no candidate at all."""
    if not schedule.steps:
        return [_skipping(schedule)]
    serial = next((step for step in schedule.steps if isinstance(step, Serial)), None)
    if serial and not _has_vector_work(schedule):
        raise serial.reason
    planner = (_VectorPlanner if settings.target == "vector" else _StripPlanner)(schedule, settings, original)
    planner.require_feasible()
    ways = branchings(schedule.loop, settings.machine, settings.branches, settings.target == "openmp")
    tried: dict[Branching, list[Candidate | Refusal]] = {way: [] for way in ways if planner.can_branch(way)}
    # Lowering takes most of polyvec's time, so only the ways that keep up with the best get to be wider.
    racing = {way: _ever_wider(planner, way) for way in tried}
    while latest := {way: outcome for way, wider in racing.items() if (outcome := next(wider, None))}:
        costs = {way: outcome.cost if isinstance(outcome, Candidate) else inf for way, outcome in latest.items()}
        for way, outcome in latest.items():
            tried[way].append(outcome)
            if costs[way] > min(costs.values()) * LEFT_BEHIND and not settings.record:
                del racing[way]
    outcomes = [outcome for own in tried.values() for outcome in own]
    if found := [outcome for outcome in outcomes if isinstance(outcome, Candidate)]:
        return found
    refusals = (outcome for outcome in outcomes if isinstance(outcome, Refusal))
    raise next(refusals, Refusal("a dependence leaves no room for a group of iterations"))


def _ever_wider(planner: "_Planner", branching: Branching) -> Iterator[Candidate | Refusal]:
    """Stops once more width does not pay."""
    previous, hopeless = inf, HOPELESS * planner.original * planner.loop.granule
    for width in planner.widths(branching):
        try:
            candidate = planner.candidate(width, branching)
        except Refusal as refusal:
            yield refusal
            continue
        yield candidate
        if candidate.cost >= min(previous * WORTH_WIDENING, hopeless) and planner.fills_registers(width):
            return
        previous = candidate.cost


def _has_vector_work(schedule: Schedule) -> bool:
    """Whether any arithmetic is outside the recurrences."""
    tasks = [task for step in schedule.steps if isinstance(step, Serial) for task in step.tasks]
    serial, varies = (
        uses(*(task.variable if isinstance(task, Carried) else task for task in tasks if not isinstance(task, Store))),
        schedule.loop.varying(),
    )
    nodes = walk(schedule.loop.roots(), lambda node: node.op != "load")
    return any(varies(node) and not serial(node) and node.op not in _NO_WORK for node in nodes)


_NO_WORK = ("load", "convert", "var", "strided", "indexed", "induction")


def _is_independent(schedule: Schedule) -> bool:
    """Whether iterations may run in any order."""
    plain = all(
        not isinstance(step, Serial) and (not hasattr(step, "carried") or getattr(step, "op", ""))
        for step in schedule.steps
    )
    reduced = sum(isinstance(step, Reduction) for step in schedule.steps) == len(schedule.loop.carried)
    distinct = all(a.regular and abs(a.stride) >= a.type.size for a in accesses(schedule.loop) if a.writes)
    return plain and reduced and distinct and not any(link.distance for link in schedule.links)


class _Planner:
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
        at = next(
            at for at, statement in enumerate(block) if getattr(statement, "condition", None) is lowered.loop.condition
        )
        loop = block[at]
        assert isinstance(loop, type(lowered.loop))
        nodes = walk(operand for statement in statements(loop.body) for operand in operands(statement))
        if self.settings.target == "vector" and not self.settings.force and all(node.type.lanes == 1 for node in nodes):
            raise Refusal("it only moves single elements, which vectors do not speed up")
        each = loop_cost(loop, self.machine) * (BY_LANE_FACTOR if lowered.by_lane else 1)
        each += lowered.deferred * lowered.width * self.original
        return block_cost(block[:at] + block[at + 1 :], self.machine), each

    @cached_property
    def _guard_cost(self) -> float:
        aparts = check_lane_loop(self.schedule, 2)
        guard = block_cost(staged(self.schedule, self.frame, aparts, (), (2, 2), 2).block, self.machine)
        return guard + TAKING_TURNS * any(leaving.kind != "special" for leaving in self.loop.exits)

    def candidate(self, width: int, branching: Branching) -> Candidate:
        once, each = self._costs(self.lower(width, branching, {})[0])
        once += self._guard_cost
        least = self.least(width, branching)
        left = self.trips if self.trips < least else self.trips % least if self.known_trips else least / 2
        total = once + (self.trips - left) / width * each + left * self.remainder_cost(width, each / width)
        if self.trips < least and not self.settings.force:
            total = self.trips * self.original + once
        name = f"{width} lanes" if self.settings.target == "vector" else f"strips of {width}"
        name += f", {branching.name}" * (branching.name != "masked") + f" ({len(branching.tests)} tests)" * (
            len(branching.tests) > 1
        )

        def build(names: dict[Expr, str]) -> Stage:
            return self._stage(width, branching, names, once, each)

        return Candidate(name, total / self.trips * self.loop.granule, self.schedule, branching, width, build)

    def _stage(self, width: int, branching: Branching, names: dict[Expr, str], once: float, each: float) -> Stage:
        main, aparts = self.lower(width, branching, names)
        least = self.least(width, branching)
        # The compiler's loop over a strip has a scalar remainder, and GCC joins a reduction's lanes one by one.
        joins = [1 if step.op else 3 for step in self.schedule.steps if isinstance(step, Reduction)]
        entry = STRIP_ENTRY + REDUCTION_ENTRY * max(joins, default=0)
        threshold = self._threshold(least, width, once + entry, self.original - each / width)
        return staged(self.schedule, self.frame, aparts, main.block, (least if least == width else 1, width), threshold)

    def _threshold(self, least: int, width: int, once: float, gain: float) -> int:
        """The fewest iterations whose gain repays a cost."""
        return least if self.settings.force or gain <= 0 else max(least, min(ceil(once / gain), 2 * width))


class _VectorPlanner(_Planner):
    @cached_property
    def _sizes(self) -> tuple[int, int]:
        """Of the narrowest and the widest lanes."""
        varies, cursors = (
            self.loop.varying(),
            {a.address.args[1] for a in accesses(self.loop) if a.address.op == "packed"},
        )
        roots = [*(e.condition for e in self.loop.exits), *(x for s in self.loop.stores for x in (s.value, s.guard))]
        roots += [carried.value for carried in self.loop.carried if carried.variable not in cursors]
        nodes = walk(roots, lambda node: node.op not in ("load", "induction", "periodic") and varies(node))
        sizes = [node.type.size for node in nodes if varies(node) and node.type != BOOL]
        sizes += [store.value.type.size for store in self.loop.stores]
        return min(sizes, default=4), max(sizes, default=4)

    @cached_property
    def _lane_by_lane(self) -> bool:
        return any(isinstance(step, Serial) and not sparse_updates(self.loop, step) for step in self.schedule.steps)

    def widths(self, branching: Branching) -> Sequence[int]:
        """From one register of the widest lanes, up to a few of the narrowest for a small body."""
        (narrowest, widest), register = self._sizes, self.machine.register_bytes
        size = sum(1 for _ in walk(self.loop.roots()))
        by_lane = any(not a.regular and a.address.op != "packed" for a in accesses(self.loop))
        unrolled = 1 if size > 120 or by_lane else 2 if size > 40 or branching.tests else 4
        most = min(
            register // narrowest * unrolled, register // widest * max(4, widest // narrowest * (1 + (size <= 20)))
        )
        most = min(
            register // widest if self._lane_by_lane or self.settings.recorder else most,
            self.schedule.widest,
            MAX_WIDTH,
        )
        if self.loop.period > 1:
            whole = lcm(self.loop.period, register // narrowest)
            return [width for width in (whole, 2 * whole) if width <= min(self.schedule.widest, max(most, whole))]
        fewest = max(min(register // widest, most, 1 << self.trips.bit_length() - 1), 16 // widest)
        return [1 << power for power in range(1, most.bit_length()) if 1 << power >= fewest]

    def remainders(self, width: int) -> Sequence[int]:
        """One full register, then 16 bytes."""
        narrowest, widest = self._sizes
        if (
            self._lane_by_lane
            or self.settings.recorder
            or (self.known_trips and self.trips % width < 2 and self.trips < USUAL_TRIPS)
        ):
            return ()
        full = min(self.machine.register_bytes // narrowest, width // 2)
        wanted = [full] * (full > 2 * 16 // widest or full * narrowest >= 32) + [16 // widest]
        return [
            narrower
            for narrower in dict.fromkeys(wanted)
            if 16 // widest <= narrower < width and narrower % self.loop.period == 0 and width % narrower == 0
        ]

    def remainder_cost(self, width: int, in_groups: float) -> float:
        """Narrower loops cost about half as much as the original, and less if they need leave nothing to it."""
        if not self.remainders(width):
            return self.original
        return min(self.original / 2, inf if self.loop.carried or width > WIDEST_WINDOW else 3 * in_groups)

    def fills_registers(self, width: int) -> bool:
        return 2 * width * self._sizes[0] >= self.machine.register_bytes

    def _stage(self, width: int, branching: Branching, names: dict[Expr, str], once: float, each: float) -> Stage:
        main, aparts = self.lower(width, branching, names)
        plain = branching._replace(tests=branching.tests[:1], fixes_up=False)
        group = cache(
            lambda lanes: main if lanes == width and not branching.tests else self.lower(lanes, plain, names)[0]
        )
        if stage := self._overlapping(main, each, group, branching, names):
            return stage
        loops, threshold = [main], self._threshold(width, width, once, self.original - each / width)
        for narrower in self.remainders(width):
            own = sum(self._costs(group(narrower)))
            if own < narrower * self.original or self.settings.force:
                loops.append(group(narrower))
                turns = ceil(self._guard_cost / max(narrower * self.original - own, 1))
                threshold = self._threshold(narrower, width, turns * narrower, 1)
        block = (*self._aligned(main, each, None, names), *_in_turn(loops))
        ending = finishing(self.schedule, self.frame, Code(names), loops[-1].width)
        return staged(
            self.schedule, self.frame, aparts, (*block, *ending), (loops[-1].width, width), threshold, bool(ending)
        )

    def _overlapping(
        self,
        main: LaneLoop,
        each: float,
        group: Callable[[int], LaneLoop],
        branching: Branching,
        names: dict[Expr, str],
    ) -> Stage | None:
        """A stage that leaves no remainder, if that is legal and cheaper than one."""
        widest = self._sizes[1]
        if not self.remainders(2 * main.width) or self.loop.carried or branching.tests:
            return None
        full, narrow = (group(min(main.width, size // widest)) for size in (self.machine.register_bytes, 16))
        if not can_overlap(self.schedule, full) or narrow.repeatable is None:
            return None
        pair_cost = 2 * sum(self._costs(narrow))
        if sum(self._costs(full)) > full.width / 2 * self.original and not self.settings.force:
            return None
        start = self._aligned(main, each, group, names)
        block = (*start, *to_the_end([main, full][: 1 + (full is not main)], full, names))
        if narrow is not full:
            short = to_the_end([narrow] * (2 * narrow.width < full.width), narrow, names)
            block = (If(compare("ge", COUNT, const(full.width, U64)), block, short, 1),)
        threshold = self._threshold(
            narrow.width, main.width, self._guard_cost - TAKING_TURNS * bool(self.loop.exits) + pair_cost, self.original
        )
        if ending := finishing(self.schedule, self.frame, Code(names), narrow.width):
            block = (If(compare("ge", COUNT, const(narrow.width, U64)), block, ending, 1),)
        reach = min(self.schedule.widest, max(main.width, 2 * self.machine.register_bytes // self._sizes[0]))
        return staged(
            self.schedule, self.frame, check_lane_loop(self.schedule, reach), block, (1, reach), threshold, bool(ending)
        )

    def _aligned(
        self, main: LaneLoop, each: float, group: Callable[[int], LaneLoop] | None, names: dict[Expr, str]
    ) -> Block:
        """First iterations, after which most accesses are aligned. They overlap if there is a way to make groups."""
        register = min(self.machine.register_bytes, main.width * self._sizes[0])
        found = skew(self.schedule, self.frame, register, each / main.width)
        if not found:
            return ()
        if group and can_overlap(self.schedule, group(found.lanes)):
            vectors, block = (
                max(8, PAIR_ALIGNS_FROM // found.accesses),
                skewed_start(group(found.lanes), found.iterations, names),
            )
        else:
            vectors = max(SCALARS_ALIGN_FROM, round(found.lanes * self.original))
            block = aligning(self.schedule, self.frame, Code(names), found.iterations)
        least = max(vectors * found.lanes, 4 * main.width)
        return (If(compare("ge", COUNT, const(least, U64)), block, (), 0),) * (self.trips >= least // 4)

    def lower(self, width: int, branching: Branching, names: dict[Expr, str]) -> tuple[LaneLoop, list[Apart]]:
        body = Widening(self.schedule, self.frame, self.machine, width, branching, Code(names), self.settings.recorder)
        return body.lowered(), check_lane_loop(
            self.schedule, width, [0] * len(self.schedule.steps) if branching.fixes_up else None
        )


class _StripPlanner(_Planner):
    def _whole(self, branching: Branching) -> bool:
        return needs_whole_strips(self.schedule)

    def widths(self, branching: Branching) -> Sequence[int]:
        short = self._whole(branching) or (branching.tests and not branching.fixes_up)
        return [min(SHORT_STRIP if short else STRIP, self.schedule.widest)]

    def can_branch(self, branching: Branching) -> bool:
        """Each test is a pass over the strip, so one is enough."""
        return len(branching.tests) <= 1 or self.settings.branches != "auto"

    def least(self, width: int, branching: Branching) -> int:
        return width if self._whole(branching) else min(width, 8)

    def lower(self, width: int, branching: Branching, names: dict[Expr, str]) -> tuple[LaneLoop, list[Apart]]:
        reject_fusable_pairs(self.loop)
        if self.loop.period > 1:
            raise Refusal("its statements are alike already, so the compiler can pack them itself")
        layout = laid_out(self.schedule, width)
        lowered = strips(layout, self.frame, width, self._whole(branching), branching, Code(names))
        return lowered, check_lane_loop(layout.schedule, width, layout.levels)


def _in_turn(loops: Sequence[LaneLoop]) -> Block:
    """What a loop does before and after its trips is skipped if it has none."""
    block: list[Stmt] = []
    distinct = list({loop.width: loop for loop in loops}.values())
    for loop in distinct:
        enough = compare("ge", sub(COUNT, ITERATION), const(loop.width, U64))
        block += [If(enough, loop.block)] if len(distinct) > 1 and (loop.after or loop.before[:-1]) else loop.block
    return tuple(block)


def _skipping(schedule: Schedule) -> Candidate:
    """For a loop, or a piece of one, that does nothing but count."""

    def build(_: dict[Expr, str]) -> Stage:
        return staged(schedule, Frame(schedule.loop), (), (Assign(ITERATION, COUNT),), (1, 1), 1)

    return Candidate("skipped", 0, schedule, Branching("masked"), 1, build)
