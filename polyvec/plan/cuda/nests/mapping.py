"""Decides which loops of a nest form grids, which stay on the host, and what is left to a single thread."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

from polyvec.ir.affine import is_affine, is_counter, is_fixed, polynomial
from polyvec.ir.build import add, binary, const, convert, mul, sub
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.nest import Body, Level, Nest, Stack, inputs, levels, references
from polyvec.ir.types import F64
from polyvec.plan.cuda.economy import FIGURES, LATENCY_NS, LAUNCH_NS, device_ns
from polyvec.plan.cuda.nests.totals import Total, totals
from polyvec.plan.nests.sizes import UNKNOWN_TRIPS, Sizes
from polyvec.polyhedral.instances import Instances
from polyvec.polyhedral.legality import carried_by
from polyvec.transform.nests.distribution import distributed, fully_distributed
from polyvec.transform.nests.interchange import brought_out
from polyvec.transform.nests.registers import in_registers, without_repeats

LARGE = 4000  # Only large nests go to the GPU, so that is what sizes are taken to be if nothing else is known.
DIMENSIONS = 3


@dataclass(frozen=True)
class Band:
    """A kernel with a thread for each iteration of these independent loops. With no loops, it has one thread."""

    loops: Stack
    body: Body
    stack: Stack  # The loops on the host.
    totals: tuple[Total, ...] = ()


@dataclass(frozen=True)
class HostLoop:
    level: Level
    parts: tuple["Part", ...]
    stack: Stack


Part: TypeAlias = Band | HostLoop


def bands(parts: Sequence[Part]) -> Iterator[Band]:
    for part in parts:
        yield from [part] if isinstance(part, Band) else bands(part.parts)


def _real(value: float) -> Expr:
    return const(value, F64)


def _total(values: Sequence[Expr]) -> Expr:
    return reduce(add, values) if values else _real(0)


def _product(values: Sequence[Expr]) -> Expr:
    return reduce(mul, values) if values else _real(1)


def _ends(level: Level, stack: Stack) -> tuple[Expr, Expr]:
    """As doubles, with the counters around it half-way through their ranges."""

    def factor(atom: Expr) -> Expr:
        depth = next((at for at, outer in enumerate(stack) if outer.counter is atom), None)
        return convert(atom, F64) if depth is None else mul(add(*_ends(stack[depth], stack[:depth])), _real(0.5))

    def bound(op: str, values: Sequence[Expr]) -> Expr:
        terms = (polynomial(value).terms.items() for value in values)
        sums = (_total([_product([*map(factor, m), *[_real(c)] * (c != 1)]) for m, c in own]) for own in terms)
        return reduce(lambda x, y: binary(op, x, y), sums)

    if not level.upper or not all(is_affine(polynomial(value)) for value in (*level.lower, *level.upper)):
        return _real(0), _real(UNKNOWN_TRIPS)
    start, end = bound("max", level.lower), bound("min", level.upper)
    return start, end if level.is_counted else binary("min", end, add(start, _real(UNKNOWN_TRIPS)))


def _trips(level: Level, stack: Stack) -> Expr:
    start, end = _ends(level, stack)
    return binary("max", end if start is _real(0) else sub(end, start), _real(0))


def _runs(loops: Stack, stack: Stack) -> Expr:
    return _product([_trips(level, (*stack, *loops[:at])) for at, level in enumerate(loops)])


def iterations(body: Body, stack: Stack) -> Expr:
    """Of the innermost loops in a body, or 1 if it has none."""
    innermost = [(*around[len(stack) :], level) for level, around in levels(body, stack) if not level.inner]
    return _total([_runs(loops, stack) for loops in innermost]) if innermost else _real(1)


def nanoseconds(parts: Sequence[Part]) -> Expr:
    """A kernel is as slow as one of its threads, as its arithmetic, or as its share of memory."""
    times = []
    for part in parts:
        if isinstance(part, HostLoop):
            times.append(mul(_trips(part.level, part.stack), nanoseconds(part.parts)))
            continue
        each, threads = iterations(part.body, (*part.stack, *part.loops)), _runs(part.loops, part.stack)
        moved = sum({(ref.array, ref.writes): ref.type.size for ref in references(part.body)}.values())
        moved += sum(2 * total.item.type.size for total in part.totals)
        work = add(
            mul(each, _real(round(device_ns(inputs(part.body)), 4))), _real(moved / FIGURES["DEVICE_BYTES_PER_NS"])
        )
        launches = _real(LAUNCH_NS * (1 + 3 * len(part.totals)))
        times.append(add(binary("max", mul(each, _real(LATENCY_NS)), mul(threads, work)), launches))
    return _total(times)


def estimated(amount: Expr, sizes: Sizes) -> float:
    """The value of one of this module's expressions, with parameters at their likely values."""
    values: dict[Expr, float] = {}
    for node in walk([amount], lambda node: node.op != "convert"):
        if node.op in ("const", "convert"):
            values[node] = node.data if node.op == "const" else sizes.value(node.args[0], ()) or 0
        else:
            x, y = (values[arg] for arg in node.args)
            values[node] = {"add": x + y, "sub": x - y, "mul": x * y, "min": min(x, y), "max": max(x, y)}[node.op]
    return values[amount]


