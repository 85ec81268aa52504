"""Loads such as `c[i / 2]`, which read each element in several iterations in a row."""

from polyvec.ir.access import access_of
from polyvec.ir.build import TRUE, all_of, binary, compare, const, value_of
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Assumption, Loop
from polyvec.ir.polynomial import Expander, at_start
from polyvec.transform.counting import no_wrap_limits

_FACTORS = (2, 4, 8)


def find_repeats(loop: Loop) -> Loop:
    """Marks their addresses with the factor, and assumes that the first iteration starts a run."""
    expander, marked, assumptions = Expander(loop.varying()), {}, []
    for load in map(access_of, loop.loads()):
        address = load.address
        if address.op != "indexed" or load.guard is not TRUE or address.data[1] != load.type.size:
            continue
        position = address.args[1]
        by = value_of(position.args[1]) if position.op in ("div", "shr") else None
        factor = by and (by if position.op == "div" else 1 << min(abs(by), 8))
        line = expander.exact(position.args[0]).line(expander.varies) if factor in _FACTORS else None
        if factor and line and line[1].number == 1:
            start, zero = at_start(position.args[0]), const(0, position.type)
            at_boundary = compare("eq", binary("and", start, const(factor - 1, start.type)), zero)
            assumptions.append(Assumption(all_of(compare("ge", start, zero), at_boundary), passing=True))
            marked[address] = Expr("indexed", address.type, address.args, (*address.data, factor))
    if not marked or any(store.address in marked for store in loop.stores):
        return loop
    return loop.requiring(*assumptions, *no_wrap_limits(expander)).rewritten(marked)
