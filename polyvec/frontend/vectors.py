"""x86 intrinsics to IR. Loads, stores and ways to build a vector become plain IR on values with lanes, and the rest
stay calls. Each is known by its name, since what the headers make of it differs between compilers."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from pycparser import c_ast

from polyvec.frontend.ctype import DOUBLE, FLOAT, INT, VOID, CType, arithmetic, vector
from polyvec.frontend.library import library_call
from polyvec.frontend.places import Place, Value
from polyvec.frontend.scope import Symbol
from polyvec.ir.build import bitcast, const, convert, value_of
from polyvec.ir.expr import Expr
from polyvec.ir.source import Refusal
from polyvec.ir.types import BYTES, C_NAMES, I32, U32, U64, Type
from polyvec.ir.vectors import built, lane, shuffled, splat
from polyvec.machine.meanings import SHIFT, named
from polyvec.machine.twins import VECTORS, intrinsics, scaled, stem

if TYPE_CHECKING:
    from polyvec.frontend.expressions import Expressions

_LONG_LONG = arithmetic("long long")
_SCALARS = {"int": INT, "long long": _LONG_LONG, "float": FLOAT, "double": DOUBLE}
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "&": "and", "|": "or", "^": "xor"}
_MMX = re.compile(r"_mm_(?:(?:cvtsi\d\dx?|setzero)_si\d\dx?|set1_epi64)")  # These are named like SSE's.
_NOTHING = Value(const(0, I32), VOID)
_Reader = Callable[["_Call", re.Match[str]], Value]
_READERS: dict[str, _Reader] = {}


def _reads(pattern: str) -> Callable[[_Reader], _Reader]:
    """Registers the meaning of the intrinsics whose names, without their width, match."""
    return lambda reader: _READERS.setdefault(pattern, reader)


@cache
def _reader(name: str) -> tuple[_Reader, re.Match[str]] | None:
    matches = ((reader, re.fullmatch(pattern, stem(name))) for pattern, reader in _READERS.items())
    return next(((reader, match) for reader, match in matches if match), None)


def vector_call(lowering: "Expressions", name: str, node: c_ast.FuncCall) -> Value | None:
    """None unless it is an intrinsic that is modelled."""
    if not lowering.scope.file.unit.has_intrinsics:
        return None
    if name.startswith(("_mm_", "_mm256_")):
        if _MMX.fullmatch(name) or (name not in intrinsics() and not _reader(name)):
            raise Refusal(f"it uses {name}, which polyvec does not model")
        return _intrinsic_call(lowering, name, lowering.values(node.args.exprs if node.args else []), node)
    return None


def uses_intrinsics(lowering: "Expressions") -> bool:
    has_header = lowering.scope.file.unit.has_intrinsics
    return has_header and any(word.startswith("_mm") for word in lowering.home.syntax.mentions)


def without_cast(argument: c_ast.Node) -> c_ast.Node:
    """By which reports name the access."""
    return argument.expr if isinstance(argument, c_ast.Cast) else argument


def is_vector_table(lowering: "Expressions", symbol: Symbol) -> bool:
    """Whether a static local is a vector's worth of constants, and so as good as an automatic one."""
    type = symbol.type
    is_table = type.kind == "array" and type.element.const and not type.element.volatile and symbol.initializer
    return bool(lowering.scope.file.unit.has_intrinsics and is_table and type.layout and type.layout[0] in (16, 32))


def _intrinsic_call(lowering: "Expressions", name: str, arguments: list[Value], node: c_ast.Node) -> Value:
    call = _Call(lowering, name, arguments, node)
    found = _reader(name)
    return found[0](call, found[1]) if found else call.plain(name, arguments)


def vector_operation(lowering: "Expressions", op: str, left: Value, right: Value) -> Value:
    """An operator of GNU C between two vectors of one type."""
    type = left.type.scalar if left.type.kind == "vector" else U64
    suffix = _suffix(type) if type.kind == "float" else "epi64" if op in "+-" else f"si{8 * type.bytes}"
    name = f"{_prefix(type.bytes)}{_OPERATORS.get(op)}_{suffix}"
    if left.type.plain != right.type.plain or name not in intrinsics():
        raise Refusal(f"it applies {op} to a vector")
    return _Call(lowering, name, [], c_ast.EmptyStatement()).plain(name, [left, right])


