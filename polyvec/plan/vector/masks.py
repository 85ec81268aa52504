"""Conditions in each lane: all-ones lanes of a vector, or with AVX-512, bits of a mask register.

A mask is a Wide whose type gives the size of the lanes that it lines up with.
"""

from functools import reduce

from polyvec.ir.build import add, binary, bitcast, compare, const, convert, select
from polyvec.ir.expr import Expr
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Evaluate
from polyvec.ir.types import F32, F64, I32, U8, U32, U64, Type
from polyvec.machine.intrinsics import PREDICATES
from polyvec.plan.vector.conversions import converted, saturated, signed_view
from polyvec.plan.vector.registers import Registers, Wide, lane_type


def masks_for(r: Registers) -> "Masks":
    return BitMasks(r) if r.machine.has_mask_registers else Masks(r)


class Masks:
    def __init__(self, r: Registers) -> None:
        self.r = r

    def compare(self, op: str, x: Wide, y: Wide) -> Wide:
        def part(a: Expr, b: Expr) -> Expr:
            operands = (a, b) if op == "eq" else (signed_view(a, x.type), signed_view(b, x.type))
            return self.r.op(op, *operands, type=a.type.unsigned)

        return self.r.each(x.type.signed, part, x, y)

    def splat(self, condition: Expr, size: int) -> Wide:
        type = Type("int", size)
        return self.r.splat(self.r.code.value(select(condition, const(-1, type), const(0, type))))

    def logic(self, op: str, *masks: Wide) -> Wide:
        return Wide(
            masks[0].type, tuple(self.r.op(op, *parts) for parts in zip(*(m.parts for m in masks), strict=True))
        )

    def resized(self, mask: Wide, size: int) -> Wide:
        type = Type("int", size)
        packs = size < mask.type.size <= 4
        return (saturated(self.r, mask, type) if packs else None) or converted(self.r, mask, type)

    def select(self, mask: Wide, x: Wide, y: Wide) -> Wide:
        r = self.r
        as_float = {4: F32, 8: F64}.get(x.type.size)
        found = as_float and r.find("select", as_float)

        def part(m: Expr, a: Expr, b: Expr) -> Expr:
            a, b = bitcast(a, m.type), bitcast(b, m.type)
            if self._is_zero(b) or self._is_zero(a):
                return r.op("and", m, a) if self._is_zero(b) else r.op("and", r.op("not", m), b)
            if as_float and found:
                view = as_float.times(m.type.lanes)
                return r.call(found, view, *(bitcast(operand, view) for operand in (b, a, m)))
            return r.op("or", r.op("and", m, a), r.op("and", r.op("not", m), b))

        return r.each(x.type, part, mask, x, y)

    def _is_zero(self, part: Expr) -> bool:
        part = part.args[0] if part.op == "bitcast" else part
        return part is self.r.splat_register(const(0, part.type.element), part.type)

    def part_bits(self, part: Expr, type: Type) -> Expr:
        """One bit for each lane that is in use, as an unsigned long."""
        r, lanes = self.r, self.r.lanes(type)
        if type.size == 2 and r.find("sign_bits", U8):
            part = saturated(Registers(r.machine, r.code, lanes), Wide(type.signed, (part,)), Type("int", 1)).parts[0]  # type: ignore[union-attr]
            type = U8
        view = {1: U8, 4: F32, 8: F64}.get(type.size, type)
        if found := r.find("sign_bits", view, part.type.bytes):
            bits = convert(r.call(found, U32, bitcast(part, view.times(part.type.lanes))), U64)
            return r.code.value(binary("and", bits, const((1 << lanes) - 1, U64)) if lanes < part.type.lanes else bits)
        total = r.find("add_lanes", type.unsigned)
        assert total
        bits = const(0, U64)
        for first in range(0, lanes, 8):
            weights = [
                1 << lane - first if first <= lane < min(first + 8, lanes) else 0 for lane in range(part.type.lanes)
            ]
            summed = r.call(total, type.unsigned, r.op("and", part, r.constants(weights, part.type)))
            bits = r.code.value(binary("or", bits, binary("shl", convert(summed, U64), const(first, U64))))
        return bits

    def bits(self, mask: Wide) -> Expr:
        if self.r.width > 64:
            raise Refusal("a mask does not fit a machine word")
        lanes = self.r.lanes(mask.type)
        shifted = (
            binary("shl", self.part_bits(part, mask.type), const(at * lanes, U64)) for at, part in enumerate(mask.parts)
        )
        return self.r.code.value(reduce(lambda x, y: binary("or", x, y), shifted))

    def uniformly(self, mask: Wide, value: bool) -> Expr:
        """Whether every lane has this value."""
        merged = reduce(lambda x, y: self.r.op("and" if value else "or", x, y), mask.parts)
        return compare(
            "eq", self.part_bits(merged, mask.type), const((1 << self.r.lanes(mask.type)) - 1 if value else 0, U64)
        )

    def first_lanes(self, count: Expr, type: Type) -> Expr:
        """A part in which the first `count` lanes are set."""
        r, register = self.r, self.r.register(type.unsigned)
        numbers, limit = r.constants(range(register.lanes), register), r.splat_register(count, register)
        return r.op("lt", signed_view(numbers, type.signed), signed_view(limit, type.signed), type=register)

    def can_access(self, type: Type) -> bool:
        """Whether there are masked loads and stores."""
        return bool(self.r.find("masked_load", lane_type(type))) and self.r.register(type).lanes == self.r.lanes(type)

    def load(self, address: Expr, type: Type, part: Expr) -> Expr:
        found = self.r.find("masked_load", lane_type(type))
        assert found
        return self.r.call(found, self.r.register(type), address, part)

    def store(self, address: Expr, type: Type, part: Expr, value: Expr) -> None:
        found = self.r.find("mask_store", lane_type(type)) or self.r.find("masked_store", lane_type(type))
        self.r.code.emit(Evaluate(Expr("intrinsic", I32, (address, part, value), found)))


