"""Keeps stored values in registers: loads take them from there, and stores that nothing reads are removed."""

from collections.abc import Iterator
from dataclasses import replace

from polyvec.ir.access import Access, Apart, accesses
from polyvec.ir.build import FALSE, TRUE, Rewriter, any_of, bitcast, const, not_, select, sub, temporary
from polyvec.ir.expr import Expr
from polyvec.ir.logic import assuming, exclusive, implies, simplified
from polyvec.ir.loop import Carried, Loop, Result, Store
from polyvec.ir.polynomial import ITERATION, at_iteration
from polyvec.ir.types import U64
from polyvec.polyhedral.dependences import Dependence, Dependences, dependences

MAX_DISTANCE = 16
MAX_DEAD_DISTANCE = 2  # No group is narrower, so the last iterations' stores always exist.


def forward_values(loop: Loop) -> Loop:
    found = _dependences(loop)
    for step in (_share_loads, _forward_in_iteration, _merge_stores, _forward_across_iterations, _share_loads):
        while (changed := step(loop, found)) is not loop:
            loop, found = changed, _dependences(changed)
    return _drop_overwritten(loop, found).without_unused()


def _dependences(loop: Loop) -> Dependences:
    return dependences(accesses(loop), loop.region)


def can_forward(flow: Dependence, loop: Loop) -> bool:
    if flow.kind != "flow" or not flow.uniform:
        return False
    if flow.distance == 0:
        return flow.sink.guard is TRUE or implies(flow.sink.guard, flow.source.guard)
    # The first iterations' values are loaded up front, so those loads must be certain to happen.
    certain = loop.first_uncertain > flow.sink.site.order if flow.distance == 1 else not _may_stop(loop)
    return certain and flow.distance <= MAX_DISTANCE and flow.source.guard is flow.sink.guard is TRUE


def _may_stop(loop: Loop) -> bool:
    return any(leaving.kind != "special" for leaving in loop.exits)


def _stored(access: Access) -> Store:
    assert isinstance(access.node, Store)
    return access.node


def _flows_into(found: Dependences) -> dict[Access, list[Dependence]]:
    """For each load, the stores that it may read from, the latest first."""
    flows: dict[Access, list[Dependence]] = {}
    for flow in sorted(found.known, key=lambda d: (d.distance, -d.source.site.order)):
        if flow.kind == "flow":
            flows.setdefault(flow.sink, []).append(flow)
    return {load: listed for load, listed in flows.items() if all(flow.uniform for flow in listed)}


def _undisturbed(span: Dependence, found: Dependences) -> list[Apart]:
    """The assumption that, between source and sink, no other pointer changes the location or reads a skipped store."""
    first, last, distance = span[:3]
    needing = first if last.writes else last  # The access that no longer goes to memory.
    apart = []
    for pair in found.unchecked:
        if first in pair and ((other := pair[pair[0] == first]).writes or last.writes):
            excused = exclusive(other.guard, needing.guard)
            low = int(other.site.order < first.site.order or (excused and needing is first))
            high = distance - (other.site.order > last.site.order or (excused and needing is last))
            if low <= high:
                apart.append(Apart(first, other, range(low, high + 1)))
    return apart


def _undisturbed_at_first(flow: Dependence, found: Dependences) -> Iterator[Apart]:
    """The same for what the first iterations load, which lies outside all that the source stores."""
    for _, other, window in _undisturbed(flow, found):
        assert window
        yield Apart(flow.sink, other, range(window.start - flow.distance, window.stop - flow.distance))


def _replaced(loop: Loop, values: dict[Access, Expr], apart: list[Apart]) -> Loop:
    """Replaces loads by values, which may contain other replaced loads."""
    if not values:
        return loop
    by_site = {(load.site, load.type): value for load, value in values.items()}

    def forwarded(node: Expr) -> Expr | None:
        value = by_site.get((node.data, node.type)) if node.op == "load" else None
        return new(value) if value else None

    new = Rewriter(rule=forwarded)
    return replace(loop, apart=(*loop.apart, *apart)).rewritten(
        {load.node: new(load.node) for load in values if isinstance(load.node, Expr)}
    )


def _share_loads(loop: Loop, found: Dependences) -> Loop:
    """A load repeats an earlier one if no store between them can reach the address."""
    blockers = [pair for pair in (*found.unchecked, *(d[:2] for d in found.known if d.distance == 0)) if pair[0].writes]
    earlier: dict[tuple[Expr, object], list[Access]] = {}
    shared: dict[Expr, Expr] = {}
    for load in (access for access in accesses(loop) if not access.writes):
        stores = (store for store, sink in blockers if sink == load and not exclusive(store.guard, load.guard))
        latest = max((store.site.order for store in stores), default=-1)
        twins = earlier.setdefault((load.address, load.type), [])
        twin = next((t for t in twins if t.site.order > latest and implies(load.guard, t.guard)), None)
        if twin is None:
            twins.append(load)
        elif isinstance(load.node, Expr) and isinstance(twin.node, Expr):
            shared[load.node] = twin.node
    return loop.rewritten(shared) if shared else loop


