"""Brings two common spellings of a minimum or maximum to the form that `recurrences` knows."""

from dataclasses import replace

from polyvec.ir.build import TRUE, Rewriter, compare, select, temporary
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.loop import Assumption, Carried, Loop
from polyvec.transform.updates import as_choice


def carry_best_values(loop: Loop) -> Loop:
    """In `if (a[i] > a[best]) best = i`, a[best] is a variable that takes a[i] whenever best takes i."""
    if loop.stores or any(cell.writes for cell in loop.cells):
        return loop
    varies = loop.varying()
    loads = [load for load in loop.loads() if load.args[1] is TRUE and load.data.order < loop.first_uncertain]
    for position in loop.carried:
        choice, follows = as_choice(position.value, position.variable), uses(position.variable)
        if choice is None or follows(choice[1]):
            continue
        for load in loads:
            first = Rewriter({position.variable: position.initial[0]})(load.args[0])
            if not follows(load.args[0]) or varies(first):
                continue
            address = Rewriter({position.variable: choice[1]})(load.args[0])
            if twin := next((other for other in loads if other.args[0] is address), None):
                best = temporary("best", load.type)
                start = Expr("fetch", load.type, (first,), load.data)
                carried = Carried(best, select(choice[0], twin, best), (start,), load.data)
                return carry_best_values(replace(loop, carried=(*loop.carried, carried)).rewritten({load: best}))
    return loop


def unchain_extrema(loop: Loop) -> Loop:
    """In `if (x < low) low = x; else if (x > high) high = x;` the `else` is idle, once low <= high."""
    choices = {
        c.variable: (c, choice)
        for c in loop.carried
        if (choice := as_choice(c.value, c.variable)) and len(c.initial) == 1
    }
    for node in walk(loop.roots()):
        match node:
            case Expr("select", (Expr("lt") as outer, kept, Expr("select", (Expr("lt") as inner, x, same)))):
                if kept is not same or kept not in choices or set(inner.args) != {x, kept} or x not in outer.args:
                    continue
                other = outer.args[outer.args[0] is x]
                opposite = (outer.args[0] is x) != (inner.args[0] is x)
                if opposite and other in choices and choices[other][1] == (outer, x) and choices[kept][0].value is node:
                    low, high = (other, kept) if outer.args[0] is x else (kept, other)
                    ordered = compare("le", choices[low][0].initial[0], choices[high][0].initial[0])
                    loop = loop.requiring(Assumption(ordered, passing=True))
                    return unchain_extrema(_never_both(loop, outer, inner))
    return loop


def _never_both(loop: Loop, outer: Expr, inner: Expr) -> Loop:
    def unchained(node: Expr) -> Expr | None:
        match node:
            case Expr("select", (test, kept, Expr("select", (second, _, same)) as rest)):
                return rest if (test, second, kept) == (outer, inner, same) else None
        return None

    return loop.rewritten(rule=unchained)
