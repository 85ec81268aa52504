"""Loops over the lanes that a mask selects, with vectors passed through local arrays."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from polyvec.ir.build import binary, bitcast, compare, const, convert, index, sub, temporary
from polyvec.ir.expr import Expr
from polyvec.ir.stmt import Assign, Evaluate, While, Write
from polyvec.ir.types import U64, Type
from polyvec.plan.code import Code, local_array
from polyvec.plan.vector.registers import Wide

if TYPE_CHECKING:
    from polyvec.plan.vector.lanes import Lanes

# Compilers swap neighbouring stores, and then the CPU cannot merge them: unaligned, they take twice as long.
IN_ORDER = Evaluate(Expr("helper", U64, (), "IN_ORDER"))


def write_registers(lanes: "Lanes", value: Wide, address: Callable[[int], Expr]) -> None:
    """Stores the lanes side by side. `address` takes a number of bytes."""
    size = lanes.r.lanes(value.type) * value.type.size
    for number, part in enumerate(value.parts):
        if size < 16:
            word = Type("uint", size)
            part = Expr("lane", word, (bitcast(part, word.times(16 // size)),), 0)
        lanes.code.body += [IN_ORDER] * (number > 0)
        lanes.code.emit(Write(address(number * size), part))


def spilled(lanes: "Lanes", value: Wide) -> Callable[[Expr], Expr]:
    """Puts the lanes in a local array, and gives a way to read the lane with a computed number."""
    type, array = U64 if value.type.kind == "pointer" else value.type, in_array(lanes, value)
    return lambda lane: convert(Expr("load", type, (index(array, lane, type.size),)), value.type)


def in_array(lanes: "Lanes", value: Wide) -> Expr:
    type = U64 if value.type.kind == "pointer" else value.type
    array = local_array("lanes", type, len(value.parts) * lanes.r.lanes(type))
    memory = lanes.code.memory
    write_registers(lanes, value, lambda offset: index(array, const(offset // type.size, U64), type.size))
    lanes.code.memory = memory
    return array


def for_each_lane(lanes: "Lanes", condition: Expr, expected: float, body: Callable[[Expr], None]) -> None:
    """Runs the body, with the lane's number, for the lanes in which the condition holds."""
    for_each_bit(lanes.code, lanes.masks.bits(lanes.mask(condition)), expected, body)


def for_each_bit(code: Code, bits: Expr, expected: float, body: Callable[[Expr], None]) -> None:
    pending, lane = temporary("pending", U64), temporary("lane", U64)
    code.emit(Assign(pending, bits))
    with code.block() as block:
        code.emit(Assign(lane, Expr("call", U64, (pending,), "ctzl")))
        body(lane)
        code.emit(Assign(pending, binary("and", pending, sub(pending, const(1, U64)))))
    code.emit(While(compare("ne", pending, const(0, U64)), tuple(block), expected))


def called_where(lanes: "Lanes", call: Expr, condition: Expr, expected: float) -> Wide:
    """A library call in the lanes where the condition holds. The others are 0."""
    r, size, memory = lanes.r, call.type.size, lanes.code.memory
    arguments = [spilled(lanes, lanes.wide(argument)) for argument in call.args]
    results = local_array("results", call.type, r.width)

    def at(offset: int) -> Expr:
        return index(results, const(offset // size, U64), size)

    def one(lane: Expr) -> None:
        value = Expr("call", call.type, tuple(argument(lane) for argument in arguments), call.data)
        lanes.code.emit(Write(index(results, lane, size), value))

    write_registers(lanes, r.splat(const(0, call.type)), at)
    for_each_lane(lanes, condition, expected, one)
    count = r.lanes(call.type)
    value = Wide(call.type, tuple(r.raw(at(first * size), call.type, count, "t") for first in range(0, r.width, count)))
    lanes.code.memory = memory
    return value