def _prefix(size: int) -> str:
    return "_mm_" if size == 16 else f"_mm{8 * size}_"


def _suffix(type: Type) -> str:
    return "ps" if type.size == 4 else "pd"


def _element(word: str) -> Type:
    """For the part of a name that gives a type, such as ps, sd, epi16 or si64."""
    if found := re.search(r"[iu](\d+)", word):
        return Type("uint", min(8, int(found[1]) // 8))
    return U64 if word == "si" else (DOUBLE if "d" in word else FLOAT).scalar


class _Call:
    def __init__(self, lowering: "Expressions", name: str, arguments: list[Value], node: c_ast.Node) -> None:
        self.lowering, self.name, self.arguments, self.node = lowering, name, arguments, node
        self.size = 32 if name.startswith("_mm256") else 16

    def plain(self, name: str, arguments: Sequence[Value | int]) -> Value:
        result, parameters = intrinsics()[name].signature
        given = (Value(const(x, I32), INT) if isinstance(x, int) else x for x in arguments)
        args = [self.lowering.converted(x, _named(type)).expr for x, type in zip(given, parameters, strict=True)]
        if parameters[-1] == "int" and not SHIFT.fullmatch(stem(name)) and "cvt" not in name:
            args[-1] = const(self.immediate(Value(args[-1], INT)) & 255, I32)
        return Value(Expr("intrinsic", _named(result).scalar, tuple(args), named(name)), _named(result))

    def immediate(self, value: Value | None = None) -> int:
        number = value_of((value or self.arguments[-1]).expr)
        if number is None:
            raise Refusal(f"the last argument of {self.name} is not a plain constant")
        return int(number)

    def result(self, value: Expr) -> Value:
        kind = "__m128i" if value.type.kind != "float" else "__m128" if value.type.size == 4 else "__m128d"
        type = vector(scaled(kind, value.type.bytes))
        return Value(bitcast(value, type.scalar), type)

    def whole(self, element: Type, size: int | None = None) -> Type:
        return element.times((size or self.size) // element.size)

    def viewed(self, number: int, element: Type) -> Expr:
        value = self.arguments[number].expr
        return bitcast(value, self.whole(element, value.type.bytes))

    def scalar(self, number: int, element: Type) -> Expr:
        value = self.arguments[number].expr
        signed = element.signed if element.is_integer and not value.type.is_integer else element
        return convert(convert(value, signed), element)

    def place(self, type: Type, number: int = 0) -> Place:
        """Intrinsics may touch memory of any type."""
        self.lowering.uses_unions = True
        given = self.arguments[number]
        if given.type.kind != "pointer" or given.type.element.volatile:
            raise Refusal(f"it passes {self.name} something other than a plain pointer")
        held = self.result(const(0, type)).type if type.lanes > 1 else arithmetic(C_NAMES[type])
        return Place(convert(given.expr, BYTES), held)

    def load(self, type: Type, number: int = 0) -> Expr:
        return bitcast(self.lowering.read(self.place(type, number), self._address(number)).expr, type)

    def store(self, value: Expr) -> Value:
        place = self.place(value.type)
        self.lowering.write(place, Value(bitcast(value, place.type.scalar), place.type), self._address(0))
        return _NOTHING

    def _address(self, number: int) -> c_ast.Node:
        return without_cast(self.node.args.exprs[number])

    def inserted(self, whole: Expr, scalar: Expr, at: int) -> Value:
        lanes = whole.type.lanes
        return self.result(shuffled(whole, splat(scalar, whole.type), [i + lanes * (i == at) for i in range(lanes)]))

    def in_lowest_lane(self, scalar: Expr) -> Value:
        type = self.whole(scalar.type)
        return self.result(built([scalar, *[const(0, scalar.type)] * (type.lanes - 1)], type))


def _named(type: str) -> CType:
    return vector(type) if type in VECTORS else _SCALARS[type]


@_reads(r"(?:loadu?|lddqu)_(si|p[sd])")
def _load(call: _Call, found: re.Match[str]) -> Value:
    bits = re.search(r"_si(16|32|64)$", call.name)
    if bits:
        return call.in_lowest_lane(call.load(_element(bits[0])))
    return call.result(call.load(call.whole(_element(found[1]))))


@_reads(r"storeu?_(si|p[sd])")
def _store(call: _Call, found: re.Match[str]) -> Value:
    bits = re.search(r"_si(16|32|64)$", call.name)
    return call.store(lane(call.viewed(1, _element(bits[0])), 0) if bits else call.arguments[1].expr)


@_reads(r"loadl_(epi64)|load_(s[sd])")
def _load_low(call: _Call, found: re.Match[str]) -> Value:
    return call.in_lowest_lane(call.load(_element(found[1] or found[2])))


@_reads(r"load([lh])_p([di])")
def _load_half(call: _Call, found: re.Match[str]) -> Value:
    both = call.inserted(call.viewed(0, U64), call.load(U64, 1), int(found[1] == "h"))
    return call.result(bitcast(both.expr, call.arguments[0].expr.type))


@_reads(r"store([lh])_(?:epi64|p[di])|store_(s[sd])")
def _store_part(call: _Call, found: re.Match[str]) -> Value:
    return call.store(lane(call.viewed(1, _element(found[2]) if found[2] else U64), int(found[1] == "h")))


@_reads(r"(?:load1|loaddup)_(p[sd])|load_(p[sd])1|broadcast_(s[sd])")
def _load_everywhere(call: _Call, found: re.Match[str]) -> Value:
    element = _element(next(filter(None, found.groups())))
    return call.result(splat(call.load(element), call.whole(element)))


@_reads(r"loadr_(p[sd])")
def _load_reversed(call: _Call, found: re.Match[str]) -> Value:
    value = call.load(call.whole(_element(found[1])))
    return call.result(shuffled(value, value, range(value.type.lanes)[::-1]))


@_reads(r"store(r|1|)_p[sd]1?")
def _store_shuffled(call: _Call, found: re.Match[str]) -> Value:
    value = call.arguments[1].expr
    return call.store(shuffled(value, value, [at * (found[1] == "r") for at in range(value.type.lanes)[::-1]]))


@_reads(r"set1_(epi\d+|p[sd])x?|set_(p[sd])1")
def _set_all(call: _Call, found: re.Match[str]) -> Value:
    element = _element(found[1] or found[2])
    return call.result(splat(call.scalar(0, element), call.whole(element)))


@_reads(r"set(r?)_(epi(?:8|16|32|64x)|p[sd])")
def _set_each(call: _Call, found: re.Match[str]) -> Value:
    element = _element(found[2])
    scalars = [call.scalar(number, element) for number in range(len(call.arguments))]
    return call.result(built(scalars if found[1] else scalars[::-1], call.whole(element)))


@_reads(r"set_(s[sd])|cvt(si32|si64)x?_si")
def _set_lowest(call: _Call, found: re.Match[str]) -> Value:
    return call.in_lowest_lane(call.scalar(0, _element(found[1] or found[2])))


@_reads(r"(?:setzero|undefined)_(si|p[sd])")
def _set_zero(call: _Call, found: re.Match[str]) -> Value:
    return call.result(const(0, call.whole(_element(found[1]))))


@_reads(r"cast(?:si|p[sd])\d*_(si|p[sd])\d*")
def _cast(call: _Call, found: re.Match[str]) -> Value:
    value = call.viewed(0, _element(found[1]))
    size = 16 if call.name.endswith("128") else call.size
    return call.result(shuffled(value, value, [at % value.type.lanes for at in range(size // value.type.size)]))


@_reads(r"extract_(epi\d+|ps)|cvtsi\d+_(si)(?:64x)?|cvts([sd])_f\d+")
def _extract(call: _Call, found: re.Match[str]) -> Value:
    if found[3]:
        type = FLOAT if found[3] == "s" else DOUBLE
        return Value(lane(call.arguments[0].expr, 0), type)
    view = call.viewed(0, U32 if found[1] == "ps" else _element(call.name.rpartition("_")[2]))
    type = _LONG_LONG if view.type.size == 8 else INT
    return Value(convert(lane(view, call.immediate() % view.type.lanes if found[1] else 0), type.scalar), type)


@_reads(r"insert_(epi\d+)")
def _insert(call: _Call, found: re.Match[str]) -> Value:
    view = call.viewed(0, _element(found[1]))
    return call.inserted(view, call.scalar(1, view.type.element), call.immediate() % view.type.lanes)


def _blocks(call: _Call, x: Expr, y: Expr, numbers: Sequence[int]) -> Value:
    """Blocks of 128 bits from two vectors. A vector of one block stands for two."""
    lanes = 16 // x.type.size
    if x.type != y.type:
        y = shuffled(y, y, [*range(lanes)] * 2)
    return call.result(shuffled(x, y, [number * lanes + at for number in numbers for at in range(lanes)]))


@_reads(r"(extract|insert)[if]128_(?:si|p[sd])")
def _move_block(call: _Call, found: re.Match[str]) -> Value:
    x, high = call.arguments[0].expr, call.immediate() & 1
    if found[1] == "extract":
        return _blocks(call, x, x, [high])
    return _blocks(call, x, call.arguments[1].expr, [0, 2] if high else [2, 1])


@_reads(r"set(r?)_m128[id]?|(broadcast)si128_si")
def _join(call: _Call, found: re.Match[str]) -> Value:
    return _blocks(call, call.arguments[0].expr, call.arguments[-1].expr, [0, 1] if found[1] or found[2] else [1, 0])


@_reads(r"permute2[xf]128_(?:si|p[sd])|permute(4x64)_(?:epi64|pd)")
def _permute(call: _Call, found: re.Match[str]) -> Value:
    x, control = call.arguments[0].expr, call.immediate()
    if found[1]:
        return call.result(shuffled(x, x, [control >> 2 * at & 3 for at in range(4)]))
    if control & 0x88:
        raise Refusal(f"it clears half of a vector with {call.name}")
    return _blocks(call, x, call.arguments[1].expr, [control & 3, control >> 4 & 3])


@_reads(r"cmplt_(epi\d+)")
def _less(call: _Call, found: re.Match[str]) -> Value:
    return call.plain(f"_mm_cmpgt_{found[1]}", call.arguments[::-1])


@_reads(r"(floor|ceil)_([ps][sd])")
def _round(call: _Call, found: re.Match[str]) -> Value:
    return call.plain(f"{_prefix(call.size)}round_{found[2]}", [*call.arguments, 1 if found[1] == "floor" else 2])


@_reads(r"b(s[lr]li)_(?:si|epi128)")
def _shift_bytes(call: _Call, found: re.Match[str]) -> Value:
    return call.plain(f"{_prefix(call.size)}{found[1]}_si{8 * call.size}", call.arguments)


@_reads(r"test_(all_zeros|all_ones|mix_ones_zeros)")
def _test(call: _Call, found: re.Match[str]) -> Value:
    ones = [call.result(splat(const(-1, U64), call.whole(U64)))] * (found[1] == "all_ones")
    letters = {"all_zeros": "z", "all_ones": "c"}.get(found[1], "nzc")
    return call.plain(f"_mm_test{letters}_si128", [*call.arguments, *ones])


@_reads(r"popcnt_u(32|64)")
def _population(call: _Call, found: re.Match[str]) -> Value:
    count, _ = library_call("popcount" + "ll" * (found[1] == "64"), call.arguments, call.lowering.semantics)
    return call.lowering.converted(count, INT if found[1] == "32" else _LONG_LONG)


@_reads(r"prefetch")
def _prefetch(call: _Call, found: re.Match[str]) -> Value:
    return _NOTHING
