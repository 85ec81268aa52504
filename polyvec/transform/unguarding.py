"""Drops the guards of loads that cannot fault, so that they need no mask."""

import math
from dataclasses import replace

from polyvec.ir.access import Access, accesses, within_object
from polyvec.ir.build import TRUE, any_of
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import exclusive, implies
from polyvec.ir.loop import Loop


def unguard_loads(loop: Loop) -> Loop:
    """That is so where every iteration accesses the address anyway, and inside an array of known size."""
    every = [access for access in accesses(loop) if access.regular]
    guards: dict[tuple[Expr, int], list[Access]] = {}
    for access in every:
        guards.setdefault((access.address, access.type.bytes), []).append(access)
    speculated = set(walk(leaving.condition for leaving in loop.exits if leaving.site.order >= loop.first_uncertain))
    free: dict[Expr, Expr] = {}
    limits = []
    for load in every:
        if isinstance(load.node, Expr) and load.guard is not TRUE:
            # A load that precedes every exit cannot count on an access that follows one.
            horizon = loop.first_uncertain if load.site.order < loop.first_uncertain else math.inf
            others = (other.guard for other in guards[load.address, load.type.bytes] if other.site.order < horizon)
            accessed_anyway = load.node not in speculated and implies(TRUE, any_of(*others))
            bound = None if accessed_anyway else within_object(load)
            if accessed_anyway or bound:
                limits += [bound] if bound else []
                site = replace(load.site, order=_earliest_order(load, loop))
                free[load.node] = Expr("load", load.type, (load.address, TRUE), site)
    return loop.rewritten(free).requiring(*limits)


def _earliest_order(load: Access, loop: Loop) -> float:
    """Without its guard, a load must come before the stores of other arms, which it never saw."""
    order = load.site.order
    floor = max((leaving.site.order for leaving in loop.exits if leaving.site.order < order), default=0)
    for store in sorted(loop.stores, key=lambda store: -store.site.order):
        if floor < store.site.order < load.site.order:
            if not exclusive(store.guard, load.guard):
                break
            order = store.site.order - 0.25
    return order
