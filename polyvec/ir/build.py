"""Constructors that keep expressions in one canonical form, and the rewriter that is built on them.

Integer constants are folded. Floating arithmetic never is, so no rounding is done here.
"""

import itertools
import math
import operator
import struct
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

from polyvec.ir.expr import Expr, Variable
from polyvec.ir.types import BOOL, BYTES, F32, I64, U64, Type

_serials = itertools.count(1)


def serial() -> int:
    return next(_serials)


def temporary(name: str, type: Type) -> Expr:
    return Expr("var", type, (), Variable(name, serial()))


def const(value: float, type: Type) -> Expr:
    if type.kind == "float":
        return Expr("const", type, (), float(value))
    return _integer(value, type)


@lru_cache(maxsize=4096)
def _integer(value: float, type: Type) -> Expr:
    return Expr("const", type, (), int(bool(value)) if type.kind == "bool" else type.wrap(int(value)))


TRUE, FALSE = const(1, BOOL), const(0, BOOL)


def value_of(node: Expr) -> Any:
    """The number that a constant stands for, or None."""
    return node.data if node.op == "const" else None


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_FOLD: dict[str, Callable[[int, int], int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "and": operator.and_, "or": operator.or_,
    "xor": operator.xor, "shl": operator.lshift, "shr": operator.rshift, "min": min, "max": max,
    "div": _quotient, "mod": lambda a, b: a - b * _quotient(a, b),
}  # fmt: skip
_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "min", "max"}


def binary(op: str, x: Expr, y: Expr, data: Any = None) -> Expr:
    type = x.type
    if type.kind == "float" or type.lanes > 1:
        return Expr(op, type, (x, y), data)
    if op in _COMMUTATIVE and x.op == "const":
        x, y = y, x
    a, b = value_of(x), value_of(y)
    if b is not None:
        undefined = (op in ("div", "mod") and b == 0) or (op in ("shl", "shr") and not 0 <= b < type.bits)
        if a is not None and not undefined:
            return const(_FOLD[op](a, b), type)
        ones = const(-1, type)
        if (b == 0 and op in ("add", "sub", "or", "xor", "shl", "shr")) or (b == 1 and op in ("mul", "div")):
            return x
        if (b == 0 and op in ("mul", "and")) or (y is ones and op == "or"):
            return y
        if y is ones and op == "and":
            return x
    if x is y and op in ("and", "or", "min", "max"):
        return x
    if x is y and op in ("sub", "xor"):
        return const(0, type)
    if type is BOOL and op in ("and", "or") and x is not_(y):
        return FALSE if op == "and" else TRUE
    return Expr(op, type, (x, y), data)


def add(x: Expr, y: Expr) -> Expr:
    return binary("add", x, y)


def sub(x: Expr, y: Expr) -> Expr:
    return binary("sub", x, y)


def mul(x: Expr, y: Expr) -> Expr:
    return binary("mul", x, y)


def all_of(*conditions: Expr) -> Expr:
    return reduce(lambda x, y: binary("and", x, y), conditions, TRUE)


def any_of(*conditions: Expr) -> Expr:
    return reduce(lambda x, y: binary("or", x, y), conditions, FALSE)


def not_(x: Expr) -> Expr:
    if x.op == "const" and x.type.lanes == 1:
        return const(not x.data if x.type.kind == "bool" else ~x.data, x.type)
    return x.args[0] if x.op == "not" else Expr("not", x.type, (x,))


def neg(x: Expr) -> Expr:
    return const(-x.data, x.type) if x.op == "const" and x.type.lanes == 1 else Expr("neg", x.type, (x,))


def compare(op: str, x: Expr, y: Expr) -> Expr:
    """Any of eq, ne, lt, le, gt and ge."""
    if op in ("gt", "ge"):
        return compare("lt" if op == "gt" else "le", y, x)
    if op == "ne":
        return not_(compare("eq", x, y))
    if x.op == y.op == "const":
        return const(getattr(operator, op)(x.data, y.data), BOOL)
    if x.type.kind != "float":
        if op == "le":
            return not_(compare("lt", y, x))
        if x is y:
            return const(op == "eq", BOOL)
        if op == "eq" and x.op == "const":
            x, y = y, x
        if op == "lt" and (value_of(y) == x.type.minimum or value_of(x) == x.type.maximum):
            return FALSE
        if op == "eq" and y.op == "const" and x.op == "convert" and x.args[0].type == BOOL:
            return {0: not_(x.args[0]), 1: x.args[0]}.get(y.data, FALSE)
        if op == "eq" and y.op == "const" and x.op == "select" and any(arm.op == "const" for arm in x.args[1:]):
            return select(x.args[0], compare(op, x.args[1], y), compare(op, x.args[2], y))
    return Expr(op, BOOL, (x, y))


