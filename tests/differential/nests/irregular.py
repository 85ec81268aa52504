"""Nests that polyhedral tools refuse: trip counts that depend on data, helpers, and running indices."""

from contextlib import nullcontext

from .. import values as v
from ..registry import nest_family
from ..values import Value
from .algebra import times
from .nest import Nest
from .tree import Index


def _count(k: Nest, counter: Index) -> Value:
    return Value(f"(int){counter}", v.I32, -4, 4096)


@nest_family(1.5)
def iteration(k: Nest) -> None:
    """Each point repeats a step until its own test ends it."""
    rank = k.rng.choice((1, 2))
    start, result, steps = k.input(rank), k.output(rank), k.array(rank, v.I32, written=True, limits=(-8192, 8191))
    with k.loop(0, k.n) as i, k.loop(0, k.m) if rank == 2 else nullcontext() as j:
        here = (i, j) if j else (i,)
        z = k.scalar(k.at(start, *here))
        going = f"{z} < 4" if z.type.real else f"({z} & 7) != 1"
        form = k.rng.choice(("test", "test", "break", "late break"))
        spelling = {"also": going, "spelling": k.rng.choice(("while", "less"))} if form == "test" else {}
        with k.loop(0, k.p, outlives=True, **spelling) as count:
            if form == "break":
                k.add(f"if (!({going})) break;")
            if k.chance(0.15):
                k.add(f"if ({count} % 4 == 2) continue;")
            k.store(z, v.arithmetic(times(z, z), "+", k.at(start, *here)))
            if form == "late break":
                k.add(f"if (!({going})) break;")
        k.store(k.at(steps, *here), _count(k, count))
        if k.chance(0.6):
            k.store(k.at(result, *here), z)


@nest_family(1.5)
def search(k: Nest) -> None:
    """Each row or column is scanned until something is found, or for its best element."""
    a, result, where = k.input(2), k.output(1), k.array(1, v.I32, written=True, limits=(-8192, 8191))
    with k.loop(0, k.n) as i:
        total = k.scalar()
        with k.loop(0, k.m, outlives=True) as j:
            entry = k.at(a, *k.rng.sample((i, j), 2))
            if k.chance(0.4):
                k.add(f"if ({k.on_data(entry)}) continue;")
            if k.chance(0.3):
                with k.when(v.compare(entry, k.rng.choice((">", ">=")), total)):
                    k.store(total, entry)
                    k.store(k.at(where, i), _count(k, j))
            else:
                k.accumulate(total, entry)
                k.add(f"if ({k.on_data(k.rng.choice((entry, total)), 0.05)}) break;")
            if k.chance(0.25):
                k.store(k.at(k.output(2), i, j), total)
        k.store(k.at(result, i), total)
        if k.chance(0.5):
            k.accumulate(k.at(where, i), _count(k, j))


@nest_family(1.5)
def sparse(k: Nest) -> None:
    """Compressed rows, or rows of loaded lengths; sums gather or scatter."""
    x, y, compressed = k.input(1), k.output(1), k.chance(0.65)
    bounds = k.array(1, k.counter_type, limits=(0, 0), fill="OFFSETS" if compressed else "INDICES")
    rank = 1 if compressed else 2
    entries, columns = k.array(rank), k.array(rank, v.I32, limits=(0, 0), fill="INDICES")
    with k.loop(0, k.m) as i:
        with k.quiet():
            first, end = (Index(k.at(bounds, row).text) for row in (i, i + 1))
        gathers = k.chance(0.75)
        total = k.scalar() if gathers and k.chance(0.7) else None
        most, loaded = (Index("4 * p"), (first, end)) if compressed else (k.n, (Index(), first))
        with k.loop(0, most, loaded=loaded) as q:
            here = (q,) if compressed else (i, q)
            column = Index(k.at(columns, *here).text) if k.chance(0.8) else q
            if gathers:
                k.accumulate(total or k.at(y, i), times(k.at(entries, *here), k.at(x, column)))
            else:
                k.accumulate(k.at(y, column), times(k.at(entries, *here), k.at(x, i)))
        if total:
            k.store(k.at(y, i), total)


@nest_family(1.5)
def helpers(k: Nest) -> None:
    """A function with a loop gives each element, and may return before or within its loop."""
    rank = k.rng.choice((1, 2, 2))
    a, b, result, name = k.input(2), k.input(rank), k.output(rank), k.fresh("w")
    with k.loop(0, k.n) as i, k.loop(0, k.m) if rank == 2 else nullcontext() as j:
        here = (i, j) if j else (i,)
        with k.helper(name):
            if k.chance(0.3):
                k.add(f"if ({k.condition(0.1)}) return 1;")
            total = k.scalar(here=True)
            with k.loop(0, k.p) as q:
                left, right = k.at(a, i, q), k.at(b, *k.rng.sample((*here[1:], q), rank))
                k.accumulate(total, times(left, right) if k.chance(0.6) else k.mix(left, right))
                if k.chance(0.5):
                    k.add(f"if ({k.on_data(k.rng.choice((left, total)), 0.05)}) return {total};")
            k.add(f"return {total};", essential=True)
        k.store(k.at(result, *here), Value(name, k.wide, k.wide.low, k.wide.high))


@nest_family(1)
def running(k: Nest) -> None:
    """An index that runs on through the whole nest, as in packed storage."""
    packed, a, name = k.array(1, written=True), k.array(2, written=True), k.fresh("next")
    # The dry run takes every step, and the kernel may take fewer.
    dry = f"long {name} = 0; touch(c, {k.data.index(packed)}, 0);"
    k.add(f"{k.counter_type.name} {name} = 0;", declares=name, dry=dry, essential=True)
    with k.loop(0, k.n) as i:
        with k.loop(*k.rng.choice(((0, k.m), (0, k.m), (0, i + 1), (i, k.n)))) as j:
            pair = k.rng.sample((k.at(packed, Index(name)), k.at(a, *k.rng.choice(((i, j), (i, j), (j, i))))), 2)
            with k.when(k.condition()) if k.chance(0.15) else nullcontext():
                k.store(pair[0], k.mix(pair[1], k.parameter()))
                k.add(f"{name}++;", dry=f"{name}++;")
        if k.chance(0.3):
            k.add(f"{name} += 3;", dry=f"{name} += 3;")
