"""Lowers a group of iterations to wide code, from one choice of seeds."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

from polyvec.ir.access import Apart
from polyvec.ir.build import add, bitcast, const
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Loop
from polyvec.ir.polynomial import ITERATION
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Break, If, Stmt
from polyvec.ir.types import U64
from polyvec.ir.vectors import bare
from polyvec.machine.targets import Machine
from polyvec.plan.code import Code
from polyvec.plan.frame import WAIT, Frame
from polyvec.plan.revec.calls import name_of
from polyvec.plan.revec.carrying import recipes
from polyvec.plan.revec.group import Group, adjacent_runs, chunks, covering_loads
from polyvec.plan.revec.masks import any_holds
from polyvec.plan.revec.ordering import Emission, Hazards, references
from polyvec.plan.revec.packs import Packer
from polyvec.plan.revec.stores import filled, packed
from polyvec.transform.counting import divides
from polyvec.transform.schedule import Schedule

# iterations   a register holds one value of consecutive iterations
# whole loads  the same, with adjacent vectors loaded together and then sorted
# stores       a register holds what is stored side by side, or consecutive terms of a sum
Seeds = Literal["iterations", "whole loads", "stores"]


class Shape(NamedTuple):
    factor: int  # Narrow vectors in a register.
    width: int  # Iterations in a group.
    seeds: Seeds


class Body(NamedTuple):
    before: list[Stmt]
    body: list[Stmt]
    after: list[Stmt]
    aparts: list[Apart]
    schedule: Schedule
    features: list[str]
    straddling: int  # Wide loads that are out of line with the others, and so often cross into another cache line.


def lowered(frame: Frame, hazards: Hazards, machine: Machine, shape: Shape) -> Body:
    loop, (factor, width, seeds) = frame.loop, shape
    packer = Packer(machine, factor, packs_terms=seeds == "stores" and factor > 1)
    states = list(recipes(loop, factor, width, across=seeds != "stores"))
    for state in states:
        state.start(packer, loop, width)
    group = Group(loop, width, {variable: values for state in states for variable, values in state.known.items()})
    loads = [rewriter(load) for rewriter in group.at for load in loop.loads()]
    packer.covers = covering_loads(loads)
    if seeds == "whole loads":
        for run in adjacent_runs(((load.data, load) for load in loads if load.type.lanes > 1), factor):
            packer.settle(packer.pack(run))
    for state in states:
        state.prepare(packer, group)
    for members in _seeds(group, shape) if factor > 1 else ():
        packer.seed_around_recurrence(members)
        packer.settle(packer.bits(members) if members[0].type.lanes == 1 else packer.pack(members))
    tests = [[rewriter(leaving.condition) for rewriter in group.at] for leaving in loop.exits]
    leaves = any_holds(packer, list(chain(*zip(*tests, strict=True)) if seeds == "stores" else chain(*tests)))
    packer.settle(leaves)
    stores = packed(packer, filled(group.stores) if seeds == "stores" and factor > 1 else group.stores)
    updates = []
    for state in states:
        updates += state.updates(packer, group)
        packer.settle(*(value for _, value in updates))

    code = Code()
    code.before += [statement for state in states for statement in state.before]
    emission = Emission(code, frame, hazards, stores, [leaves, *(value for _, value in updates)])
    if loop.exits:
        if divides(leaves):
            raise Refusal("its exit depends on a division, which could trap past the end", loop.exits[0].site.position)
        code.emit(If(emission.value(leaves), (Assign(WAIT, const(width, U64)), Break()), (), 0, misses=0))
    schedule = _schedule(loop, emission)
    emission.store_all()
    code.assign_together([(variable, bitcast(emission.value(value), variable.type)) for variable, value in updates])
    code.emit(Assign(ITERATION, add(ITERATION, const(width, U64))))
    after = [statement for state in states for statement in state.after]
    features = [state.feature for state in states if state.feature]
    return Body(code.before, code.body, after, list(emission.aparts()), schedule, features, _straddling(emission))


def _straddling(emission: Emission) -> int:
    offsets: dict[tuple[object, int], list[int]] = {}
    for load in emission.order:
        if isinstance(load, Expr) and load.type.bytes > 16 and len(load.data) > 1:
            offsets.setdefault((load.data[0].stream, load.type.bytes), []).append(load.data[0].offset)
    return sum((offset - min(row)) % size in (16, 32, 48) for (_, size), row in offsets.items() for offset in row)


def _schedule(loop: Loop, emission: Emission) -> Schedule:
    """What the guard must know of the order: the loads that have been made ahead of the exits."""
    ahead = [reference.access for operation in emission.order for reference in references(operation)]
    if any(access.writes for access in ahead):
        raise Refusal("its exit depends on what it stores", loop.exits[0].site.position)
    return Schedule(loop, (*dict.fromkeys(access.node for access in ahead), *loop.exits, *loop.stores), 1, ())


def _seeds(group: Group, shape: Shape) -> Iterator[tuple[Expr, ...]]:
    """The packs to begin with, besides those of adjacent stores: vectors that scalars are taken from, and masks."""
    loop, varies = group.loop, group.loop.varying()
    sinks: dict[Expr, None] = {}
    roots = [*(x for store in loop.stores for x in (store.address, store.guard)), *(c.value for c in loop.carried)]
    values = [store.value for store in loop.stores if shape.seeds != "stores" or store.value.op != "lane"]
    for node in walk([*roots, *values]):
        if node.type.lanes == 1 and varies(node):
            is_mask = "movemask" in name_of(node)
            sinks |= {node: None} if is_mask else {bare(x): None for x in node.args if x.type.lanes > 1 and varies(x)}
    if shape.seeds != "stores":
        for node in [*sinks, *(value for value in values if value.type.lanes > 1)]:
            yield from group.across(node, shape.factor)
        return
    kinds: dict[object, list[Expr]] = {}
    for rewriter in group.at:
        for node in sinks:
            kinds.setdefault((node.type, name_of(node)), []).append(rewriter(node))
    yield from (
        chunk for nodes in kinds.values() for chunk in chunks(nodes, shape.factor) if len(chunk) == shape.factor
    )
