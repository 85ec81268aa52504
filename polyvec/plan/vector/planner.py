"""The widths that are worth trying for explicit vectors, and the loops around the main one."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from math import ceil, inf, lcm

from polyvec.ir.access import Apart, accesses
from polyvec.ir.build import compare, const, sub
from polyvec.ir.expr import Expr, walk
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.stmt import Block, If, Stmt
from polyvec.ir.types import BOOL, U64
from polyvec.plan.branches import Branching
from polyvec.plan.candidate import USUAL_TRIPS, Planner
from polyvec.plan.code import Code
from polyvec.plan.frame import LaneLoop
from polyvec.plan.guard import WIDEST_WINDOW, Stage, staged
from polyvec.plan.vector.carrying import runs_lane_by_lane
from polyvec.plan.vector.overlapping import can_overlap, skewed_start, to_the_end
from polyvec.plan.vector.peeling import aligning, finishing, skew
from polyvec.plan.vector.widen import Widening
from polyvec.transform.schedule import check_lane_loop

MAX_WIDTH = 128
# For alignment to repay its cost: the accesses that a pair of groups aligns, and the vectors after scalar iterations.
PAIR_ALIGNS_FROM, SCALARS_ALIGN_FROM = 48, 32
Groups = Callable[[int], LaneLoop]  # By width.


class VectorPlanner(Planner):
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
        return runs_lane_by_lane(self.schedule)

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

    def name(self, width: int) -> str:
        return f"{width} lanes"

    def lower(self, width: int, branching: Branching, names: dict[Expr, str]) -> tuple[LaneLoop, list[Apart]]:
        body = Widening(self.schedule, self.frame, self.machine, width, branching, Code(names), self.settings.recorder)
        return body.lowered(), check_lane_loop(
            self.schedule, width, [0] * len(self.schedule.steps) if branching.fixes_up else None
        )

    def _stage(self, width: int, branching: Branching, names: dict[Expr, str], once: float, each: float) -> Stage:
        main, aparts = self.lower(width, branching, names)
        plain = branching._replace(tests=branching.tests[:1], fixes_up=False)

        @cache
        def group(lanes: int) -> LaneLoop:
            return main if lanes == width and not branching.tests else self.lower(lanes, plain, names)[0]

        if not branching.tests and (stage := self._with_pairs(main, each, group, names)):
            return stage
        loops, threshold = [main], self._threshold(width, width, once, self.original - each / width)
        for narrower in self.remainders(width):
            own = sum(self._costs(group(narrower)))
            if own < narrower * self.original or self.settings.force:
                loops.append(group(narrower))
                turns = ceil(self._guard_cost / max(narrower * self.original - own, 1))
                threshold = self._threshold(narrower, width, turns * narrower, 1)
        ending = finishing(self.schedule, self.frame, Code(names), loops[-1].width)
        block = (*self._aligned(main, each, None, names), *_in_turn(loops), *ending)
        return staged(self.schedule, self.frame, aparts, block, (loops[-1].width, width), threshold, bool(ending))

    def _with_pairs(self, main: LaneLoop, each: float, group: Groups, names: dict[Expr, str]) -> Stage | None:
        """A stage that leaves no remainder, if overlapping groups are legal and cheaper than one."""
        (narrowest, widest), register = self._sizes, self.machine.register_bytes
        if not self.remainders(2 * main.width) or self.loop.carried:
            return None
        full, narrow = (group(min(main.width, size // widest)) for size in (register, 16))
        if not (can_overlap(self.schedule, full) and can_overlap(self.schedule, narrow)):
            return None
        if sum(self._costs(full)) > full.width / 2 * self.original and not self.settings.force:
            return None
        loops = [main] if full is main else [main, full]
        block = (*self._aligned(main, each, group, names), *to_the_end(loops, full, names))
        if narrow is not full:
            short = to_the_end([narrow] * (2 * narrow.width < full.width), narrow, names)
            block = (If(_at_least(full.width), block, short, 1),)
        if ending := finishing(self.schedule, self.frame, Code(names), narrow.width):
            block = (If(_at_least(narrow.width), block, ending, 1),)
        once = self._guard_cost + 2 * sum(self._costs(narrow))
        threshold = self._threshold(narrow.width, main.width, once, self.original)
        reach = min(self.schedule.widest, max(main.width, 2 * register // narrowest))
        aparts = check_lane_loop(self.schedule, reach)
        return staged(self.schedule, self.frame, aparts, block, (1, reach), threshold, bool(ending))

    def _aligned(self, main: LaneLoop, each: float, group: Groups | None, names: dict[Expr, str]) -> Block:
        """First iterations, after which most accesses are aligned. With `group`, they can be an overlapping pair."""
        register = min(self.machine.register_bytes, main.width * self._sizes[0])
        found = skew(self.schedule, self.frame, register, each / main.width)
        if not found:
            return ()
        if group and can_overlap(self.schedule, group(found.lanes)):
            vectors = max(8, PAIR_ALIGNS_FROM // found.accesses)
            block = skewed_start(group(found.lanes), found.iterations, names)
        else:
            vectors = max(SCALARS_ALIGN_FROM, round(found.lanes * self.original))
            block = aligning(self.schedule, self.frame, Code(names), found.iterations)
        least = max(vectors * found.lanes, 4 * main.width)
        return (If(_at_least(least), block, (), 0),) if self.trips >= least // 4 else ()


def _at_least(iterations: int) -> Expr:
    return compare("ge", COUNT, const(iterations, U64))


def _in_turn(loops: Sequence[LaneLoop]) -> Block:
    """What a loop does before and after its trips is skipped if it has none."""
    block: list[Stmt] = []
    for loop in loops:
        enough = compare("ge", sub(COUNT, ITERATION), const(loop.width, U64))
        block += [If(enough, loop.block)] if len(loops) > 1 and (loop.after or loop.before[:-1]) else loop.block
    return tuple(block)
