"""Turns `v = min(x, v + c)`, the inner loop of many dynamic programs, into a plain running minimum.

With w = v - c * k in iteration k, that is w = min(x - c * (k + 1), w). The same goes for a maximum.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

from polyvec.ir.build import TRUE, add, binary, compare, const, convert, not_, temporary, value_of
from polyvec.ir.expr import Expr, Search, uses
from polyvec.ir.loop import Assumption, Carried, Exit, Limit, Loop
from polyvec.ir.types import I32, I64, U32, U64

# Within these, x - c * (k + 1) cannot overflow.
MOST_VALUE, MOST_SLOPE, MOST_ITERATIONS = 1 << 30, 1 << 14, 1 << 15


def level_slopes(loop: Loop) -> Loop:
    for carried in loop.carried:
        op, reads = carried.value.op, uses(carried.variable)
        if op in ("min", "max") and carried.value.type == I32 and len(carried.initial) == 1:
            operands = list(_operands(carried.value, op, reads, const(0, I32)))
            slopes = [amount for x, amount in operands if x is carried.variable]
            others = [_wrapped("add", x, amount) for x, amount in operands if not reads(x)]
            simple = len(slopes) == 1 and len(others) == len(operands) - 1 > 0
            if simple and value_of(slopes[0]) != 0 and not loop.varying()(slopes[0]):
                return _levelled(loop, carried, reduce(partial(binary, op), others), slopes[0])
    return loop


def _operands(node: Expr, op: str, reads: Search, amount: Expr) -> Iterator[tuple[Expr, Expr]]:
    """The value is the minimum or maximum of these, each plus its amount."""
    match node:
        case Expr(own, (x, y)) if own == op and reads(node):
            yield from (*_operands(x, op, reads, amount), *_operands(y, op, reads, amount))
        case Expr("add", (x, y)) if reads(x) != reads(y) and value_of(amount) == 0:
            yield from _operands(x if reads(x) else y, op, reads, y if reads(x) else x)
        case Expr("sub", (x, y)) if reads(x) and not reads(y) and value_of(amount) == 0:
            yield from _operands(x, op, reads, _wrapped("sub", amount, y))
        case _:
            yield node, amount


def _wrapped(op: str, x: Expr, y: Expr) -> Expr:
    return convert(binary(op, convert(x, U32), convert(y, U32)), I32)


def _within(value: Expr, most: int) -> Expr:
    return compare("lt", add(convert(value, U32), const(most, U32)), const(2 * most, U32))


def _levelled(loop: Loop, carried: Carried, item: Expr, slope: Expr) -> Loop:
    before, after = (Expr("induction", I32, (start, convert(slope, I64)), False) for start in (const(0, I32), slope))
    level = temporary(carried.variable.data.name, I32)
    value = binary(carried.value.op, level, _wrapped("sub", item, after))
    old = {carried.variable: _wrapped("add", level, before), carried.value: _wrapped("add", value, after)}
    rest = replace(loop, carried=tuple(other for other in loop.carried if other is not carried)).rewritten(old)
    return replace(rest, carried=(*rest.carried, replace(carried, variable=level, value=value))).requiring(
        Exit(not_(_within(item, MOST_VALUE)), carried.site, "special", "a value is too large"),
        Assumption(_within(slope, MOST_SLOPE)),
        Limit(TRUE, const(MOST_ITERATIONS, U64), passing=True),
    )
