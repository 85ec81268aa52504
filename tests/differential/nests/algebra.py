"""Dense linear algebra."""

from contextlib import ExitStack, nullcontext

from .. import values as v
from ..registry import nest_family
from ..values import Value
from .nest import Nest
from .tree import Array, Index, Place


def times(a: Value, b: Value) -> Value:
    return v.arithmetic(a, "*", b)


def _either_way(k: Nest, array: Array, row: Index, column: Index) -> Place:
    return k.at(array, column, row) if k.chance(0.3) else k.at(array, row, column)


def _over(k: Nest, value: Value, pivot: Value) -> Value:
    """A division that keeps reals small, or for integers something else that needs the pivot."""
    if not value.type.real:
        return v.bitwise(value, "^", pivot) if not pivot.type.real else value
    divisor = pivot.text if k.chance(0.3) else f"({pivot} + 9)"
    return v.result(f"({value} / {divisor})", v.common(value.type, pivot.type), value.type.low, value.type.high)


def _root(k: Nest, value: Value) -> Value:
    """Mostly of a positive number; otherwise it sets errno."""
    if not value.type.real:
        return value
    argument = k.rng.choice((value.bare, f"{value} + 40", f"{value} + 40", f"fabs{value.type.suffix}({value.bare})"))
    return v.result(f"sqrt{value.type.suffix}({argument})", value.type, value.type.low, value.type.high)


def _product(k: Nest, c: Array, a: Array, b: Array, *batch: Index) -> None:
    order = k.rng.choice(("ijk", "ijk", "ijk", "ikj", "ikj", "jik", "jki", "kij", "kji"))
    sizes, at = {"i": k.n, "j": k.m, "k": k.p}, dict[str, Index]()
    triangular = k.rng.choice(order[1:]) if k.chance(0.3) else ""
    scale = k.parameter() if k.chance(0.3) else None

    def enter(loops: ExitStack, name: str) -> None:
        low, high = Index(), sizes[name]
        if name == triangular:
            outer = k.rng.choice(list(at.values())) + k.rng.choice((0, 1))
            low, high = k.rng.choice(((low, outer), (outer, high)))
        at[name] = loops.enter_context(k.loop(low, high))

    def term() -> Value:
        left = k.at(a, *batch, at["i"], at["k"]) if batch else _either_way(k, a, at["i"], at["k"])
        return times(times(scale, left) if scale else left, _either_way(k, b, at["k"], at["j"]))

    with ExitStack() as outer, ExitStack() as inner:
        enter(outer, order[0])
        if order == "ikj" and k.chance(0.5):
            with k.loop(0, k.m) as j:
                k.store(place := k.at(c, *batch, at["i"], j), times(place, k.parameter()))
        enter(outer, order[1])
        if order[2] != "k":
            with k.when(k.on_data(k.at(a, *batch, *at.values()))) if k.chance(0.08) else nullcontext(), inner:
                enter(inner, order[2])
                k.accumulate(k.at(c, *batch, at["i"], at["j"]), term())
            return
        place, private = k.at(c, *batch, at["i"], at["j"]), k.chance(0.55)
        total = k.scalar(place if k.chance(0.2) else None) if private else place
        if not private and k.chance(0.6):
            k.store(place, v.constant(0))
        with inner:
            enter(inner, "k")
            k.accumulate(total, term())
        if private:
            k.store(place, total if k.chance(0.6) else k.mix(total, place))


@nest_family(4)
def product(k: Nest) -> None:
    if k.chance(0.1) and not k.counters:
        c, a, b = k.output(3), k.input(3), k.input(2)
        with k.loop(0, k.rng.choice((k.n, k.p))) as batch:
            _product(k, c, a, b, batch)
        return
    c, a = k.output(2), k.input(2)
    _product(k, c, a, k.rng.choice((a, c)) if k.chance(0.25) else k.input(2))
    if k.chance(0.15):
        _product(k, k.output(2), c, k.input(2))


@nest_family(2)
def matrix_vector(k: Nest) -> None:
    """Any of: sums along rows, sums along columns, and an update of the matrix."""
    parts = k.rng.sample(("rows", "rows", "columns", "update"), k.rng.choice((1, 1, 2, 2, 3)))
    a = k.array(2, written=True) if "update" in parts else k.input(2)
    x, down, across = k.input(1), k.output(1), k.output(1)
    with k.loop(0, k.n) as i:
        total = k.scalar() if "rows" in parts and k.chance(0.6) else None
        if "rows" in parts and not total and k.chance(0.5):
            k.store(k.at(across, i), v.constant(0))
        with k.loop(0, i if k.chance(0.15) else k.m) as j:
            entry = _either_way(k, a, i, j)
            for part in parts:
                if part == "rows":
                    k.accumulate(total or k.at(across, i), times(entry, k.at(x, j)))
                elif part == "columns":
                    k.accumulate(k.at(down, j), times(entry, k.at(x, i)))
                else:
                    k.accumulate(entry, times(k.at(x, i), k.at(k.input(1), j)))
        if total:
            k.store(k.at(across, i), _root(k, total) if k.chance(0.15) else total)
        if k.chance(0.3):
            with k.loop(0, k.m) as j:
                k.accumulate(k.at(down, j), times(k.at(a, i, j), k.at(across, i)))


