"""Recurrences that keep one iteration's value: the latest, or the least or greatest and what goes with it."""

import math
from dataclasses import replace
from typing import NamedTuple

from polyvec.ir.build import FALSE, TRUE, all_of, any_of, binary, compare, const, convert, not_, select, temporary
from polyvec.ir.expr import Expr, Search, uses
from polyvec.ir.logic import implies, simplified, terms
from polyvec.ir.loop import Assumption, Carried, Exit, Limit, Loop, Need
from polyvec.ir.polynomial import at_iteration, counter
from polyvec.ir.types import I32, I64, U64
from polyvec.transform.recurrences.arithmetic import folded
from polyvec.transform.recurrences.kinds import NAMES, Accumulator, Recurrence, Reduction, Scan, Values
from polyvec.transform.updates import as_choice, identity

Member = tuple[Carried, Expr]  # A variable, and the value that it takes from the iteration that wins.


class _Contest(NamedTuple):
    """Where the guard holds, the key replaces the best value if it beats it."""

    op: str  # "min" or "max".
    key: Expr
    guard: Expr
    first_stays: bool  # Of equal keys.
    nan_wins: bool

    def beats(self, x: Expr, y: Expr) -> Expr:
        return compare("lt" if self.first_stays else "le", *((x, y) if self.op == "min" else (y, x)))


def latest(loop: Loop, carried: Carried) -> Recurrence | None:
    """A value that is replaced in some iterations, by something that does not depend on it."""
    variable = carried.variable
    choice = as_choice(carried.value, variable)
    if choice is None or any(map(uses(variable), choice)):
        return None
    condition, value = choice
    if not loop.is_read(carried):
        return _tracked(loop, "last value", condition, [(carried, value)])
    no = const(0, variable.type.unsigned)

    def apply(prefix: Values, before: Expr) -> Expr:
        return select(compare("eq", prefix[0], no), before, prefix[1])

    def combine(x: Values, y: Values, _: int) -> Values:
        return binary("or", x[0], y[0]), apply(y, x[1])

    inputs = select(condition, not_(no), no), value
    return Scan("held value", (carried,), inputs, (no, const(0, variable.type)), combine, apply)


def extremum(loop: Loop, carried: Carried) -> Recurrence | None:
    best = carried.variable
    choice = as_choice(carried.value, best)
    contest = _as_contest(*choice, best) if choice else None
    if choice is None or contest is None:
        return None
    op, key, guard = contest[:3]
    companions = [(other, value) for other in loop.carried if (value := _follows(loop, other, choice[0], best))]
    read = loop.is_read(carried, [other for other, _ in companions])
    if best.type.kind != "float" and (read or not companions):
        return folded(loop, carried, op, select(guard, key, identity(op, key.type)))
    found = _running(loop, carried, contest) if read else None if companions else _in_any_order(loop, carried, contest)
    if found is None:
        lane_best = temporary(best.data.name, best.type)
        wins = all_of(guard, contest.beats(key, lane_best))
        update = binary(op, key, lane_best) if guard is TRUE and contest.first_stays else select(wins, key, lane_best)
        name, ranking = NAMES[op] + " with position" * bool(companions), Accumulator(lane_best, update, best, best)
        found = _tracked(loop, name, wins, [(carried, key), *companions], (contest, ranking))
    return replace(found, needs=(*_without_nans(carried, contest), *found.needs))


def _as_contest(condition: Expr, key: Expr, best: Expr) -> _Contest | None:
    reads = uses(best)
    tests = [term for term in terms(condition, "and") if reads(term)]
    if reads(key) or len(tests) != 1:
        return None
    negated = tests[0].op == "not"
    comparison = tests[0].args[0] if negated else tests[0]
    if comparison.op not in ("lt", "le") or set(comparison.args) != {key, best}:
        return None
    op = "min" if (comparison.args[0] is key) != negated else "max"
    guard = all_of(*(term for term in terms(condition, "and") if not reads(term)))
    return _Contest(op, key, guard, (comparison.op == "lt") != negated, negated and key.type.kind == "float")


def _follows(loop: Loop, other: Carried, condition: Expr, best: Expr) -> Expr | None:
    """What a variable is set to whenever the best value is, if nothing else sets or reads it."""
    choice = as_choice(other.value, other.variable) if other.variable is not best and len(other.initial) == 1 else None
    if choice is None or loop.is_read(other) or uses(best, other.variable)(choice[1]):
        return None
    return choice[1] if implies(choice[0], condition) and implies(condition, choice[0]) else None


