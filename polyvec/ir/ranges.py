"""Bounds on the values of integer expressions."""

from functools import lru_cache

from polyvec.ir.expr import Expr
from polyvec.ir.types import Type

Range = tuple[int, int]


@lru_cache(maxsize=8192)
def value_range(node: Expr) -> Range:
    """The least and the greatest value that the expression can have."""
    whole = node.type.minimum, node.type.maximum
    found = _unwrapped_range(node) if node.type.is_integer else None
    return found if found and whole[0] <= found[0] and found[1] <= whole[1] else whole


def fits(node: Expr, type: Type) -> bool:
    low, high = value_range(node)
    return type.minimum <= low and high <= type.maximum


def _unwrapped_range(node: Expr) -> Range | None:
    match node:
        case Expr("const"):
            return node.data, node.data
        case Expr("convert", (x,)) if x.type.kind != "float":
            return value_range(x)
        case Expr("neg", (x,)):
            return -value_range(x)[1], -value_range(x)[0]
        case Expr("abs", (x,)):
            return (0, max(map(abs, value_range(x))))
        case Expr("select", (_, *choices)) | Expr("periodic", (*choices,)):
            ends = [end for choice in choices for end in value_range(choice)]
            return min(ends), max(ends)
        case Expr(op, (x, y)) if x.type.is_integer and op != "operation":
            return _binary_range(op, value_range(x), value_range(y), node.type.bits)
    return None


def _binary_range(op: str, x: Range, y: Range, bits: int) -> Range | None:
    ends: list[int]
    if op == "add":
        ends = [x[0] + y[0], x[1] + y[1]]
    elif op == "sub":
        ends = [x[0] - y[1], x[1] - y[0]]
    elif op == "mul":
        ends = [a * b for a in x for b in y]
    elif op in ("min", "max"):
        ends = list(map(min if op == "min" else max, x, y))
    elif op in ("shl", "shr") and y[0] >= 0 and y[1] < bits:
        ends = [a << b if op == "shl" else a >> b for a in x for b in y]
    elif op == "div" and y[0] > 0:
        ends = [abs(a) // b * (-1 if a < 0 else 1) for a in x for b in y]
    elif op == "mod" and y[0] > 0:
        ends = [0 if x[0] >= 0 else 1 - y[1], y[1] - 1]
    elif op == "and" and max(x[0], y[0]) >= 0:
        ends = [0, min(high for low, high in (x, y) if low >= 0)]
    elif op in ("or", "xor") and min(x[0], y[0]) >= 0:
        ends = [0, (1 << max(x[1], y[1]).bit_length()) - 1]
    else:
        return None
    return min(ends), max(ends)
