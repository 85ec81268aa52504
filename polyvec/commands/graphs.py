"""A loop's dependences in the user's terms: the one that blocks it, and the graph that renaming works on."""

from polyvec.commands.report import Arrow, Conflict, Graph, Reference, readable_position
from polyvec.ir.access import accesses
from polyvec.ir.affine import is_affine, is_fixed, polynomial, slope
from polyvec.ir.expr import Expr, uses
from polyvec.ir.loop import Carried, Loop, Store
from polyvec.ir.nest import Nest, references
from polyvec.ir.source import Site
from polyvec.polyhedral.dependences import Dependence, dependences
from polyvec.polyhedral.legality import Dependent
from polyvec.transform.renaming import Edge, End, Renamed
from polyvec.transform.schedule import Link, site_of

MAX_DRAWN = 64  # References or edges. A larger picture shows nothing.


def _reference(site: Site, writes: bool) -> Reference:
    return Reference(readable_position(site.position), site.text, writes)


def _known(loop: Loop | None) -> list[Dependence]:
    return dependences(accesses(loop), loop.region).known if loop else []


def conflict_of(link: Link, renamed: Renamed | None) -> Conflict:
    source = _reference(site_of(link.before), not isinstance(link.before, Expr))
    if isinstance(link.before, Expr | Store):
        sink = _reference(site_of(link.after), isinstance(link.after, Store))
        return Conflict(source, sink, link.distance if link.exact else None)
    # A stored value that a later iteration loads has become a scalar by now.
    for d in _known(renamed.loop if renamed else None):
        if d.source.site is link.before.site and d.kind == "flow" and d.distance == link.distance:
            return Conflict(source, _reference(d.sink.site, False), d.distance)
    reader = Reference(readable_position(site_of(link.after).position), source.text, False)  # Of a scalar.
    return Conflict(source, reader, link.distance)


def conflict_in_nest(refusal: Dependent, nest: Nest) -> Conflict:
    """The distance counts iterations of the outermost loop."""
    # The refusal's own subscripts are those of a group of lanes.
    subscripts = {_reference(ref.site, ref.writes): ref.address.args for ref in references([nest.root])}
    source, sink = (_reference(ref.site, ref.writes) for ref in refusal.conflict)
    both = zip(subscripts.get(source, ()), subscripts.get(sink, ()), strict=False)
    pairs = [(polynomial(x), polynomial(y)) for x, y in both]
    counter = nest.root.counter
    for x, y in pairs:
        gap, step = (x - y).number, slope(x, counter).number
        if gap and step and all(atom is counter or is_fixed(atom) for atom in x.atoms):
            return Conflict(source, sink, gap // step)
    same_elements = all(is_affine(x) and counter not in x.atoms for pair in pairs for x in pair)  # As in a time loop.
    return Conflict(source, sink, 1 if pairs and same_elements else None)


def graph_of(renamed: Renamed) -> Graph | None:
    loop = renamed.loop
    every_access = accesses(loop) if loop else []
    if not loop or max(len(every_access), len(renamed.edges)) > MAX_DRAWN:
        return None
    known = {(d.source.site, d.sink.site): d for d in _known(loop)}
    writers: list[Store | Carried] = [*loop.stores, *loop.carried]
    statements = {access.site.statement: _reference(access.site, False) for access in every_access}
    statements |= {leaving.site.statement: _reference(leaving.site, False) for leaving in loop.exits}
    statements |= {writer.site.statement: _reference(writer.site, True) for writer in writers}

    def arrow(edge: Edge) -> Arrow:
        source, sink = edge.source, edge.sink
        if source.site and sink.site and (found := known.get((source.site, sink.site))):
            distance = f"distance {found.distance}" if found.uniform else "unknown distance"
            kind, text = f"{found.kind}, {distance}", f"{source.site.text} → {sink.site.text}"
        else:  # Through a scalar.
            kind, text = "flow" if source.site else "anti", next(e.site.text for e in (source, sink) if e.site)
        return Arrow(source.statement, sink.statement, kind, text)

    arrows = {edge: arrow(edge) for edge in renamed.edges}
    cycles = [[arrows[edge] for edge in cycle] for cycle in renamed.circuits]
    # Renaming leaves out what a statement does to itself, since it cannot change that.
    for (source, sink), d in known.items():
        if source.statement == sink.statement and d.source.writes and d.distance:
            cycles.append([arrow(Edge(End(source.statement, source), End(sink.statement, sink)))])
    for carried in loop.carried:
        if uses(carried.variable)(carried.value):
            at = carried.site.statement
            cycles.append([Arrow(at, at, f"flow, distance {len(carried.initial)}", carried.site.text)])
    every = dict.fromkeys([*arrows.values(), *(arrow for cycle in cycles for arrow in cycle)])
    renamings = [(site.statement, f"{kind} of {site.text}") for kind, site in renamed.renamings]
    return Graph(dict(sorted(statements.items())), list(every), cycles, renamings) if every else None
