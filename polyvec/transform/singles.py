"""Undoes the promotion of float to double where that changes no bit, as in `x > 0.5` or `y = x * 2.0`."""

import struct
from functools import lru_cache

from polyvec.ir.build import FALSE, compare, const, convert, select
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Loop
from polyvec.ir.types import F32, F64

# A double has more than twice a float's digits, so for one of these, rounding twice equals rounding once.
_ROUNDED_ONCE = ("add", "sub", "mul", "div")
_EXACT = ("neg", "abs", "min", "max")
_EXACT_CALLS = ("floor", "ceil", "trunc", "rint", "round", "fmin", "fmax")


def keep_singles(loop: Loop) -> Loop:
    return loop.rewritten(rule=_in_single_precision)


def _in_single_precision(node: Expr) -> Expr | None:
    if node.op in ("eq", "lt", "le") and node.args[0].type == F64:
        x, y = map(_exactly, node.args)
        if x and y:
            return compare(node.op, x, y)
        bound = node.args[1 if x else 0]
        if (x or y) and bound.op == "const" and 1e-37 < abs(bound.data) < 1e38:
            # No float lies between the constant and its neighbour on the proper side.
            neighbour = _neighbour(bound.data, above=(node.op == "lt") == bool(x))
            return FALSE if node.op == "eq" else compare(node.op, x or neighbour, y or neighbour)
    if node.op == "convert" and node.type == F32 and node.args[0].type == F64:
        inner = node.args[0]
        return _on_singles(inner) if inner.op in _ROUNDED_ONCE or inner.data == "sqrt" else _exactly(inner)
    return None


@lru_cache(maxsize=4096)
def _exactly(node: Expr) -> Expr | None:
    """The float that has this double's value."""
    if node.op == "const":
        single = convert(node, F32)
        return single if single.op == "const" and single.data == node.data else None
    if node.op == "convert":
        x = node.args[0]
        return x if x.type == F32 else convert(x, F32) if x.type.size <= 2 else None
    if node.op == "select":
        then, otherwise = map(_exactly, node.args[1:])
        return select(node.args[0], then, otherwise) if then and otherwise else None
    return _on_singles(node) if node.op in _EXACT or (node.op == "call" and node.data in _EXACT_CALLS) else None


def _on_singles(node: Expr) -> Expr | None:
    operands = tuple(filter(None, map(_exactly, node.args)))
    return Expr(node.op, F32, operands, node.data) if len(operands) == len(node.args) else None


def _neighbour(value: float, above: bool) -> Expr:
    nearest = convert(const(value, F64), F32).data
    if (nearest > value) == above:
        return const(nearest, F32)
    (bits,) = struct.unpack("I", struct.pack("f", nearest))
    return const(struct.unpack("f", struct.pack("I", bits + (1 if above == (value > 0) else -1)))[0], F32)