def _forward_in_iteration(loop: Loop, found: Dependences) -> Loop:
    values, apart = {}, []
    for load, flows in _flows_into(found).items():
        arms: list[Dependence] = []
        covered = FALSE
        for flow in flows:
            if flow.distance == 0 and not implies(load.guard, covered):
                arms.append(flow)
                covered = any_of(covered, flow.source.guard)
        if not arms or not (implies(load.guard, covered) or load.guard is TRUE):
            continue
        value = None
        if not implies(load.guard, covered):  # Where none of the stores happens, read what was there before them.
            before = replace(load.site, order=arms[-1].source.site.order - 0.5)
            value = Expr("load", load.type, (load.address, TRUE), before)
        for flow in reversed(arms):
            stored = bitcast(_stored(flow.source).value, load.type)
            value = select(flow.source.guard, stored, value) if value else stored
            apart += _undisturbed(flow, found)
        assert value
        values[load] = assuming(value, load.guard)
    return _replaced(loop, values, apart)


def _forward_across_iterations(loop: Loop, found: Dependences) -> Loop:
    values, apart, carried = {}, [], []
    for load, (flow, *_) in _flows_into(found).items():
        if flow.distance and can_forward(flow, loop):
            values[load] = variable = temporary("earlier", load.type)
            addresses = (at_iteration(load.address, const(k, U64)) for k in range(flow.distance))
            initial = tuple(Expr("fetch", load.type, (address,), load.site) for address in addresses)
            carried.append(Carried(variable, bitcast(_stored(flow.source).value, load.type), initial, flow.source.site))
            apart += [*_undisturbed(flow, found), *_undisturbed_at_first(flow, found)]
    return _replaced(replace(loop, carried=(*loop.carried, *carried)), values, apart) if values else loop


def _overwrites(found: Dependences) -> list[Dependence]:
    """For each store whose next access is another store of the same bytes, that dependence."""
    following: dict[Access, list[Dependence]] = {}
    for dependence in found.known:
        if dependence.source.writes:
            following.setdefault(dependence.source, []).append(dependence)
    nearest = (
        min(after, key=lambda d: (d.distance, d.sink.site.order))
        for after in following.values()
        if all(d.uniform for d in after)
    )
    return [dependence for dependence in nearest if dependence.kind == "output"]


def _merge_stores(loop: Loop, found: Dependences) -> Loop:
    """Two stores to one address in one iteration become one, as in the arms of an `if`."""
    every = accesses(loop)
    for number, first in enumerate(every):
        if not (first.writes and first.regular):
            continue
        following = (d for d in found.known if d.source == first and d.distance == 0)
        blocked_at = min((d.sink.site.order for d in following), default=every[-1].site.order)
        for second in every[number + 1 :]:
            if second.site.order > blocked_at:
                break
            if second.writes and second.address is first.address and second.type.size == first.type.size:
                early, late = _stored(first), _stored(second)
                guard = simplified(any_of(early.guard, late.guard))
                taken = simplified(late.guard, guard)
                value = select(taken, late.value, assuming(bitcast(early.value, late.value.type), not_(taken)))
                stores = (
                    replace(late, value=value, guard=guard) if s is late else s for s in loop.stores if s is not early
                )
                apart = _undisturbed(Dependence(first, second, 0, True), found)
                return replace(loop, stores=tuple(stores), apart=(*loop.apart, *apart))
    return loop


def _drop_overwritten(loop: Loop, found: Dependences) -> Loop:
    """A store that a later iteration overwrites unread is made only for the last iterations."""
    for output in _overwrites(found):
        if 0 < output.distance <= MAX_DEAD_DISTANCE and output.source.guard is output.sink.guard is TRUE:
            store = _stored(output.source)
            carried, results = [], []
            for age in range(1, output.distance + 1):
                variable = temporary("last", store.value.type)
                carried.append(Carried(variable, store.value, (const(0, variable.type),) * age, store.site))
                address = at_iteration(store.address, sub(ITERATION, const(age, U64)))
                results.append(Result(address, variable, TRUE, to_memory=True))
            loop = replace(
                loop,
                stores=tuple(other for other in loop.stores if other is not store),
                carried=(*loop.carried, *carried),
                results=(*loop.results, *results),
                apart=(*loop.apart, *_undisturbed(output, found)),
            )
    return loop