def _known_on_the_host(condition: Expr) -> bool:
    """The launcher does no floating arithmetic, which its compiler might fuse."""
    moving = (node for node in walk([condition]) if not is_fixed(node))
    return all(node.type.kind != "float" and (is_counter(node) or node.op not in ("load", "var")) for node in moving)


class Mapper:
    def __init__(self, nest: Nest) -> None:
        self.instances, self.sizes = Instances(nest.facts), Sizes(nest, LARGE)
        self.region = nest.region

    def _cheapest(self, options: Sequence[tuple[Part, ...]]) -> tuple[Part, ...]:
        return min(options, key=lambda parts: estimated(nanoseconds(parts), self.sizes))

    def mapped(self, level: Level, stack: Stack) -> tuple[Part, ...]:
        options = [self._whole(level, stack)]
        if level.inner:
            parts, smallest = (split(self.instances, level, stack) for split in (distributed, fully_distributed))
            for pieces in [parts] * (len(parts) > 1) + [smallest] * (len(smallest) > len(parts)):
                options.append(tuple(part for piece in pieces for part in self._whole(piece, stack)))
        return self._cheapest(options)

    def _whole(self, level: Level, stack: Stack) -> tuple[Part, ...]:
        found = self._independent(level, stack)
        options: list[tuple[Part, ...]] = [(self._band(found, stack),)] if found else []
        options += [(band,) for band in self._reducing(level, stack)]
        if level.inner and level.is_affine and _known_on_the_host(level.guard) and found is not level:
            options.append((HostLoop(level, self._sequence(level.body, (*stack, level)), stack),))
        return self._cheapest([*options, (Band((), in_registers(self.instances, level, stack), stack),)])

    def _sequence(self, body: Body, stack: Stack) -> tuple[Part, ...]:
        """What runs in a single thread shares a kernel with its neighbours."""
        parts: list[Part] = []
        for item in body:
            for part in self.mapped(item, stack) if isinstance(item, Level) else [Band((), (item,), stack)]:
                last = parts[-1] if parts else None
                if isinstance(part, Band) and isinstance(last, Band) and not part.loops and not last.loops:
                    parts[-1] = replace(last, body=last.body + part.body)
                else:
                    parts.append(part)
        return tuple(parts)

    def _independent(self, level: Level, stack: Stack, least_depth: int = 0) -> Level | None:
        """The nest with an independent loop on the outside."""
        for depth in range(least_depth, level.height):
            other = brought_out(self.instances, level, stack, depth)
            if other and not other.carried and self._has_no_dependence(other, stack):
                return other
        return None

    def _has_no_dependence(self, level: Level, stack: Stack) -> bool:
        conflicts = carried_by(self.instances, level, stack)
        return level.is_affine and all(level.counter in first.array.private_to for first, _ in conflicts)

    def _reducing(self, level: Level, stack: Stack) -> Iterator[Band]:
        """Each iteration's share goes to an array, whose size must be known before the first kernel runs."""
        loops, on_the_host = [level], uses(*(outer.counter for outer in stack))
        while level.carried and len(loops) <= DIMENSIONS and self._has_no_dependence(loops[-1], (*stack, *loops[:-1])):
            last = loops[-1]
            if any(map(on_the_host, last.lower + last.upper)):
                return
            if found := totals(loops, self.region):
                yield Band(tuple(loops), last.body, stack, found)
            if len(last.body) != 1 or not last.inner:
                return
            loops += last.inner

    def _band(self, level: Level, stack: Stack) -> Band:
        loops = [level]
        while len(loops) < DIMENSIONS and loops[-1].inner:
            around, last = (*stack, *loops[:-1]), loops[-1]
            # An interchange also moves the loads that stand between two loops into the inner one.
            only = last if len(last.body) == 1 else self._independent(last, around, 1)
            inner = only and self._independent(only.inner[0], (*around, only))
            if not only or not inner:
                break
            loops[-1:] = only, inner
        inside, last = (*stack, *loops), loops[-1]
        body = tuple(
            new
            for item in last.body
            for new in (in_registers(self.instances, item, inside, last.body) if isinstance(item, Level) else [item])
        )
        return Band(tuple(loops), without_repeats(self.instances, replace(last, body=body), inside[:-1]).body, stack)
