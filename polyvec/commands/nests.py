"""Picks the plan for a loop nest that the options ask for."""

from collections.abc import Callable, Iterable

from polyvec.commands.graphs import conflict_in_nest
from polyvec.commands.options import Options
from polyvec.commands.report import LoopReport
from polyvec.frontend.loops import Readable
from polyvec.ir.nest import Nest
from polyvec.ir.nest_dump import tree_lines
from polyvec.ir.source import Refusal
from polyvec.plan.candidate import Settings
from polyvec.plan.nests.choice import Alone, NestPlan, NestPlanner
from polyvec.plan.plans import Lowered
from polyvec.polyhedral.legality import Dependent
from polyvec.transform.nests.analysis import analysed

WITH_THREADS = 1.5  # How much dearer on one thread a plan may be, if it has threads.

Dump = Callable[[str, Iterable[str]], None]


def nest_of(readable: Readable, dump: Dump | None = None) -> Nest:
    if readable.pragma:
        raise Refusal(f"#pragma {readable.pragma} keeps the nest as it is")
    return analysed(readable.region, readable.set_anew, lambda name, x: dump and dump(name, tree_lines(x.body)))


def plan_nest(
    readable: Readable,
    report: LoopReport,
    options: Options,
    settings: Settings,
    alone: Alone,
    dump: Dump | None,
) -> tuple[NestPlan, Lowered]:
    """Fills in the report's candidates, and the dependence that leaves it without any."""
    try:
        nest = nest_of(readable, dump)
        planner = NestPlanner(nest, settings, alone)
        *plans, original = planner.plans()
        report.candidates, report.chosen = [(plan.name, plan.cost) for plan in (*plans, original)], len(plans)
        refusal = planner.refusal or Refusal("no other order of its loops is legal")
        for plan in plans[min(options.candidate or 0, len(plans) - 1) :]:
            costs = f"the best plan is estimated at {plan.cost:.2f} cycles per iteration, against {original.cost:.2f}"
            refusal = Refusal(f"its inner loops do better by themselves: {costs}")
            pays = plan.cost <= original.cost or settings.force
            if not pays and not (options.parallel and plan.cost < original.cost * WITH_THREADS):
                break
            try:
                lowered, threads = plan.lowered(settings, options.parallel)
            except Refusal as failure:  # The loops that take the remainders are built only now.
                refusal = failure
                continue
            if pays or threads:
                report.chosen = plans.index(plan)
                return plan, lowered
        if isinstance(refusal, Dependent):
            report.conflict = conflict_in_nest(refusal, nest)
        raise refusal
    except Refusal as cause:
        raise Refusal(f"it contains another loop, and {cause.reason}", cause.position) from cause
