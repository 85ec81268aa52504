"""`memcpy`, `memmove` and `memset` of a few bytes, which is how portable C spells a type pun or an unaligned access."""

from math import gcd

from pycparser import c_ast

from polyvec.frontend.ctype import VOID, CType, arithmetic, pointer
from polyvec.frontend.expressions import Expressions
from polyvec.frontend.places import Place, Value
from polyvec.frontend.vectors import uses_intrinsics, without_cast
from polyvec.ir.access import base_of
from polyvec.ir.build import bitcast, const, convert, index, mul
from polyvec.ir.expr import Expr
from polyvec.ir.source import Refusal
from polyvec.ir.types import BYTES, C_NAMES, I64, U8, Type

COPYING = ("memcpy", "memmove", "memset")
WORD = 8  # Bytes. More are copied only to or from a variable, which compilers take apart too.
MAX_BYTES = 64


def small_copy(lowering: Expressions, name: str, arguments: list[c_ast.Node]) -> Value:
    size = lowering.scope.integer(arguments[2])
    if size is None or not 0 < size <= MAX_BYTES:
        raise Refusal(f"it calls {name} with a size that is not a small constant")
    target, source, _ = lowering.values(arguments)  # Lowering the size too records what it depends on.
    sides = [target] if name == "memset" else [target, source]
    if any(side.type.kind != "pointer" or side.type.element.volatile for side in sides):
        raise Refusal(f"it passes {name} something other than a plain pointer")
    own = [None if uses_intrinsics(lowering) else _members(lowering, side, size) for side in sides]
    if not any(own) and size > WORD:
        raise Refusal(f"it calls {name} on more than {WORD} bytes")
    unit = gcd(size, WORD)
    sizes = next(([part.scalar.bytes for part in parts] for parts in own if parts), [unit] * (size // unit))
    places = [_places(side, parts, sizes) for side, parts in zip(sides, own, strict=True)]
    lowering.uses_unions = True  # Like a member of a union, it may touch memory of any type.
    with lowering.as_a_whole():
        if name == "memset":
            values = [_filled(source.expr, place.type.scalar.unsigned) for place in places[0]]
        else:
            values = [lowering.read(place, without_cast(arguments[1])).expr for place in places[1]]
        for place, value in zip(places[0], values, strict=True):
            lowering.write(place, Value(bitcast(value, place.type.scalar), place.type), without_cast(arguments[0]))
    return lowering.converted(target, pointer(VOID))


def _members(lowering: Expressions, side: Value, size: int) -> list[CType] | None:
    """The types of the numbers that fill the bytes, if other code is likely to use them one by one."""
    base, element = base_of(side.expr), side.type.element
    is_variable = base.op == "object" and (base.data.serial or base.data.size == size)
    if not (is_variable or (element.record and size <= WORD)) or not element.layout:
        return None
    if size % element.layout[0] or (element.record and element.record.has_union):
        return None
    parts = [place.type.plain for place in lowering.scalars(Place(side.expr, element))]
    parts *= size // element.layout[0]
    is_dense = sum(part.scalar.bytes for part in parts) == size
    return parts if is_dense and all(part.kind == "arithmetic" for part in parts) else None


def _places(side: Value, own: list[CType] | None, sizes: list[int]) -> list[Place]:
    """An address of characters tells the printer that the place may be unaligned, or of another type."""
    if not own or [part.scalar.bytes for part in own] != sizes:
        own = [arithmetic(C_NAMES[Type("uint", size)]) for size in sizes]
    places, offset = [], 0
    for part, size in zip(own, sizes, strict=True):
        start = convert(side.expr, part.address if size == 1 else BYTES)
        places.append(Place(index(start, const(offset, I64), 1), part))
        offset += size
    return places


def _filled(byte: Expr, word: Type) -> Expr:
    return mul(convert(convert(byte, U8), word), const(word.maximum // 255, word))
