"""Splits a loop into one for each group of statements that can run by itself, and joins neighbouring loops."""

from dataclasses import replace
from itertools import permutations

import networkx as nx

from polyvec.ir.build import TRUE
from polyvec.ir.nest import Body, Carry, Item, Level, Stack, defined_by, inputs, leaves, private_arrays, references
from polyvec.ir.nest_rewriting import rewritten_level, substitution
from polyvec.polyhedral.instances import Instances
from polyvec.polyhedral.legality import any_meet
from polyvec.transform.components import ordered_components


def distributed(instances: Instances, level: Level, stack: Stack) -> tuple[Level, ...]:
    """What shares a scalar value stays together."""
    parts: list[Item | Carry] = [*level.body, *level.carried]
    if not level.is_counted or len(parts) < 2 or private_arrays(level):
        return (level,)
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(len(parts)))
    owner = {
        value: at
        for at, part in enumerate(parts)
        for value in ([part.variable] if isinstance(part, Carry) else defined_by(part))
    }
    for at, part in enumerate(parts):
        for value in leaves([part.value] if isinstance(part, Carry) else inputs([part])):
            if value in owner:
                graph.add_edges_from([(at, owner[value]), (owner[value], at)])
    if nx.is_strongly_connected(graph):
        return (level,)
    own = [references([item], (*stack, level)) for item in level.body]
    outer = "=" * len(stack)
    for early, late in permutations(range(len(own)), 2):
        directions = ["<", "="] if early < late else ["<"]
        if any(any_meet(instances, own[early], own[late], outer + direction) for direction in directions):
            graph.add_edge(early, late)
    groups = ordered_components(graph, min)
    return tuple(
        replace(
            level,
            body=tuple(level.body[at] for at in group if at < len(own)),
            carried=tuple(level.carried[at - len(own)] for at in group if at >= len(own)),
        )
        for group in groups
    )


def fully_distributed(instances: Instances, level: Level, stack: Stack) -> tuple[Level, ...]:
    """The loops inside it first, which may free more of it."""
    inside = (*stack, level)
    body: Body = tuple(
        new
        for item in level.body
        for new in (fully_distributed(instances, item, inside) if isinstance(item, Level) else [item])
    )
    return distributed(instances, replace(level, body=body), stack)


def fused(instances: Instances, first: Level, second: Level, stack: Stack) -> Level | None:
    """One loop for two that follow each other over the same range."""
    alike = (first.lower, first.upper, first.step) == (second.lower, second.upper, second.step)
    plain = all(level.is_counted and level.guard is TRUE and not level.resumes for level in (first, second))
    plain &= not private_arrays(second)
    if not alike or not plain or set(defined_by(first)) & set(leaves(inputs([second]))):
        return None
    second = rewritten_level(second, substitution({second.counter: first.counter}))
    both = replace(first, body=first.body + second.body, carried=first.carried + second.carried)
    early, late = (references(body, (*stack, both)) for body in (first.body, second.body))
    return None if any_meet(instances, late, early, "=" * len(stack) + "<") else both
