"""Stencils, filters and tables."""

from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import reduce

from .. import values as v
from ..registry import nest_family
from ..values import Value
from .algebra import times
from .nest import Nest
from .tree import Array, Index


def _average(k: Nest, terms: list[Value]) -> Value:
    total = reduce(lambda a, b: v.arithmetic(a, "+", b), terms)
    if not total.type.real:
        return v.divide(total, "/", len(terms))
    return times(total, v.constant(round(1 / len(terms), 3), total.type))


def _sweep(k: Nest, target: Array, source: Array, reach: int) -> None:
    guarded = k.chance(0.15)
    sizes, margin = (k.n, k.m, k.p)[: target.rank], 0 if guarded else reach
    with ExitStack() as loops:
        here = [loops.enter_context(k.loop(margin, size - margin)) for size in sizes]
        inside = " && ".join(f"{i} >= {reach} && {i + reach} < {size}" for i, size in zip(here, sizes, strict=True))
        if k.chance(0.15):
            here.reverse()
        with k.when(inside) if guarded else nullcontext():
            count = k.rng.randint(2, 3 * target.rank + 1)
            points = dict.fromkeys(tuple(i + k.rng.randint(-reach, reach) for i in here) for _ in range(count))
            k.store(k.at(target, *here), _average(k, [k.at(source, *point) for point in points]))
        if guarded and k.chance(0.5):
            with k.otherwise():
                k.store(k.at(target, *here), v.constant(1))


@nest_family(3)
def stencil(k: Nest) -> None:
    """In place, or to and fro between two arrays, or into one and copied back."""
    rank, reach = k.rng.choice((1, 2, 2, 2, 2, 3)), k.rng.choice((1, 1, 1, 2))
    a = k.array(rank, written=True)
    b = a if k.chance(0.5) else k.array(rank, written=True)
    with k.time_loop(1 if rank == 1 else 0.7):
        _sweep(k, b, a, reach)
        if b is not a:
            _sweep(k, a, b, k.rng.choice((reach, reach, 0)))


@nest_family(2)
def recurrences(k: Nest) -> None:
    """A recurrence along each row or column, held in scalars or in memory, and perhaps another on the way back."""
    source, result, across = k.input(2), k.output(2), k.chance(0.35)
    carried = k.state() if k.chance(0.15) else None
    with k.loop(0, k.n) as i:

        def cell(j: Index) -> tuple[Index, Index]:
            return (j, i) if across else (i, j)

        for down in (False, True)[: k.rng.choice((1, 2))]:
            if k.chance(0.5):
                with k.loop(int(not down), k.m - int(down), down=down) as j:
                    before = k.at(result, *cell(j + (1 if down else -1)))
                    k.store(k.at(result, *cell(j)), k.mix(before, k.at(result if down else source, *cell(j))))
                continue
            last, older = carried or k.scalar(), k.scalar()
            with k.loop(0, k.m, down=down) as j:
                k.accumulate(place := k.at(result, *cell(j)), k.mix(k.at(source, *cell(j)), last, older))
                k.store(older, last)
                k.store(last, place)


@nest_family(1.5)
def convolution(k: Nest) -> None:
    rank, stride = k.rng.choice((1, 2, 2)), k.rng.choice((1, 1, 1, 2))
    image, weights, result = k.input(rank), k.input(rank), k.output(rank)
    taps = k.rng.choice((Index() + 3, Index() + 5, k.p, k.p))
    with ExitStack() as outer:
        here = [outer.enter_context(k.loop(0, size)) for size in (k.n, k.m)[:rank]]
        private = k.chance(0.7)
        total = k.scalar() if private else k.at(result, *here)
        with ExitStack() as inner:
            tap = [inner.enter_context(k.loop(0, taps)) for _ in here]
            under = [Index(f"{'2 * ' * (stride - 1)}{i} + {q}") for i, q in zip(here, tap, strict=True)]
            if k.chance(0.2):
                inner.enter_context(k.when(f"{under[-1]} >= 1 && {under[-1]} <= {k.n}"))
                under[-1] -= 1
            k.accumulate(total, times(k.at(image, *under), k.at(weights, *tap)))
        if private:
            k.store(k.at(result, *here), total)


