"""Values of a whole group of iterations, spread over machine registers, and how lanes move between them.

Integer registers are unsigned, so that no lane can overflow; an operation that needs the sign casts. A value that
fills less than 16 bytes has the low lanes of a 16-byte register, and the other lanes mean nothing.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from polyvec.ir.build import bitcast, const, convert
from polyvec.ir.expr import Expr
from polyvec.ir.types import F32, I32, U64, Type
from polyvec.machine.intrinsics import Instruction, instruction
from polyvec.machine.targets import Machine
from polyvec.plan.code import Code

Source = tuple[Expr, int]  # A register and one of its lanes.


class Wide(NamedTuple):
    type: Type  # Of one lane.
    parts: tuple[Expr, ...]
    # While memory is unchanged, gives some of the lanes again, from a first lane on and with a load of their own.
    reload: Callable[[int, int], Expr | None] | None = None


def lane_type(type: Type) -> Type:
    return type if type.kind == "float" else type.unsigned


class Registers:
    def __init__(self, machine: Machine, code: Code, width: int) -> None:
        self.machine, self.code, self.width = machine, code, width

    def lanes(self, type: Type) -> int:
        """How many lanes of each register are in use."""
        return min(self.width, self.machine.register_bytes // type.size)

    def count(self, type: Type) -> int:
        return self.width // self.lanes(type)

    def register(self, type: Type, lanes: int | None = None) -> Type:
        return lane_type(type).times(max(lanes or self.lanes(type), 16 // type.size))

    def find(self, operation: str, type: Type, register_bytes: int | None = None) -> Instruction | None:
        return instruction(self.machine, operation, type, register_bytes or self.register(type).bytes)

    def call(self, found: Instruction, result: Type, *arguments: Expr) -> Expr:
        immediates = (const(number, I32) for number in found.immediates)
        return self.code.value(Expr("intrinsic", result, (*arguments, *immediates), found))

    def op(self, name: str, *parts: Expr, type: Type | None = None) -> Expr:
        return self.code.value(Expr(name, type or parts[0].type, parts))

    def each(self, type: Type, operation: Callable[..., Expr], *operands: Wide) -> Wide:
        parts = map(operation, *(operand.parts for operand in operands))
        return Wide(type, tuple(bitcast(part, lane_type(type).times(part.type.bytes // type.size)) for part in parts))

    def splat_register(self, scalar: Expr, register: Type) -> Expr:
        name = scalar.data.name if scalar.op == "var" and scalar.data.name.isidentifier() else "constant"
        return self.code.value(Expr("splat", register, (convert(scalar, register.element),)), name)

    def splat(self, scalar: Expr) -> Wide:
        return Wide(scalar.type, (self.splat_register(scalar, self.register(scalar.type)),) * self.count(scalar.type))

    def build_register(self, scalars: Sequence[Expr], register: Type) -> Expr:
        items = [convert(scalar, register.element) for scalar in scalars]
        if len(set(items)) == 1 and len(items) == register.lanes:
            return self.splat_register(items[0], register)
        items += [const(0, register.element)] * (register.lanes - len(items))
        return self.op("build", *map(self.code.value, items), type=register)

    def blended_loads(self, scalars: Sequence[Expr], register: Type) -> Expr:
        """With AVX2, loading into all lanes needs no shuffle unit, and neither does a blend."""
        if register.bytes == 64:
            half = register.times(register.lanes // 2)
            return self.joined([self.blended_loads(scalars[at : at + half.lanes], half) for at in (0, half.lanes)])
        parts, run = [self.splat_register(scalar, register) for scalar in scalars], 1
        while len(parts) > 1:
            picks = [lane + register.lanes * bool(lane & run) for lane in range(register.lanes)]
            parts, run = (
                [Expr("shuffle", register, pair, tuple(picks)) for pair in zip(parts[::2], parts[1::2], strict=True)],
                2 * run,
            )
            parts = list(map(self.code.value, parts))
        return parts[0]

    def build(self, scalars: Sequence[Expr], loaded: bool = False) -> Wide:
        type, lanes = scalars[0].type, self.lanes(scalars[0].type)
        groups = (scalars[at : at + lanes] for at in range(0, len(scalars), lanes))
        blends = loaded and self.machine.supports("avx2") and type.size >= 4 and lanes * type.size >= 16
        make = self.blended_loads if blends else self.build_register
        return Wide(type, tuple(make(group, self.register(type)) for group in groups))

    def constants(self, numbers: Sequence[int], register: Type) -> Expr:
        return self.build_register([const(number, register.element) for number in numbers], register)

    def extract(self, register: Expr, lane: int, type: Type) -> Expr:
        return self.code.value(convert(self.code.value(Expr("lane", register.type.element, (register,), lane)), type))

    def sources(self, value: Wide) -> list[Source]:
        return [(part, lane) for part in value.parts for lane in range(self.lanes(value.type))]

    def block(self, type: Type) -> int:
        """How many lanes can be rearranged cheaply: 128 bits, unless AVX-512 permutes whole registers of the type."""
        return (
            self.lanes(type)
            if self.machine.has_mask_registers and type.size > 1
            else min(self.lanes(type), 16 // type.size)
        )

    def shuffle(self, x: Expr, y: Expr, indices: Sequence[int]) -> Expr:
        """Across blocks, whole blocks move first and lanes within them second; compilers often miss that."""
        lanes, size = x.type.lanes, x.type.size
        block = 16 // size
        if list(indices) in (list(range(lanes)), list(range(lanes, 2 * lanes))):
            return y if indices[0] else x
        rows = [indices[at : at + block] for at in range(0, len(indices), block)]
        needs = [list(dict.fromkeys(index // block for index in row)) for row in rows]
        crosses = any(source % len(rows) != at for at, need in enumerate(needs) for source in need)
        stepwise = (
            size == 1
            or (size < 8 and not self.machine.has_mask_registers)
            or (size == 8 and self.machine.tuning == "zen3")
        )
        moves_blocks = all(row[0] % block == 0 and list(row) == list(range(row[0], row[0] + block)) for row in rows)
        if (
            len(indices) == lanes
            and crosses
            and stepwise
            and max(map(len, needs)) <= 2
            and not (moves_blocks and size == 8)
        ):
            words = [bitcast(register, U64.times(x.type.bytes // 8)) for register in (x, y)]
            x, y = (
                bitcast(
                    self.shuffle(words[0], words[1], [2 * need[side] + half for need in needs for half in (0, 1)]),
                    x.type,
                )
                for side in (0, -1)
            )
            within = [
                at * block + i % block + lanes * (i // block != needs[at][0])
                for at, row in enumerate(rows)
                for i in row
            ]
            return self.shuffle(x, y, within)
        if size == 4 and len(indices) == lanes and [index // lanes for index in rows[0]] == [0, 0, 1, 1]:
            view = F32.times(lanes)  # Only as floats is this one instruction.
            return bitcast(
                self.code.value(Expr("shuffle", view, (bitcast(x, view), bitcast(y, view)), tuple(indices))), x.type
            )
        return self.code.value(Expr("shuffle", x.type.times(len(indices)), (x, y), tuple(indices)))

    def joined(self, pieces: Sequence[Expr]) -> Expr:
        """Equal registers side by side in a wider one."""
        if len(pieces) == 1:
            return pieces[0]
        low, high = self.joined(pieces[: len(pieces) // 2]), self.joined(pieces[len(pieces) // 2 :])
        double = low.type.times(2 * low.type.lanes)
        found = self.find("join", U64, double.bytes)
        if found is None:
            return self.shuffle(low, high, range(double.lanes))
        return bitcast(
            self.call(found, double.unsigned, *(bitcast(half, half.type.unsigned) for half in (high, low))), double
        )

    def gathered(self, wanted: Sequence[Source | None], lanes: int) -> Expr:
        """A register of `lanes` lanes that starts with the wanted ones. The registers are all of one type."""
        wanted = [*wanted, *[None] * (lanes - len(wanted))]
        registers = list(dict.fromkeys(source[0] for source in wanted if source))
        size = registers[0].type.lanes
        if len(registers) > 2:
            return self._from_many(wanted, registers)
        indices = [source and source[1] + size * registers.index(source[0]) for source in wanted]
        return self.shuffle(registers[0], registers[-1], _filled(indices, size * len(registers)))

    def _from_many(self, wanted: Sequence[Source | None], registers: list[Expr]) -> Expr:
        size = registers[0].type.lanes
        used = [source for source in dict.fromkeys(wanted) if source]
        if len({lane for _, lane in used}) == len(used):  # Blend in place, then permute once.

            def blend(x: Expr, y: Expr) -> Expr:
                return self.shuffle(x, y, [lane + size * ((y, lane) in used) for lane in range(size)])

            blended = reduce(blend, registers)
            return self.gathered([source and (blended, source[1]) for source in wanted], len(wanted))
        first = set(registers[: (len(registers) + 1) // 2])
        sides = [[s if s and (s[0] in first) == side else None for s in wanted] for side in (True, False)]
        x, y = (self.gathered(side, len(wanted)) for side in sides)
        return self.shuffle(x, y, [lane + len(wanted) * bool(source) for lane, source in enumerate(sides[1])])

    def arranged(self, type: Type, wanted: Sequence[Source | None]) -> Wide:
        """Any number of lanes, in as many registers as they take."""
        lanes, physical = self.lanes(type), self.register(type).lanes
        anything, rows = next(filter(None, wanted)), (wanted[at : at + lanes] for at in range(0, len(wanted), lanes))
        return Wide(type, tuple(self.gathered(row if any(row) else [anything], physical) for row in rows))

    def interleaved(self, values: Sequence[Wide]) -> Wide:
        """Lane 0 of each value, then lane 1 of each, and so on."""
        type, count = values[0].type, len(values)
        if count == 1:
            return values[0]
        if count > 2 and count % 2 == 0:
            return self.interleaved([self.interleaved(values[::2]), self.interleaved(values[1::2])])
        lanes, block = self.lanes(type), self.block(type)
        memory_order: list[Source] = []
        for parts in zip(*(value.parts for value in values), strict=True):
            columns = [[(part, lane) for lane in range(lanes)] for part in parts]
            if count % 2:  # Each register is permuted once, so that its lanes only need blending.
                for number, part in enumerate(parts):
                    places = [lane - lane % block + (lane * count + number) % block for lane in range(lanes)]
                    moved = self.gathered([(part, places.index(place)) for place in range(lanes)], part.type.lanes)
                    columns[number] = [(moved, place) for place in places]
            # Each block is interleaved by itself; then the blocks are put in order.
            flat = [source for row in zip(*columns, strict=True) for source in row]
            starts = range(0, lanes * count, block * count)
            rows = (
                [flat[start + at * block + lane] for start in starts for lane in range(block)] for at in range(count)
            )
            mixed = [self.gathered(row, parts[0].type.lanes) for row in rows]
            memory_order += [
                (part, at + lane) for at in range(0, lanes, block) for part in mixed for lane in range(block)
            ]
        return self.arranged(type, memory_order)

    def raw(self, address: Expr, type: Type, lanes: int, name: str) -> Expr:
        """Loads exactly `lanes` lanes."""
        register, size = self.register(type, lanes), lanes * type.size
        if size >= 16:
            return self.code.value(Expr("load", register, (address,)), name)
        word = self.code.value(Expr("load", Type("uint", size), (address,)))
        return bitcast(self.build_register([word], self.register(U64 if size == 8 else Type("uint", 4), 1)), register)


def _filled(indices: list[int | None], limit: int) -> list[int]:
    """Gives unused lanes indices that continue the pattern of the used ones, which compilers match best."""
    known = [(at, index) for at, index in enumerate(indices) if index is not None]
    (first, start), (second, following) = known[0], known[min(1, len(known) - 1)]
    step = (following - start) // (second - first) if second > first else 1
    if any(index != start + step * (at - first) for at, index in known):
        return [at % limit if index is None else index for at, index in enumerate(indices)]
    return [(start + step * (at - first)) % limit for at in range(len(indices))]
