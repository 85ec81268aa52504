"""The widen recipe: one operation on all lanes. What has no instruction is spelled in operations that do."""

import math
from collections.abc import Sequence

from polyvec.ir.build import add, binary, bitcast, compare, const, convert, mul, neg, select, sub, value_of
from polyvec.ir.expr import Expr
from polyvec.ir.types import F64, I32, U32, Type
from polyvec.machine.intrinsics import vector_math
from polyvec.plan.vector.conversions import saturated, signed_view
from polyvec.plan.vector.registers import Registers, Wide

_PLAIN = ("add", "sub", "mul", "and", "or", "xor", "neg", "not", "shl")


def has_instruction(r: Registers, node: Expr, libmvec: bool) -> bool:
    type = node.type
    if node.op in ("div", "mod") and type.is_integer:
        return value_of(node.args[1]) not in (None, 0, -1)
    if node.op == "operation" and node.data == "saturate":
        return bool(r.find(f"pack_{type.kind}", node.args[0].type if type.size == 2 else type.signed._replace(size=2)))
    if node.op in ("call", "operation"):
        return bool(r.find(node.data, type) or (libmvec and vector_math(r.machine, node.data, r.register(type), 1)))
    return node.op in (*_PLAIN, "shr", "div") or bool(r.find(node.op, type))


def widened(r: Registers, node: Expr, operands: Sequence[Wide], shift: Expr | None = None) -> Wide:
    """For a node that `has_instruction`. A shift by the same amount in all lanes takes that as `shift`."""
    type, op = node.type, node.op
    if op in _PLAIN or op in ("shr", "div", "mod"):

        def part(*registers: Expr) -> Expr:
            seen = registers if op in _PLAIN else [signed_view(register, type) for register in registers]
            return r.op(op, *seen, *([shift] if shift else []))

        return r.each(type, part, *operands)
    if node.data == "saturate":
        result = saturated(r, operands[0], type)
        assert result
        return result
    register = r.register(type)
    found = r.find(node.data or op, type) or vector_math(r.machine, node.data, register, len(operands))
    assert found
    own = type.times(register.lanes)
    return r.each(type, lambda *parts: r.call(found, own, *(bitcast(part, own) for part in parts)), *operands)


def spelled_out(node: Expr) -> Expr | None:
    """The same value from simpler operations, if there is a way."""
    type, args = node.type, node.args
    match node.data if node.op in ("call", "operation") else node.op:
        case "min" | "max":
            return select(compare("lt" if node.op == "min" else "gt", *args), *args)
        case "abs" if type.kind == "float":
            return bitcast(
                binary("and", bitcast(args[0], type.unsigned), const(type.signed.maximum, type.unsigned)), type
            )
        case "abs":
            return select(
                compare("lt", args[0], const(0, type)), convert(neg(convert(args[0], type.unsigned)), type), args[0]
            )
        case "div" if type.size <= 4:
            return _quotient(*args)
        case "mod" if type.size <= 4:
            x, y, quotient = (convert(e, type.unsigned) for e in (*args, _quotient(*args)))
            return convert(sub(x, mul(quotient, y)), type)
        case "popcountl":
            return _population(args[0])
        case "round":  # Adds just under a half, away from zero.
            half = math.nextafter(0.5, 0) if type.size == 8 else 0.5 - 2**-25
            sign = binary("and", bitcast(args[0], type.unsigned), const(1 << type.bits - 1, type.unsigned))
            nudge = bitcast(binary("or", sign, bitcast(const(half, type), type.unsigned)), type)
            return Expr("call", type, (add(args[0], nudge),), "trunc")
    return operation_meaning(node) if node.op == "operation" else None


def _population(x: Expr) -> Expr:
    """Adds neighbouring fields of 1, 2, 4 and more bits."""
    type = x.type

    def down(value: Expr, bits: int) -> Expr:
        return binary("shr", value, const(bits, type))

    def masked(value: Expr, byte: int) -> Expr:
        return binary("and", value, const(type.maximum // 255 * byte, type))

    x = sub(x, masked(down(x, 1), 0x55))
    x = add(masked(x, 0x33), masked(down(x, 2), 0x33))
    x = masked(add(x, down(x, 4)), 0x0F)
    for bits in (8, 16, 32)[: type.size.bit_length() - 1]:
        x = add(x, down(x, bits))
    return binary("and", x, const(0x7F, type))


def _quotient(x: Expr, y: Expr) -> Expr:
    """A double holds both exactly. The added half keeps it right even if the compiler multiplies by a reciprocal."""
    half = select(compare("lt", x, const(0, x.type)), const(-0.5, F64), const(0.5, F64))
    return convert(binary("div", add(convert(x, F64), half), convert(y, F64)), x.type)


def operation_meaning(node: Expr) -> Expr:
    type = node.type
    work: Type = U32 if node.data == "multiply_high" and type.kind == "uint" else I32
    x, y = convert(node.args[0], work), convert(node.args[-1], work)
    if node.data == "average":
        return convert(binary("shr", add(add(x, y), const(1, work)), const(1, work)), type)
    if node.data == "multiply_high":
        return convert(binary("shr", mul(x, y), const(16, work)), type)
    exact = x if node.data == "saturate" else binary(node.data.removeprefix("saturating_"), x, y)
    return convert(binary("max", binary("min", exact, const(type.maximum, work)), const(type.minimum, work)), type)
