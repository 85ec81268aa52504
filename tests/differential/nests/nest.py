"""A kernel of nests under construction."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from random import Random
from typing import Any

from .. import values as v
from ..expressions import ORDERINGS, combine, threshold
from ..kernel import Data, Function
from ..values import Type, Value
from .tree import LEAVE, Access, Array, Branch, For, Helper, Index, Node, Place, Statement, as_index

# A sum of MOST_WORK (driver.h) terms of this size stays within _GROWN.
_SMALL_TERM = 2**10
_GROWN = 2**30 + 2**16
_ELEMENTS = (*[v.F64] * 9, *[v.F32] * 7, v.I32, v.I32, v.I32, v.U8, v.I16, *v.INTEGERS)
_WIDER = {v.F32: v.F64, v.U8: v.I32, v.I8: v.I32, v.I16: v.I32, v.U16: v.U32, v.I32: v.I64, v.U32: v.U64}
_COUNTERS = (*[(v.I32, v.I32)] * 9, (v.I64, v.I64), (v.I64, v.I32), (v.I32, v.I64), (v.U32, v.U32))
_COUNTERS_AND_BOUNDS = (*_COUNTERS, (v.SIZE, v.SIZE), (v.SIZE, v.SIZE), (v.SIZE, v.U32))
_FORMS = ("flat", "flat", "flat", "fixed", "fixed", "fixed", "variable", "variable", "pointers")


class Nest(Function):
    """Families say what is computed. `noise` is how often that is spoilt, by an offset, a step or a statement."""

    kind = "nests"

    def __init__(self, name: str, rng: Random, families: list[str], integers_only: bool) -> None:
        super().__init__(name, rng, families)
        self.body: list[Node] = []
        self.accesses: list[Access] = []
        self.sizes: dict[str, Data] = {}
        self.locals: dict[str, str] = {}  # Declarations at the top of the function.
        self.counters: list[Index] = []  # Of the open loops.
        self.noise = rng.choice((0, 0, 0, 0.03, 0.06, 0.15))
        self.home = rng.choice(["parameter"] * 8 + ["field", "field", "global", "static"])
        self.counter_type, self.bound_type = rng.choice(_COUNTERS_AND_BOUNDS)
        self.counters_declared = rng.choice(("inside", "inside", "inside", "outside", "outside", "live"))
        self.brackets = rng.random() < 0.5  # Parameters are written as arrays.
        self.element = rng.choice([type for type in _ELEMENTS if not (integers_only and type.real)])
        self.wide = _WIDER.get(self.element, self.element) if self.chance(0.2) else self.element
        self.n, self.m, self.p = map(self._size, rng.choice(("nmp", "nmp", "nmp", "nnn", "nmn", "nnp")))
        self._form = rng.choice(_FORMS)
        self._special_reals = self.chance(0.08)
        self._fancy = rng.choice((0, 0, 0.3, 0.8))  # How often a loop is not spelled plainly.
        self._block = self.body

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    @contextmanager
    def quiet(self) -> Iterator[None]:
        """For code that must be exactly as the family wrote it."""
        noise, self.noise = self.noise, 0
        yield
        self.noise = noise

    # Data

    def _scalar_home(self) -> str:
        return self.home.replace("static", "global") if self.chance(0.6) else "parameter"

    def _size(self, name: str, home: str | None = None) -> Index:
        if name not in self.sizes:
            home = home or ("constant" if name in "mp" and self.chance(0.08) else self._scalar_home())
            text = str(self.rng.choice((3, 4, 5, 8, 12, 16, 17))) if home == "constant" else self._spell(name, home)
            self.sizes[name] = Data(name, self.bound_type, 0, 0, home, text, False, False)
        return Index(name, size=name, excess=1)

    def _limits(self, type: Type) -> tuple[float, float]:
        if type.real:
            return (-math.inf, math.inf) if self._special_reals else (-1, 1)
        return (-31, 31) if type in (v.I32, v.I64) else (type.low, type.high)

    def array(
        self,
        rank: int,
        type: Type | None = None,
        *,
        written: bool = False,
        grows: bool = False,
        limits: tuple[float, float] | None = None,
        fill: str = "DATA",
    ) -> Array:
        type = type or self.element
        form = "flat" if rank == 1 else self.rng.choice(_FORMS) if self.chance(0.1) else self._form
        form = "flat" if form == "pointers" and rank > 2 else form
        home = "parameter" if form == "variable" or self.chance(0.1) else self.home
        if home == "static":
            form, home = ("fixed" if rank > 1 else form), ("static" if rank < 3 else "global")
        name, grows = self.fresh("a" if written else "b"), grows and type in (v.I32, v.I64)
        limits = limits or self._limits(type)
        array = Array(name, type, *limits, home, self._spell(name, home), True, written, fill, grows or fill != "DATA")
        array.rank, array.form, array.grows = rank, form, grows
        self.data.append(array)
        if form == "pointers":
            self.data.append(Data(f"{name}_rows", v.U64, 0, 0, "table", "", True, False, "ROWS", True))
        return array

    def arrays(self, rank: int | None = None) -> list[Array]:
        return [a for a in self.data if isinstance(a, Array) and a.fill == "DATA" and rank in (None, a.rank)]

    def input(self, rank: int) -> Array:
        """Mostly a new array; else one that the kernel has, and perhaps writes."""
        known = self.arrays(rank)
        shared = self.chance(self.noise * 2 + 0.3 * (len(self.families) > 1))
        return self.rng.choice(known) if known and shared else self.array(rank)

    def output(self, rank: int) -> Array:
        if self.wide in (v.I32, v.I64) and self.chance(0.35):
            return self.array(rank, self.wide, written=True, limits=(self.wide.low, self.wide.high))
        return self.array(rank, self.wide, written=True, grows=self.chance(0.7))

    def _place(self, text: str, type: Type, limits: tuple[float, float], grows: bool) -> Place:
        if type.real:
            limits = -math.inf, math.inf
        return Place(text, type, *((-_GROWN, _GROWN) if grows else limits), Value(text, type, *limits), grows)

    def at(self, array: Array, *subscripts: Index | int) -> Place:
        shifted = (self.shift(index) if self.chance(self.noise) else index for index in map(as_index, subscripts))
        access = Access(array, tuple(shifted))
        if access not in self.accesses:
            self.accesses.append(access)
        return self._place(f"@{self.accesses.index(access)}@", array.type, (array.low, array.high), array.grows)

    def shift(self, index: Index) -> Index:
        """By a small constant, but not below zero."""
        return index + max(self.rng.choice((-1, -1, -1, 1, 1, 1, -2, 2, -3, 4)), -max(index.least, 0))

    def somewhere(self, array: Array) -> Place:
        """An element that the open loops choose, in any order."""
        pool: list[Index | int] = [*self.counters[-array.rank - 1 :], *[0] * (array.rank - len(self.counters))]
        return self.at(array, *self.rng.sample(pool, array.rank))

    def parameter(self) -> Value:
        if self.chance(0.4):
            return v.constant(self.rng.choice((0.25, 0.3, -0.5)) if self.wide.real else 3, self.wide)
        name, home = self.fresh("x"), self._scalar_home()
        data = Data(name, self.element, *self._limits(self.element), home, self._spell(name, home), False, False)
        self.data.append(data)
        return self._place(data.text, data.type, (data.low, data.high), False)

    def state(self, *, in_memory: bool = False) -> Place:
        """A scalar that lives on after the nests."""
        homes = ["local"] * 5 * (not in_memory) + ["pointer", self.home if self.home == "field" else "global"]
        name, home, grows = self.fresh("v"), self.rng.choice(homes), self.wide in (v.I32, v.I64)
        limits = self._limits(self.wide)
        self.data.append(Data(name, self.wide, *limits, home, self._spell(name, home), False, True, alone=grows))
        return self._place(self.data[-1].text, self.wide, limits, grows)

    def scalar(self, start: Value | None = None, *, here: bool = False) -> Place:
        """A variable that is set at this point. Unless `here`, it may be declared further out, and may live on."""
        start, where = start or v.constant(0, self.wide), 0 if here else self.rng.random()
        if where > 0.8:
            place = self.state()
            self.store(place, start)
            return place
        grows = self.wide in (v.I32, v.I64) and start.size <= _SMALL_TERM
        limits = (-_SMALL_TERM, _SMALL_TERM) if grows else (self.wide.low, self.wide.high)
        place = self._place(self.fresh("w"), self.wide, limits, grows)
        if where > 0.5:
            self.locals[place.text] = f"{self.wide.name} {place};"
            self.add(self.assign(place.holds, start), essential=True)
        else:
            self.add(f"{self.wide.name} {self.assign(place.holds, start)}", declares=place.text, essential=True)
        return place

    def scratch(self, length: Index) -> str:
        """Declares a local array, which holds any value of the wide type."""
        name = self.fresh("w")
        room = str(length) if not length.base or self.chance(0.4) else "72"
        dry = f"REQUIRE({room} > 0 && {length} <= {room});"
        self.add(f"{self.wide.name} {name}[{room}];", declares=name, dry=dry, essential=True)
        return name

    def scratch_at(self, name: str, index: Index | int) -> Place:
        return self._place(f"{name}[{index}]", self.wide, (self.wide.low, self.wide.high), False)

    def choose_dimensions(self) -> None:
        """Once all accesses are known."""
        arrays = [array for array in self.data if isinstance(array, Array) and array.rank > 1]
        fixed = self.rng.choice((20, 25, 36) if any(array.rank > 2 for array in arrays) else (72, 75, 80, 128))
        by_size = self.chance(0.7)
        for array in arrays:
            for axis in range(1, array.rank):
                used = [access.subscripts[axis] for access in self.accesses if access.array is array]
                sizes = sorted({index.size or "" for index in used})
                if array.form == "fixed":
                    text = str(fixed)
                elif by_size and array.form == "flat" and any(sizes):
                    text = sizes[-1]  # Rows overlap if a subscript goes past it.
                elif by_size and array.form == "variable" and len(sizes) == 1 and sizes[0]:
                    text = str(Index(sizes[0]) + max(0, *(index.excess for index in used)))
                else:
                    text = str(self._size(f"{array.name}_{'pitch' if axis == array.rank - 1 else 'height'}"))
                array.dimensions += (text,)

    # Statements

    def add(self, text: str, *, declares: str = "", dry: str = "", essential: bool = False) -> None:
        self._block.append(Statement(text, declares, dry, essential=essential))

    def store(self, place: Place, value: Value) -> None:
        self.add(self.assign(place.holds, value))

    def accumulate(self, place: Place, term: Value, op: str = "+") -> None:
        if place.grows and not term.type.real and term.size <= _SMALL_TERM:
            self.add(f"{place.bare} {op}= {term.bare};")
        elif self.chance(0.15) and op == "+":
            self.store(place, v.arithmetic(term, op, place))
        else:
            self.store(place, v.arithmetic(place, op, term))

    def mix(self, *operands: Value) -> Value:
        """A random expression, scaled so that a real one seldom overflows when it is applied again and again."""
        value = combine(self.rng, operands, rich=self.chance(0.25))
        if not value.type.real or len(operands) == 1:
            return value
        return v.arithmetic(value, "*", v.constant(round(0.9 / len(operands), 2), value.type))

    def on_data(self, value: Value, share: float | None = None) -> str:
        return threshold(self.rng, Value(value.text, value.type, *self._limits(value.type)), share)

    def on_counters(self) -> str:
        a, b = self.rng.choice(self.counters), self.rng.choice(self.counters)
        if a != b:
            return self.rng.choice((f"{a} {self.rng.choice((*ORDERINGS, '==', '!='))} {b}", f"({a} + {b}) % 2 == 0"))
        return self.rng.choice((f"{a} > 2", f"{a} % 3 != 0", f"{a} & 1", f"{a} + 1 < n", f"{a} != 5", f"{a} == 0"))

    def condition(self, share: float | None = None) -> str:
        if not self.arrays() or self.chance(0.4):
            return self.on_counters()
        return self.on_data(self.somewhere(self.rng.choice(self.arrays())), share)

    def disturb(self) -> None:
        """A statement that does not belong to the family's shape."""
        arrays, draw = self.arrays(), self.rng.random()
        if draw < 0.25 or not arrays:
            self.add(f"if ({self.condition(0.03)}) {self.rng.choice(('continue;', 'continue;', 'break;', LEAVE))}")
            return
        value = self.somewhere(self.rng.choice(arrays))
        if value.type.real and self.chance(0.25):
            value = replace(value, text=f"sqrt{value.type.suffix}({value} + 0.999{value.type.suffix})")
        written = [array for array in arrays if array.written]
        with self.when(self.condition()) if self.chance(0.3) else nullcontext():
            place = self.somewhere(self.rng.choice(written)) if written and draw < 0.8 else self.state(in_memory=True)
            self.store(place, self.mix(place, value))

    # Control

    @contextmanager
    def _inside(self, block: list[Node]) -> Iterator[None]:
        outer, self._block = self._block, block
        yield
        self._block = outer

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        self._block.append(branch := Branch(condition))
        with self._inside(branch.body):
            yield

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        branch = self._block[-1]
        assert isinstance(branch, Branch)
        with self._inside(branch.otherwise):
            yield

    @contextmanager
    def helper(self, result: str) -> Iterator[None]:
        """A function that returns the wide type. It sees no local scalar from outside."""
        self._block.append(helper := Helper(result, self.wide, essential=True))
        with self._inside(helper.body):
            yield

    def _spell_loop(self, loop: For) -> None:
        signed = self.counter_type.signed
        if loop.down:
            loop.step = loop.step if signed else 1
            loop.spelling = self.rng.choice(["at least", "at least", "above"] * signed + ["after"] * (loop.step == 1))
        elif self.chance(self._fancy) and not (loop.loaded or loop.pragma):
            ordered = loop.step == 1 and (not loop.low.base or loop.low.size == loop.high.size)
            loop.spelling = self.rng.choice(["at most"] * 2 + ["greater", "shifted", "while"] + ["unequal"] * ordered)
        elif not signed and not loop.pragma and loop.high.offset < 0 and self.chance(0.7):
            loop.spelling = "shifted"
        if self.chance(self._fancy) and not (loop.loaded or loop.pragma):
            loop.addressing = self.rng.choice(["rows"] + ["pointers", "indices"] * (not loop.down))
        loop.outlined = bool(self.counters) and not (loop.outlives or loop.pragma) and self.chance(self._fancy / 8)

    @contextmanager
    def loop(self, low: Index | int, high: Index | int, name: str = "", **details: Any) -> Iterator[Index]:
        """`details` are members of `For`."""
        name = self.fresh("j") if details.get("outlives") else name or "ijkluqr"[len(self.counters)]
        loop = For(name, as_index(low), as_index(high), **details)
        if not loop.loaded:
            loop.step = self.rng.choice((2, 2, 3, 4)) if self.chance(self.noise / 2) else loop.step
            loop.down ^= self.chance(self.noise)
        self._spell_loop(loop)
        counter = Index(name, 0, loop.low.least, loop.high.size, loop.high.excess - 1)
        self._block.append(loop)
        self.counters.append(counter)
        with self._inside(loop.body):
            if self.chance(self.noise):
                self.disturb()
            yield counter
            if self.chance(self.noise):
                self.disturb()
        self.counters.pop()

    @contextmanager
    def time_loop(self, probability: float) -> Iterator[None]:
        """Now and then, a loop around what follows, unless there is one already."""
        wanted = not self.counters and self.chance(probability)
        with self.loop(0, self._size("t"), "step") if wanted else nullcontext():
            yield
