"""Cuts a loop into groups of iterations, and finds how much of a group can run in lockstep."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from polyvec.ir.affine import canonical, new_counter, number, plus
from polyvec.ir.build import TRUE, add, mul, sub, temporary
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Store
from polyvec.ir.nest import Carry, Item, Level, Stack, defined_by, element, inputs, leaves, private_arrays, references
from polyvec.ir.nest_rewriting import rewritten, rewritten_level, substitution, with_level
from polyvec.ir.source import Refusal
from polyvec.polyhedral.instances import Instances
from polyvec.polyhedral.legality import Dependent, against_lockstep, any_meet
from polyvec.transform.nests.masking import common_part, lane_slot


class Group(NamedTuple):
    outer: Level  # Steps from group to group. Its body is yet to be given.
    front: Level  # The iterations of one group, which may run in lockstep.
    back: Level | None  # What they then do one after another. It uses the values of the front.


def in_groups(level: Level, width: int, partial: bool = False) -> tuple[Level, Level]:
    """The loop over groups, and the loop over one group. A `partial` group may reach past the loop's end."""
    lane = new_counter("lane")
    ends = [canonical(sub(bound, level.counter)) for bound in level.upper] * partial
    own = [temporary(carry.variable.data.name, carry.variable.type) for carry in level.carried]
    copies = {
        x: replace(
            x,
            origin=temporary(x.name, x.origin.type),
            scratch=mul(x.scratch, number(width)),
            private_to=x.private_to - {level.counter},
        )
        for x in private_arrays(level)
        if x.scratch
    }

    def in_own_copy(node: Expr) -> Expr | None:
        private = node.op == "element" and node.data in copies
        return element(copies[node.data], [add(mul(node.args[0], number(width)), lane)], node.type) if private else None

    new = substitution({level.counter: add(level.counter, lane)}, in_own_copy)
    new.done |= {carry.variable: variable for carry, variable in zip(level.carried, own, strict=True)}
    body = rewritten(level.body, new, copy=True)
    inner = tuple(Carry(v, c.variable, new(c.value)) for c, v in zip(level.carried, own, strict=True))
    outer = replace(
        level,
        upper=tuple(plus(bound, (width - 1) * partial) for bound in level.upper),
        step=width,
        carried=tuple(replace(c, value=v) for c, v in zip(level.carried, own, strict=True)),
    )
    return outer, Level(lane, (number(0),), (number(width), *ends), body, level.site, inner)


def in_lockstep(instances: Instances, outer: Level, point: Level, stack: Stack, together: str) -> Group:
    """As much as is legal, up to the end of some inner loop; `together` is as for `against_lockstep`."""
    inside, refusals = (*stack, outer), []
    for whole, cut in _cuts(point):
        front, rest = replace(whole, body=whole.body[:cut], carried=()), whole.body[cut:]
        used = set(leaves(inputs(front.body)))
        if carry := next((carry for carry in whole.carried if carry.variable in used), None):
            reason = f"{carry.variable.data.name} depends on its own earlier value"
            refusals.append(Refusal(reason, point.site.position))
        elif conflict := against_lockstep(instances, front, inside, together):
            refusals.append(Dependent(conflict))
        elif not rest and not whole.carried:
            return Group(outer, front, None)
        else:
            early, late = (references(body, (*inside, whole)) for body in (front.body, rest))
            if not any_meet(instances, late, early, "=" * len(inside) + "<"):
                return Group(outer, front, replace(whole, body=rest))
    raise refusals[0] if refusals else Refusal("each iteration needs the one before", point.site.position)


def _cuts(point: Level) -> Iterator[tuple[Level, int]]:
    if point.inner or not point.carried:
        yield point, len(point.body)
    for level in reversed(point.inner):
        cut = point.body.index(level) + 1
        if cut < len(point.body):
            yield point, cut
        if parts := common_part(level, point):
            yield replace(point, body=with_level(point.body, level, parts)), cut


def passed_on(front: Level, back: Level) -> tuple[Level, Level]:
    """Values reach the second loop through arrays with an element for each lane."""
    used = set(leaves(inputs([back])))
    stores: list[Item] = []
    loads: dict[Expr, Expr] = {}
    for value in (value for item in front.body for value in defined_by(item) if value in used):
        address = lane_slot(value, front)
        stores.append(Store(address, value, TRUE, front.site))
        loads[value] = Expr("load", value.type, (address, TRUE), replace(front.site))
    back = rewritten_level(back, substitution(loads))
    return replace(front, body=(*front.body, *stores)), replace(back, body=(*loads.values(), *back.body))
