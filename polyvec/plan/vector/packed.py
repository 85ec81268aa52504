"""Recipes for compaction and expansion."""

from functools import reduce

from polyvec.ir.access import access_of
from polyvec.ir.build import add, binary, bitcast, compare, const, convert, index, mul, select, sub
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Store
from polyvec.ir.stmt import Assign, Evaluate, If, Stmt, Write
from polyvec.ir.types import BYTES, I32, U32, U64, pointer_to
from polyvec.plan.code import local_array
from polyvec.plan.vector.lanes import Lanes
from polyvec.plan.vector.registers import Wide, lane_type

BUFFERED = 256  # Elements that are collected before they are copied out.


def _population(bits: Expr) -> Expr:
    return Expr("call", U64, (bits,), "popcountl")


def advanced(lanes: Lanes, cursor: Expr, guards: tuple[Expr, ...]) -> Expr:
    counts = (_population(lanes.masks.bits(lanes.mask(lanes.condition(guard)))) for guard in guards)
    return lanes.code.value(reduce(add, counts, cursor))


def _permuted(lanes: Lanes, register: Expr, mask: Expr, compressing: bool) -> Expr | None:
    """With AVX2: moves 32-bit lanes as a table says, which has a digit per lane for each mask."""
    r, words = lanes.r, U32.times(8)
    found = r.find("permute", U32, register.type.bytes) if register.type.size >= 4 else None
    if not found or r.machine.has_mask_registers:
        return None
    chosen = [[lane for lane in range(8) if bits >> lane & 1] for bits in range(256)]
    table = tuple(
        sum(lane << 4 * at if compressing else at << 4 * lane for at, lane in enumerate(row)) for row in chosen
    )
    bits = lanes.narrower(8).masks.part_bits(bitcast(mask, words), I32)
    digits = r.code.value(Expr("load", U32, (index(Expr("table", pointer_to("unsigned"), (), table), bits, 4),)))
    indices = r.op("shr", r.splat_register(digits, words), r.constants(range(0, 32, 4), words))
    return bitcast(r.call(found, words, bitcast(register, words), indices), register.type)


def _flattened(lanes: Lanes, store: Store) -> tuple[Wide, Wide]:
    """The values that an iteration may store, and their mask, in the order of the stores."""
    type = store.value.type
    if store.value.op != "bundle":
        return lanes.wide(store.value), lanes.mask(lanes.condition(store.guard), type.size)
    ones, zero = const(-1, type.signed), const(0, type.signed)
    flags = lanes.r.interleaved([lanes.wide(select(guard, ones, zero)) for guard in store.guard.args])
    if lanes.r.machine.has_mask_registers:
        flags = lanes.masks.compare("lt", flags, Wide(zero.type, lanes.r.splat(zero).parts * len(store.guard.args)))
    return lanes.r.interleaved([lanes.wide(value) for value in store.value.args]), flags


class Compaction:
    """Whole registers go to a buffer, since in the user's array they would overwrite more than the original does."""

    def __init__(self, lanes: Lanes, store: Store) -> None:
        self.store, self.type = store, U64 if store.value.type.kind == "pointer" else store.value.type
        most = access_of(store).stride // self.type.size * lanes.width
        self.buffer = local_array("kept", self.type, BUFFERED + most + lanes.r.register(self.type).lanes)
        self.filled = lanes.code.variable("filled", const(0, U64))
        self.cursor = store.address.args[1]
        destination = lanes.frame.address(access_of(store), sub(self.cursor, self.filled), self.type.size)
        copy = Expr("call", BYTES, (destination, self.buffer, mul(self.filled, const(self.type.size, U64))), "memcpy")
        self.flush: tuple[Stmt, ...] = (Evaluate(copy), Assign(self.filled, const(0, U64)))

    def flush_from(self, least: int, probability: float) -> If:
        return If(compare("ge", self.filled, const(least, U64)), self.flush, (), probability, misses=probability)

    def collect(self, lanes: Lanes) -> Expr:
        """Gives the new number of elements in the buffer."""
        r, code, type, filled = lanes.r, lanes.code, self.type, self.filled
        values, mask = _flattened(lanes, self.store)
        memory = code.memory
        for part, flags in zip(values.parts, mask.parts, strict=True):
            bits = lanes.masks.part_bits(flags, type)
            found = r.find("compress", lane_type(type))
            dense = (
                r.call(found, part.type, convert(bits, flags.type), part)
                if found
                else _permuted(lanes, part, flags, True)
            )
            if dense:
                code.emit(Write(index(self.buffer, filled, type.size), dense))
                filled = code.value(add(filled, _population(bits)))
                continue
            for lane in range(r.lanes(type)):
                code.emit(Write(index(self.buffer, filled, type.size), r.extract(part, lane, type)))
                filled = code.value(add(filled, binary("and", binary("shr", bits, const(lane, U64)), const(1, U64))))
        code.memory = memory
        return filled


def expansion(lanes: Lanes, load: Expr) -> Wide:
    r, code, access, type = lanes.r, lanes.code, access_of(load), load.type
    position = access.address.args[1]
    parts = []
    for flags in lanes.mask(lanes.condition(access.guard), type.size).parts:
        bits = lanes.masks.part_bits(flags, type)
        address, count = lanes.frame.address(access, position, type.size), code.value(_population(bits))
        if found := r.find("expand_load", lane_type(type)):
            part = r.call(found, r.register(type), convert(bits, flags.type), address)
        elif r.register(type).bytes == 32 and type.size >= 4 and not r.machine.has_mask_registers:
            dense = lanes.masks.load(address, type, lanes.masks.first_lanes(count, type))
            part = _permuted(lanes, dense, flags, False) or dense
        else:
            part = _expanded_by_lane(lanes, load, position, bits)
        parts.append(part)
        position = code.value(add(position, count))
    return Wide(type, tuple(parts))


def _expanded_by_lane(lanes: Lanes, load: Expr, position: Expr, bits: Expr) -> Expr:
    values = []
    for lane in range(lanes.r.lanes(load.type)):
        bit = lanes.code.value(binary("and", binary("shr", bits, const(lane, U64)), const(1, U64)))
        address = lanes.frame.as_integer(access_of(load), position)
        values.append(lanes.read_if(compare("ne", bit, const(0, U64)), address, load))
        position = lanes.code.value(add(position, bit))
    return lanes.r.build_register(values, lanes.r.register(load.type))