def _best(a: Value, op: str, b: Value) -> Value:
    return v.select(v.compare(a, op, b), a, b)


@nest_family(1.2)
def alignment(k: Nest) -> None:
    """Each cell from its three earlier neighbours."""
    x, y = (k.array(1, v.U8, limits=(0, 3)) for _ in "xy")
    table, op = k.array(2, written=True, grows=True), k.rng.choice("<>")
    with k.loop(1, k.n + 1) as i, k.loop(1, k.m + 1) as j:
        same = f"{k.at(x, i - 1)} == {k.at(y, j - 1)}"
        diagonal = v.arithmetic(k.at(table, i - 1, j - 1), "+", v.constant(1))
        side = _best(k.at(table, i - 1, j), op, k.at(table, i, j - 1))
        value = v.select(same, diagonal, side if k.chance(0.5) else _best(side, op, diagonal))
        place = k.at(table, i, j)
        k.store(replace(place, holds=place.holds if not place.grows else replace(value, text=place.text)), value)


@nest_family(1.2)
def paths(k: Nest) -> None:
    """Shortest paths through each middle point, or the best split of each interval."""
    d = k.array(2, written=True, limits=(0, 1) if k.element.real else (0, 100))

    def improve(i: Index, j: Index, first: Value, second: Value) -> None:
        place, through = k.at(d, i, j), v.arithmetic(first, "+", second)
        if k.chance(0.5):
            k.store(place, replace(_best(place, "<", through), high=place.high))
        else:
            with k.when(v.compare(through, "<", place)):
                k.store(place, replace(through, high=place.high))

    if k.chance(0.5):
        with k.loop(0, k.n) as middle, k.loop(0, k.n) as i, k.loop(0, k.n) as j:
            improve(i, j, k.at(d, i, middle), k.at(d, middle, j))
    elif k.chance(0.6):
        with k.loop(0, k.n, down=True) as i, k.loop(i + 1, k.n) as j, k.loop(i, j) as split:
            improve(i, j, k.at(d, i, split), k.at(d, split + 1, j))
    else:
        with k.loop(1, k.n) as span, k.loop(0, Index(f"{k.n} - {span}", size="n")) as i:
            j = Index(f"{i} + {span}", size="n")
            with k.loop(i, j) as split:
                improve(i, j, k.at(d, i, split), k.at(d, split + 1, j))


@nest_family(1.2)
def local_array(k: Nest) -> None:
    """A row of sums in a local array, which is declared inside or outside the nest."""
    a, b, result = k.input(2), k.input(2), k.output(2)
    length = k.rng.choice((Index() + 2, Index() + 3, Index() + 4, Index() + 8, k.m, k.m))
    outside = k.chance(0.4)

    def declare() -> str:
        name = k.scratch(length)
        with k.quiet(), k.loop(0, length, essential=True) as q:
            k.add(f"{name}[{q}] = 0;", essential=True)
        return name

    name = declare() if outside else ""
    with k.loop(0, k.n) as i:
        name = name or declare()
        if outside and k.chance(0.7):
            with k.loop(0, length) as q:
                k.store(k.scratch_at(name, q), k.at(result, i, q))
        order = k.rng.sample((length, k.p), 2)
        with k.loop(0, order[0]) as first, k.loop(0, order[1]) as second:
            q, j = (first, second) if order[0] == length else (second, first)
            k.accumulate(k.scratch_at(name, q), times(k.at(a, i, j), k.at(b, j, q)))
        with k.loop(0, length) as q:
            k.store(k.at(result, i, q), k.scratch_at(name, q))
