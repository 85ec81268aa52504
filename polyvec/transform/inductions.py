"""Replaces carried scalars that advance by a fixed step with a function of the iteration number."""

from dataclasses import replace

from polyvec.ir.access import accesses
from polyvec.ir.build import compare, const, convert
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.loop import Assumption, Carried, Loop
from polyvec.ir.polynomial import Expander, Polynomial, at_iteration
from polyvec.ir.types import I64, U64
from polyvec.transform.updates import step_of


def find_inductions(loop: Loop) -> Loop:
    while True:
        varies = loop.varying()
        found = {c.variable: value for c in loop.carried if (value := _stepped(c, Expander(varies)))}
        assumptions = []
        if not found:
            for carried in _in_addresses(loop):
                if value := _trailing(carried, Expander(varies)):
                    found[carried.variable] = value
                    caught_up = compare("eq", *(convert(x, U64) for x in (carried.initial[0], value.args[0])))
                    assumptions.append(Assumption(caught_up, passing=True))
        if not found:
            return loop
        others = tuple(carried for carried in loop.carried if carried.variable not in found)
        loop = replace(loop, carried=others).requiring(*assumptions).rewritten(found)


def _stepped(carried: Carried, expander: Expander) -> Expr | None:
    variable = carried.variable
    if carried.value is variable:
        return carried.initial[0]
    if variable.type.kind == "float":
        return None
    step = step_of(carried.value, variable, expander)
    if any(map(expander.varies, step.atoms)) or expander.unwrapped:
        return None
    lost_by_wrapping = Expander(expander.varies).exact(carried.value) - step - Polynomial.of(variable)
    exact = variable.type.size == 8 or not lost_by_wrapping.terms
    if not exact:
        step = Polynomial((monomial, variable.type.signed.wrap(c)) for monomial, c in step.terms.items())
    return Expr("induction", variable.type, (carried.initial[0], step.expression()), exact)


def _in_addresses(loop: Loop) -> list[Carried]:
    """The carried values that reach an address, directly or through one another."""
    reached = set(walk(access.address for access in accesses(loop)))
    for _ in loop.carried:
        reached |= {carried.value for carried in loop.carried if carried.variable in reached}
    return [carried for carried in loop.carried if carried.variable in reached]


def _trailing(carried: Carried, expander: Expander) -> Expr | None:
    """A wrap-around variable: last iteration's value of an induction, except in the first iteration."""
    value = carried.value
    line = expander.modular(value).line(expander.varies)
    step = line and line[1].number
    if not step or expander.unwrapped or value.type.kind == "float" or uses(carried.variable)(value):
        return None
    return Expr("induction", value.type, (at_iteration(value, const(-1, U64)), const(step, I64)), False)
