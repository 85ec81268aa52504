"""Memory accesses in the forms that analysis works on. An origin is a pointer that no iteration changes.

strided   origin          (offset, stride)        origin + offset + stride * iteration
indexed   origin, i       (offset, scale)         origin + offset + scale * i
          Further entries: "checked" if an exit keeps it clear of all strided stores; a number r if i is the
          iteration divided by r, plus a constant.
packed    origin, cursor  (offset, stride)        origin + offset + size * cursor, where the carried cursor starts at 0
                                                  and counts the accesses made; stride is the most bytes per iteration
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from polyvec.ir.build import add, binary, compare, const, convert, mul, sub
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Limit, Loop, Store
from polyvec.ir.polynomial import COUNT, Polynomial, moved
from polyvec.ir.ranges import value_range
from polyvec.ir.source import Site
from polyvec.ir.types import BYTES, U64, Type

MAX_TABLE_BYTES = 1 << 19


@dataclass(frozen=True)
class Access:
    node: Expr | Store  # The load or the store.
    address: Expr
    type: Type
    guard: Expr
    site: Site
    writes: bool

    @property
    def origin(self) -> Expr:
        return self.address.args[0]

    @cached_property
    def base(self) -> Expr:
        """The user's pointer or array that the address is derived from."""
        return base_of(self.origin)

    @property
    def offset(self) -> int:
        return int(self.address.data[0])

    @property
    def stride(self) -> int:
        return 0 if self.address.op == "indexed" else int(self.address.data[1])

    @property
    def regular(self) -> bool:
        return self.address.op == "strided"

    @property
    def repeats(self) -> int:
        return next((entry for entry in self.address.data[2:] if isinstance(entry, int)), 1)

    @property
    def is_member(self) -> bool:
        """For a cell: whether the source names it as a member of a struct."""
        return (self.node.args[0] if isinstance(self.node, Expr) else self.node.address).op == "field"

    @cached_property
    def extent(self) -> tuple[int, int] | None:
        """The bytes from the origin that iteration 0 may touch, if known. They move by at most `stride`."""
        if self.address.op != "indexed":
            return self.offset, self.offset + (self.type.bytes if self.regular else self.stride)
        low, high = sorted(self.address.data[1] * end for end in value_range(self.address.args[1]))
        return (self.offset + low, self.offset + high + self.type.bytes) if high - low <= MAX_TABLE_BYTES else None


def span(access: Access) -> tuple[Expr, Expr]:
    """The lowest address that COUNT iterations may touch, and the number of bytes from there, as integers."""
    assert access.extent
    low, high = access.extent
    travel = mul(sub(COUNT, const(1, U64)), const(abs(access.stride), U64))
    start = add(convert(access.origin, U64), const(low, U64))
    return sub(start, travel) if access.stride < 0 else start, add(travel, const(high - low, U64))


def within(access: Access, start: Expr, size: int) -> Limit:
    """How long a strided access stays inside the `size` bytes at the integer address `start`."""
    position = sub(add(convert(access.origin, U64), const(access.offset, U64)), start)
    last = const(size - access.type.bytes, U64)
    room = sub(last, position) if access.stride > 0 else position
    steps = add(binary("div", room, const(abs(access.stride), U64)), const(1, U64)) if access.stride else const(-1, U64)
    return Limit(compare("le", position, last), steps)


def within_object(access: Access) -> Limit | None:
    """The same for the named object that it is in, if the size of that is known."""
    base = access.base
    if not access.regular or base.op != "object" or (base.data.size or 0) < access.type.bytes or base.data.aliased:
        return None
    return within(access, convert(base, U64), base.data.size)


class Apart(NamedTuple):
    """The assumption that `first` in iteration k and `second` in iteration k + d share no byte.

    It covers each d in `distances`; with None, every d.
    """

    first: Access
    second: Access
    distances: range | None = None


def base_of(pointer: Expr) -> Expr:
    while pointer.op in ("index", "field", "decay", "convert") and pointer.args[0].type.kind == "pointer":
        pointer = pointer.args[0]
    return pointer


def origin_and_offset(address: Expr, start: Polynomial) -> tuple[Expr, int]:
    """Splits a fixed address into its constant part and an origin, which is the same for equal polynomials."""
    symbolic = start.without_constant()
    bases = [atom for atom in symbolic.atoms if atom.type.kind == "pointer" and symbolic.terms.get((atom,)) == 1]
    if len(bases) != 1 or base_of(address).op == "convert":
        return convert(symbolic.expression(U64), BYTES), start.constant
    return moved(bases[0], symbolic - Polynomial.of(bases[0])), start.constant


@lru_cache(maxsize=4096)
def access_of(node: Expr | Store) -> Access:
    if isinstance(node, Store):
        return Access(node, node.address, node.value.type, node.guard, node.site, True)
    return Access(node, node.args[0], node.type, node.args[1], node.data, False)


def accesses(loop: Loop) -> list[Access]:
    """In the order of execution."""
    return list(map(access_of, loop.references()))
