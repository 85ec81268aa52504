"""Cuts a loop into tiles: strips of a fixed length, or as many rows as fit in the last cache."""

from dataclasses import replace

from polyvec.ir.affine import new_counter, number, plus
from polyvec.ir.build import add, binary, compare, mul, temporary
from polyvec.ir.expr import Expr
from polyvec.ir.nest import Body, Carry, Item, Level
from polyvec.ir.types import I64

TILE = "tile_number"
TILE_BYTES, FEWEST_ROWS = 8 << 20, 128
BLOCK = 12  # Rows. A tile is a multiple of this, so that jammed rows fill it.


def in_strips(level: Level, length: int) -> Level:
    """A loop over strips, with the loop over one strip in it. It must carry no value."""
    strip = new_counter(f"{level.name}_strip")
    inner = replace(level, lower=(strip,), upper=(*level.upper, plus(strip, length)))
    upper = tuple(plus(bound, length - 1) for bound in level.upper)
    return Level(strip, level.lower, upper, (inner,), level.site, step=length)


def in_cache_tiles(body: Body, rows: Level, row_bytes: Expr) -> Body:
    """Runs the body once for each tile of a loop that is in it. `rows` is that loop, as it could stand outermost."""
    first, length = temporary(f"{rows.name}_tile", I64), temporary("tile_length", I64)
    fitting = binary("div", number(TILE_BYTES), binary("max", row_bytes, number(1)))
    end = add(first, length)

    def clamped(item: Item) -> Item:
        if isinstance(item, Level) and item.counter is rows.counter:
            return replace(item, lower=(*item.lower, first), upper=(*item.upper, end))
        return replace(item, body=tuple(map(clamped, item.body))) if isinstance(item, Level) else item

    whole_blocks = mul(binary("div", binary("max", fitting, number(FEWEST_ROWS)), number(BLOCK)), number(BLOCK))
    carried = Carry(first, rows.start, end), Carry(length, whole_blocks, length)
    goes_on = compare("lt", end, rows.end)
    return (Level(new_counter(TILE), (number(0),), (), tuple(map(clamped, body)), rows.site, carried, goes_on=goes_on),)
