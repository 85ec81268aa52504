"""Turns exits whose time can be computed into limits on the number of iterations."""

import math
from dataclasses import replace

from polyvec.ir.build import FALSE, Rewriter, add, binary, compare, const, convert, not_, sub, wrapping
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Exit, Limit, Loop
from polyvec.ir.polynomial import Expander, at_start
from polyvec.ir.source import Refusal, Site
from polyvec.ir.types import U64

UNLIMITED = const(-1, U64)


def count_iterations(loop: Loop) -> Loop:
    expander = Expander(loop.varying())
    limits: list[Limit] = []
    remaining: list[Exit] = []
    for leaving in loop.exits:
        limit = iterations_until(leaving.condition, expander)
        if limit is None or (remaining and divides(leaving.condition)):
            remaining.append(leaving)
            continue
        if stale := stale_operand(loop, leaving.condition):
            raise Refusal(f"its bound depends on {stale.text}, which it may change", leaving.site.position)
        if remaining:  # The original may never get as far as this test.
            limit = limit.rewritten(Rewriter(rule=wrapping))
        limits.append(limit._replace(passing=leaving.kind != "end" and limit.most is not UNLIMITED))
    if not remaining and all(limit.most is UNLIMITED for limit in (*loop.bounds, *limits)):
        raise Refusal("it never ends")
    return replace(loop, exits=tuple(remaining), bounds=(*loop.bounds, *limits)).requiring(*no_wrap_limits(expander))


def is_division(node: Expr) -> bool:
    """One that can trap."""
    return node.op in ("div", "mod") and node.type.is_integer and node.args[1].op != "const"


def divides(*values: Expr) -> bool:
    return any(map(is_division, walk(values)))


def risky_fetches(*values: Expr) -> list[Site]:
    """Of the loads whose values these dereference or divide by."""
    risky = (node for node in walk(values) if node.op == "fetch" or is_division(node))
    return [node.data for node in walk(arg for node in risky for arg in node.args) if node.op == "fetch"]


def stale_operand(loop: Loop, condition: Expr) -> Site | None:
    """Counts are computed before any overlap is ruled out. This is a load in one that a store may have changed
    by then, and whose value is dereferenced or divided by."""
    stores = [store.site for store in loop.stores] + [cell.site for cell in loop.cells if cell.writes]
    first_store = min((site.order for site in stores), default=math.inf)
    return next((site for site in risky_fetches(condition) if site.order > first_store), None)


def iterations_until(condition: Expr, expander: Expander) -> Limit | None:
    """A number of iterations, from the first on, in which the condition is surely false."""
    if not expander.varies(condition):
        return Limit(not_(condition), UNLIMITED)
    negated = condition.op == "not"
    test = condition.args[0] if negated else condition
    if test.op not in ("lt", "eq") or not test.args[0].type.is_integer:
        return None
    trial = Expander(expander.varies)
    lines = [trial.modular(side).line(trial.varies) for side in test.args]
    steps = [line[1].number if line else None for line in lines]
    if steps[0] is None or steps[1] is None:
        return None
    type = test.args[0].type
    x, y = map(at_start, test.args)
    x_step, y_step = type.signed.wrap(steps[0]), type.signed.wrap(steps[1])
    holds = not_(at_start(condition))
    count: Expr | None
    if test.op == "eq":
        closing = x_step - y_step
        count = const(1, U64) if negated else _steps(*((x, y) if closing > 0 else (y, x)), abs(closing), False)
    elif negated:  # The loop goes on while x < y.
        count = _while_ordered(x, y, x_step, y_step, False)
    else:
        count = _while_ordered(y, x, y_step, x_step, True)
    if count is None or x_step == y_step:
        return None
    expander.unwrapped.update(trial.unwrapped)
    return Limit(holds, count)


def _steps(low: Expr, high: Expr, step: int, rounding_up: bool, inclusive: bool = False) -> Expr:
    """How many steps lead from low to high, modulo the size of their type."""
    unsigned = low.type.unsigned
    gap = convert(sub(convert(high, unsigned), convert(low, unsigned)), U64)
    if rounding_up and not inclusive and step > 1:
        gap, inclusive = sub(gap, const(1, U64)), True
    whole = binary("div", gap, const(step or 1, U64))
    return add(whole, const(1, U64)) if inclusive else whole


def _while_ordered(low: Expr, high: Expr, low_step: int, high_step: int, inclusive: bool) -> Expr | None:
    if low_step >= 0 >= high_step:
        return _steps(low, high, low_step - high_step, True, inclusive)
    # Sides that drift apart stay ordered until one wraps, as in `for (i = n - 1; i < n; i--)`.
    if high_step == 0:
        return _steps(const(low.type.minimum, low.type), low, -low_step, True, True)
    return _steps(high, const(high.type.maximum, high.type), high_step, True, True) if low_step == 0 else None


def no_wrap_limits(expander: Expander) -> list[Limit]:
    """Limits under which the values that the expander took for lines do not wrap."""
    extremes: dict[tuple[Expr, int, int, int], list[int]] = {}
    for node, (start, step) in expander.unwrapped.items():
        key = start.without_constant().expression(), step, node.type.minimum, node.type.maximum
        extremes.setdefault(key, []).append(start.constant)
    limits = []
    for (symbolic, step, minimum, maximum), constants in extremes.items():
        # Measured from the type's minimum, the lowest and the highest value must stay within 0..span.
        lowest = add(convert(symbolic, U64), const(min(constants) - minimum, U64))
        span = const(maximum - minimum - (max(constants) - min(constants)), U64)
        room = sub(span, lowest) if step > 0 else lowest
        in_range = compare("le", lowest, span) if span.data <= maximum - minimum else FALSE
        limits.append(Limit(in_range, add(binary("div", room, const(abs(step), U64)), const(1, U64))))
    return limits
