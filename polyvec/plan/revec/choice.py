"""The candidate plans for a region whose values have lanes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from math import ceil, gcd

from polyvec.ir.access import accesses
from polyvec.ir.build import TRUE, Rewriter, binary, compare, const, neg, sub
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Loop, Region
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Block, Goto, If, Stmt, While, blocks, operands, statements, with_operands
from polyvec.ir.types import U64
from polyvec.machine.costs import cost_of
from polyvec.plan.branches import Branching
from polyvec.plan.candidate import WORTH_WIDENING, Candidate, Settings, known_trips
from polyvec.plan.cleanup import without_unused
from polyvec.plan.cost import block_cost, loop_cost
from polyvec.plan.frame import Frame, counted
from polyvec.plan.guard import Stage, staged
from polyvec.plan.plans import Piece
from polyvec.plan.revec.lowering import Shape, lowered
from polyvec.plan.revec.ordering import Hazards
from polyvec.transform.renaming import Renamed

USUAL_TRIPS = 100  # Each iteration is a whole vector's worth already.
MAX_UNROLLING = 4
SMALL_BODY = 6  # Cycles. A larger one gains nothing from more than one register of iterations.
WORTH_ALIGNING = 24  # Registers.
NARROW = Shape(1, 1, "stores")


def require_widenable(region: Region, settings: Settings) -> None:
    if settings.target != "vector" or settings.recorder:
        raise Refusal("it uses intrinsics, which only --target vector widens, and without --instrument")
    if settings.machine.register_bytes <= region.vector_bytes:
        raise Refusal(f"it uses {8 * region.vector_bytes}-bit intrinsics, and the flags allow nothing wider")
    arms = (arm for s in statements(region.body) if isinstance(s, If) for arm in blocks(s))
    if region.outcome and not settings.force and any(isinstance(s, Goto) for arm in arms for s in arm):
        raise Refusal("it may return early, where wide code would go on")


def widened(loop: Loop, settings: Settings) -> Piece:
    piece = Piece(renamed=Renamed(len({access.site.statement for access in accesses(loop)}), 0, 0, [], {}))
    try:
        planner = _Planner(loop, settings)
        piece.original = planner.original
        piece.candidates = sorted(map(planner.candidate, planner.shapes()), key=lambda candidate: candidate.cost)
    except Refusal as refusal:
        piece.refusal = refusal
    return piece


def _require_no_branches(loop: Loop) -> None:
    """Where a loop's test never changes, compilers make a copy of the loop for each outcome."""
    varies = (lambda test: test.op != "const") if loop.region.outcome else loop.varying()
    tests = [node.args[0] for node in walk(loop.roots()) if node.op == "select" and node.type.lanes > 1]
    if any(map(varies, [*tests, *(access.guard for access in accesses(loop) if access.type.lanes > 1)])):
        raise Refusal("it has branches, and wide code would have to run both of their arms")


def _without_addresses(block: list[Stmt]) -> Block:
    """Those that move in step cost nothing: compilers keep a pointer, and each access has a displacement."""
    return tuple(with_operands(statement, Rewriter({ITERATION: const(0, U64)})) for statement in block)


