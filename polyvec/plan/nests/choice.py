"""Searches the orders and shapes of a nest's loops for the cheapest plan."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, prod

from polyvec.ir.affine import plus, tightest
from polyvec.ir.nest import Array, Body, Level, Nest, Stack, levels, references
from polyvec.ir.nest_rewriting import chained, substitution
from polyvec.ir.source import Position, Refusal
from polyvec.plan.candidate import Settings
from polyvec.plan.nests.guard import Guard
from polyvec.plan.nests.options import Costing, Option, together
from polyvec.plan.nests.promise import Promise, scattered
from polyvec.plan.nests.staging import staged
from polyvec.plan.nests.vectors import Vectorizer
from polyvec.plan.plans import REQUIRED_RATIO, Lowered
from polyvec.polyhedral.instances import Instances
from polyvec.transform.nests.distribution import distributed, fully_distributed, fused
from polyvec.transform.nests.interchange import brought_out, is_movable
from polyvec.transform.nests.jamming import jammed
from polyvec.transform.nests.registers import in_registers
from polyvec.transform.nests.simd import with_simd_loops
from polyvec.transform.nests.threads import with_threads
from polyvec.transform.nests.tiling import TILE, in_strips
from polyvec.transform.nests.transposing import steps_by_one

# A plan with one more step must be this much cheaper.
STEP_RATIO = 0.93
HOPELESS = 1.1
DEEPEST_SEARCH = 4  # Loops further out than this from the innermost keep their place.
STRIP = 16  # Iterations that the parts of a distributed loop take turns with, so that they share the cache.
ENTRY = 30  # Cycles to enter a loop that is rewritten by itself.

# What an iteration of the innermost loop at this position costs if it is left to the planner for single loops.
Alone = Callable[[Position], float | None]


@dataclass(frozen=True)
class NestPlan:
    """With no option, the original nest, whose inner loops are planned one by one."""

    name: str
    cost: float  # Cycles per iteration of an innermost loop.
    nest: Nest
    option: Option | None = None

    def lowered(self, settings: Settings, parallel: bool) -> tuple[Lowered, bool]:
        """And whether it has threads."""
        assert self.option
        body = self.option.build()
        body = with_threads(Instances(self.nest.facts), body) if parallel else body
        tiled = any(level.name == TILE for level, _ in levels(body))
        threads = any(level.kind == "threads" for level, _ in levels(body))
        notes = [self.name, *["tiled"] * tiled, *["shared among threads"] * threads]
        body = with_simd_loops(body) if settings.target == "openmp" else body
        # A call that is too short leaves the guard first.
        nest = replace(self.nest, facts=tuple(tightest([*self.option.facts, *self.nest.facts], "min")))
        return staged(nest, body, settings, notes), threads

    @property
    def suits_calls_in_place(self) -> bool:
        """Whether an array is read at just the subscripts at which another is written, which the guard must reject."""
        every = [ref for ref in references(self.nest.body) if len(ref.stack) > 1]
        places = {(ref.address.args, ref.type): ref.array for ref in every if ref.writes}
        read: dict[Array, set[object]] = defaultdict(set)
        for ref in every:
            read[ref.array].add((ref.address.args, ref.type))
        written = set(places.values())
        return any(array not in written and own <= places.keys() for array, own in read.items())


def _cheapest(options: list[Option]) -> Option:
    return min(options, key=lambda option: option.cost / STEP_RATIO ** len(option.notes) ** 0.5)


class NestPlanner:
    def __init__(self, nest: Nest, settings: Settings, alone: Alone) -> None:
        self.nest, self.alone = nest, alone
        self.costing = Costing(nest, settings)
        self.instances, self.sizes = self.costing.instances, self.costing.sizes
        self.refusal: Refusal | None = None  # Why the outermost loop cannot run in lanes.
        long_enough = {level.counter for level, stack in levels(nest.body) if self.sizes.span(level, stack) >= 8}
        self.promises = Promise(nest, self.instances, long_enough)
        self._best: dict[Level, Option] = {}

    def plans(self) -> list[NestPlan]:
        """Cheapest first, with the original last."""
        root = self.nest.root
        Guard(self.nest)  # If that refuses, there is nothing to search for.
        options = [option for option in self._options(root, ()) if option.notes]
        ranked = []
        while options:
            ranked.append(_cheapest(options))
            options.remove(ranked[-1])
        plans = [NestPlan("; ".join(dict.fromkeys(x.notes)), x.cost / self._work, self.nest, x) for x in ranked]
        original = together(self._as_written(root, ()), self.costing.traffic((root,), ()))
        return [*plans, NestPlan("original", original / self._work, self.nest)]

    @cached_property
    def _work(self) -> float:
        innermost = ((*stack, level) for level, stack in levels(self.nest.body) if not level.inner)
        return max(1, sum(prod(self.sizes.trips(x, s[:at]) for at, x in enumerate(s)) for s in innermost))

    def _as_written(self, level: Level, stack: Stack) -> float:
        """The cost to beat, without the traffic. A loop that has no plan by itself is taken to need none."""
        trips = self.sizes.trips(level, stack)
        if level.inner:
            inside = sum(self._as_written(inner, (*stack, level)) for inner in level.inner)
            return trips * (inside + 1 + len(level.body) - len(level.inner))
        alone = self.alone(level.site.position)
        scalars = self._in_order(level, stack).compute * REQUIRED_RATIO
        return (
            self.best(level, stack).compute * REQUIRED_RATIO if alone is None else min(scalars, alone * trips + ENTRY)
        )

    def best(self, level: Level, stack: Stack) -> Option:
        if level not in self._best:
            self._best[level] = _cheapest(list(self._options(level, stack)))
        return self._best[level]

    def _options(self, level: Level, stack: Stack) -> list[Option]:
        options = list(self._orders(level, stack))
        if not level.inner or level.height > DEEPEST_SEARCH:
            return options
        if joined := self._fused(level, stack):
            options.append(self._in_order(joined, stack).noting(f"the loops in {level.name} fused"))
        parts = distributed(self.instances, level, stack)
        smallest = fully_distributed(self.instances, level, stack)
        whole = _cheapest(options)
        for split in [parts] * (len(parts) > 1) + [smallest] * (len(smallest) > len(parts)):
            if option := self._apart(split, stack, whole.cost * HOPELESS):
                options.append(option.noting(f"{level.name} distributed"))
        arrays = Counter(array for part in smallest for array in {x.array for x in references(part.inner)})
        shares = max(arrays.values(), default=0) > 1 and level.height == 2
        if shares and _cheapest(options) is not whole and len(smallest) > 1 and is_movable(level):
            strips = in_strips(level, STRIP)
            inside = (*stack, strips)
            if option := self._apart(fully_distributed(self.instances, strips.inner[0], inside), inside, inf):
                note = f"{level.name} distributed in strips of {STRIP}"
                options.append(self.costing.around(strips, stack, option).noting(note))
        return options

    def _apart(self, parts: Sequence[Level], stack: Stack, most: float) -> Option | None:
        """The parts of a distributed loop, unless they cost more than `most`."""
        each: list[Option] = []
        for part in parts:
            each.append(_cheapest(list(self._orders(part, stack))))
            if sum(option.cost for option in each) > most:
                return None
        return self.costing.sequence(each, stack)

    def _fused(self, level: Level, stack: Stack) -> Level | None:
        """With neighbouring loops in it joined, where they use the same array."""
        body = list(level.body[:1])
        for item in level.body[1:]:
            last, both = body[-1], None
            if isinstance(item, Level) and isinstance(last, Level):
                shared = {x.array for x in references([last])} & {x.array for x in references([item])}
                both = fused(self.instances, last, item, (*stack, level)) if shared else None
            body[-1:] = [both] if both else [last, item]
        return replace(level, body=tuple(body)) if len(body) < len(level.body) else None

    def _orders(self, level: Level, stack: Stack) -> Iterator[Option]:
        yield self._in_order(level, stack)
        if level.height > DEEPEST_SEARCH:
            return
        yield from self._grouped(level, stack)
        for depth in range(1, level.height):
            other = brought_out(self.instances, level, stack, depth)
            if other:
                # The loop that suits the lanes goes outermost, or makes way so as to end up innermost.
                inward = [self._in_order(other, stack)] if self.promises(level, stack) else []
                options = [*inward, *self._grouped(other, stack)]
                yield from (option.noting(f"{other.name} moved outside {level.name}") for option in options)

    def _in_order(self, level: Level, stack: Stack) -> Option:
        """The loop as it is, with the best plans for the loops in it."""
        if not level.inner:
            return self.costing.option(in_registers(self.instances, level, stack), stack)
        inside = (*stack, level)
        parts = [self.best(item, inside) if isinstance(item, Level) else item for item in level.body]
        return self.costing.around(level, stack, self.costing.sequence(parts, inside))

    def _grouped(self, level: Level, stack: Stack) -> Iterator[Option]:
        if not level.is_counted:
            return
        variants, promising = [level], self.promises(level, stack)
        if not promising and level.height > 2:
            return
        if len(level.body) == 1 and level.inner:
            swapped = brought_out(self.instances, level.inner[0], (*stack, level), 1)
            variants += [replace(level, body=(swapped,))] if swapped else []
        for variant in variants:
            items = in_registers(self.instances, variant, stack)
            core = next(item for item in items if isinstance(item, Level))
            found: list[Option] = []
            try:
                found += Vectorizer(self.costing, core, stack).options() if promising else []
            except Refusal as refusal:
                self.refusal = self.refusal or (refusal if level is self.nest.root else None)
            if core.height == 2 and variant is level and self._may_gain_from_jam(core, bool(found)):
                found += self._jams(core, stack, bool(found))
            notes = [f"{variant.inner[0].name} moved outside {level.inner[0].name}"] if variant is not level else []
            for option in found:
                yield self.costing.sequence([option if item is core else item for item in items], stack).noting(*notes)

    @staticmethod
    def _may_gain_from_jam(level: Level, has_lanes: bool) -> bool:
        """If the loops inside wait for their own results, or its iterations touch the same or adjacent elements."""
        inner = references(level.inner)
        ahead = [substitution({level.counter: plus(level.counter, distance)}) for distance in (1, 2)]
        shared = {ref.address for ref in inner} & {new(ref.address) for ref in inner for new in ahead}
        crosswise = any(steps_by_one(ref, level.counter) for ref in inner) and any(
            scattered(x, x.counter) for x in level.inner
        )
        waits = any(x.carried for x in level.inner)
        return not has_lanes if waits else bool(shared) or crosswise

    def _jams(self, level: Level, stack: Stack, has_lanes: bool) -> Iterator[Option]:
        """Copies share the loads of the loop inside, or overlap its chains of latency."""
        span = self.sizes.span(level, stack)
        for lag in (0, 1, 2):
            with suppress(Refusal):
                for copies in (4,) if has_lanes or lag == 0 else (4, 6):
                    if copies <= span:
                        yield self._jam(level, stack, copies, lag)
                return

    def _jam(self, level: Level, stack: Stack, copies: int, lag: int) -> Option:
        main = self._with_inner_lanes(jammed(self.instances, level, stack, copies, lag), stack)

        def build() -> Body:
            (first,), (rest,) = main.build(), self._with_inner_lanes(level, stack).build()
            assert isinstance(first, Level) and isinstance(rest, Level)
            return chained([first, replace(rest, resumes=True)])

        note = f"{copies} rows of {level.name} jammed" + f", skewed by {lag}" * (lag > 0)
        return replace(main, build=build).noting(note)

    def _with_inner_lanes(self, level: Level, stack: Stack) -> Option:
        inside, parts = (*stack, level), []
        for item in level.body:
            options = []
            with suppress(Refusal):
                if isinstance(item, Level) and item.is_counted and not item.inner:
                    options = Vectorizer(self.costing, item, inside).options()
            if isinstance(item, Level) and (not options or scattered(item, item.counter)):
                options.append(self.costing.option((item,), inside))
            parts.append(_cheapest(options) if options else item)
        return self.costing.around(level, stack, self.costing.sequence(parts, inside))