def select(condition: Expr, x: Expr, y: Expr) -> Expr:
    if condition.op == "const":
        return x if condition.data else y
    if condition.op == "not":
        return select(condition.args[0], y, x)
    if x.op == "select" and x.args[0] is condition:
        x = x.args[1]
    if y.op == "select" and y.args[0] is condition:
        y = y.args[2]
    if x is y:
        return x
    if x.type == BOOL:
        if x.op == "const":
            return any_of(condition, y) if x.data else all_of(not_(condition), y)
        if y.op == "const":
            return any_of(not_(condition), x) if y.data else all_of(condition, x)
        return any_of(all_of(condition, x), all_of(not_(condition), y))
    return Expr("select", x.type, (condition, x, y))


def _converted(value: float, type: Type) -> Expr | None:
    if type.kind != "float":
        fits = isinstance(value, int) or type.minimum - 1 < value < type.maximum + 1
        return const(value, type) if fits else None
    if isinstance(value, int) and float(value) != value:
        return None
    if type == F32 and math.isfinite(value):
        return const(struct.unpack("f", struct.pack("f", value))[0], type) if abs(value) < 3.4e38 else None
    return const(value, type)


def convert(x: Expr, type: Type) -> Expr:
    if x.type == type:
        return x
    if type == BOOL:
        if x.type.kind == "pointer":
            x = convert(x, U64)
        return compare("ne", x, const(0, x.type))
    if x.op == "const" and (folded := _converted(x.data, type)):
        return folded
    if x.op == "convert" and "float" not in (type.kind, x.type.kind, x.args[0].type.kind):
        inner = x.args[0]
        resolvable = "pointer" not in (type.kind, inner.type.kind) or type.size == inner.type.size == x.type.size
        # A cast to a pointer of unknown target must survive, since it changes the C type.
        if resolvable and type != Type("pointer", 8) and (x.type.holds(inner.type) or type.size <= x.type.size):
            return convert(inner, type)
    return Expr("convert", type, (x,))


def bitcast(x: Expr, type: Type) -> Expr:
    if x.op == "bitcast":
        x = x.args[0]
    if x.type == type or (type.lanes == x.type.lanes == 1 and "float" not in (type.kind, x.type.kind)):
        return convert(x, type)
    return Expr("bitcast", type, (x,))


def index(pointer: Expr, position: Expr, scale: Expr | int) -> Expr:
    if value_of(position) == 0:
        return pointer
    return Expr("index", pointer.type, (pointer, position, const(scale, I64) if isinstance(scale, int) else scale))


def displaced(pointer: Expr, offset: Expr) -> Expr:
    """The pointer moved by a number of bytes."""
    return convert(index(convert(pointer, BYTES), convert(offset, I64), 1), pointer.type)


def remake(node: Expr, args: tuple[Expr, ...]) -> Expr:
    """The same operation on other operands, in canonical form."""
    op = node.op
    if args == node.args:
        return node
    if op in _FOLD:
        return binary(op, args[0], args[1], node.data)
    if op in ("eq", "lt", "le") and node.type == BOOL:
        return compare(op, *args)
    if op == "convert" and node.type.lanes == 1 and node.type != args[0].type:
        return convert(args[0], node.type)
    if op in _SIMPLIFYING:
        return _SIMPLIFYING[op](*args)
    return Expr(op, node.type, args, node.data)


_SIMPLIFYING: dict[str, Callable[..., Expr]] = {"select": select, "not": not_, "neg": neg, "index": index}


class Rewriter:
    """Rebuilds expressions from the leaves up.

    `replacements` maps whole nodes, whose operands are then not visited. `rule` sees each rebuilt node and returns
    what stands in its place, or None to keep it.
    """

    def __init__(
        self, replacements: Mapping[Expr, Expr] | None = None, rule: Callable[[Expr], Expr | None] | None = None
    ) -> None:
        self.done = dict(replacements) if replacements else {}
        self._rule = rule

    def __call__(self, node: Expr) -> Expr:
        result = self.done.get(node)
        if result is None:
            result = remake(node, tuple(map(self, node.args))) if node.args else node
            if self._rule and result.op == node.op:  # What folded away to an operand has been seen already.
                result = self._rule(result) or result
            self.done[node] = result
        return result


def wrapping(node: Expr) -> Expr | None:
    """A rule that takes signed overflow out of an operation, for code that the original may not execute."""
    if node.type.kind != "int" or node.op not in ("add", "sub", "mul", "neg", "shl"):
        return None
    args = [convert(arg, node.type.unsigned) for arg in node.args]
    return convert(neg(*args) if node.op == "neg" else binary(node.op, *args), node.type)
