"""Orders an iteration's work as a lane loop: each step runs for a whole group of iterations before the next step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, cast

import networkx as nx

from polyvec.ir.access import Access, Apart, access_of, accesses
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import exclusive
from polyvec.ir.loop import Carried, Exit, Loop, Store
from polyvec.ir.source import Position, Refusal, Site
from polyvec.polyhedral.dependences import dependences
from polyvec.transform.components import ordered_components
from polyvec.transform.recurrences import Recurrence, Reduction, Scan

MAX_GROUP = 256

Task: TypeAlias = Expr | Store | Exit | Carried | Recurrence  # An expression here is a load.


@dataclass(frozen=True)
class Serial:
    """A true recurrence: these tasks run one iteration at a time."""

    tasks: tuple[Expr | Store | Carried, ...]
    reason: "Blocked"


Step: TypeAlias = Task | Serial


class Link(NamedTuple):
    before: Task
    after: Task
    distance: int
    text: str = ""  # Set for a dependence that the user could be told about.
    exact: bool = True  # Otherwise the distance is only the least possible.


class Blocked(Refusal):
    """A refusal that is due to one dependence."""

    def __init__(self, reason: str, position: Position | None, link: Link) -> None:
        super().__init__(reason, position)
        self.link = link


@dataclass(frozen=True)
class Schedule:
    loop: Loop
    steps: tuple[Step, ...]
    widest: int  # The largest group for which the order is legal.
    links: tuple[Link, ...]

    def positions(self) -> dict[Task, int]:
        return {task: at for at, step in enumerate(self.steps) for task in tasks_of(step)}


def tasks_of(step: Step) -> Sequence[Task]:
    return step.tasks if isinstance(step, Serial) else (step,)


def site_of(task: Task) -> Site:
    return cast(Site, task.data) if isinstance(task, Expr) else task.site


def inputs_of(task: Task) -> tuple[Expr, ...]:
    match task:
        case Expr():
            return task.args
        case Store():
            return task.address, task.value, task.guard
        case Exit():
            return (task.condition,)
        case Carried():
            return (task.value,)
    return task.inputs


def schedules(loop: Loop, recurrences: Sequence[Recurrence], ranks: Mapping[Site, int]) -> list[Schedule]:
    """The order for any group; and for each distance that forces a recurrence, one for groups no wider."""
    found = [schedule_for(loop, recurrences, ranks, MAX_GROUP)]
    while True:
        positions = found[-1].positions()
        inside = (link for link in found[-1].links if positions[link.before] == positions[link.after])
        distance = max((link.distance for link in inside if link.distance < found[-1].widest), default=0)
        if distance < 2:
            return found
        found.append(schedule_for(loop, recurrences, ranks, 1 << distance.bit_length() - 1))


def _links(loop: Loop, tasks: Sequence[Task]) -> Iterator[Link]:
    producers: dict[Expr, Task] = {task.variable: task for task in tasks if isinstance(task, Carried)}
    producers |= {task.carried[0].variable: task for task in tasks if isinstance(task, Scan)}
    for task in tasks:
        for node in walk(inputs_of(task), lambda node: node.op not in ("load", "packed")):
            if node.op == "load":
                yield Link(node, task, 0)
            elif (producer := producers.get(node)) and not isinstance(producer, Expr):
                distance = len(producer.initial) if isinstance(producer, Carried) else 1
                yield Link(producer, task, distance, f"{producer.site.text} depends on its own earlier value")
    for d in dependences(accesses(loop), loop.region).known:
        how = f"at distance {d.distance}" if d.uniform else "at an unknown distance"
        text = f"{d.sink.site.text} depends on {d.source.site.text} {how}"
        yield Link(d.source.node, d.sink.node, d.distance, text, d.uniform)


def _exit_links(loop: Loop, tasks: Sequence[Task], links: Sequence[Link]) -> Iterator[Link]:
    """Nothing is changed, and no more than needed is computed, before it is known that the whole group runs."""
    needs = nx.DiGraph((link.after, link.before) for link in links if not isinstance(link.before, Store))
    needed: set[Task] = set()
    for leaving in loop.exits:
        needed |= {leaving, *(nx.descendants(needs, leaving) if leaving in needs else ())}
        yield from (Link(leaving, task, 0) for task in tasks if task not in needed)


def schedule_for(loop: Loop, recurrences: Sequence[Recurrence], ranks: Mapping[Site, int], widest: int) -> Schedule:
    """The order for groups of up to `widest` iterations."""
    solved = {carried for recurrence in recurrences for carried in recurrence.carried}
    tasks: list[Task] = [
        *loop.loads(),
        *loop.stores,
        *loop.exits,
        *(c for c in loop.carried if c not in solved),
        *recurrences,
    ]
    tasks.sort(key=lambda task: site_of(task).order)
    number = {task: at for at, task in enumerate(tasks)}
    links = tuple(_links(loop, tasks))
    links += tuple(_exit_links(loop, tasks, links))
    binding = [link for link in links if link.distance < widest]
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(len(tasks)))
    graph.add_edges_from((number[link.before], number[link.after]) for link in binding)

    def priority(component: list[int]) -> tuple[int, float]:
        site = site_of(tasks[component[0]])
        nearest = site if site in ranks else min(ranks, key=lambda other: abs(other.order - site.order))
        return ranks[nearest], site.order

    groups = [[tasks[at] for at in component] for component in ordered_components(graph, priority)]
    tangled = {task for group in groups if len(group) > 1 for task in group}
    if tangled.intersection(recurrences):
        return schedule_for(loop, [r for r in recurrences if r not in tangled], ranks, widest)
    steps: list[Step] = []
    for group in groups:
        at = number[group[0]]
        steps.append(_serial(group, binding) if len(group) > 1 or graph.has_edge(at, at) else group[0])
    return Schedule(loop, _with_groups_together(steps, binding), widest, links)


def _serial(group: list[Task], links: list[Link]) -> Serial:
    inside = [link for link in links if link.before in group and link.after in group and link.text]
    culprit = max(inside, key=lambda link: link.distance > 0)
    leaving = next((task for task in group if isinstance(task, Exit)), None)
    if leaving:
        raise Blocked(f"its exit depends on what it stores: {culprit.text}", leaving.site.position, culprit)
    reason = Blocked(culprit.text, site_of(culprit.after).position, culprit)
    tasks = [task for task in group if isinstance(task, Expr | Store | Carried)]
    if any(node.op == "packed" for task in tasks for node in inputs_of(task)):
        raise reason
    return Serial(tuple(tasks), reason)


def interleave_key(step: Step) -> tuple[object, ...] | None:
    """Equal for loads, or stores, that can share the same whole vectors of memory."""
    if not isinstance(step, Expr | Store):
        return None
    access = access_of(step)
    if not access.regular or abs(access.stride) <= access.type.size:
        return None
    return access.writes, access.origin, access.stride, access.type.size, access.guard


def _with_groups_together(steps: list[Step], links: list[Link]) -> tuple[Step, ...]:
    """Moves loads up, and stores down, to the other members of their interleave group."""
    ordered = {(link.before, link.after) for link in links}
    for writes in (False, True):
        moved: list[Step] = []
        for step in steps[::-1] if writes else steps:
            key, at = interleave_key(step), len(moved)
            if key and key[0] == writes:
                target = max((i + 1 for i, other in enumerate(moved) if interleave_key(other) == key), default=at)
                passed = (task for other in moved[target:] for task in tasks_of(other))
                if not any(((step, task) if writes else (task, step)) in ordered for task in passed):
                    at = target
            moved.insert(at, step)
        steps = moved[::-1] if writes else moved
    return tuple(steps)


def runs_backward(schedule: Schedule) -> bool:
    """If most accesses descend and no recipe cares for the lanes' order, lanes are in the order of memory."""
    every = accesses(schedule.loop)
    plain = all(isinstance(s, Expr | Store | Carried) or (isinstance(s, Reduction) and s.op) for s in schedule.steps)
    distinct = all(access.regular and abs(access.stride) >= access.type.size for access in every if access.writes)
    return plain and distinct and sum(a.stride < 0 for a in every) > sum(a.stride > 0 for a in every)


