"""Cheaper vector forms of integer expressions, which compilers find in scalar code but not in explicit vectors."""

from typing import NamedTuple

from polyvec.ir.build import add, compare, const, convert, not_
from polyvec.ir.expr import Expr, walk

LEAST_SHUFFLED = 4  # Operations that one shuffle of bytes must replace.


class ByteShuffle(NamedTuple):
    source: Expr
    picks: tuple[int | None, ...]  # From the lowest byte up; None is zero.


def as_byte_shuffle(node: Expr) -> ByteShuffle | None:
    """For shifts, masks and ors that only move the bytes of one value, as in a change of byte order."""
    if node.op != "or" or node.type.kind != "uint" or node.type.size == 1:
        return None
    size = node.type.size
    known: dict[Expr, list[tuple[Expr, int] | None]] = {}
    for part in walk([node], _moves_bytes):
        known[part] = [(part, at) for at in range(size)]
        if not _moves_bytes(part):
            continue
        x, y, amount = known[part.args[0]], known[part.args[1]], part.args[1].data
        if part.op == "and":
            known[part] = [byte if amount >> 8 * at & 1 else None for at, byte in enumerate(x)]
        elif part.op != "or":
            down = amount // 8 * (1 if part.op == "shr" else -1)
            known[part] = [x[at + down] if 0 <= at + down < size else None for at in range(size)]
        elif len({byte[0] for byte in (*x, *y) if byte}) == 1 and not any(a and b for a, b in zip(x, y, strict=True)):
            known[part] = [a or b for a, b in zip(x, y, strict=True)]
    source = next(byte[0] for byte in known[node] if byte)
    steps = sum(part is not source and _moves_bytes(part) for part in walk([node], lambda part: part is not source))
    if steps < LEAST_SHUFFLED:
        return None
    return ByteShuffle(source, tuple(byte[1] if byte else None for byte in known[node]))


def _moves_bytes(node: Expr) -> bool:
    if node.op not in ("and", "shl", "shr"):
        return node.op == "or"
    amount = node.args[1]
    if amount.op != "const":
        return False
    return (
        {*amount.data.to_bytes(8, "little")} <= {0, 255}
        if node.op == "and"
        else amount.data % 8 == 0 and amount.data >= 0
    )


def as_masked_step(node: Expr) -> Expr | None:
    """`c ? x + k : x` as `x + (c ? k : 0)`, which needs no blend."""
    condition, *arms = node.args
    for changed, same, test in ((*arms, condition), (*arms[::-1], not_(condition))):
        if node.type.is_integer and changed.op in ("add", "sub", "xor", "or") and changed.args[0] is same:
            step = Expr("select", node.type, (test, changed.args[1], const(0, node.type)), node.data)
            return Expr(changed.op, node.type, (same, step))
    return None


def as_range_test(node: Expr) -> Expr | None:
    """`low <= x && x <= high`, or its opposite, as one signed comparison. Also a test of an unsigned top bit."""
    if node.op == "lt" and (bounded := _bounded(node)) and bounded[0].type.kind == "uint":
        value, low, high = bounded
        negative = compare("lt", convert(value, value.type.signed), const(0, value.type.signed))
        half = value.type.signed.maximum + 1
        return negative if low == half else not_(negative) if high == half - 1 else None
    if node.op not in ("and", "or"):
        return None
    sides = [_bounded(side if node.op == "and" else not_(side)) for side in node.args]
    if not (sides[0] and sides[1]) or sides[0][0] is not sides[1][0]:
        return None
    value, low, high = sides[0][0], max(sides[0][1], sides[1][1]), min(sides[0][2], sides[1][2])
    signed, unsigned = value.type.signed, value.type.unsigned
    if not 0 <= high - low < unsigned.maximum:
        return None
    moved = Expr("convert", signed, (add(convert(value, unsigned), const(signed.minimum - low, unsigned)),))
    inside = Expr("lt", node.type, (moved, const(signed.minimum + high - low + 1, signed)))
    return inside if node.op == "and" else not_(inside)


def _bounded(test: Expr) -> tuple[Expr, int, int] | None:
    """An integer, and the least and the greatest value for which the test holds."""
    plain = test.args[0] if test.op == "not" else test
    if plain.op != "lt" or not plain.args[0].type.is_integer:
        return None
    (x, y), type = plain.args, plain.args[0].type
    if y.op == "const":
        return (x, type.minimum, y.data - 1) if plain is test else (x, y.data, type.maximum)
    if x.op == "const":
        return (y, x.data + 1, type.maximum) if plain is test else (y, type.minimum, x.data)
    return None
