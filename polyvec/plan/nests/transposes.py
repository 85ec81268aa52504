"""Loads and stores in which each lane has 16 bytes of a row of its own, by transposes within 128-bit blocks."""

from collections.abc import Sequence

from polyvec.ir.access import Access, access_of
from polyvec.ir.build import TRUE
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Store
from polyvec.ir.stmt import Write
from polyvec.plan.frame import name_of
from polyvec.plan.vector.lanes import Lanes
from polyvec.plan.vector.memory import MAX_INTERLEAVE
from polyvec.plan.vector.registers import Registers, Wide


def in_blocks(lanes: Lanes, members: Sequence[Expr | Store]) -> tuple[list[list[Access]], list[Expr | Store]]:
    """Among accesses that are a constant apart, those that fill blocks, and the others."""
    pending = sorted(map(access_of, members), key=lambda access: access.offset)
    first, blocks = pending[0], []
    size, count = first.type.size, 16 // first.type.size
    # Stores that reach into the next lane's elements must keep their order.
    reach = (pending[-1].offset - first.offset) * first.writes
    near = first.regular and abs(first.stride) <= max(MAX_INTERLEAVE * size, reach)
    while len(pending) >= count and first.guard is TRUE and not near and lanes.r.lanes(first.type) >= count:
        block = pending[:count]
        whole = [access.offset - block[0].offset for access in block] == list(range(0, 16, size))
        blocks += [block] * whole
        del pending[: count if whole else 1]
    taken = {access.node for block in blocks for access in block}
    return blocks, [member for member in members if member not in taken]


def _transposed(r: Registers, rows: list[Expr]) -> list[Expr]:
    count, lanes = len(rows), rows[0].type.lanes
    for _ in range(count.bit_length() - 1):
        halves = [
            [
                block + first + at + side
                for block in range(0, lanes, count)
                for at in range(count // 2)
                for side in (0, lanes)
            ]
            for first in (0, count // 2)
        ]
        rows = [r.shuffle(x, y, half) for x, y in zip(rows, rows[count // 2 :], strict=False) for half in halves]
    return rows


def load_block(lanes: Lanes, block: list[Access]) -> None:
    r, first, count = lanes.r, block[0], len(block)
    columns = []
    for start in range(0, lanes.width, r.lanes(first.type)):
        addresses = [lanes.scalars(start + lane).address(first) for lane in range(r.lanes(first.type))]
        rows = [
            r.joined([r.raw(a, first.type, count, name_of(first)) for a in addresses[at::count]]) for at in range(count)
        ]
        columns.append(_transposed(r, rows))
    for access, parts in zip(block, zip(*columns, strict=True), strict=True):
        assert isinstance(access.node, Expr)
        lanes.bind(access.node, Wide(first.type, parts))


def store_block(lanes: Lanes, block: list[Access]) -> None:
    """In the order of the lanes."""
    r, first, count = lanes.r, block[0], len(block)
    values = [lanes.wide(access.node.value) for access in block if isinstance(access.node, Store)]
    for number, parts in enumerate(zip(*(value.parts for value in values), strict=True)):
        rows = _transposed(r, list(parts))
        for lane in range(r.lanes(first.type)):
            row, start = rows[lane % count], lane - lane % count
            piece = r.shuffle(row, row, range(start, start + count))
            lanes.code.emit(Write(lanes.scalars(number * r.lanes(first.type) + lane).address(first), piece))
