"""Passes for regions whose values have lanes."""

from dataclasses import replace

from polyvec.ir.access import accesses
from polyvec.ir.build import TRUE, all_of, binary, bitcast, compare, const, temporary, value_of
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Assumption, Limit, Loop, Result
from polyvec.ir.polynomial import Expander, at_start
from polyvec.ir.source import Refusal
from polyvec.ir.types import I64, U64
from polyvec.ir.vectors import lane
from polyvec.transform.cells import promote_cells
from polyvec.transform.counting import no_wrap_limits


def guess_zeros(loop: Loop) -> Loop:
    """A vector that was set to zero before the loop is zero, under a test that compilers fold away."""
    likely, zeros = loop.region.initial, {}
    for node in walk(loop.roots()):
        if node.type.lanes > 1 and node in likely:
            zeros[node] = const(0, node.type)
    words = [bitcast(vector, U64.times(vector.type.bytes // 8)) for vector in zeros]
    tests = (compare("eq", lane(x, at), const(0, U64)) for x in words for at in range(x.type.lanes))
    return loop.rewritten(zeros).requiring(Assumption(all_of(*tests))) if zeros else loop


def divide_steps(loop: Loop) -> Loop:
    """In an address, `i / 2` is an induction too if the step of `i` is even, as it is where `i` counts lanes."""
    expander, assumptions = Expander(loop.varying()), []
    in_addresses = set(walk(access.address for access in accesses(loop)))

    def divided(node: Expr) -> Expr | None:
        amount = value_of(node.args[1]) if node.op in ("div", "shr") and node.type.is_integer else None
        if node not in in_addresses or not amount or amount < 0 or (node.op == "shr" and amount >= node.type.bits):
            return None
        divisor, line = amount if node.op == "div" else 1 << amount, expander.exact(node.args[0]).line(expander.varies)
        step = line and line[1].number
        if not step or step % divisor:
            return None
        if node.op == "div" and node.type.kind == "int":  # It rounds toward zero.
            remainder = binary("mod", at_start(node.args[0]), node.args[1])
            assumptions.append(Assumption(compare("eq", remainder, const(0, node.type))))
        return Expr("induction", node.type, (at_start(node), const(step // divisor, I64)), True)

    loop = loop.rewritten(rule=divided)
    return loop.requiring(*assumptions, *no_wrap_limits(expander))


def run_once(loop: Loop) -> Loop:
    """A function's body: nothing is carried or handed back but its result."""
    if loop.exits:
        raise Refusal(loop.exits[0].reason or "it may not return", loop.exits[0].site.position)
    done, *returned = loop.region.outcome
    loop = loop.rewritten(
        {c.variable: const(0, c.variable.type) if c.initial[0] in returned else c.initial[0] for c in loop.carried}
    )
    carried = tuple(
        replace(c, variable=temporary("t", c.variable.type), initial=(const(0, c.variable.type),))
        for c in loop.carried
        if c.initial[0] in returned
    )
    if len(carried) < len(returned):
        raise Refusal("it ends without a result")
    results = [Result(target, c.variable, TRUE) for target, c in zip(returned, carried, strict=True)]
    results.append(Result(done, const(1, done.type), TRUE))
    loop = replace(loop, carried=carried, results=tuple(results), bounds=(Limit(TRUE, const(1, U64)),))
    # Every address is fixed here. Only what other addresses depend on is read ahead of the rest.
    in_addresses = {node.data for node in walk(access.address for access in accesses(loop)) if node.op == "load"}
    return promote_cells(loop, lambda access: access.site in in_addresses)
