"""Searches the ways to branch and the widths of a prepared loop for its candidate plans."""

from collections.abc import Iterator
from math import inf

from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.loop import Carried, Store
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign
from polyvec.plan.branches import Branching, branchings
from polyvec.plan.candidate import WORTH_WIDENING, Candidate, Planner, Settings
from polyvec.plan.frame import Frame
from polyvec.plan.guard import Stage, staged
from polyvec.plan.openmp.planner import StripPlanner
from polyvec.plan.vector.planner import VectorPlanner
from polyvec.transform.schedule import Schedule, Serial

HOPELESS = 1.3  # Of the original's cost.
LEFT_BEHIND = 1.15  # Of the best way's cost.


def candidates(schedule: Schedule, settings: Settings, original: float) -> list[Candidate]:
    """`original` is the cost of a scalar iteration. Raises the first refusal if there is no candidate at all."""
    if not schedule.steps:
        return [_skipping(schedule)]
    serial = next((step for step in schedule.steps if isinstance(step, Serial)), None)
    if serial and not _has_vector_work(schedule):
        raise serial.reason
    planner = (VectorPlanner if settings.target == "vector" else StripPlanner)(schedule, settings, original)
    planner.require_feasible()
    ways = branchings(schedule.loop, settings.machine, settings.branches, settings.target == "openmp")
    tried: dict[Branching, list[Candidate | Refusal]] = {way: [] for way in ways if planner.can_branch(way)}
    # Lowering takes most of polyvec's time, so only the ways that keep up with the best get to be wider.
    racing = {way: _ever_wider(planner, way) for way in tried}
    while latest := {way: outcome for way, wider in racing.items() if (outcome := next(wider, None))}:
        costs = {way: outcome.cost if isinstance(outcome, Candidate) else inf for way, outcome in latest.items()}
        for way, outcome in latest.items():
            tried[way].append(outcome)
            if costs[way] > min(costs.values()) * LEFT_BEHIND and not settings.record:
                del racing[way]
    outcomes = [outcome for own in tried.values() for outcome in own]
    if found := [outcome for outcome in outcomes if isinstance(outcome, Candidate)]:
        return found
    refusals = (outcome for outcome in outcomes if isinstance(outcome, Refusal))
    raise next(refusals, Refusal("a dependence leaves no room for a group of iterations"))


def _ever_wider(planner: Planner, branching: Branching) -> Iterator[Candidate | Refusal]:
    """Stops once more width does not pay."""
    previous, hopeless = inf, HOPELESS * planner.original * planner.loop.granule
    for width in planner.widths(branching):
        try:
            candidate = planner.candidate(width, branching)
        except Refusal as refusal:
            yield refusal
            continue
        yield candidate
        if candidate.cost >= min(previous * WORTH_WIDENING, hopeless) and planner.fills_registers(width):
            return
        previous = candidate.cost


def _has_vector_work(schedule: Schedule) -> bool:
    """Whether any arithmetic is outside the recurrences."""
    tasks = [task for step in schedule.steps if isinstance(step, Serial) for task in step.tasks]
    serial, varies = (
        uses(*(task.variable if isinstance(task, Carried) else task for task in tasks if not isinstance(task, Store))),
        schedule.loop.varying(),
    )
    nodes = walk(schedule.loop.roots(), lambda node: node.op != "load")
    return any(varies(node) and not serial(node) and node.op not in _NO_WORK for node in nodes)


_NO_WORK = ("load", "convert", "var", "strided", "indexed", "induction")


def _skipping(schedule: Schedule) -> Candidate:
    """For a loop, or a piece of one, that does nothing but count."""

    def build(_: dict[Expr, str]) -> Stage:
        return staged(schedule, Frame(schedule.loop), (), (Assign(ITERATION, COUNT),), (1, 1), 1)

    return Candidate("skipped", 0, schedule, Branching("masked"), 1, build)
