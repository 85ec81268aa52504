"""Whether a loop of a nest may run in another order: no two accesses to one byte, one of them a store, swap."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from polyvec.ir.nest import Level, Reference, Stack, references
from polyvec.ir.source import Refusal
from polyvec.polyhedral.instances import Instances

Conflict = tuple[Reference, Reference]  # The first must stay before the second.


class Dependent(Refusal):
    """A refusal that is due to one conflict."""

    def __init__(self, conflict: Conflict) -> None:
        source, sink = self.conflict = conflict
        super().__init__(f"{sink.site.text} depends on {source.site.text}", sink.site.position)


def _pairs(every: Sequence[Reference]) -> Iterator[tuple[int, int]]:
    for (i, x), (j, y) in product(enumerate(every), repeat=2):
        if x.array is y.array and (x.writes or y.writes):
            yield i, j


def carried_by(instances: Instances, level: Level, stack: Stack) -> Iterator[Conflict]:
    """The dependences from one of its iterations to a later one. With none, they may run in any order."""
    every, later = references([level], stack), "=" * len(stack) + "<"
    return ((every[i], every[j]) for i, j in _pairs(every) if instances.may_meet(every[i], every[j], later))


def against_lockstep(instances: Instances, level: Level, stack: Stack, together: str) -> Conflict | None:
    """What forbids to move the loop inside all the loops in it. In straight-line code, iterations then go "item"
    by item, or a whole "run" at a time, or in "any" order."""
    every, later = references([level], stack), "=" * len(stack) + "<"
    for i, j in _pairs(every):
        first, second = every[i], every[j]
        shared = sum(x is y for x, y in zip(first.stack, second.stack, strict=False)) - len(later)
        overtakes = {"item": j <= i, "run": second.run < first.run, "any": second.run <= first.run}[together]
        reversals = ["=" * depth + ">" for depth in range(shared)] + ["=" * shared] * overtakes
        if len(reversals) > 1 and not instances.may_meet(first, second, later):
            continue
        if any(instances.may_meet(first, second, later + inner) for inner in reversals):
            return first, second
    return None


def against_interchange(instances: Instances, level: Level, stack: Stack) -> Conflict | None:
    """With the one loop in it."""
    every, crossing = references([level], stack), "=" * len(stack) + "<>"
    found = ((every[i], every[j]) for i, j in _pairs(every) if instances.may_meet(every[i], every[j], crossing))
    return next(found, None)


def any_meet(instances: Instances, these: Iterable[Reference], those: Sequence[Reference], directions: str) -> bool:
    return any(instances.may_meet(x, y, directions) for x in these for y in those)
