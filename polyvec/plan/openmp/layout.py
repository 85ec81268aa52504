"""Distributes a schedule over `omp simd` loops, so that no dependence crosses the iterations of any one of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

from polyvec.ir.access import access_of
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Exit, Loop
from polyvec.ir.ranges import fits
from polyvec.ir.source import Refusal
from polyvec.ir.types import F32, I64, U64
from polyvec.transform.recurrences import Reduction
from polyvec.transform.schedule import Schedule, Serial, interleave_key


@dataclass(frozen=True)
class Layout:
    schedule: Schedule  # With the steps in the order in which they are emitted.
    levels: tuple[int, ...]  # For each step, the number of the loop that it is in.


def laid_out(schedule: Schedule, width: int) -> Layout:
    """Uses as few loops as the dependences allow. Loads go as late as they can, which saves arrays."""
    steps, position = schedule.steps, schedule.positions()
    leaving = [at for at, step in enumerate(steps) if isinstance(step, Exit)]
    if leaving and any(isinstance(step, Serial) for step in steps[: leaving[-1]]):
        raise Refusal("its exit depends on a recurrence, which OpenMP cannot undo")
    links = [(position[x.before], position[x.after], x.distance) for x in schedule.links if x.distance < width]

    def apart(before: int, after: int, distance: int) -> bool:
        return distance > 0 or isinstance(steps[before], Exit | Serial) or isinstance(steps[after], Serial)

    edges = sorted((a, b, apart(a, b, d) and not (a in leaving and b in leaving)) for a, b, d in links if a != b)
    levels = [0] * len(steps)
    for before, after, gap in edges:
        levels[after] = max(levels[after], levels[before] + gap)
    for at in reversed(range(len(steps))):
        latest = [levels[after] - gap for before, after, gap in edges if before == at]
        if isinstance(steps[at], Expr) and latest:
            levels[at] = min(latest)
        elif key := interleave_key(steps[at]):  # Compilers vectorize interleaved stores only in one loop.
            levels[at] = min([max(levels[i] for i, step in enumerate(steps) if interleave_key(step) == key), *latest])
    # Each recurrence has a plain loop to itself, after the simd loop of its level.
    keys = [(level, at if isinstance(steps[at], Serial) else -1) for at, level in enumerate(levels)]
    order = sorted(range(len(steps)), key=keys.__getitem__)
    numbers = sorted(set(keys))
    return Layout(
        replace(schedule, steps=tuple(steps[at] for at in order)), tuple(numbers.index(keys[at]) for at in order)
    )


def reject_fusable_pairs(loop: Loop) -> None:
    """GCC 12 turns neighbouring `x * y - z` and `x * y + z` into one fused instruction, despite -ffp-contract=off."""

    @cache
    def alternate(x: Expr, y: Expr) -> bool:
        if x is y or x.type.kind != "float" or "load" in (x.op, y.op):
            return False
        if {x.op, y.op} == {"add", "sub"} and any(arg.op in ("mul", "neg") for arg in (*x.args, *y.args)):
            return True
        return x.op == y.op and any(alternate(a, b) for a in x.args for b in y.args)

    for first, second in combinations(loop.stores, 2):
        x, y = access_of(first), access_of(second)
        if x.regular and x.origin is y.origin and abs(x.stride) > x.type.size and alternate(first.value, second.value):
            raise Refusal(
                "in an omp simd loop GCC would fuse its products, changing the result; --target vector is exact"
            )


def reject_wide_conversions(roots: Iterable[Expr]) -> None:
    """GCC 16 vectorizes this conversion by way of `int` if it knows a bound near 2^64, as it does for `x * 2`."""
    conversions = (node.args[0] for node in walk(roots) if node.op == "convert" and node.type == F32)
    if any(source.type == U64 and not fits(source, I64) for source in conversions):
        raise Refusal("in an omp simd loop GCC could convert unsigned long to float wrongly; --target vector is exact")


def needs_whole_strips(schedule: Schedule) -> bool:
    return any(isinstance(step, Exit) or (isinstance(step, Reduction) and not step.op) for step in schedule.steps)
