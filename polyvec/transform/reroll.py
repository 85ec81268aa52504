"""Rolls a body that was unrolled by hand back into one copy."""

from dataclasses import replace

from polyvec.ir.access import accesses
from polyvec.ir.build import Rewriter, binary, const, mul
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Loop
from polyvec.ir.polynomial import ITERATION, at_iteration
from polyvec.ir.types import U64


def reroll(loop: Loop) -> Loop:
    if loop.exits or loop.carried or loop.stretches:
        return loop
    count = len(loop.stores)
    copies = next((n for n in range(count, 1, -1) if count % n == 0 and _repeats(loop, n)), None)
    if copies is None:
        return loop
    factor = const(copies, U64)
    results = tuple(replace(r, value=at_iteration(r.value, binary("div", ITERATION, factor))) for r in loop.results)
    bounds, limits = (tuple(x._replace(most=mul(x.most, factor)) for x in xs) for xs in (loop.bounds, loop.limits))
    rolled = replace(loop, stores=loop.stores[: count // copies], results=()).rewritten(
        rule=lambda n: _finer(n, copies, 0)
    )
    return replace(rolled, results=results, bounds=bounds, limits=limits, granule=copies)


def _finer(node: Expr, copies: int, copy: int) -> Expr | None:
    """An address of one copy, as the first copy has it once each copy is an iteration."""
    if node.op == "strided":
        offset, stride = node.data
        return Expr("strided", node.type, node.args, (offset - copy * stride // copies, stride // copies))
    return None


def _repeats(loop: Loop, copies: int) -> bool:
    each = len(loop.stores) // copies
    if any(access.stride % (copies * access.type.size) for access in accesses(loop)):
        return False
    orders = [store.site.order for store in loop.stores]

    def shape(copy: int) -> list[Expr]:
        def anonymous(node: Expr) -> Expr | None:
            if node.op == "load":  # What matters of a site is how many of the copy's stores precede it.
                return Expr(
                    "load", node.type, node.args, sum(order < node.data.order for order in orders) - copy * each
                )
            if node.op == "induction":
                return Expr("induction", node.type, node.args, copy)
            return _finer(node, copies, copy)

        new = Rewriter(rule=anonymous)
        return [new(e) for s in loop.stores[copy * each : (copy + 1) * each] for e in (s.address, s.value, s.guard)]

    first = shape(0)
    return all(shape(copy) == first for copy in range(1, copies))
