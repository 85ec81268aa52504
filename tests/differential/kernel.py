"""A kernel under construction: its loop, its data, and the statements that families add."""

import math
from dataclasses import dataclass, field
from random import Random

from . import values as v
from .expressions import combine, fit
from .spellings import Loop
from .values import Type, Value

MOST_TRIPS = 8192  # Above every count that driver.c uses.
_TYPES = (*v.INTEGERS, v.CHAR, v.BOOL, v.I32, v.I32, v.I32, v.U8, v.I16, *[v.F32] * 6, v.F64, v.F64)


@dataclass(eq=False)
class Data:
    """An array or a scalar. Its values stay within low..high, which is what lets data of one range overlap."""

    name: str
    type: Type
    low: float
    high: float
    home: str  # parameter, field, global, static (an array at file scope), local, or pointer (a scalar in memory)
    text: str
    array: bool
    written: bool
    fill: str = "DATA"  # See driver.h.
    alone: bool = False  # Never overlaps other data.
    fields: int = 0  # An array of structs with this many members.
    touched: list[tuple[str, str]] = field(default_factory=list)  # An index, and the condition on `i` for it.

    def value(self, text: str) -> Value:
        return Value(text, self.type, self.low, self.high)


class Function:
    """What the kinds of kernels share."""

    kind: str  # One of KINDS.

    def __init__(self, name: str, rng: Random, families: list[str]) -> None:
        self.name, self.rng, self.families = name, rng, families
        self.data: list[Data] = []
        self.seed = rng.getrandbits(32)  # Of its cases, which are then the same when it runs alone.
        self.restrict = rng.random() < 0.25
        self._serial = 0

    def fresh(self, stem: str) -> str:
        self._serial += 1
        return f"{stem}{self._serial}"

    def _spell(self, name: str, home: str) -> str:
        if home in ("global", "static", "constant"):
            return f"{self.name}_{name}"
        return {"field": f"s->{name}", "pointer": f"(*{name})"}.get(home, name)

    def assign(self, place: Value, value: Value) -> str:
        text = fit(self.rng, value, place).bare
        for op in "+-*&|^":
            right = text.removeprefix(f"{place} {op} ")
            if right != text and self.rng.random() < 0.7:
                return f"{place.bare} {op}= {right};"
        return f"{place.bare} = {text};"


