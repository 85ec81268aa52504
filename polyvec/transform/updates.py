"""Algebra on how a variable's next value depends on its current one. Integer results wrap, so they are unsigned."""

from functools import cache

from polyvec.ir.build import FALSE, TRUE, add, binary, compare, const, convert, mul, neg, select, sub
from polyvec.ir.expr import Expr, uses
from polyvec.ir.logic import simplified
from polyvec.ir.polynomial import Expander, Polynomial
from polyvec.ir.types import Type

_LINEAR = ("add", "sub", "mul", "neg", "shl", "select")


def identity(op: str, type: Type) -> Expr:
    if op == "add" and type.kind == "float":
        return const(-0.0, type)
    return const({"mul": 1, "and": -1, "min": type.maximum, "max": type.minimum}.get(op, 0), type)


def magnitude(x: Expr) -> Expr:
    return const(abs(x.data), x.type) if x.op == "const" else Expr("abs", x.type, (x,))


def power(base: Expr, exponent: int) -> Expr:
    """For an exponent that is a power of two."""
    return base if exponent == 1 else power(mul(base, base), exponent // 2)


def step_of(value: Expr, variable: Expr, expander: Expander) -> Polynomial:
    """What the value adds to the variable, modulo the size of its type."""
    return expander.modular(value) - Polynomial.of(variable)


def _working_type(variable: Expr) -> Type:
    return variable.type if variable.type.kind == "float" else variable.type.unsigned


def _keeps_low_bits(node: Expr, type: Type) -> bool:
    return (
        node.op == "convert"
        and type.is_integer
        and all(t.is_integer and t.size >= type.size for t in (node.type, node.args[0].type))
    )


def as_choice(value: Expr, variable: Expr) -> tuple[Expr, Expr] | None:
    """A condition and a replacement, if the value is `condition ? replacement : variable`."""

    @cache
    def split(node: Expr) -> tuple[Expr, Expr | None]:
        if node is variable:
            return FALSE, None
        if node.op in ("min", "max") and variable in node.args:
            node = select(compare("lt" if node.op == "min" else "gt", *node.args), *node.args)
        if node.op != "select":
            return TRUE, node
        (if_x, x), (if_y, y) = split(node.args[1]), split(node.args[2])
        return select(node.args[0], if_x, if_y), select(node.args[0], x, y) if x and y else x or y

    condition, replacement = split(value)
    return None if condition is TRUE or replacement is None else (simplified(condition), replacement)


def as_fold(value: Expr, variable: Expr, op: str) -> Expr | None:
    """The item for which the value is `variable op item`, in the type to compute in."""
    reads = uses(variable)
    exact = op in ("min", "max")
    type = variable.type if exact else _working_type(variable)
    neutral = identity(op, type)

    def joined(x: Expr | None, y: Expr) -> Expr | None:
        return x and (y if x is neutral else binary(op, x, y))

    @cache
    def item(node: Expr) -> Expr | None:
        if node is variable:
            return neutral
        if not exact and _keeps_low_bits(node, type):
            return item(node.args[0])
        if node.op == "select" and not reads(node.args[0]):
            x, y = item(node.args[1]), item(node.args[2])
            return x and y and select(node.args[0], x, y)
        if (node.op == op or (node.op, op) == ("sub", "add")) and (
            node.type == type or (not exact and type.is_integer)
        ):
            x, y = node.args
            if not reads(y):
                return joined(item(x), neg(convert(y, type)) if node.op == "sub" else convert(y, type))
            if not reads(x) and node.op == op:
                return joined(item(y), convert(x, type))
        return None

    return item(value) if variable.type.kind != "pointer" else None


def as_linear(value: Expr, variable: Expr) -> tuple[Expr, Expr] | None:
    """The factor and the term for which the value is `factor * variable + term`."""
    reads, type = uses(variable), _working_type(variable)
    zero, one = const(0, type), const(1, type)

    def plus(x: Expr, y: Expr) -> Expr:
        return y if x is zero else x if y is zero else add(x, y)

    def minus(x: Expr, y: Expr) -> Expr:
        return x if y is zero else neg(y) if x is zero else sub(x, y)

    def times(x: Expr, y: Expr) -> Expr:
        return zero if x is zero else y if x is one else mul(x, y)

    @cache
    def line(node: Expr) -> tuple[Expr, Expr] | None:
        if node is variable:
            return one, zero
        if not reads(node):
            return zero, convert(node, type)
        if _keeps_low_bits(node, type):
            return line(node.args[0])
        if node.type != type and not (type.is_integer and node.type.is_integer):
            return None
        parts = [line(arg) for arg in node.args[node.op == "select" :]] if node.op in _LINEAR else [None]
        lines = [part for part in parts if part]
        if len(lines) < len(parts):
            return None
        (a, b), (c, d) = lines[0], lines[-1]
        if node.op == "select":
            return None if reads(node.args[0]) else (select(node.args[0], a, c), select(node.args[0], b, d))
        if node.op == "neg":
            return minus(zero, a), minus(zero, b)
        if node.op in ("add", "sub"):
            join = plus if node.op == "add" else minus
            return join(a, c), join(b, d)
        if node.op == "shl":
            if node.args[1].op != "const":
                return None
            d = const(1 << d.data, type)
        return (times(a, d), times(b, d)) if c is zero else (times(c, b), times(d, b)) if a is zero else None

    return line(value) if variable.type.kind != "pointer" else None
