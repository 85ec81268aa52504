"""Recipes for loads and stores: contiguous, reversed, interleaved, masked, gathered and scattered."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from polyvec.ir.access import Access, access_of
from polyvec.ir.build import FALSE, TRUE, add, binary, const, index, mul, not_, sub
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Store
from polyvec.ir.polynomial import ITERATION, Polynomial, moved
from polyvec.ir.stmt import If, Write
from polyvec.ir.types import U64, Type
from polyvec.plan.branches import group_odds
from polyvec.plan.frame import name_of
from polyvec.plan.vector.lanes import Lanes
from polyvec.plan.vector.lanewise import for_each_bit, for_each_lane, in_array, spilled, write_registers
from polyvec.plan.vector.registers import Source, Wide

MAX_INTERLEAVE = 8
RUN = 4  # Lanes.


class Memory:
    def __init__(self, lanes: Lanes, tests_masks: bool) -> None:
        self.lanes, self.r, self.code, self.frame = lanes, lanes.r, lanes.code, lanes.frame
        self._tests_masks = tests_masks  # Whether a slow masked store is skipped where all lanes agree.
        self.reads_late = False  # Whether a lane may read its operands after other lanes have stored.

    def _is_contiguous(self, access: Access) -> bool:
        return access.regular and abs(access.stride) == access.type.size

    def _lowest(self, access: Access) -> int:
        return min(0, access.stride * (self.lanes.width - 1))

    def _in_memory_order(self, access: Access, value: Wide) -> Wide:
        """Also the way back."""
        if self._runs_forward(access):
            return value
        return self.r.arranged(value.type, self.r.sources(value)[::-1])

    def load(self, loads: Sequence[Expr]) -> None:
        """One load, or several of one interleave group."""
        pending = sorted(map(access_of, loads), key=lambda access: access.offset)
        while pending:
            first = pending[0]
            size, stride = first.type.size, abs(first.stride)
            members = [
                a for a in pending if a.offset - first.offset < max(stride, 1) and (a.offset - first.offset) % size == 0
            ]
            pending = [access for access in pending if access not in members]
            for access, value in zip(members, self._loaded(members), strict=True):
                assert isinstance(access.node, Expr)
                self.lanes.bind(access.node, value)
                self.code.known["loaded", access.node] = self.code.memory

    def _loaded(self, members: list[Access]) -> list[Wide]:
        first = members[0]
        guard = TRUE if first.regular and first.guard is TRUE else self.lanes.guard(first.guard)
        if guard is FALSE:
            return [self.r.splat(const(0, access.type)) for access in members]
        if guard is TRUE and self._is_contiguous(first):
            return [self._contiguous(first)]
        if guard is TRUE and 1 < first.repeats <= self.r.lanes(first.type) and not self.lanes.offsets[0]:
            return [self._repeated(first)]
        if guard is not TRUE and first.regular and not first.stride:
            return [self._if_any_lane(access, guard) for access in members]
        factor, misfit = divmod(abs(first.stride), first.type.size)
        if guard is TRUE and first.regular and not misfit and 1 < factor <= min(MAX_INTERLEAVE, 4 * len(members)):
            return self._deinterleaved(members, factor)
        if self._is_contiguous(first) and self.lanes.masks.can_access(first.type) and self._runs_forward(first):
            size = self.r.lanes(first.type) * first.type.size
            addresses = (
                self.frame.strided(first, self._lowest(first) + at * size) for at in range(self.r.count(first.type))
            )
            masks = self.lanes.mask(guard, first.type.size).parts
            return [
                Wide(
                    first.type,
                    tuple(self.lanes.masks.load(a, first.type, m) for a, m in zip(addresses, masks, strict=True)),
                )
            ]
        return [self._gathered(access, guard) for access in members]

    def _runs_forward(self, access: Access) -> bool:
        return (access.stride < 0) == (self.lanes.offsets[0] > 0)

    def _contiguous(self, access: Access) -> Wide:
        type, memory = access.type, self.code.memory

        def read(first: int, count: int) -> Expr | None:
            address = self.frame.strided(access, self._lowest(access) + first * type.size)
            return self.r.raw(address, type, count, name_of(access)) if self.code.memory == memory else None

        count = self.r.lanes(type)
        parts = tuple(filter(None, (read(first, count) for first in range(0, self.lanes.width, count))))
        return self._in_memory_order(access, Wide(type, parts, read))

    def _if_any_lane(self, access: Access, guard: Expr) -> Wide:
        """One place for all lanes, such as a member of a struct that only an arm reads."""
        assert isinstance(access.node, Expr)
        needed, address = not_(self.lanes.uniformly(guard, False)), self.frame.as_integer(access, const(0, U64))
        return self.r.splat(self.lanes.read_if(needed, address, access.node))

    def _repeated(self, access: Access) -> Wide:
        r, count, parts = self.r, self.r.lanes(access.type), []
        start = self.lanes.scalars(0).address(access)
        for first in range(0, r.width, count):
            address = moved(start, Polynomial.of(first // access.repeats * access.type.size))
            distinct = r.raw(address, access.type, count // access.repeats, name_of(access))
            parts.append(
                r.gathered([(distinct, lane // access.repeats) for lane in range(count)], r.register(access.type).lanes)
            )
        return Wide(access.type, tuple(parts))

    def _deinterleaved(self, members: list[Access], factor: int) -> list[Wide]:
        """Reads from the first element that is needed to the last, and never beyond."""
        first, r = members[0], self.r
        size, count, block = first.type.size, r.lanes(first.type), r.block(first.type)
        total = (members[-1].offset - first.offset) // size + factor * (block - 1) + 1
        sequence: list[Source | None] = []
        # Each block of a register is loaded from where that block's iterations are, so no lane has to cross blocks.
        for first_lane in range(0, r.width, count):
            windows = []
            for start in range(0, total, block):
                back = max(0, start + block - total)
                offsets = (
                    (factor * lane + start - back) * size for lane in range(first_lane, first_lane + count, block)
                )
                addresses = (self.frame.strided(first, self._lowest(first) + offset) for offset in offsets)
                windows.append((r.joined([r.raw(at, first.type, block, name_of(first)) for at in addresses]), back))
            for at in range(0, count, block):
                sequence += [(part, at + lane) for part, back in windows for lane in range(back, block)]
                sequence += [None] * (factor * block - total)

        def every(items: list[Source | None], step: int, start: int) -> Wide:
            if step % 2 or step == 2:
                return r.arranged(first.type, items[start::step])
            half = items[start % 2 :: 2]
            moved = r.sources(r.arranged(first.type, half))
            return every(
                [source if item else None for source, item in zip(moved, half, strict=True)], step // 2, start // 2
            )

        values = (every(sequence, factor, (access.offset - first.offset) // size) for access in members)
        return [
            self._in_memory_order(a, r.each(a.type, lambda part: part, v)) for a, v in zip(members, values, strict=True)
        ]

    def _gathered(self, access: Access, guard: Expr) -> Wide:
        node = access.node
        assert isinstance(node, Expr)
        if guard is TRUE:
            return self.lanes.per_lane(TRUE, node, lambda scalars: scalars.load(node, TRUE))
        values = []
        for lane in range(self.r.width):
            scalars = self.lanes.scalars(lane)
            position = scalars.iteration if access.regular else scalars(access.address.args[1])
            values.append(
                self.lanes.read_if(self.lanes.bit(guard, lane), self.frame.as_integer(access, position), node)
            )
        return self.r.build(values, loaded=True)

    def store(self, stores: Sequence[Store]) -> None:
        """One store, or several of one interleave group."""
        members = sorted(map(access_of, stores), key=lambda access: access.offset)
        first, guard = members[0], self.lanes.guard(stores[0].guard)
        if guard is FALSE:
            return
        offsets = range(first.offset, first.offset + abs(first.stride), first.type.size)
        dense = (
            first.regular
            and [access.offset for access in members] == list(offsets)
            and first.stride % first.type.size == 0
        )
        if not dense:
            self._scattered(stores, guard)
            return
        values = [self._in_memory_order(a, self.lanes.wide(a.node.value)) for a in members if isinstance(a.node, Store)]
        alike = [self.r.each(first.type, lambda part: part, value) for value in values]

        def whole() -> None:
            value = self.r.interleaved(alike)
            write_registers(self.lanes, value, lambda offset: self.frame.strided(first, self._lowest(first) + offset))

        def masked() -> None:
            if len(members) == 1 and self.lanes.masks.can_access(first.type) and self._runs_forward(first):
                size = self.r.lanes(first.type) * first.type.size
                for at, (mask, part) in enumerate(
                    zip(self.lanes.mask(guard, first.type.size).parts, alike[0].parts, strict=True)
                ):
                    self.lanes.masks.store(
                        self.frame.strided(first, self._lowest(first) + at * size), first.type, mask, part
                    )
            elif (
                len(members) == 1
                and first.type.size <= 2
                and first.stride > 0
                and self._runs_forward(first)
                and self.lanes.width >= 4 * RUN
            ):
                self._in_runs(first, alike[0], guard)
            else:
                self._scattered(stores, guard)

        if guard is not TRUE and stores[0].guard is TRUE and len(members) == 1 and self._runs_forward(first):
            # The original stores in every lane, so a lane that is left for later may keep its contents.
            alike = [
                self.lanes.masks.select(self.lanes.mask(guard, first.type.size), alike[0], self._contiguous(first))
            ]
            guard = TRUE
        if guard is TRUE:
            whole()
        elif self._tests_masks and not (self.r.machine.has_mask_registers and len(members) == 1):
            self._by_agreement(guard, whole, masked)
        else:
            masked()

    def _by_agreement(self, guard: Expr, whole: Callable[[], None], masked: Callable[[], None]) -> None:
        code, lanes = self.code, self.lanes
        everywhere, nowhere = lanes.uniformly(guard, True), lanes.uniformly(guard, False)
        odds = group_odds(self.frame.loop, guard, lanes.width)
        with code.block() as all_block:
            whole()
        with code.block() as mixed_block:
            masked()
        mixed = If(nowhere, (), tuple(mixed_block), odds.none / max(1 - odds.all, 1e-9), misses=odds.misses(odds.none))
        code.emit(If(everywhere, tuple(all_block), (mixed,), odds.all, misses=odds.misses(odds.all)))

    def _in_runs(self, access: Access, value: Wide, guard: Expr) -> None:
        """With no masked store for narrow lanes, neighbours that are all selected still go as one word."""
        code, width, array = self.code, self.lanes.width, in_array(self.lanes, value)
        bits, share = self.lanes.masks.bits(self.lanes.mask(guard)), group_odds(self.frame.loop, guard, width).lane
        whole = reduce(lambda x, by: code.value(binary("and", x, binary("shr", x, const(by, U64)))), (1, 2), bits)
        starts = code.value(binary("and", whole, const(sum(1 << at for at in range(0, width, RUN)), U64)))
        single = code.value(sub(bits, mul(starts, const((1 << RUN) - 1, U64))))

        def copy(type: Type, lane: Expr) -> None:
            word = Expr("load", type, (index(array, lane, access.type.size),))
            code.emit(Write(self.frame.strided(access, iteration=add(ITERATION, lane)), word))

        for_each_bit(code, starts, width / RUN * share**RUN, partial(copy, Type("uint", RUN * access.type.size)))
        for_each_bit(code, single, width * (share - share**RUN), partial(copy, access.type))

    def _scattered(self, stores: Sequence[Store], guard: Expr) -> None:
        """Lanes are stored in order, so the last one wins where addresses repeat."""
        lanes, members = self.lanes, list(map(access_of, stores))
        if len(stores) > 1 and max(a.offset for a in members) - min(a.offset for a in members) >= abs(
            members[0].stride
        ):
            for store in stores:  # They reach into other iterations' elements, so their order matters.
                self._scattered([store], guard)
        elif guard is TRUE:
            for operand in (e for store in stores for e in (store.value, *store.address.args[1:])):
                lanes.prepare(operand)
            memory, self.reads_late = self.code.memory, True
            for scalars in map(lanes.scalars, lanes.offsets):  # In the order of the iterations.
                self.code.memory = memory  # No lane reads what an earlier one stores, or this would be a recurrence.
                for write in [Write(scalars.address(access_of(store)), scalars(store.value)) for store in stores]:
                    self.code.emit(write)
        else:
            values = [spilled(lanes, lanes.wide(store.value)) for store in stores]
            position = None if members[0].regular else spilled(lanes, lanes.wide(stores[0].address.args[1]))

            def one(lane: Expr) -> None:
                for access, value in zip(members, values, strict=True):
                    if position:
                        address = self.frame.address(access, position(lane), access.address.data[1])
                    else:
                        address = self.frame.strided(access, iteration=add(ITERATION, lanes.offset_of(lane)))
                    self.code.emit(Write(address, value(lane)))

            for_each_lane(lanes, guard, lanes.width * group_odds(self.frame.loop, guard, lanes.width).lane, one)