def check_lane_loop(schedule: Schedule, width: int, fused: Sequence[int] | None = None) -> list[Apart]:
    """Proves from fresh dependences that the order is legal, and returns what must be tested at run time.

    `fused` gives each step the number of the `omp simd` loop that it is in. No dependence may cross that loop's lanes.
    """
    position = schedule.positions()
    loop_of = fused or range(len(schedule.steps))

    def in_order(source: Access, sink: Access, distance: int) -> bool:
        before, after = position[source.node], position[sink.node]
        if before == after:
            return isinstance(schedule.steps[before], Serial)
        return before < after and (distance == 0 or loop_of[before] != loop_of[after])

    found = dependences(accesses(schedule.loop), schedule.loop.region)
    for d in found.known:
        assert d.distance >= width or in_order(d.source, d.sink, d.distance), f"{d.sink.site.text} is out of order"
    apart = []
    for first, second in found.unchecked:
        low = 0 if in_order(second, first, 1) else 1 - width
        high = 0 if in_order(first, second, 1) else width - 1
        # Grouped accesses are reordered by compilers that are told the iterations are independent.
        grouped = (
            fused and loop_of[position[first.node]] == loop_of[position[second.node]] and interleave_key(first.node)
        )
        together = exclusive(first.guard, second.guard) or (in_order(first, second, 0) and not grouped)
        windows = [range(low, 0), range(1, high + 1)] if together else [range(low, high + 1)]
        apart += [Apart(first, second, window) for window in windows if window]
    return apart
