"""The ways to run one loop of a nest in lanes, with the loops inside it."""

from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from math import inf
from typing import NamedTuple

from polyvec.ir.affine import canonical, is_affine, is_fixed, number, plus, polynomial, slope
from polyvec.ir.build import add, all_of, binary, compare, not_, sub
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.nest import Body, Level, Reference, Stack, inputs, references
from polyvec.ir.nest_rewriting import chained, with_level
from polyvec.ir.nest_values import Divergence, extent
from polyvec.ir.polynomial import Polynomial
from polyvec.ir.source import Refusal
from polyvec.plan.candidate import WORTH_WIDENING
from polyvec.plan.nests.options import Costing, Option
from polyvec.plan.nests.promise import scattered
from polyvec.plan.openmp.layout import reject_wide_conversions
from polyvec.polyhedral.legality import Dependent, carried_by
from polyvec.transform.nests.grouping import in_groups, in_lockstep, passed_on
from polyvec.transform.nests.interchange import brought_out
from polyvec.transform.nests.jamming import jammed
from polyvec.transform.nests.masking import aligned, reading_once, with_uniform_control
from polyvec.transform.nests.packing import packed
from polyvec.transform.nests.tiling import in_cache_tiles
from polyvec.transform.nests.transposing import transposed

MAX_WIDTH = 64
# Registers of lanes by rows, for 16 and for 32 registers.
REGISTER_BLOCKS = {16: ((2, 4), (4, 2)), 32: ((2, 8), (4, 4))}


class Shape(NamedTuple):
    width: int
    rows: int = 1  # How many iterations of the next loop are jammed.
    partial: bool = False


