"""Value types. An operation computes in its own type: nothing is promoted implicitly."""

import sys
from typing import Literal, NamedTuple

Kind = Literal["bool", "int", "uint", "float", "pointer"]


class Type(NamedTuple):
    kind: Kind
    size: int
    lanes: int = 1
    # For a pointer, the C spelling of the arithmetic type it points to; empty for any other target.
    target: str = ""

    @property
    def bits(self) -> int:
        return 8 * self.size

    @property
    def bytes(self) -> int:
        return self.size * self.lanes

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def minimum(self) -> int:
        return -(1 << 8 * self.size - 1) if self.kind == "int" else 0

    @property
    def maximum(self) -> int:
        return 1 if self.kind == "bool" else (1 << 8 * self.size - (self.kind == "int")) - 1

    @property
    def largest_finite(self) -> float:
        """Stands in for infinity, which -ffinite-math-only makes undefined."""
        return sys.float_info.max if self.size == 8 else float.fromhex("0x1.fffffep127")

    @property
    def element(self) -> "Type":
        return self.times(1)

    @property
    def unsigned(self) -> "Type":
        return Type("uint", self.size, self.lanes)

    @property
    def signed(self) -> "Type":
        return Type("int", self.size, self.lanes)

    def times(self, lanes: int) -> "Type":
        return Type(self.kind, self.size, lanes, self.target)

    def wrap(self, value: int) -> int:
        """The value of this type that is congruent to `value`."""
        minimum = self.minimum
        return (value - minimum) % (1 << 8 * self.size) + minimum

    def holds(self, other: "Type") -> bool:
        """Whether every value of the integer type `other` is a value of this one."""
        return self.minimum <= other.minimum and other.maximum <= self.maximum

    def __str__(self) -> str:
        name = self.kind if self.kind in ("bool", "pointer") else f"{self.kind[0]}{self.bits}"
        return name if self.lanes == 1 else f"{name}x{self.lanes}"


BOOL = Type("bool", 1)
I8, I16, I32, I64 = (Type("int", size) for size in (1, 2, 4, 8))
U8, U16, U32, U64 = (Type("uint", size) for size in (1, 2, 4, 8))
F32, F64 = Type("float", 4), Type("float", 8)

# polyvec handles LP64 targets only.
C_SIZES = {
    "_Bool": 1, "char": 1, "signed char": 1, "unsigned char": 1, "short": 2, "unsigned short": 2, "int": 4,
    "unsigned": 4, "long": 8, "unsigned long": 8, "long long": 8, "unsigned long long": 8, "float": 4, "double": 8,
}  # fmt: skip
C_NAMES = {
    BOOL: "int", I8: "signed char", U8: "unsigned char", I16: "short", U16: "unsigned short", I32: "int",
    U32: "unsigned", I64: "long", U64: "unsigned long", F32: "float", F64: "double",
}  # fmt: skip


def pointer_to(target: str = "") -> Type:
    return Type("pointer", 8, 1, target)


BYTES = pointer_to("char")