class _Planner:
    def __init__(self, loop: Loop, settings: Settings) -> None:
        self.loop, self.settings, self.machine, self.frame = loop, settings, settings.machine, Frame(loop)
        self.runs_once = bool(loop.region.outcome)
        self.trips = known_trips(loop) or min(loop.likely_most or USUAL_TRIPS, USUAL_TRIPS)
        self.body = cache(partial(lowered, self.frame, Hazards(loop), self.machine))
        self.costs = cache(self._costs)
        if not settings.force:
            _require_no_branches(loop)
        # Compilers unroll short loops, so part of the counter's cost is no gain of ours.
        self.original = self._each(NARROW._replace(width=1 if self.runs_once else 2))

    def _costs(self, shape: Shape) -> tuple[float, float]:
        """Once, and for each group."""
        before, body, after, aparts, schedule, _, straddling = self.body(shape)
        live = [ITERATION, *(carried.variable for carried in self.loop.carried)]
        block = without_unused((*before, While(TRUE, _without_addresses(body)), *after), live)
        loop = next(statement for statement in block if isinstance(statement, While))
        once = block_cost(tuple(statement for statement in block if statement is not loop), self.machine)
        if shape.factor > 1:
            guard = staged(schedule, self.frame, aparts, (), (shape.width, shape.width), shape.width).block
            once += block_cost(without_unused(guard), self.machine)
        load = cost_of(self.machine, "load").issue
        if not self.runs_once:
            return once, loop_cost(loop, self.machine) + straddling * load
        constants = {node for s in statements(block) for node in walk(operands(s)) if node.op in ("build", "splat")}
        return 0, once + block_cost(loop.body, self.machine) + (len(constants) + straddling) * load

    def _each(self, shape: Shape) -> float:
        return self.costs(shape)[1] / shape.width

    def shapes(self) -> list[Shape]:
        """Raises the first refusal if there is none."""
        found, refusals = [], []
        most = self.machine.register_bytes // self.loop.region.vector_bytes
        for shape in (shape for factor in (4, 2) if factor <= most for shape in self._least_shapes(factor)):
            try:
                self.costs(shape)
                found.append(shape)
            except Refusal as refusal:
                refusals.append(refusal)
        if not found:
            raise refusals[0]
        return [longer for shape in found for longer in self._unrolled(shape)]

    def _unrolled(self, shape: Shape) -> Iterator[Shape]:
        """The shape, and twice its iterations for as long as that pays. What an exit cuts short is done again."""
        longest = 1 if self.runs_once else min(self.trips, MAX_UNROLLING * shape.width)
        longest = min(longest, 2 * shape.factor) if self.loop.exits else longest
        yield shape
        with suppress(Refusal):
            while 2 * shape.width <= longest and self.costs(shape)[1] < SMALL_BODY:
                longer = shape._replace(width=2 * shape.width)
                if self._each(longer) >= WORTH_WIDENING * self._each(shape):
                    break
                yield (shape := longer)

    def _least_shapes(self, factor: int) -> Iterator[Shape]:
        vectors = [access for access in accesses(self.loop) if access.type.lanes > 1]
        spaced = any(not access.writes and abs(access.stride) > access.type.bytes for access in vectors)
        if not self.runs_once:
            yield Shape(factor, factor, "iterations")
            yield from [Shape(factor, factor, "whole loads")] * (spaced and not self.loop.exits)
        register = factor * self.loop.region.vector_bytes
        stored: Counter[Expr] = Counter()
        for access in accesses(self.loop):
            stored[access.origin] += access.type.bytes * (access.writes and access.type.size > 2)
        moved = gcd(*stored.values()) or sum(access.type.bytes for access in vectors)
        yield Shape(factor, 1 if self.runs_once else min(register // gcd(register, moved), 4 * factor), "stores")

    def candidate(self, shape: Shape) -> Candidate:
        (once, each), body = self.costs(shape), self.body(shape)
        left = self.trips % shape.width if known_trips(self.loop) else (shape.width - 1) / 2
        cost = (once + (self.trips - left) / shape.width * each + left * self.original) / self.trips
        bits = 8 * self.loop.region.vector_bytes
        name = "straight-line body of " * self.runs_once + f"{bits}-bit vectors widened to {bits * shape.factor} bits, "
        name += "by adjacent stores and terms" if shape.seeds == "stores" else f"by {shape.seeds}"
        name += f", {shape.width} iterations at a time" * (shape.width > 1)
        name = "; ".join([name, *dict.fromkeys(body.features)])
        return Candidate(name, cost, body.schedule, Branching("masked"), shape.width, lambda _: self._stage(shape))

    def _stage(self, shape: Shape) -> Stage:
        main = self.body(shape)
        if self.runs_once:
            return staged(main.schedule, self.frame, main.aparts, (*main.before, *main.body, *main.after), (1, 1), 1)
        shapes = [shape, *self._remainders(shape)]
        block = list(self._aligning(shape))
        for part in shapes:
            body = self.body(part)
            loop = counted(part.width, body.before, body.body, body.after).block
            enough = compare("ge", sub(COUNT, ITERATION), const(part.width, U64))
            block += [If(enough, loop)] if len(shapes) > 1 and (body.before or body.after) else loop
        aparts = [apart for part in (*shapes, NARROW) for apart in self.body(part).aparts]
        once, least = self.costs(shape)[0], shapes[-1].width
        gain = self.original - self._each(shape)
        if not self.settings.force and gain > 0:
            least = max(least, min(ceil(once / gain), self.trips))
        return staged(main.schedule, self.frame, aparts, tuple(block), (shapes[-1].width, shape.width), least)

    def _remainders(self, shape: Shape) -> Iterator[Shape]:
        """After an unrolled loop, one that is not. A search ends too soon to need it."""
        least = next(other for other in self._least_shapes(shape.factor) if other.seeds == shape.seeds)
        whole = known_trips(self.loop) and self.trips % shape.width == 0
        if shape.width > 2 * least.width and not self.loop.exits and not whole:
            yield least

    def _aligning(self, shape: Shape) -> Block:
        """Narrow iterations, until most accesses no longer straddle cache lines."""
        register = shape.factor * self.loop.region.vector_bytes
        steady = [a for a in accesses(self.loop) if a.regular and a.stride == a.type.bytes == register // shape.factor]
        access = next((a for a in steady if a.writes), steady[0]) if steady else None
        least = WORTH_ALIGNING * shape.factor
        if not access or self.loop.exits or self.trips < least:
            return ()
        to_boundary = binary("mod", neg(self.frame.as_integer(access, const(0, U64))), const(register, U64))
        peeled = binary("div", to_boundary, const(access.stride, U64))
        narrow = self.body(NARROW)
        iterations = (*narrow.before, While(compare("lt", ITERATION, peeled), tuple(narrow.body)))
        return (If(compare("ge", COUNT, const(least, U64)), iterations),)
