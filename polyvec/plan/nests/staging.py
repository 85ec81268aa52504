"""Puts a planned nest behind its guard, gives it scratch memory, and hands its state back to the original loop."""

from collections.abc import Sequence
from functools import reduce

from polyvec.ir.affine import new_counter, number, plus
from polyvec.ir.build import (
    TRUE,
    add,
    binary,
    compare,
    const,
    convert,
    displaced,
    index,
    mul,
    select,
    serial,
    sub,
    temporary,
)
from polyvec.ir.expr import Expr, Object, walk
from polyvec.ir.nest import Array, Body, Nest, inputs, references
from polyvec.ir.stmt import Assign, Block, Break, Evaluate, If, Stmt, While, Write
from polyvec.ir.types import BOOL, BYTES, I32, U8, U64, pointer_to
from polyvec.ir.verify import verify_block
from polyvec.plan.candidate import Settings
from polyvec.plan.cleanup import folded, without_unused
from polyvec.plan.code import local_array
from polyvec.plan.nests.guard import Guard
from polyvec.plan.nests.lowering import Lowering
from polyvec.plan.nests.sizes import Sizes
from polyvec.plan.plans import Lowered

ON_THE_STACK, MOST_SCRATCH = 1 << 13, 1 << 28  # Bytes.
LEAST_WORK = 48  # Iterations.
_ALIGNMENT = 64
_WORDS = pointer_to("unsigned long")


class Scratch:
    """One block of memory for a nest. Where it cannot be had, the original runs."""

    def __init__(self, guard: Guard) -> None:
        self.guard, self.start = guard, temporary("scratch", BYTES)
        self._size = number(0)
        self._heap = temporary("heap", BYTES)

    def reserve(self, size: Expr) -> Expr:
        offset = self._size
        rounded = binary("and", add(binary("max", size, number(0)), number(_ALIGNMENT - 1)), number(-_ALIGNMENT))
        self._size = self.guard.named("size", add(offset, rounded))
        return displaced(self.start, offset)

    @property
    def allocation(self) -> Block:
        if self._size is number(0):
            return ()
        small, size = local_array("small", U8, ON_THE_STACK + _ALIGNMENT), convert(self._size, U64)
        allocate = Expr("helper", BYTES, (add(size, const(_ALIGNMENT, U64)),), "ALLOCATE")
        missing = compare("eq", convert(self._heap, U64), const(0, U64))
        too_much = compare("gt", size, const(MOST_SCRATCH, U64))
        from_heap = (If(too_much, (Break(),)), Assign(self._heap, allocate), If(missing, (Break(),)))
        start = select(missing, convert(small, BYTES), self._heap)
        padding = binary("and", sub(const(0, U64), convert(self.start, U64)), const(_ALIGNMENT - 1, U64))
        return (
            Assign(self._heap, const(0, BYTES)),
            If(compare("gt", size, const(ON_THE_STACK, U64)), from_heap),
            Assign(self.start, start),
            Assign(self.start, displaced(self.start, padding)),
        )

    @property
    def release(self) -> Block:
        held = compare("ne", convert(self._heap, U64), const(0, U64))
        free = Evaluate(Expr("helper", I32, (self._heap,), "RELEASE"))
        return () if self._size is number(0) else (If(held, (free,)),)


def rows_apart(guard: Guard, scratch: Scratch) -> tuple[list[Stmt], Expr]:
    """Code that lists every row and array, and whether no written one meets another."""
    if not guard.rows or not any(x.writes for x in (*guard.plain, *(rows.stretch for rows in guard.rows))):
        return [], TRUE
    count = guard.named(
        "rows", reduce(add, (plus(sub(r.last, r.first), 1) for r in guard.rows), number(len(guard.plain)))
    )
    start, cursor = convert(scratch.reserve(mul(count, number(48))), _WORDS), temporary("entry", _WORDS)

    def entry(*words: Expr) -> list[Stmt]:
        writes = [Write(index(cursor, number(at), 8), word) for at, word in enumerate(words)]
        return [*writes, Assign(cursor, index(cursor, number(3), 8))]

    block: list[Stmt] = [Assign(cursor, start)]
    block += [s for stretch in guard.plain for s in entry(stretch.low, stretch.high, const(stretch.writes, U64))]
    for table, first, last, stretch in ((r.table, r.first, r.last, r.stretch) for r in guard.rows):
        row = new_counter("row")
        pointer = convert(Expr("load", BYTES, (convert(index(table, mul(row, number(8)), 1), pointer_to()),)), U64)
        body = entry(add(pointer, stretch.low), add(pointer, stretch.high), const(stretch.writes, U64))
        block += [Assign(row, first), While(compare("le", row, last), (*body, Assign(row, add(row, number(1)))))]
    return block, Expr("helper", BOOL, (start, count), "APART")


def staged(nest: Nest, body: Body, settings: Settings, notes: Sequence[str]) -> Lowered:
    """`body` does what the nest does."""
    guard = Guard(nest, 0 if settings.force else LEAST_WORK)
    scratch, origins = Scratch(guard), dict(guard.origins)
    pointers: list[Stmt] = []
    for array in dict.fromkeys(ref.array for ref in references(body) if ref.array.scratch):
        origins[array] = _placed(array, guard, scratch, pointers)
    listing, apart = rows_apart(guard, scratch)
    lowering = Lowering(nest.region, settings.machine, Sizes(nest), guard.fetched, origins.__getitem__)
    code = lowering.code
    lowering.body(body, ())
    code.assign_together([(variable, lowering.scalar(value)) for variable, value in nest.results.items()])
    work = (*pointers, *code.before, *code.body)
    block = (
        *guard.block,
        *scratch.allocation,
        *listing,
        *(work if apart is TRUE else [If(apart, work)]),
        *scratch.release,
    )
    block = folded(without_unused(block), code.names)
    verify_block(block)
    features = [*notes, *["overlap checked at run time"] * (guard.checks_overlap or apart is not TRUE)]
    calls = any(node.op == "call" for node in walk(inputs(body)))
    omits_errno = calls and not nest.region.semantics.math_errno
    return Lowered([block], code.names, "; ".join(dict.fromkeys(features)), False, False, omits_errno)


def _placed(array: Array, guard: Guard, scratch: Scratch, pointers: list[Stmt]) -> Expr:
    assert array.scratch
    type = array.origin.type
    if array.is_local:
        start = Expr("object", type, (), Object(array.name, serial(), array.scratch.data))
        # It is declared around its uses, which is too far in for one of the user's: that may carry values.
        if not array.declared:
            return start
    else:
        start = convert(scratch.reserve(guard.value(array.scratch)), type)
    pointers.append(Assign(array.origin, start))
    return array.origin
