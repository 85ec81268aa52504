"""WCCV and BOSCC: which conditions are worth a test on the whole group, and how likely the lanes are to agree."""

from functools import cache
from math import comb
from typing import Literal, NamedTuple

from polyvec.ir.build import TRUE, not_
from polyvec.ir.expr import Expr
from polyvec.ir.logic import implies, simplified
from polyvec.ir.loop import Loop
from polyvec.machine.targets import Machine
from polyvec.plan.original import arms, probability, work

Strategy = Literal["auto", "masked", "boscc", "wccv"]
MAX_TESTS = 3
ALL_TRUE_FROM = 0.4  # The probability from which an arm gets an all-true test, as in the RV vectorizer.
# With nothing known, a condition is taken to be nearly always true, nearly always false, or for this share, random.
RANDOM_SHARE, NEARLY_ALWAYS = 0.25, 0.98


class Odds(NamedTuple):
    lane: float
    all: float
    none: float
    few: float  # That it fails in at most two lanes, given that it fails in some.
    known: bool

    @property
    def mostly(self) -> float:
        return self.all + (1 - self.all) * self.few

    def misses(self, share: float) -> float:
        return min(share, 1 - share) * (1 if self.known else 0.05)


def group_odds(loop: Loop, condition: Expr, width: int) -> Odds:
    lane, known = probability(loop, condition)
    if known:
        coherent = loop.coherence.get(condition.args[0] if condition.op == "not" else condition, 0)
        cases = [(1 - coherent, lane), (coherent * lane, 1), (coherent * (1 - lane), 0)]
    else:
        cases = [
            (RANDOM_SHARE, 0.5),
            ((1 - RANDOM_SHARE) * lane, NEARLY_ALWAYS),
            ((1 - RANDOM_SHARE) * (1 - lane), 1 - NEARLY_ALWAYS),
        ]

    def failing_in(count: int) -> float:
        return sum(weight * comb(width, count) * (1 - p) ** count * p ** (width - count) for weight, p in cases)

    few = (failing_in(1) + failing_in(2)) / max(1 - failing_in(0), 1e-9)
    return Odds(lane, failing_in(0), failing_in(width), few, known)


class Branching(NamedTuple):
    """Each test guards a copy of the rest of the group in which its condition holds in all lanes."""

    name: str
    tests: tuple[Expr, ...] = ()
    fixes_up: bool = False  # Where the last test fails in a few lanes, those run one by one.
    tests_masks: bool = True  # Whether a slow masked store is skipped where its lanes agree.


def branchings(loop: Loop, machine: Machine, strategy: Strategy, each_alone: bool) -> list[Branching]:
    guards = arms(loop) if strategy != "masked" else []
    if not guards:
        return [Branching("masked", tests_masks=False)]

    whole = work(loop, machine)

    @cache
    def savings(test: Expr) -> float:
        return (whole - work(loop, machine, test)) * probability(loop, test)[0]

    def chain(conditions: list[Expr]) -> tuple[Expr, ...]:
        ranked = sorted((c for c in conditions if savings(c) > 0 or strategy != "auto"), key=savings, reverse=True)
        best = ranked[:MAX_TESTS]
        # A test that implies another must come before it, or it would never pass.
        return tuple(sorted(best, key=lambda test: -sum(implies(test, other) for other in best)))

    skips = [not_(guard) for guard in guards]
    likely = [guard for guard in guards if probability(loop, guard)[0] >= ALL_TRUE_FROM]
    boscc = chain([skip for skip in skips if probability(loop, skip)[0] >= 0.1])
    wccv = chain(list(dict.fromkeys(simplified(condition) for condition in [*likely, *skips] if condition is not TRUE)))
    singles = [(test,) for test in wccv] * each_alone
    best = tuple(sorted(wccv, key=savings, reverse=True)[:1])
    if strategy != "auto":
        return [Branching(strategy, boscc if strategy == "boscc" else wccv, tests_masks=strategy == "wccv")]
    found = [Branching("masked"), Branching("wccv", best), Branching("wccv", wccv), Branching("boscc", boscc)]
    found = list({b.tests: b for b in reversed(found)}.values())[::-1]
    return found + [Branching("fix-up", tests, True) for tests in dict.fromkeys([best, wccv, *singles]) if tests]
