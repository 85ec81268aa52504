"""WCCV and BOSCC: which conditions are worth a test on the whole group, and how likely the lanes are to agree."""

from typing import Literal, NamedTuple

from polyvec.ir.build import FALSE, TRUE, not_
from polyvec.ir.expr import Expr
from polyvec.ir.logic import both, simplified
from polyvec.ir.loop import Loop
from polyvec.machine.targets import Machine
from polyvec.plan.original import arms, probability, work

Strategy = Literal["auto", "masked", "boscc", "wccv"]
MAX_TESTS = 3
# With nothing known, a condition is as likely to be the same for long stretches as to be random.
COHERENCE = 0.6
ALL_TRUE_FROM = 0.4  # The probability from which an arm gets an all-true test, as in the RV vectorizer.


class Odds(NamedTuple):
    lane: float
    all: float
    none: float
    known: bool

    def misses(self, share: float) -> float:
        return min(share, 1 - share) * (1 if self.known else 0.05)


def group_odds(loop: Loop, condition: Expr, width: int) -> Odds:
    lane, known = probability(loop, condition)
    measured = loop.coherence.get(condition.args[0] if condition.op == "not" else condition)
    coherence = measured if measured is not None else 0 if known else COHERENCE
    everywhere, nowhere = (coherence * share + (1 - coherence) * share**width for share in (lane, 1 - lane))
    return Odds(lane, everywhere, nowhere, known)


class Branching(NamedTuple):
    """Each test guards a copy of the rest of the group in which its condition holds in all lanes."""

    name: str
    tests: tuple[Expr, ...] = ()
    fixes_up: bool = False  # Where the first test fails, its lanes run as a vector and the others one by one.
    tests_masks: bool = True  # Whether a slow masked store is skipped where its lanes agree.


def branchings(loop: Loop, machine: Machine, strategy: Strategy) -> list[Branching]:
    guards = arms(loop) if strategy != "masked" else []
    if not guards:
        return [Branching("masked", tests_masks=False)]

    def chain(conditions: list[Expr]) -> tuple[Expr, ...]:
        """The tests that save most, each given that those before it failed."""
        whole = work(loop, machine)
        saved = {c: (whole - work(loop, machine, c)) * (0.25 + probability(loop, c)[0]) for c in conditions}
        ranked = sorted((c for c in conditions if saved[c] > 0 or strategy != "auto"), key=lambda c: -saved[c])
        tests: list[Expr] = []
        for condition in ranked:
            # A test that can pass only where an earlier one did is of no use.
            if len(tests) < MAX_TESTS and all(both(condition, not_(test)) is not FALSE for test in tests):
                tests.append(condition)
        return tuple(tests)

    skips = [not_(guard) for guard in guards]
    likely = [guard for guard in guards if probability(loop, guard)[0] >= ALL_TRUE_FROM]
    boscc = chain([skip for skip in skips if probability(loop, skip)[0] >= 0.1])
    wccv = chain(list(dict.fromkeys(simplified(condition) for condition in [*likely, *skips] if condition is not TRUE)))
    if strategy != "auto":
        return [Branching(strategy, boscc if strategy == "boscc" else wccv, tests_masks=strategy == "wccv")]
    found = [Branching("masked"), Branching("wccv", wccv[:1]), Branching("wccv", wccv), Branching("boscc", boscc)]
    found = list({b.tests: b for b in reversed(found)}.values())[::-1]
    return found + [Branching("fix-up", wccv[:1], True)] * bool(wccv)