class Vectorizer:
    def __init__(self, costing: Costing, level: Level, stack: Stack) -> None:
        self.costing, self.instances, self.level, self.stack = costing, costing.instances, level, stack
        varies = Divergence(replace(level, carried=()))
        sizes = [ref.type.size for ref in references([level]) if varies(ref.address)]
        sizes += [node.type.size for node in walk(inputs(level.body)) if node.type.kind == "float" and varies(node)]
        if not sizes:
            raise Refusal("nothing in it differs between iterations")
        self.lanes = costing.machine.register_bytes // max(sizes)

    def options(self) -> list[Option]:
        """Raises a refusal if there is none."""
        level, sizes = self.level, self.costing.sizes
        span = sizes.span(level, self.stack)
        if span < self.lanes:
            raise Refusal("it is too short for vectors")
        blocks = REGISTER_BLOCKS[self.costing.machine.registers] if any(x.inner for x in level.inner) else ()
        found = []
        for registers, rows in blocks:
            with suppress(Refusal):
                found.append(self._option(Shape(self._fitting(registers), rows)))
        # More registers hide more latency, but each lane that has a row of its own needs an address.
        wider = (2, 4) if not level.inner or scattered(level, level.counter) else (2, 4, 8)
        previous = inf
        for width in dict.fromkeys(map(self._fitting, (4,) if found else wider if level.inner else (2,))):
            found.append(self._option(Shape(width)))
            if found[-1].cost > previous * WORTH_WIDENING:
                break
            previous = found[-1].cost
        return found

    def _fitting(self, registers: int) -> int:
        """The width, or as many halvings of it as the loop is too short for."""
        span = int(self.costing.sizes.span(self.level, self.stack))
        return min(registers * self.lanes, 1 << span.bit_length() - 1, MAX_WIDTH)

    def _option(self, shape: Shape) -> Option:
        level, notes = self.level, list[str]()
        groups = self._grouped(shape, False, notes)
        option = self.costing.option((groups,), self.stack, partial(self._complete, shape))
        longest = extent(polynomial(level.upper[0]) - polynomial(level.lower[0]), self.stack)
        known = longest and not longest.facts and is_affine(longest.high) and all(map(is_fixed, longest.high.atoms))
        # A short loop repays neither a tail that goes lane by lane, nor the test of a table of rows.
        rows = any(ref.array.rows for ref in references([level]))
        least = max(self.lanes, 16 * rows, max(32, 2 * shape.width) * (len(groups.body) > 1))
        facts = (longest.high - Polynomial.of(least),) if longest and known and longest.high.number is None else ()
        return replace(option, notes=(f"{shape.width} lanes along {level.name}", *notes), facts=facts)

    def _grouped(self, shape: Shape, complete: bool, notes: list[str]) -> Level:
        instances = self.instances
        outer, point = in_groups(self.level, shape.width, shape.partial)
        group = in_lockstep(instances, outer, aligned(point), self.stack, "item")
        inside = (*self.stack, outer)
        if self.costing.portable and (conflict := next(carried_by(instances, group.front, inside), None)):
            raise Dependent(conflict)
        if self.costing.portable and any(x.writes and _interleaves(x, group.front) for x in references([group.front])):
            raise Refusal("in an omp simd loop GCC could fuse the products of neighbouring elements")
        if self.costing.portable:
            reject_wide_conversions(inputs(group.front.body))
        front, *back = passed_on(group.front, group.back) if group.back else [group.front]
        front, copied = packed(instances, front, inside)
        gathers = not copied and any(scattered(inner, front.counter) for inner in front.inner)
        if self.costing.portable and gathers and not self.costing.forced:
            raise Refusal("its lanes would be in separate rows, which compilers gather slowly")
        front = with_uniform_control(front, may_vote=True)
        front = replace(front if self.costing.portable else reading_once(front), kind="lanes")
        if shape.rows > 1:
            front = self._with_rows(front, inside, shape.rows, complete, notes)
        (vectors,) = [front] if self.costing.portable else transposed(instances, front, inside, front, complete)
        notes += [f"{name} packed" for name in copied] + ["ends lane by lane"] * bool(group.back)
        return replace(outer, body=(vectors, *back))

    def _with_rows(self, level: Level, stack: Stack, rows: int, complete: bool, notes: list[str]) -> Level:
        for inner in (inner for inner in level.inner if inner.inner and inner.is_counted):
            main = jammed(self.instances, inner, (*stack, level), rows)
            pieces = chained([main, replace(inner, resumes=True)]) if complete else (main,)
            level = replace(level, body=with_level(level.body, inner, pieces))
            notes.append(f"{rows} rows of {inner.name} jammed")
        return level

    def _complete(self, shape: Shape) -> Body:
        """Ever narrower groups take the remainder; and the last iterations, one group under a mask, or scalars."""
        widths = [shape.width]
        while widths[-1] > self.lanes:
            widths.append(max(self.lanes, widths[-1] // self.lanes // 2 * self.lanes))
        pieces = [self._grouped(shape._replace(width=width), True, []) for width in widths]
        scalars = self.level
        with suppress(Refusal):
            scalars = self._with_rows(scalars, self.stack, shape.rows, True, []) if shape.rows > 1 else scalars
        pieces = [replace(piece, resumes=at > 0) for at, piece in enumerate([*pieces, scalars])]
        if self._can_repeat():
            pieces[-1:] = self._overlapping(pieces[-2], scalars)
        elif not self.costing.portable:
            with suppress(Refusal):
                masked = self._grouped(Shape(self.lanes, shape.rows, True), True, [])
                if self._each(masked) < self._each(self.level) * self.lanes / 3:
                    pieces[-1] = replace(masked, resumes=True)
        body = chained(pieces)
        tiling = self._tiling(pieces[0])
        return in_cache_tiles(body, *tiling) if tiling else body

    def _can_repeat(self) -> bool:
        """Whether an iteration may run twice: it reads nothing that the loop stores, and alone stores what it does."""
        every = references([self.level], self.stack)
        written = {ref.array for ref in every if ref.writes}
        reads = any(ref.array in written and not ref.writes for ref in every)
        plain = self.level.is_affine and not self.level.carried and not reads
        return plain and not any(carried_by(self.instances, self.level, self.stack))

    def _overlapping(self, narrowest: Level, scalars: Level) -> list[Level]:
        """One more group that ends with the loop; or if the whole loop is shorter than that, scalars."""
        level, step = self.level, narrowest.step
        count = canonical(sub(level.end, level.start))
        long = compare("ge", count, number(step))
        left_over = compare("ne", binary("and", count, number(step - 1)), number(0))
        guard = all_of(level.guard, long, left_over)
        last = replace(narrowest, lower=(plus(level.end, -step),), guard=guard, resumes=False)
        short = self.instances.may_be_negative(polynomial(count) - Polynomial.of(step), self.stack)
        return [last, *[replace(scalars, guard=all_of(level.guard, not_(long)), resumes=False)] * short]

    def _tiling(self, groups: Level) -> tuple[Level, Expr] | None:
        """The loop that reuses a packed operand reads rows as long as that, again for each group of lanes."""
        level, sizes = self.level, self.costing.sizes
        packs = {x.array: x.array.scratch for x in references([groups]) if x.array.scratch and not x.array.is_local}
        if not packs or len(level.body) != 1 or sizes.is_known(level.inner[0]):
            return None
        inner, follows = level.inner[0], uses(level.counter)
        is_band = any(map(follows, inner.lower)) and any(map(follows, inner.upper))  # Its counter has been shifted.
        rows = None if is_band else brought_out(self.instances, level, self.stack, 1)
        if rows is None or any(uses(rows.counter)(x.address) for x in references([groups]) if x.array in packs):
            return None
        return rows, binary("div", reduce(add, packs.values()), number(groups.step))

    def _each(self, level: Level) -> float:
        """The cost of one of its iterations."""
        return self.costing.compute((level,), self.stack) / max(self.costing.sizes.trips(level, self.stack), 1)


def _interleaves(store: Reference, point: Level) -> bool:
    """Whether lanes fill alternate elements with floats, as for complex numbers."""
    step = slope(polynomial(store.address.args[-1]), point.counter).number or 0
    return store.type.kind == "float" and abs(step) * store.array.unit > store.type.size
