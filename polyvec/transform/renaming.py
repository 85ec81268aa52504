"""PolySIMD: breaks dependence cycles between statements by source and sink variable renaming, then reorders them.

SoVR moves one read into a statement of its own. SiVR moves one write into a statement of its own, and lets the reads
that it feeds take the value from a temporary. The temporaries are values of the IR: `forwarding` makes them.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

import networkx as nx

from polyvec.ir.access import accesses
from polyvec.ir.build import TRUE
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.loop import Loop, Store
from polyvec.ir.source import Refusal, Site
from polyvec.polyhedral.dependences import Dependence, dependences
from polyvec.transform.components import ordered_components
from polyvec.transform.cover import cheapest_cover
from polyvec.transform.forwarding import can_forward
from polyvec.transform.schedule import MAX_GROUP

Strategy = Literal["optimal", "calland", "chu"]
MAX_CYCLES = 500  # Per round; further cycles become constraints only if they survive.
MAX_ROUNDS = 8


class End(NamedTuple):
    """Where an edge meets a statement: at a read or a write that can be renamed, or elsewhere."""

    statement: int
    site: Site | None = None
    writes: bool = False


class Edge(NamedTuple):
    source: End
    sink: End
    forwardable: bool = False  # A flow that can go through a temporary instead of memory.


Cycle = tuple[Edge, ...]


class Renaming(NamedTuple):
    kind: Literal["SoVR", "SiVR"]
    site: Site


@dataclass(frozen=True)
class Renamed:
    statements: int
    dependences: int
    cycles: int
    renamings: list[Renaming]
    ranks: dict[Site, int]  # The new order of the references.
    # What was analysed, for explanations.
    loop: Loop | None = None
    edges: Sequence[Edge] = ()
    circuits: Sequence[Cycle] = ()


def rename(loop: Loop, strategy: Strategy) -> Renamed:
    edges = list(dict.fromkeys(edge for edge in _edges(loop) if edge.source.statement != edge.sink.statement))
    cycles = _cycles(edges, set())
    chosen: set[Renaming] = set()
    constraints = [row for row in map(_breakers, cycles) if row]
    for _ in range(MAX_ROUNDS if constraints else 0):
        chosen = choose(constraints, {r: _weight(r, edges) for r in frozenset().union(*constraints)}, strategy)
        # Splitting statements can expose a cycle that went through one of them twice.
        surviving = [row for row in map(_breakers, _cycles(edges, chosen)) if row]
        if not surviving:
            break
        constraints += surviving
    ends = [End(a.site.statement, a.site, a.writes) for a in accesses(loop)]
    ends += [End(site.statement, site, True) for site in [c.site for c in loop.carried] + [e.site for e in loop.exits]]
    renamings = sorted(chosen, key=lambda renaming: renaming.site.order)
    statements, ranks = len({end.statement for end in ends}), _ranks(edges, ends, chosen)
    return Renamed(statements, len(edges), len(cycles), renamings, ranks, loop, edges, cycles)


def choose(rows: list[frozenset[Renaming]], weights: dict[Renaming, int], strategy: Strategy) -> set[Renaming]:
    """A set of renamings that has a member in each row; a row holds those that break one cycle."""
    candidates = sorted(weights, key=lambda renaming: (renaming.site.order, renaming.kind))
    if strategy == "chu":
        return {min((c for c in candidates if c in row), key=weights.__getitem__) for row in rows}
    if strategy == "calland":
        rows = [frozenset(renaming for renaming in row if renaming.kind == "SiVR") for row in rows]
        if not all(rows):
            raise Refusal("a dependence cycle needs source renaming, which --renaming calland does not use")
    numbers = {candidate: number for number, candidate in enumerate(candidates)}
    numbered = [frozenset(map(numbers.__getitem__, row)) for row in rows]
    return {candidates[number] for number in cheapest_cover([weights[c] for c in candidates], numbered)}


def _weight(renaming: Renaming, edges: list[Edge]) -> int:
    """The loads and stores that it adds if temporaries are memory: a private copy, or an array and its readers."""
    if renaming.kind == "SoVR":
        return 1
    return 2 + sum(edge.forwardable and edge.source.site is renaming.site for edge in edges)


def _edges(loop: Loop) -> Iterator[Edge]:
    known = [d for d in dependences(accesses(loop), loop.region).known if d.distance < MAX_GROUP]
    implied = _implied(known)
    for dependence in known:
        if not dependence.uniform or (dependence.source.node, dependence.sink.node) not in implied:
            ends = (End(access.site.statement, access.site, access.writes) for access in dependence[:2])
            yield Edge(next(ends), next(ends), can_forward(dependence, loop))
    # A scalar that depends on itself is a reduction or a true recurrence, which no renaming changes.
    definitions = {
        c.variable: End(c.site.statement, c.site, True) for c in loop.carried if not uses(c.variable)(c.value)
    }
    consumers: list[tuple[End, tuple[Expr, ...]]] = [
        *((End(s.site.statement), (s.address, s.value, s.guard)) for s in loop.stores),
        *((End(c.site.statement), (c.value,)) for c in loop.carried),
        *((End(e.site.statement), (e.condition,)) for e in loop.exits),
        *((End(load.data.statement, load.data), load.args) for load in loop.loads()),
    ]
    for consumer, operands in consumers:
        for node in walk(operands, lambda node: node.op != "load"):
            if node.op == "load":
                yield Edge(End(node.data.statement, node.data), consumer)
            elif node in definitions:  # A scalar is one location, so each read also holds up the next write.
                yield Edge(definitions[node], consumer, forwardable=True)
                yield Edge(End(consumer.statement), definitions[node])


def _implied(known: list[Dependence]) -> set[tuple[Expr | Store, Expr | Store]]:
    """The sources and sinks between which a store always comes, so that two other dependences order them."""
    uniform, sinks = [d for d in known if d.uniform], defaultdict(list)
    for d in uniform:
        sinks[d.source.node].append(d.sink.node)
    return {
        (source.node, sink)
        for source, store, *_ in uniform
        if store.writes and store.guard is TRUE and store.site.statement != source.site.statement
        for sink in sinks[store.node]
    }


def _breakers(cycle: Cycle) -> frozenset[Renaming]:
    """The renamings that break the cycle. There are none if it is a true recurrence."""
    found = set()
    for entering, leaving in zip(cycle, (*cycle[1:], cycle[0]), strict=True):
        entry, departure = entering.sink, leaving.source
        if departure.site and not departure.writes and departure != entry:
            found.add(Renaming("SoVR", departure.site))
        if entry.site and entry.writes and (departure != entry or leaving.forwardable):
            found.add(Renaming("SiVR", entry.site))
    return frozenset(found)


def _node(end: End, chosen: set[Renaming]) -> Hashable:
    split = end.site and Renaming("SiVR" if end.writes else "SoVR", end.site) in chosen
    return end if split else End(end.statement)


def _graph(edges: list[Edge], chosen: set[Renaming]) -> tuple["nx.DiGraph[int]", list[Hashable]]:
    """Nodes are numbers, so that cycles come in a fixed order. Each edge is a node too, which keeps parallel ones."""
    numbers: dict[Hashable, int] = {edge: number for number, edge in enumerate(edges)}
    graph: nx.DiGraph[int] = nx.DiGraph()

    def join(*path: Hashable) -> None:
        nx.add_path(graph, [numbers.setdefault(node, len(numbers)) for node in path])

    for edge in edges:
        join(
            End(edge.source.statement) if edge.forwardable else _node(edge.source, chosen),
            edge,
            _node(edge.sink, chosen),
        )
    for kind, site in sorted(chosen, key=lambda renaming: renaming.site.order):
        own, rest = End(site.statement, site, kind == "SiVR"), End(site.statement)
        join(*((rest, own) if kind == "SiVR" else (own, rest)))
    return graph, list(numbers)


def _cycles(edges: list[Edge], chosen: set[Renaming]) -> list[Cycle]:
    """Elementary cycles, by Johnson's algorithm."""
    found = islice(nx.simple_cycles(_graph(edges, chosen)[0]), MAX_CYCLES) if len(edges) > 1 else ()
    return [tuple(edges[node] for node in cycle if node < len(edges)) for cycle in found]


def _ranks(edges: list[Edge], ends: list[End], chosen: set[Renaming]) -> dict[Site, int]:
    """Statement reordering: a topological order that stays as close to the source as it can."""
    graph, nodes = _graph(edges, chosen)
    nodes = list(dict.fromkeys([*nodes, *(_node(end, chosen) for end in ends)]))
    graph.add_nodes_from(range(len(nodes)))

    def place(component: list[int]) -> int:
        members = (nodes[number] for number in component)
        return min(member.statement if isinstance(member, End) else 0 for member in members)

    rank = {nodes[number]: at for at, component in enumerate(ordered_components(graph, place)) for number in component}
    return {end.site: rank[_node(end, chosen)] for end in ends if end.site}
