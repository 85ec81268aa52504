"""How the recipes for single loops see a group of lanes inside a nest.

What is the same in all lanes is computed where it is needed, since the loops around the group may change it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from polyvec.ir.access import Access
from polyvec.ir.affine import expression, polynomial
from polyvec.ir.build import Rewriter, add, const, convert, displaced, index, mul, temporary
from polyvec.ir.expr import Expr, Search
from polyvec.ir.loop import Loop, Region
from polyvec.ir.nest import Array
from polyvec.ir.polynomial import ITERATION, Polynomial, at_start
from polyvec.ir.stmt import Assign
from polyvec.ir.types import BYTES, C_SIZES, I64, U64, pointer_to
from polyvec.machine.targets import Machine
from polyvec.plan.code import Code
from polyvec.plan.frame import Frame
from polyvec.plan.scalars import Scalars
from polyvec.plan.vector.lanes import Lanes
from polyvec.plan.vector.registers import Wide


class CodeInPlace(Code):
    def is_fixed(self, value: Expr) -> bool:
        return value.op == "const" or (value.op in ("bitcast", "convert") and self.is_fixed(value.args[0]))

    def fixed(self, value: Expr, name: str = "t") -> Expr:
        if value.op == "var" or (self.is_fixed(value) and value.type.lanes == 1):
            return value
        key = value, False
        if key not in self.known:
            self.known[key] = temporary(name, value.type)
            self.body.append(Assign(self.known[key], value))
        found: Expr = self.known[key]
        return self.named(found, value.data if value.op == "mul" else None)


class GroupFrame(Frame):
    """An origin is the address for lane 0, and ITERATION is 0."""

    def __init__(self, region: Region) -> None:
        super().__init__(Loop(region))
        self.vectors: set[Expr] = set()
        self.loaded: set[Expr] = set()  # Scalars that come straight from memory.
        self.varies = Search(lambda node: node.op in ("load", "induction") or node in self.vectors)
        self.speculates = True
        self._from_zero = Rewriter({ITERATION: const(0, U64)})

    def address(self, access: Access, position: Expr, scale: int, extra: int = 0) -> Expr:
        position, offset = convert(self._from_zero(position), I64), access.offset + extra
        if access.origin.op == "const":
            return convert(add(mul(position, const(scale, I64)), const(offset, I64)), access.address.type)
        size = C_SIZES.get(access.origin.type.target)
        if size and not scale % size and not offset % size:
            return index(access.origin, add(mul(position, const(scale // size, I64)), const(offset // size, I64)), size)
        return displaced(access.origin, add(mul(position, const(scale, I64)), const(offset, I64)))

    def as_integer(self, access: Access, position: Expr) -> Expr:
        distance = mul(convert(self._from_zero(position), U64), const(access.address.data[1], U64))
        return add(add(convert(access.origin, U64), const(access.offset, U64)), distance)


class GroupLanes(Lanes):
    def __init__(self, machine: Machine, code: Code, frame: GroupFrame, width: int) -> None:
        super().__init__(machine, code, frame, width)
        self._loaded = frame.loaded
        self._from_data = Search(lambda node: node.op == "load" or node in frame.vectors)

    def wide(self, node: Expr) -> Wide:
        value = super().wide(node)
        for part in value.parts * (node.op == "mul" and self.varies(node)):
            self.code.named(part, node.data)
        return value

    def _widened(self, node: Expr) -> Wide:
        """A load can fill all lanes by itself, so arithmetic on it is cheaper afterwards than before."""
        r = self.r
        plain = node.op in ("add", "sub", "mul") and node.type.kind == "float" and r.machine.supports("avx2")
        if not plain or self.varies(node) or self._loaded.isdisjoint(node.args):
            return super()._widened(node)
        parts = [self.kept(self.wide(x).parts[0]) if x in self._loaded else self.wide(x).parts[0] for x in node.args]
        return Wide(node.type, (self.code.named(r.op(node.op, *parts), node.data),) * r.count(node.type))

    def kept(self, register: Expr) -> Expr:
        """In a register, and in this form: GCC would repeat a load for each use, or go back to scalars."""
        return self.code.value(Expr("helper", register.type, (register,), "KEEP"))

    def scalars(self, lane: int) -> Scalars:
        return Scalars(self.code, self.frame, const(lane, U64), lambda node: self._extracted(node, lane))

    def _induction(self, node: Expr) -> Wide:
        r, lanes = self.r, self.r.lanes(node.type)
        first = r.splat(self.invariant(at_start(node)))
        steps = ([node.args[1].data * (at * lanes + lane) for lane in range(lanes)] for at in range(len(first.parts)))
        parts = (r.op("add", part, r.constants(row, part.type)) for part, row in zip(first.parts, steps, strict=True))
        return Wide(node.type, tuple(parts))

    def _is_cheap(self, node: Expr) -> bool:
        return (not self._from_data(node) and node.type.kind not in ("float", "bool")) or super()._is_cheap(node)


@dataclass(frozen=True)
class Addresses:
    """Turns elements into pointers."""

    origin: Callable[[Array], Expr]

    def offset(self, array: Array, subscripts: list[Polynomial]) -> Polynomial:
        """In bytes, from the origin or from the row."""
        parts = zip(subscripts[array.rows :], array.pitches[array.rows :], strict=True)
        return sum((subscript * polynomial(pitch) for subscript, pitch in parts), Polynomial())

    def pointer(self, element: Expr, subscripts: list[Polynomial]) -> Expr:
        array: Array = element.data
        start = self.origin(array)
        if array.rows:
            slot = index(convert(start, BYTES), expression(subscripts[0] * 8), 1)
            start = Expr("fetch", element.type if element.type.target else BYTES, (convert(slot, pointer_to()),), None)
        offset, size = self.offset(array, subscripts), C_SIZES.get(element.type.target)
        if size and (whole := offset.divided(size)):
            return index(convert(start, element.type), expression(whole), size)
        return convert(index(convert(start, BYTES), expression(offset), 1), element.type)