class BitMasks(Masks):
    """A part is an unsigned integer, in which the bits past the lanes in use mean nothing."""

    def _word(self, type: Type) -> Type:
        return Type("uint", max(1, self.r.register(type).lanes // 8))

    def compare(self, op: str, x: Wide, y: Wide) -> Wide:
        found = self.r.find("mask_compare", U64 if x.type.kind == "pointer" else x.type)
        assert found
        predicate = const(PREDICATES["float" if x.type.kind == "float" else "integer"][op], I32)
        parts = (self.r.call(found, self._word(x.type), a, b, predicate) for a, b in zip(x.parts, y.parts, strict=True))
        return Wide(x.type.signed, tuple(parts))

    def splat(self, condition: Expr, size: int) -> Wide:
        type = Type("int", size)
        part = select(condition, const(-1, self._word(type)), const(0, self._word(type)))
        return Wide(type, (self.r.code.value(part),) * self.r.count(type))

    def resized(self, mask: Wide, size: int) -> Wide:
        type, value = Type("int", size), self.r.code.value
        old, new, word = self.r.lanes(mask.type), self.r.lanes(type), self._word(type)
        parts = []
        for first in range(0, self.r.width, new):
            if new <= old:
                source = mask.parts[first // old]
                parts.append(value(convert(value(binary("shr", source, const(first % old, source.type))), word)))
            else:
                pieces = (self.part_bits(mask.parts[(first + at) // old], mask.type) for at in range(0, new, old))
                shifted = (binary("shl", piece, const(number * old, U64)) for number, piece in enumerate(pieces))
                parts.append(value(convert(reduce(add, shifted), word)))
        return Wide(type, tuple(parts))

    def select(self, mask: Wide, x: Wide, y: Wide) -> Wide:
        found = self.r.find("mask_select", lane_type(x.type))
        assert found
        return self.r.each(x.type, lambda m, a, b: self.r.call(found, a.type, m, b, a), mask, x, y)

    def _in_use(self, part: Expr, type: Type) -> Expr:
        return self.r.code.value(binary("and", part, const((1 << self.r.lanes(type)) - 1, part.type)))

    def part_bits(self, part: Expr, type: Type) -> Expr:
        return self.r.code.value(convert(self._in_use(part, type), U64))

    def can_access(self, type: Type) -> bool:
        return True

    def load(self, address: Expr, type: Type, part: Expr) -> Expr:
        found = self.r.find("mask_load", lane_type(type))
        assert found
        return self.r.call(found, self.r.register(type), self._in_use(part, type), address)

    def store(self, address: Expr, type: Type, part: Expr, value: Expr) -> None:
        super().store(address, type, self._in_use(part, type), value)