@nest_family(2)
def substitution(k: Nest) -> None:
    """Forward or backward, by rows or by columns, for one right side or many."""
    many, backward, by_columns = k.rng.choice(("", "", "outer", "middle")), k.chance(0.4), k.chance(0.3)
    a, x = k.input(2), k.array(2 if many else 1, written=True)
    with ExitStack() as loops:
        side = [loops.enter_context(k.loop(0, k.m))] if many == "outer" else []
        i = loops.enter_context(k.loop(0, k.n, down=backward))
        side += [loops.enter_context(k.loop(0, k.m))] if many == "middle" else []
        unknown = k.at(x, i, *side)
        others = (i + 1, k.n) if backward != by_columns else (Index(), i)
        if by_columns:
            k.store(unknown, _over(k, unknown, k.at(a, i, i)))
            with k.loop(*others) as j:
                k.accumulate(k.at(x, j, *side), times(k.at(a, j, i), unknown), "-")
            return
        rest = k.scalar(unknown) if k.chance(0.6) else unknown
        with k.loop(*others) as j:
            k.accumulate(rest, times(_either_way(k, a, i, j), k.at(x, j, *side)), "-")
        k.store(unknown, _over(k, rest, k.at(a, i, i)))


def _reduced(k: Nest, a: Array, i: Index, j: Index, end: Index, symmetric: bool) -> Place:
    """`a[i][j]` less the products of the factors so far."""
    rest = k.scalar(k.at(a, i, j)) if k.chance(0.5) else k.at(a, i, j)
    with k.loop(0, end) as q:
        k.accumulate(rest, times(k.at(a, i, q), k.at(a, j, q) if symmetric else k.at(a, q, j)), "-")
    return rest


@nest_family(2)
def factorization(k: Nest) -> None:
    a, method = k.array(2, written=True), k.rng.choice(("elimination", "lu", "cholesky", "orthogonal"))
    with k.loop(0, k.n) as i:
        if method == "elimination":
            with k.loop(i + 1, k.n) as j:
                k.store(k.at(a, j, i), _over(k, k.at(a, j, i), k.at(a, i, i)))
                factor = k.scalar(k.at(a, j, i)) if k.chance(0.5) else k.at(a, j, i)
                with k.loop(i + k.rng.choice((1, 1, 0)), k.n) as q:
                    k.accumulate(k.at(a, j, q), times(factor, k.at(a, i, q)), "-")
        elif method == "orthogonal":
            with k.loop(i + 1, k.n) as j:
                dot = k.scalar()
                with k.loop(0, k.m) as q:
                    k.accumulate(dot, times(k.at(a, q, i), k.at(a, q, j)))
                with k.loop(0, k.m) as q:
                    k.accumulate(k.at(a, q, j), _over(k, times(dot, k.at(a, q, i)), v.constant(80, k.wide)), "-")
        else:
            with k.loop(0, i) as j:
                k.store(k.at(a, i, j), _over(k, _reduced(k, a, i, j, j, method == "cholesky"), k.at(a, j, j)))
            if method == "cholesky":
                k.store(k.at(a, i, i), _root(k, _reduced(k, a, i, i, i, True)))
            else:
                with k.loop(i, k.n) as j:
                    k.store(k.at(a, i, j), _reduced(k, a, i, j, i, False))


@nest_family(1.5)
def transpose(k: Nest) -> None:
    a, in_place = k.array(2, written=True), k.chance(0.35)
    b = a if in_place else k.input(2)
    with k.loop(0, k.n) as i, k.loop(*k.rng.choice(((0, i), (i + 1, k.n), (0, k.n))) if in_place else (0, k.m)) as j:
        here, there = k.rng.sample(((i, j), (j, i)), 2)
        if in_place and k.chance(0.6):
            kept = k.scalar(k.at(a, *here))
            k.store(k.at(a, *here), k.at(a, *there))
            k.store(k.at(a, *there), kept)
        else:
            k.store(k.at(a, *here), k.mix(k.at(b, *there), *[k.at(k.input(2), *here)] * k.chance(0.5)))


@nest_family(0.4)
def own_threads(k: Nest) -> None:
    """The user's `omp parallel for`, on rows that share nothing."""
    c, a, b = k.array(1, k.wide, written=True), k.array(2), k.array(1)
    c.alone, k.counters_declared = True, "inside"
    with k.quiet(), k.loop(0, k.n, pragma="#pragma omp parallel for") as i:
        total = k.scalar(here=True)
        with k.loop(0, k.m) as j, k.loop(0, k.p) if k.chance(0.6) else nullcontext(j) as q:
            k.accumulate(total, times(_either_way(k, a, i, j), k.at(b, q)))
        k.store(k.at(c, i), total)
