"""Nests with no textbook shape: any domain, any subscripts, and so any direction of dependence."""

from contextlib import AbstractContextManager, ExitStack, nullcontext

from .. import values as v
from ..registry import nest_family
from ..values import Value
from .nest import Nest
from .tree import Array, Index, Place


def _any_loop(k: Nest) -> AbstractContextManager[Index]:
    """Rectangular, triangular or banded; now and then descending or with a longer step."""
    size = k.rng.choice((k.n, k.m, k.p))
    low, high = Index() + k.rng.choice((0, 0, 1, 1, 2, 3)), size - k.rng.choice((0, 0, 0, 1, 2))
    shape = k.rng.choice(["box"] * 7 + ["short", "part"] + ["lower", "upper", "band", "window"] * bool(k.counters))
    outer, width = k.rng.choice(k.counters or [low]), k.rng.choice((1, 2, 3, 5, 9))
    if shape == "short":
        high = low + k.rng.choice((2, 3, 4, 5, 8))
    elif shape == "part":
        divisor = k.rng.choice(("2", "3", f"({k.p} % 3 + 1)"))
        high = Index(f"({size} / {divisor})", size=size.size, excess=1)
    elif shape == "lower":
        high = outer + k.rng.choice((0, 1))
    elif shape == "upper":
        low = outer + k.rng.choice((0, 1))
    elif shape == "band":
        low = Index(f"({outer} > {width} ? {outer} - {width} : 0)")
        high = Index(f"({outer} + {width} < {size} ? {outer} + {width} : {size})", size=size.size, excess=1)
    elif shape == "window":
        low, high = outer, outer + width + 1
    return k.loop(low, high, step=k.rng.choice((1,) * 14 + (2, 3)), down=k.chance(0.12))


def _element(k: Nest, array: Array, offsets: float) -> Place:
    """Mostly the innermost counters in their order."""
    subscripts = [*[Index()] * array.rank, *k.counters][-array.rank :]
    if k.chance(0.35):
        subscripts = k.rng.sample([*k.counters, *[Index() + 1] * (array.rank - len(k.counters))], array.rank)
    if k.chance(0.08):
        a, b = k.rng.choice(k.counters), k.rng.choice(k.counters)
        odd = [a, Index(f"2 * {a}"), Index(f"{a} + {b}"), Index()]
        odd += [Index(f"{Index(a.size) + a.excess - 1} - {a}")] if a.size else []
        subscripts[k.rng.randrange(array.rank)] = k.rng.choice(odd)
    return k.at(array, *(k.shift(index) if k.chance(offsets) else index for index in subscripts))


def _pool(k: Nest, depth: int) -> list[Array]:
    ranks = (1, 2, 2, 2, 2, 2) + (3, 3) * (depth > 2)
    written = [k.array(k.rng.choice(ranks), written=True) for _ in range(k.rng.choice((1, 1, 2, 3)))]
    return written + [k.input(k.rng.choice(ranks)) for _ in range(k.rng.choice((0, 1, 1, 2)))]


def _statement(k: Nest, pool: list[Array], scalars: list[Place], offsets: float) -> None:
    operands: list[Value] = [_element(k, k.rng.choice(pool), offsets) for _ in range(k.rng.randint(1, 3))]
    if scalars and k.chance(0.4):
        operands.append(k.rng.choice(scalars))
    if k.chance(0.12):
        counter = Value(str(k.rng.choice(k.counters)), k.counter_type, 0, 4096)
        operands.append(k.parameter() if k.chance(0.5) else v.cast(v.bitwise(counter, "&", v.constant(3)), k.element))
    target = k.rng.choice([array for array in pool if array.written])
    place = k.rng.choice(scalars) if scalars and k.chance(0.4) else _element(k, target, offsets / 2)
    conditional = k.chance(0.15)
    with k.when(k.condition()) if conditional else nullcontext():
        (k.accumulate if k.chance(0.4) else k.store)(place, k.mix(*operands))
    if conditional and k.chance(0.4):
        with k.otherwise():
            k.store(place, operands[0])


@nest_family(3)
def perfect(k: Nest) -> None:
    depth = k.rng.choice((2, 2, 2, 3, 3, 4))
    pool, offsets = _pool(k, depth), k.rng.choice((0.15, 0.5, 0.8))
    scalars = [k.state()] if k.chance(0.15) else []
    with ExitStack() as loops:
        for _ in range(depth - len(k.counters[:1]) * (depth > 2)):
            loops.enter_context(_any_loop(k))
        for _ in range(k.rng.choice((1, 1, 2, 3))):
            _statement(k, pool, scalars, offsets)


def _imperfect(k: Nest, depth: int, pool: list[Array], scalars: list[Place], offsets: float) -> None:
    with _any_loop(k):
        private = [k.scalar()] if k.chance(0.3) else []
        parts = [depth - 1] + [k.rng.choice((0, 0, depth > 1)) for _ in range(k.rng.choice((0, 1, 1, 2)))]
        k.rng.shuffle(parts)
        for part in parts:
            if not part:
                _statement(k, pool, scalars + private, offsets)
                continue
            with k.when(k.condition()) if k.chance(0.08) else nullcontext():
                _imperfect(k, part, pool, scalars + private, offsets)
        for scalar in private:
            k.accumulate(_element(k, pool[0], 0), scalar)


@nest_family(3)
def imperfect(k: Nest) -> None:
    depth = k.rng.choice((2, 2, 2, 3, 3, 4 - len(k.counters)))
    scalars = [k.state()] if k.chance(0.2) else []
    _imperfect(k, depth, _pool(k, depth), scalars, k.rng.choice((0, 0.2, 0.6)))


@nest_family(1.5)
def sequence(k: Nest) -> None:
    """Nests over one domain that hand arrays on, so that fusion is tempting and sometimes wrong."""
    pool, offsets, margin = _pool(k, 2), k.rng.choice((0, 0.3, 0.6)), k.rng.choice((0, 1, 1, 2))
    with k.time_loop(0.5):
        for _ in range(k.rng.choice((2, 2, 3))):
            with k.loop(margin, k.n - margin), k.loop(margin, k.m - margin):
                _statement(k, pool, [], offsets)


@nest_family(2)
def distances(k: Nest) -> None:
    """One array in place, with constant distances of either sign along each loop."""
    rank = k.rng.choice((2, 2, 2, 3))
    a, reach = k.array(rank, written=True), k.rng.choice((1, 1, 2, 4, 8))
    with k.time_loop(0.25), ExitStack() as loops:
        sizes = (k.n, k.m, k.p)[:rank]
        here = [loops.enter_context(k.loop(reach, size, down=k.chance(0.15))) for size in sizes]
        if k.chance(0.6):
            k.rng.shuffle(here)
        for _ in range(k.rng.choice((1, 1, 2))):
            steps = (0, 0, 1, -1, reach, -reach)
            near = [k.at(a, *(index + k.rng.choice(steps) for index in here)) for _ in range(k.rng.randint(1, 3))]
            k.store(k.at(a, *here), k.mix(*near, k.parameter()))