class Kernel(Function):
    kind = "loops"

    def __init__(self, name: str, rng: Random, loop: Loop, families: list[str], integers_only: bool) -> None:
        super().__init__(name, rng, families)
        self.loop = loop
        self.helpers: list[str] = []
        self.statements: list[str] = []  # Each can be dropped without making the others invalid.
        self.prologue: list[str] = []
        self.epilogue: list[str] = []
        self.cursors: dict[str, tuple[Data, int]] = {}
        self.overshoot = 0  # How far the stated bound lies past the data.
        self.counter_lives = rng.random() < 0.4
        self.post_increment = rng.random() < 0.6
        self.home = rng.choice(["parameter"] * 6 + ["field", "field", "global", "static"])
        self.fixed_n = rng.choice((4, 7, 8, 16, 17, 31, 33, 64, 100, 257)) if rng.random() < 0.06 else 0
        home = self.home.replace("static", "global") if rng.random() < 0.6 else "parameter"
        home = "constant" if self.fixed_n else home
        self.n = self._spell("n", home)
        self.bound = Data("n", loop.bound_type, 0, 0, home, self.n, False, False)
        self.counter = Value("i", loop.type, 0, MOST_TRIPS)
        pool = [type for type in _TYPES if not (integers_only and type.real)]
        self.types = rng.choices(pool, k=rng.choice((1, 1, 1, 2, 2, 3)))
        self._special_reals = rng.random() < 0.35
        self._signed_bits = {32: rng.choice((10, 14, 24, 31)), 64: rng.choice((14, 40, 63))}

    def add(self, *lines: str) -> None:
        self.statements.append("\n".join(lines))

    def type(self) -> Type:
        return self.rng.choice(self.types)

    def integer_type(self) -> Type:
        return self.rng.choice([type for type in self.types if type in v.INTEGERS] or v.INTEGERS)

    def range(self, type: Type) -> tuple[float, float]:
        if type.real:
            return (-math.inf, math.inf) if self._special_reals else (-16, 16)
        if type in (v.I32, v.I64):
            limit = 2 ** self._signed_bits[type.bits]
            return -limit, limit - 1
        return type.low, type.high

    def _declare(
        self, stem: str, type: Type, limits: tuple[float, float] | None, home: str, array: bool, written: bool
    ) -> Data:
        name = self.fresh(stem)
        data = Data(name, type, *(limits or self.range(type)), home, self._spell(name, home), array, written)
        self.data.append(data)
        return data

    def array(
        self,
        type: Type | None = None,
        *,
        written: bool = False,
        limits: tuple[float, float] | None = None,
        fill: str = "DATA",
        fields: int = 0,
    ) -> Data:
        home = "parameter" if fields or self.rng.random() < 0.1 else self.home
        data = self._declare("a" if written else "b", type or self.type(), limits, home, True, written)
        data.fill, data.alone, data.fields = fill, fill != "DATA", fields
        return data

    def parameter(self, type: Type | None = None, limits: tuple[float, float] | None = None) -> Value:
        home = self.rng.choice(("parameter", self.home.replace("static", "global")))
        data = self._declare("x", type or self.type(), limits, home, False, False)
        return data.value(data.text)

    def state(
        self, type: Type | None = None, limits: tuple[float, float] | None = None, *, local: bool = False
    ) -> Value:
        """A scalar that lives on after the loop. With `limits`, it only starts within them."""
        homes = ["local"] * 5 + ["pointer", self.home.replace("static", "global").replace("parameter", "local")]
        data = self._declare(
            "v", type or self.type(), limits, "local" if local else self.rng.choice(homes), False, True
        )
        data.alone = limits is not None
        return data.value(data.text)

    def index(self, array: Data, index: str, *, spans: tuple[str, ...] = (), when: str = "1") -> Value:
        """`array[index]`. If the index is not a function of `i`, `n`, `d`, `inc` and `t`, `spans` bound it."""
        array.touched += [(bound.replace(self.n, "n"), when) for bound in spans or (index,)]
        return array.value(f"{array.text}[{index}]")

    def at(self, array: Data, offset: int = 0, stride: int = 1, *, when: str = "1") -> Value:
        """The element `stride * i + offset`; a stride of -1 counts from the end."""
        # An unsigned index would wrap, and a static array has nothing before it.
        if array.home == "static" or not self.loop.type.signed:
            offset = max(offset, -stride * self.loop.first if stride > 0 else 0)
        base = {1: "i", -1: f"{self.n} - 1 - i"}.get(stride, f"{stride} * i")
        element = self.index(array, base + (f" {'+-'[offset < 0]} {abs(offset)}" if offset else ""), when=when)
        if not self.loop.spelling.bumps or stride < 0:
            return element
        cursor = f"p{array.name}" + (f"_{stride}" if stride > 1 else "")
        self.cursors[cursor] = array, stride
        return array.value(f"{cursor}[{offset}]" if offset else f"(*{cursor})")

    def source(self, type: Type | None = None) -> Data:
        """An array that the loop does not write by that name."""
        type = type or self.type()
        known = [d for d in self.data if d.array and not (d.written or d.alone or d.fields) and d.type == type]
        return self.rng.choice(known) if self.rng.random() < len(known) / 3 else self.array(type)

    def load(self, type: Type | None = None) -> Value:
        return self.at(self.source(type), self.rng.choice((0, 0, 0, 0, 1, -1, 2)))

    def output(self, type: Type | None = None) -> Value:
        return self.at(self.array(type, written=True))

    def operand(self, type: Type | None = None) -> Value:
        draw = self.rng.random()
        return self.load(type) if draw < 0.75 else self.parameter(type) if draw < 0.92 else self.counter

    def expression(self, *given: Value, type: Type | None = None, extra: int = 1, rich: bool = False) -> Value:
        """An expression over `given`, or else a load, and up to `extra` more operands."""
        count = self.rng.randint(min(extra, 1), extra)
        operands = [*(given or [self.load(type)]), *(self.operand(type) for _ in range(count))]
        self.rng.shuffle(operands)
        return combine(self.rng, operands, rich)

    def temporary(self, value: Value) -> tuple[str, Value]:
        """A declaration that holds `value`, and the variable."""
        name = self.fresh("t")
        return f"{value.type.name} {name} = {value.bare};", Value(name, value.type, value.low, value.high)
