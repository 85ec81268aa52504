"""Lets a table lookup run beside stores that might reach the table, by testing the indices as they come."""

from dataclasses import replace

from polyvec.ir.access import Access, accesses, span
from polyvec.ir.build import TRUE, add, all_of, any_of, binary, compare, const, convert, remake, sub
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Exit, Limit, Loop
from polyvec.ir.types import I64, U32, U64
from polyvec.polyhedral.aliasing import never_overlap

MAX_STORED_BYTES = 1 << 30  # So that the range of indices fits 32 bits.


def without_lookup_checks(loop: Loop) -> Loop:
    """What the original computes."""
    checked = {load.data for load in loop.loads() if load.args[0].op == "indexed" and "checked" in load.args[0].data}
    return replace(loop, exits=tuple(e for e in loop.exits if e.kind != "special" or e.site not in checked))


def check_lookups(loop: Loop) -> Loop:
    every = accesses(loop)
    writers = [access for access in (*every, *loop.cells) if access.writes and access.regular]
    exits, limits = [], []
    for load in every:
        if load.writes or load.extent or load.address.data[1] <= 0:
            continue
        rivals = [store for store in writers if not never_overlap(load, store, loop.region)]
        if rivals and not any(store.base is load.base for store in rivals):
            hit = all_of(load.guard, any_of(*(_may_hit(load, store) for store in rivals)))
            exits.append(Exit(hit, load.site, "special", f"{load.site.text} is being written"))
            limits += [Limit(TRUE, const(MAX_STORED_BYTES // max(abs(store.stride), 1), U64)) for store in rivals]
    if not exits:
        return loop
    checked = {leaving.site for leaving in exits}

    def marked(node: Expr) -> Expr | None:
        if node.op != "load" or node.data not in checked:
            return None
        address, guard = node.args
        return remake(node, (Expr("indexed", address.type, address.args, (*address.data, "checked")), guard))

    in_order = tuple(sorted([*loop.exits, *exits], key=lambda leaving: leaving.site.order))
    return replace(loop, exits=in_order).requiring(*limits).rewritten(rule=marked)


def _may_hit(load: Access, store: Access) -> Expr:
    """Whether the index leads to anything that the store writes, in any iteration."""
    position, scale = load.address.args[1], const(load.address.data[1], I64)
    type, (start, size) = U64 if position.type.size == 8 else U32, span(store)
    gap = convert(sub(start, add(convert(load.origin, U64), const(load.offset + load.type.size, U64))), I64)
    # The range is one index too wide at each end, whichever way the divisions round.
    first = sub(convert(binary("div", gap, scale), type), const(1, type))
    length = add(binary("div", add(size, const(load.type.size, U64)), convert(scale, U64)), const(3, U64))
    return compare("lt", sub(convert(position, type), first), convert(length, type))
