"""Puts every address in one of the forms of ir/access.py."""

from dataclasses import replace

from polyvec.ir.access import Apart, accesses, origin_and_offset
from polyvec.ir.build import Rewriter, remake
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Loop
from polyvec.ir.polynomial import ITERATION, Expander, counter
from polyvec.ir.source import Refusal
from polyvec.ir.types import U64
from polyvec.polyhedral.aliasing import never_overlap
from polyvec.transform.counting import no_wrap_limits
from polyvec.transform.lengths import likely_most


def classify_addresses(loop: Loop) -> Loop:
    expander = Expander(loop.varying())
    loop = replace(loop, likely_most=likely_most(loop))

    def classified(node: Expr) -> Expr | None:
        return remake(node, (_form(node.args[0], expander), node.args[1])) if node.op == "load" else None

    loop = loop.rewritten(rule=classified)
    stores = tuple(replace(store, address=_form(store.address, expander)) for store in loop.stores)
    for node in walk([*loop.roots(), *(cell.address for cell in loop.cells)]):
        if node.op == "object" and node.data.serial:
            raise Refusal(f"the address of its local '{node.data.name}' is computed at run time")
    return replace(loop, stores=stores).requiring(*no_wrap_limits(expander))


def _form(address: Expr, expander: Expander) -> Expr:
    if address.op == "packed":
        return address
    fixed, moving = expander.exact(address).split(expander.varies)
    origin, offset = origin_and_offset(address, fixed)
    if set(moving.terms) <= {(ITERATION,)}:
        return Expr("strided", address.type, (origin,), (offset, moving.terms.get((ITERATION,), 0)))
    ((monomial, scale), *others) = moving.terms.items()
    if not others and len(monomial) == 1 and monomial[0].type.is_integer:
        return Expr("indexed", address.type, (origin, monomial[0]), (offset, scale))
    position = Rewriter({ITERATION: counter(U64)})(moving.expression())
    return Expr("indexed", address.type, (origin, position), (offset, 1))


def separate_cells(loop: Loop) -> Loop:
    """Assumes that nothing else in the loop touches a cell that is written, or writes a cell."""
    others = accesses(loop)
    apart = []
    for number, cell in enumerate(loop.cells):
        for other in [*loop.cells[:number], *others]:
            if (cell.writes or other.writes) and not never_overlap(cell, other, loop.region):
                if other.extent is None:
                    raise Refusal(f"{other.site.text} may be the same memory as {cell.site.text}", other.site.position)
                apart.append(Apart(cell, other))
    return replace(loop, apart=(*loop.apart, *apart))