def _without_nans(carried: Carried, contest: _Contest) -> list[Need]:
    """A NaN that wins would be replaced in turn, and all before it forgotten. That is left to the original."""
    if not contest.nan_wins:
        return []
    (start,), is_nan = carried.initial, all_of(contest.guard, compare("ne", contest.key, contest.key))
    exits = [Exit(is_nan, carried.site, "special", "a NaN")] if simplified(is_nan) is not FALSE else []
    return [*exits, Assumption(compare("eq", start, start), passing=True)]


def _worst(loop: Loop, contest: _Contest) -> Expr:
    far = contest.key.type.largest_finite if loop.region.semantics.fast_math else math.inf
    return const(far if contest.op == "min" else -far, contest.key.type)


def _running(loop: Loop, carried: Carried, contest: _Contest) -> Scan:
    """A floating minimum or maximum that the iterations read."""
    key, worst = contest.key, _worst(loop, contest)
    item = select(all_of(contest.guard, compare("eq", key, key)), key, worst)

    def apply(prefix: Values, before: Expr) -> Expr:
        return select(contest.beats(prefix[0], before), prefix[0], before)

    return Scan(f"running {NAMES[contest.op]}", (carried,), (item,), (worst,), lambda x, y, _: (apply(y, x[0]),), apply)


def _in_any_order(loop: Loop, carried: Carried, contest: _Contest) -> Reduction | None:
    """Of equal floats only zeros differ, so without their signs no order counts."""
    (op, key, guard), best, fast_math = contest[:3], carried.variable, loop.region.semantics.fast_math
    unguarded = implies(compare("eq", key, key), guard)
    if not (unguarded if fast_math else key.op == "abs"):
        return None
    total, worst = temporary(best.data.name, best.type), _worst(loop, contest)
    item = key if unguarded else select(guard, key, worst)
    start = best if fast_math else worst  # Otherwise a best value of -0.0 would hide a tie with 0.0.
    return Reduction(
        NAMES[op],
        (carried,),
        (item,),
        lambda _: [Accumulator(total, binary(op, item, total), start, start)],
        lambda x, y, _: (binary(op, x[0], y[0]),),
        lambda lanes, _: (select(contest.beats(lanes[0], best), lanes[0], best),),
    )


def _tracked(
    loop: Loop, name: str, wins: Expr, members: list[Member], ranking: tuple[_Contest, Accumulator] | None = None
) -> Reduction:
    """Each lane keeps its winner and when it won. Without a ranking, which is of the first member, the last wins."""
    contest, lane_best = ranking or (None, None)
    clock = I64 if members[0][1].type.size == 8 else I32
    when, never = temporary("when", clock), const(-1, clock)
    accumulators = [Accumulator(when, select(wins, counter(clock), when), never, never), *filter(None, [lane_best])]
    followers = members[bool(contest) :]
    needs_lanes = Search(lambda node: node.op == "load" or any(node is c.variable for c in loop.carried))
    for carried, value in followers:
        if needs_lanes(value):
            kept = temporary(carried.variable.data.name, value.type)
            accumulators.append(Accumulator(kept, select(wins, value, kept), carried.variable, carried.variable))

    def combine(x: Values, y: Values, _: int) -> Values:
        second = compare("lt" if contest and contest.first_stays else "gt", y[0], x[0])
        if contest:
            better = compare("lt" if contest.op == "min" else "gt", y[1], x[1])
            second = any_of(better, all_of(compare("eq", y[1], x[1]), second))
        return tuple(select(second, b, a) for a, b in zip(x, y, strict=True))

    def finish(lanes: Values, _: int) -> Values:
        kept, unset = iter(lanes[1:]), compare("lt", lanes[0], const(0, clock))
        at = convert(binary("max", lanes[0], const(0, clock)), U64)
        values = [next(kept)] if contest else []
        for carried, value in followers:
            values.append(
                next(kept) if needs_lanes(value) else select(unset, carried.variable, at_iteration(value, at))
            )
        return tuple(values)

    variables, values = zip(*members, strict=True)
    inputs, fits_clock = (contest.guard if contest else wins, *values), Limit(TRUE, const(clock.maximum, U64))
    return Reduction(name, variables, inputs, lambda _: accumulators, combine, finish, needs=[fits_clock])
