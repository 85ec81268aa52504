"""C types, and expressions that carry their range of values, so that none can have undefined behaviour."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Type:
    name: str
    bits: int
    low: float
    high: float

    @property
    def real(self) -> bool:
        return self.high == math.inf

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def suffix(self) -> str:
        """Ends the names of libm's functions and of literals."""
        return "f" if self == F32 else ""


def _pair(signed: str, unsigned: str, bits: int) -> tuple[Type, Type]:
    return Type(signed, bits, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1), Type(unsigned, bits, 0, 2**bits - 1)


I8, U8 = _pair("int8_t", "uint8_t", 8)
I16, U16 = _pair("short", "uint16_t", 16)
I32, U32 = _pair("int", "unsigned", 32)
I64, U64 = _pair("long", "uint64_t", 64)
SIZE = replace(U64, name="size_t")
CHAR = Type("char", 8, -128, 255)  # Signed on x86, unsigned on Arm.
BOOL = Type("_Bool", 8, 0, 1)
F32 = Type("float", 32, -math.inf, math.inf)
F64 = Type("double", 64, -math.inf, math.inf)
INTEGERS = (I8, U8, I16, U16, I32, U32, I64, U64)
REALS = (F32, F64)


@dataclass(frozen=True)
class Value:
    """An expression that is safe as an operand. An infinite range also admits NaN."""

    text: str
    type: Type
    low: float
    high: float

    def __str__(self) -> str:
        return self.text

    @property
    def bare(self) -> str:
        """The text without its outer parentheses."""
        depth = 0
        for char in self.text[:-1]:
            depth += (char == "(") - (char == ")")
            if depth == 0:
                return self.text
        return self.text[1:-1] if depth else self.text

    @property
    def size(self) -> float:
        return max(-self.low, self.high)

    def within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high


def constant(number: float, type: Type = I32) -> Value:
    if type.real:
        text = f"{float(number)!r}{type.suffix}"
    else:
        type = promoted(type)
        text = f"{number}{'' if type.signed else 'u'}{'l' if type.bits == 64 else ''}"
    return Value(f"({text})" if number < 0 else text, type, number, number)


def promoted(type: Type) -> Type:
    return I32 if type.bits < 32 else type


def common(a: Type, b: Type) -> Type:
    """The usual arithmetic conversions, on LP64."""
    return max(promoted(a), promoted(b), key=lambda t: (t.real, t.bits, not t.signed))


def _holds(type: Type) -> tuple[float, float]:
    return (0, 127) if type == CHAR else (type.low, type.high)


def result(text: str, type: Type, low: float, high: float) -> Value:
    """A value of `type`, which may be anything if the exact range would wrap or overflow."""
    fits = max(-low, high) < 1e30 if type.real else _holds(type)[0] <= low and high <= _holds(type)[1]
    return Value(text, type, low, high) if fits else Value(text, type, type.low, type.high)


def cast(value: Value, type: Type) -> Value:
    if value.type == type:
        return value
    if type == BOOL:
        return Value(f"({value} != 0)", I32, 0, 1)
    if type.real or not value.type.real:
        return result(f"({type.name}){value}", type, value.low, value.high)
    low, high = _holds(type)
    # The margin covers rounding, which the ranges ignore.
    if value.within(low * 0.99, high * 0.99):
        return result(f"({type.name}){value}", type, math.floor(value.low * 1.001), math.ceil(value.high * 1.001))
    low, high = max(low, -(2**20)), min(high, 2**40 - 1)
    text = f"({value} >= {low} && {value} < {high + 1} ? ({type.name}){value} : 0)"
    return Value(text, promoted(type), low, high)


def balanced(a: Value, b: Value) -> tuple[Value, Value]:
    """The operands, cast where the implicit conversion would draw -Wsign-compare."""
    type = common(a.type, b.type)
    if type.signed:
        return a, b
    return (cast(a, type) if a.type.signed else a), (cast(b, type) if b.type.signed else b)


def arithmetic(a: Value, op: str, b: Value) -> Value:
    """`+`, `-` or `*`; made unsigned where the signed operation could overflow."""
    type = common(a.type, b.type)
    text = f"({a} {op} {b})"
    if math.inf in (a.size, b.size):
        return Value(text, type, -math.inf, math.inf)
    ends = [{"+": x + y, "-": x - y, "*": x * y}[op] for x in (a.low, a.high) for y in (b.low, b.high)]
    if type.signed and not type.low <= min(ends) <= max(ends) <= type.high:
        return arithmetic(cast(a, U64 if type.bits == 64 else U32), op, b)
    return result(text, type, min(ends), max(ends))


def bitwise(a: Value, op: str, b: Value) -> Value:
    type, text = common(a.type, b.type), f"({a} {op} {b})"
    if op == "&" and b.low >= 0:
        return Value(text, type, 0, b.high)
    limit = 2 ** int(max(a.high, b.high, -a.low - 1, -b.low - 1)).bit_length()
    return result(text, type, 0 if min(a.low, b.low) >= 0 else -limit, limit - 1)


def shift_right(a: Value, count: int) -> Value:
    return Value(f"({a} >> {count})", promoted(a.type), int(a.low) >> count, int(a.high) >> count)


def divide(a: Value, op: str, divisor: int) -> Value:
    """Integer `/` or `%` by a positive constant."""
    text, type = f"({a} {op} {divisor})", promoted(a.type)
    if op == "/":
        return Value(text, type, min(a.low, 0) // divisor, max(a.high, 0) // divisor)
    return Value(text, type, 1 - divisor if a.low < 0 else 0, divisor - 1)


def select(condition: str, a: Value, b: Value) -> Value:
    a, b = balanced(a, b)
    return result(f"({condition} ? {a} : {b})", common(a.type, b.type), min(a.low, b.low), max(a.high, b.high))


def compare(a: Value, op: str, b: Value) -> str:
    a, b = balanced(a, b)
    return f"{a} {op} {b}"
