"""WCCV's boolean-step conditions: splits the range where they change, so that no piece tests them."""

from dataclasses import replace

from polyvec.ir.build import FALSE, TRUE, Rewriter, all_of, compare, const, not_, wrapping
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Limit, Loop
from polyvec.ir.polynomial import Expander, at_start
from polyvec.ir.types import BOOL
from polyvec.transform.counting import UNLIMITED, divides, iterations_until, no_wrap_limits, stale_operand
from polyvec.transform.updates import magnitude

MAX_PIECES = 6


def step_conditions(loop: Loop) -> list[Expr]:
    """The tests that change value at most once, or hold in one iteration only."""
    varies = loop.varying()
    tests = (node for node in walk(loop.roots()) if node.type == BOOL and node.op in ("lt", "le", "eq"))
    return [test for test in tests if varies(test) and _limited(loop, test, False)]


def split_range(loop: Loop) -> list[Loop] | None:
    """Pieces, each with limits that say when it applies. A single iteration is no piece: the original runs it."""
    pending, pieces = [loop], []
    while pending:
        piece = pending.pop()
        tests = step_conditions(piece)
        if not tests:
            pieces.append(piece)
            continue
        for outcome in (False,) if tests[0].op == "eq" else (False, True):
            if stretch := _limited(piece, tests[0], outcome):
                pending.append(stretch.rewritten({tests[0]: TRUE if outcome else FALSE}).without_unused())
        if len(pieces) + len(pending) > MAX_PIECES:
            return None
    return None if pieces and pieces[0] is loop else pieces


def _limited(loop: Loop, test: Expr, outcome: bool) -> Loop | None:
    """The loop, limited to the stretch in which the test has this outcome."""
    if divides(test) or stale_operand(loop, test):
        return None
    expander, safe = Expander(loop.varying()), Rewriter(rule=wrapping)
    holds, stretches = test if outcome else not_(test), loop.stretches
    if limit := iterations_until(not_(holds), expander):
        bounds = [limit._replace(passing=True)]
    elif test.op != "eq" and (needs := _monotonic_if(test, expander)) is not None:
        bounds = [Limit(all_of(*needs), UNLIMITED), Limit(at_start(holds), UNLIMITED, passing=True)]
        stretches += (safe(holds),)
    else:
        return None
    if any(node.op == "fetch" for node in walk([test])):  # It may read a member that a short struct lacks.
        bounds[:0] = (Limit(a.condition, UNLIMITED) for a in loop.assumptions if a.reads_ahead)
    ordered = (*loop.bounds, *(bound.rewritten(safe) for bound in bounds))
    return replace(loop, bounds=ordered, stretches=stretches).requiring(*no_wrap_limits(expander))


def _monotonic_if(test: Expr, expander: Expander) -> list[Expr] | None:
    """What it takes for a floating comparison to change only once. Rounding never reverses an order."""
    moving = [side for side in test.args if expander.varies(side)]
    if len(moving) != 1 or moving[0].type.kind != "float":
        return None
    node, needs = moving[0], []
    while node.type.kind == "float":
        fixed = [arg for arg in node.args if not expander.varies(arg)]
        if node.op not in ("add", "sub", "mul", "div", "neg", "convert") or len(node.args) - len(fixed) != 1:
            return None
        if node.op == "div" and fixed[0] is node.args[0]:
            return None
        for value in fixed:  # With these, no step makes a NaN.
            size = magnitude(value)
            nonzero = compare("gt", size, const(0, value.type)) if node.op in ("mul", "div") else TRUE
            needs.append(all_of(compare("le", size, const(value.type.largest_finite, value.type)), nonzero))
        node = next(arg for arg in node.args if expander.varies(arg))
    line = expander.exact(node).line(expander.varies) if node.type.is_integer else None
    if line is None or not line[1].number:
        return None
    within = node.type if node.type.size < 8 else node.type._replace(size=4)
    if node.op != "induction" or not node.data or node.type.size == 8:
        expander.unwrapped[Expr("convert", within, (node,))] = line[0], line[1].number
    return needs
