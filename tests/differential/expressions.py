"""Random expressions over given operands."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from . import values as v
from .values import Value

ORDERINGS = ("<", "<=", ">", ">=")
Operator = Callable[[Random, Value, Value], Value]


def _binary(rng: Random, a: Value, b: Value) -> Value:
    return v.arithmetic(a, rng.choice("++--*"), b)


def _scaled(rng: Random, a: Value, b: Value) -> Value:
    factor = v.constant(rng.choice((0.5, 0.3, 1.25, -0.7)), a.type) if a.type.real else v.constant(rng.randint(2, 9))
    return v.arithmetic(v.arithmetic(a, "*", factor), rng.choice("+-"), b)


def _choice(rng: Random, a: Value, b: Value) -> Value:
    return v.select(v.compare(a, rng.choice(ORDERINGS), b), a, b)


def _clamp(rng: Random, a: Value, _: Value) -> Value:
    ranges = [(-1, 1), (0, 2.5)] if a.type.real else [(0, 255), (-128, 127), (-32768, 32767), (0, 65535), (16, 99)]
    ranges = [(low, high) for low, high in ranges if a.low < low and high < a.high]
    if not ranges:
        return a
    low, high = (v.constant(end, a.type) for end in rng.choice(ranges))
    clamped = v.select(f"{a} < {low}", low, v.select(f"{a} > {high}", high, a))
    return clamped if a.size == math.inf else replace(clamped, low=low.low, high=high.high)


def _distance(_: Random, a: Value, b: Value) -> Value:
    return v.select(v.compare(a, ">", b), v.arithmetic(a, "-", b), v.arithmetic(b, "-", a))


def _bits(rng: Random, a: Value, b: Value) -> Value:
    return v.bitwise(a, rng.choice("&|^^"), b)


def _complement(_: Random, a: Value, b: Value) -> Value:
    return v.bitwise(b, "&", v.result(f"(~{a})", v.promoted(a.type), -a.high - 1, -a.low - 1)) if a.high > 1 else b


def _shift(rng: Random, a: Value, b: Value) -> Value:
    type = v.promoted(a.type)
    count = rng.choice((1, 2, 3, 7, a.type.bits - 1))
    form = rng.randrange(4)
    if form == 0:
        return v.shift_right(a, count)
    if form == 1:
        return Value(f"({a} >> ({b} & {type.bits - 1}))", type, min(a.low, 0), max(a.high, 0))
    if type.signed and not a.within(0, int(type.high) >> count):
        type = v.U64 if type.bits == 64 else v.U32
        a = v.cast(a, type)
    amount = f"({b} & {count})" if form == 2 else count
    return v.result(f"({a} << {amount})", type, 0, int(a.high) << count)


def _by_constant(rng: Random, a: Value, _: Value) -> Value:
    return v.divide(a, rng.choice("/%"), rng.choice((2, 3, 4, 7, 10, 16, 100, 255)))


def quotient(rng: Random, a: Value, b: Value) -> tuple[str, Value]:
    """A division by a variable, and the condition under which it is defined."""
    type = v.common(a.type, b.type)
    guard = f"{b} > 0" if a.low == type.low and type.signed else f"{b} != 0"
    return guard, v.result(f"({a} {rng.choice('/%')} {b})", type, -a.size if min(a.low, b.low) < 0 else 0, a.size)


def _guarded_division(rng: Random, a: Value, b: Value) -> Value:
    return v.select(*quotient(rng, a, b), a)


def _average(rng: Random, a: Value, b: Value) -> Value:
    total = v.arithmetic(a, "+", b)
    return v.shift_right(v.arithmetic(total, "+", v.constant(1)) if rng.random() < 0.7 else total, 1)


def absolute(a: Value) -> Value:
    type = v.promoted(a.type)
    if type.real:
        return v.result(f"fabs{type.suffix}({a.bare})", type, 0, a.size)
    if not type.signed or a.low == type.low or not a.type.signed or a.type == v.CHAR:
        return a
    return Value(f"{'labs' if type.bits == 64 else 'abs'}({a.bare})", type, 0, a.size)


def _absolute_difference(_: Random, a: Value, b: Value) -> Value:
    return absolute(v.arithmetic(a, "-", b))


def _negation(_: Random, a: Value, b: Value) -> Value:
    return v.arithmetic(Value(f"(-{a})", a.type, -a.high, -a.low), "*", b)


def _rounding(rng: Random, a: Value, _: Value) -> Value:
    name = rng.choice(("floor", "ceil", "trunc"))
    return v.result(f"{name}{a.type.suffix}({a.bare})", a.type, a.low - 1, a.high + 1)


def _root(rng: Random, a: Value, _: Value) -> Value:
    def root(x: Value) -> Value:
        return v.result(f"sqrt{a.type.suffix}({x.bare})", a.type, 0, math.sqrt(a.size))

    form = rng.randrange(3 if a.size == math.inf else 2)
    return (root(absolute(a)), v.select(f"{a} >= 0", root(a), a), root(a))[form]


def _extremum(rng: Random, a: Value, b: Value) -> Value:
    type = v.common(a.type, b.type)
    name = rng.choice(("fmin", "fmax")) + type.suffix
    if rng.random() < 0.5:
        return v.result(f"{name}({a.bare}, 0.75{type.suffix})", type, min(a.low, 0), max(a.high, 1))
    # C leaves the sign of fmax(0.0, -0.0) open; adding zero settles it.
    return v.result(f"({name}({a.bare}, {b.bare}) + 0.0{type.suffix})", type, min(a.low, b.low), max(a.high, b.high))


def _ratio(_: Random, a: Value, b: Value) -> Value:
    type = v.common(a.type, b.type)
    if math.inf in (a.size, b.size):
        return Value(f"({a} / {b})", type, -math.inf, math.inf)
    return v.result(f"({a} / ({absolute(v.cast(b, type))} + 1))", type, -a.size, a.size)


PLAIN: tuple[Operator, ...] = (_binary, _binary, _scaled)
_ANY = (*PLAIN, _choice, _clamp, _distance, _absolute_difference)
_INTEGER = (*_ANY, _bits, _complement, _shift, _shift, _by_constant, _by_constant, _guarded_division, _average)
_REAL = (*_ANY, _negation, _rounding, _rounding, _root, _root, _extremum, _ratio)


def combine(rng: Random, operands: Sequence[Value], rich: bool = False) -> Value:
    """An expression over the operands: sums and products, or with `rich` any operator."""
    if len(operands) == 1:
        return operands[0]
    cut = rng.randrange(1, len(operands))
    a, b = combine(rng, operands[:cut], rich), combine(rng, operands[cut:], rich)
    if b.type.real and not a.type.real:
        a, b = b, a
    # Some operators repeat an operand, which would make the text grow exponentially.
    if not rich or len(a.text) + len(b.text) > 90 or a.text == b.text or v.BOOL in (a.type, b.type):
        return rng.choice(PLAIN)(rng, a, b)
    return rng.choice(_REAL if a.type.real else _INTEGER)(rng, a, b)


def fit(rng: Random, value: Value, place: Value) -> Value:
    """`value`, reduced so that assigning it keeps `place` within its range."""
    type = place.type
    if type == v.BOOL or (type.real and math.isinf(value.size) and math.isfinite(place.size)):
        return Value(f"({threshold(rng, value)})", v.I32, 0, 1)
    if type.real:
        if value.within(place.low, place.high):
            return value
        return v.arithmetic(value, "*", v.constant(2.0 ** -math.ceil(math.log2(value.size / place.high)), type))
    if value.type.real:
        value = v.cast(value, type)
    if value.within(place.low, place.high) or (place.low, place.high) == (type.low, type.high):
        return v.cast(value, type) if rng.random() < 0.3 else value
    bits = int(place.high + 1).bit_length() - 1
    excess = int(value.size).bit_length() - bits + 1
    if excess < 8 and (place.low < 0 or value.low >= 0):
        return v.shift_right(value, excess) if rng.random() < 0.7 else v.divide(value, "/", 2**excess + 1)
    return v.bitwise(value, "&", v.constant(2**bits - 1, v.I32 if bits < 32 else v.I64))


def threshold(rng: Random, value: Value, share: float | None = None) -> str:
    """A comparison with a constant that holds for about `share` of the range."""
    if not value.type.real and value.high - value.low < 3:
        return f"{value} != 0"
    low, high = (-16, 16) if value.size == math.inf else (0, 127) if value.type == v.CHAR else (value.low, value.high)
    share = share or rng.choice((0.02, 0.3, 0.5, 0.5, 0.98))
    below = rng.random() < 0.5
    limit = low + (high - low) * (share if below else 1 - share)
    limit = round(limit, 2) if value.type.real else min(max(int(limit), int(low) + 1), int(high) - 1)
    return f"{value} {rng.choice(('<', '<=') if below else ('>', '>='))} {v.constant(limit, value.type)}"
