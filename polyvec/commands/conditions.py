"""Describes each condition of a loop: its class in WCCV's terms, and what the plan does about it."""

from collections.abc import Iterator

from polyvec.ir.expr import walk
from polyvec.ir.logic import atoms
from polyvec.ir.loop import Loop
from polyvec.ir.source import Site
from polyvec.plan.original import probability
from polyvec.plan.plans import Plan
from polyvec.transform.splitting import step_conditions

HIGH_PROBABILITY = 0.8


def conditions(loop: Loop, plan: Plan) -> Iterator[tuple[Site, str, str]]:
    varies, steps, used = loop.varying(), step_conditions(loop), set(walk(loop.roots()))
    exits = {test for leaving in loop.exits for test in atoms([leaving.condition])}
    strategies = {
        candidate.schedule.loop.tests.get(test): candidate.branching.name
        for candidate, _ in plan.pieces
        for test in atoms(candidate.branching.tests)
    }
    # A profile speaks of the conditions as they are after the passes.
    planned = [candidate.schedule.loop for candidate, _ in plan.pieces]
    odds = {site: probability(late, test) for late in planned for test, site in late.tests.items() if test in late.odds}
    for test, site in loop.tests.items():
        if test not in used or test.op == "const":
            continue
        strategy = _STRATEGIES[strategies.get(site, "masked")]
        if test in steps and plan.splits:
            strategy = "the range is split where it changes"
        elif site not in strategies and test in exits:
            strategy = "a group in which it fires is left to the original loop"
        elif not varies(test):
            strategy = "evaluated once, outside the loop" + ", and kept as a branch" * (site in strategies)
        yield site, _class(varies(test), test in steps, *odds.get(site, probability(loop, test))), strategy


def _class(varies: bool, is_step: bool, chance: float, known: bool) -> str:
    if is_step or not varies:
        return "boolean-step" if is_step else "uniform"
    return "high-probability" if known and max(chance, 1 - chance) >= HIGH_PROBABILITY else "data-dependent"


_STRATEGIES = {
    "masked": "masked",
    "boscc": "an arm that no lane takes is skipped (BOSCC)",
    "wccv": "groups that agree run an unmasked copy (WCCV)",
    "fix-up": "vector common path, with a scalar fix-up of the other lanes",
}
