"""One way to run a part of a nest, and what it costs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from polyvec.ir.nest import Body, Item, Level, Nest, Stack
from polyvec.ir.polynomial import Polynomial
from polyvec.plan.candidate import Settings
from polyvec.plan.cleanup import without_unused
from polyvec.plan.cost import block_cost
from polyvec.plan.nests.lowering import Lowering
from polyvec.plan.nests.sizes import Sizes
from polyvec.plan.nests.traffic import Traffic
from polyvec.polyhedral.instances import Instances

EXPOSED = 0.4  # The share of the lesser of arithmetic and transfers that does not hide behind the greater.


def together(compute: float, transfers: float) -> float:
    return max(compute, transfers) + EXPOSED * min(compute, transfers)


@dataclass(frozen=True)
class Option:
    sketch: Body  # Without the loops that take remainders.
    compute: float  # Cycles for one execution, with all data in the nearest cache.
    traffic: float
    build: Callable[[], Body]
    notes: tuple[str, ...] = ()
    facts: tuple[Polynomial, ...] = ()  # It pays only if none is negative.

    @property
    def cost(self) -> float:
        return together(self.compute, self.traffic)

    def noting(self, *notes: str) -> "Option":
        return replace(self, notes=(*notes, *self.notes))


class Costing:
    """What the planners of one nest share."""

    def __init__(self, nest: Nest, settings: Settings) -> None:
        self.nest, self.machine, self.portable = nest, settings.machine, settings.target == "openmp"
        self.forced = settings.force
        self.instances, self.sizes = Instances(nest.facts), Sizes(nest)
        self.traffic = Traffic(nest, self.sizes)

    def compute(self, body: Body, stack: Stack) -> float:
        lowering = Lowering(self.nest.region, self.machine, self.sizes)
        lowering.body(body, stack)
        results = [lowering.scalar(c.variable) for item in body if isinstance(item, Level) for c in item.carried]
        return block_cost(without_unused(tuple(lowering.code.body), results), self.machine)

    def option(self, sketch: Body, stack: Stack, build: Callable[[], Body] | None = None) -> Option:
        return Option(sketch, self.compute(sketch, stack), self.traffic(sketch, stack), build or (lambda: sketch))

    def sequence(self, parts: Sequence[Option | Item], stack: Stack) -> Option:
        """One after another. Loads and stores between the loops count one cycle each."""
        options = [part if isinstance(part, Option) else _as_it_is(part) for part in parts]
        return Option(
            _joined(option.sketch for option in options),
            sum(option.compute for option in options),
            sum(option.traffic for option in options),
            lambda: _joined(option.build() for option in options),
            tuple(note for option in options for note in option.notes),
            tuple(fact for option in options for fact in option.facts),
        )

    def around(self, level: Level, stack: Stack, inside: Option) -> Option:
        """The loop as it is, with another body."""
        sketch = (replace(level, body=inside.sketch),)
        return replace(
            inside,
            sketch=sketch,
            compute=self.sizes.trips(level, stack) * (inside.compute + 1),
            traffic=self.traffic(sketch, stack),
            build=lambda: (replace(level, body=inside.build()),),
        )


def _as_it_is(item: Item) -> Option:
    return Option((item,), 1, 0, lambda: (item,))


def _joined(bodies: Iterable[Body]) -> Body:
    return tuple(item for body in bodies for item in body)
