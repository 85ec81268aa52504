"""C types, their layout on LP64 targets, and C's conversion rules."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from polyvec.ir.source import Refusal
from polyvec.ir.types import C_SIZES, Type, pointer_to
from polyvec.machine.twins import VECTORS


class CType(NamedTuple):
    kind: Literal["arithmetic", "vector", "pointer", "array", "record", "function", "void", "opaque"]
    name: str = ""  # The spelling of an arithmetic or vector type; what an opaque type is, for a message.
    signed: bool = False
    target: "CType | None" = None
    length: int | None = None
    record: "Record | None" = None
    const: bool = False
    volatile: bool = False
    restrict: bool = False
    # An expression of this type that is valid at the loop, through which a build can check what we took it to be.
    witness: str = ""

    @property
    def is_integer(self) -> bool:
        return self.kind == "arithmetic" and not self.is_float

    @property
    def is_float(self) -> bool:
        return self.kind == "arithmetic" and self.name in ("float", "double")

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("arithmetic", "vector", "pointer")

    @property
    def plain(self) -> "CType":
        qualified = self.const or self.volatile or self.restrict
        return self.with_qualifiers(False, False, False) if qualified else self

    @property
    def element(self) -> "CType":
        """What a pointer points to, or an array holds."""
        assert self.target
        target = self.target.witnessed(f"{self.witness}[0]") if self.witness else self.target
        return target.qualified(self) if self.kind == "array" else target

    def qualified(self, like: "CType") -> "CType":
        if not like.const and not like.volatile:
            return self
        return self.with_qualifiers(self.const or like.const, self.volatile or like.volatile, self.restrict)

    def with_qualifiers(self, const: bool, volatile: bool, restrict: bool) -> "CType":
        return CType(*self[:6], const, volatile, restrict, self.witness)

    def witnessed(self, witness: str) -> "CType":
        return CType(*self[:-1], witness)

    def __eq__(self, other: object) -> bool:
        """Witnesses aside."""
        return isinstance(other, CType) and self[:-1] == other[:-1]

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self[:-1])

    @property
    def address(self) -> Type:
        return pointer_to(self.name if self.kind == "arithmetic" else "")

    @property
    def scalar(self) -> Type:
        if self.kind == "pointer":
            assert self.target
            return self.target.address
        if self.kind == "vector":
            return VECTORS[self.name]
        if self.kind != "arithmetic":
            raise Refusal(f"it computes with {self.name if self.kind == 'opaque' else 'a whole ' + self.kind}")
        return Type("float" if self.is_float else "int" if self.signed else "uint", C_SIZES[self.name])

    @property
    def layout(self) -> tuple[int, int] | None:
        """Size and alignment, if polyvec can compute them."""
        if self.is_scalar:
            size = self.scalar.bytes
            return size, size
        if self.kind == "array" and self.length is not None and (inner := self.element.layout):
            return inner[0] * self.length, inner[1]
        return self.record.layout if self.record else None


@dataclass(eq=False)
class Record:
    """A struct or a union. Members are read on first use; None means that it is incomplete."""

    union: bool
    read_members: Callable[[], list[tuple[str, CType]] | None]
    defined_at: int = 0  # In the unit; known once the members have been read.
    irregular: bool = False  # Alignment was specified, so offsets are left to the compiler.

    @cached_property
    def members(self) -> list[tuple[str, CType]]:
        members = self.read_members()
        if members is None:
            raise Refusal("it uses a struct whose definition cannot be seen")
        return members

    @cached_property
    def offsets(self) -> list[int | None]:
        offsets: list[int | None] = []
        end: int | None = 0
        for _, member in self.members:
            layout = member.layout
            start = (layout or (member.element.layout if member.kind == "array" else None), end)
            offset = None if self.irregular or not start[0] or start[1] is None else _aligned(start[1], start[0][1])
            offsets.append(0 if self.union else offset)
            end = offset + layout[0] if layout and offset is not None else None
        return offsets

    @cached_property
    def layout(self) -> tuple[int, int] | None:
        ends, alignment = [0], 1
        for (_, member), offset in zip(self.members, self.offsets, strict=True):
            layout = member.layout
            if layout is None or offset is None or self.irregular:
                return None
            ends.append(offset + layout[0])
            alignment = max(alignment, layout[1])
        return _aligned(max(ends), alignment), alignment

    @cached_property
    def has_union(self) -> bool:
        """Whether it is one, or has an anonymous one."""
        return self.union or any(not name and type.record and type.record.has_union for name, type in self.members)

    def find(self, name: str) -> tuple[CType, int | None] | None:
        """The type and offset of a member, looking into anonymous ones."""
        for (own, member), offset in zip(self.members, self.offsets, strict=True):
            if own == name:
                return member, offset
            if not own and member.record and (inner := member.record.find(name)):
                return inner[0].qualified(member), None if offset is None or inner[1] is None else offset + inner[1]
        return None


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def arithmetic(name: str, char_is_signed: bool = True) -> CType:
    signed = char_is_signed if name == "char" else not name.startswith(("unsigned", "_Bool"))
    return CType("arithmetic", name, signed)


def vector(name: str) -> CType:
    return CType("vector", name)


def opaque(what: str) -> CType:
    return CType("opaque", what)


def pointer(target: CType) -> CType:
    return CType("pointer", target=target)


VOID = CType("void")
INT, LONG, SIZE, FLOAT, DOUBLE = map(arithmetic, ("int", "long", "unsigned long", "float", "double"))
_RANKS = ["int", "unsigned", "long", "unsigned long", "long long", "unsigned long long", "float", "double"]


def from_specifiers(words: list[str], char_is_signed: bool) -> CType:
    if words == ["void"]:
        return VOID
    if "_Complex" in words or "__int128" in words or {"long", "double"} <= set(words):
        return opaque(f"the type '{' '.join(words)}', which has no vector instructions")
    if words[0] in ("_Bool", "bool"):
        return arithmetic("_Bool")
    core = [word for word in words if word not in ("signed", "unsigned", "int")]
    sign = ["unsigned"] if "unsigned" in words else ["signed"] if "signed" in words and core == ["char"] else []
    name = " ".join(sign + core) or "int"
    return arithmetic(name, char_is_signed) if name in C_SIZES else opaque(f"the type '{' '.join(words)}'")


def promoted(type: CType) -> CType:
    return INT if type.is_integer and type.scalar.size < 4 else type.plain.witnessed("")


def common(x: CType, y: CType) -> CType:
    """The usual arithmetic conversions."""
    if x.kind == "vector":
        return x.plain
    low, high = sorted((promoted(x), promoted(y)), key=lambda type: _RANKS.index(type.name))
    return arithmetic("unsigned long long") if (low.name, high.name) == ("unsigned long", "long long") else high
