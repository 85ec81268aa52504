"""Takes memory at a fixed address out of the loop: it is read once before, and written once after."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from polyvec.ir.access import Access, accesses, base_of, origin_and_offset
from polyvec.ir.build import FALSE, TRUE, Rewriter, any_of, binary, compare, const, convert, not_, select, temporary
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import assuming, implies
from polyvec.ir.loop import Assumption, Carried, Loop, Result
from polyvec.ir.polynomial import Expander
from polyvec.ir.source import Refusal, Site
from polyvec.ir.types import U64

PAGE = 4096


def promote_cells(loop: Loop, wanted: Callable[[Access], bool] = lambda _: True) -> Loop:
    """Repeats, since a pointer that is read once makes further addresses fixed."""
    while True:
        varies = loop.varying()
        expander = Expander(varies)
        cells: dict[tuple[Expr, int], list[Access]] = defaultdict(list)
        for access in accesses(loop):
            if not varies(access.address):
                cells[origin_and_offset(access.address, expander.exact(access.address))].append(access)
        cells = {place: group for place, group in cells.items() if any(map(wanted, group))}
        before = loop
        # Cells that are only read go first and together; each written one changes the others' expressions.
        fetches: dict[Expr, Expr] = {}
        for place, group in sorted(cells.items(), key=lambda item: not _is_certain(item[1])):
            proof = group if _is_certain(group) else _later_members(place, cells)
            if not any(access.writes for access in group) and (safe := _made_safe(loop, place, group, proof)):
                loop = safe
                first = {access.type: access for access in reversed(group)}
                fetches |= {a.node: _fetch(first[a.type]) for a in group if isinstance(a.node, Expr)}
        if fetches:
            loop = loop.rewritten(fetches)
            continue
        for place, group in cells.items():
            if len({access.type for access in group}) == 1 and (safe := _made_safe(loop, place, group, group)):
                loop = _carried_in_register(safe, group)
                break
        if loop is before:
            return loop


def _is_certain(group: list[Access]) -> bool:
    return implies(TRUE, any_of(*(access.guard for access in group)))


def _later_members(place: tuple[Expr, int], cells: dict[tuple[Expr, int], list[Access]]) -> list[Access]:
    """The accesses to a cell, and to the members behind it in its struct. Any of them shows that the cell exists."""
    group = cells[place]
    end = place[1] + max(access.type.bytes for access in group)
    behind = (a for (origin, offset), more in cells.items() if origin is place[0] and offset >= end for a in more)
    members = [a for a in behind if a.is_member and group[0].is_member and _owner(a) is _owner(group[0])]
    together = sorted([*group, *members], key=lambda access: access.site.order)
    # Where one is certain by itself, `_if_reachable` takes care of the others.
    return together if _is_certain(together) and not any(access.guard is TRUE for access in members) else group


def _certain_at(group: list[Access]) -> Site:
    """The access by which one of them has surely happened, or else the first."""
    return next((access.site for at, access in enumerate(group) if _is_certain(group[: at + 1])), group[0].site)


def _owner(cell: Access) -> Expr:
    """The pointer to the outermost struct that the source names the cell in."""
    address = cell.node.args[0] if isinstance(cell.node, Expr) else cell.node.address
    while address.op == "field":
        address = address.args[0]
    return address


def _fetch(access: Access) -> Expr:
    return Expr("fetch", access.type, (access.address,), access.site)


def _made_safe(loop: Loop, place: tuple[Expr, int], group: list[Access], proof: list[Access]) -> Loop | None:
    """The loop with the cell recorded, if reading it before the first iteration cannot fault.

    The cell exists if any of the accesses in `proof` happens.
    """
    origin, offset = place
    address = Expr("strided", group[0].address.type, (origin,), (offset, 0))
    widest = max(group, key=lambda access: access.type.bytes)
    written = any(access.writes for access in group)
    cell = replace(
        widest, address=address, writes=written, site=_certain_at(proof), guard=TRUE if _is_certain(proof) else FALSE
    )
    loop = replace(loop, cells=(*loop.cells, cell))
    return loop if cell.guard is TRUE or all(a.writes for a in group) else _if_reachable(loop, cell, math.inf)


def _if_reachable(loop: Loop, cell: Access, certain_before: float) -> Loop | None:
    """A cell is readable in a named object, or in a struct of which another member is surely accessed."""
    base, end = base_of(cell.origin), cell.offset + cell.type.bytes
    if base.op == "object" and _is_whole(cell.origin) and cell.offset >= 0 and end <= (base.data.size or 0):
        return loop
    sure = [
        c
        for c in loop.cells
        if c.is_member
        and _owner(c) is _owner(cell)
        and c.origin is cell.origin
        and c.guard is TRUE
        and c.site.order < certain_before
    ]
    if not sure or not cell.is_member:
        return None
    known = max(other.offset for other in sure)
    if end <= known + 1:
        return loop
    # A struct can be allocated short of its last members.
    page = [
        binary("div", binary("add", convert(cell.origin, U64), const(at, U64)), const(PAGE, U64))
        for at in (known, end - 1)
    ]
    return loop.requiring(Assumption(compare("eq", *page), reads_ahead=True))


def _is_whole(origin: Expr) -> bool:
    return origin.op == "object" or (origin.op in ("convert", "decay") and _is_whole(origin.args[0]))


def require_readable_cells(loop: Loop) -> Loop:
    """Once it is known which exits depend on data: a cell that follows one may never have been touched."""
    addresses = (c.initial[0].args[0] for c in loop.carried if c.initial[0].op == "fetch")
    read_first = {origin_and_offset(address, Expander(loop.varying()).exact(address)) for address in addresses}
    for cell in loop.cells:
        is_read = not cell.writes or (cell.origin, cell.offset) in read_first
        if is_read and (cell.site.order >= loop.first_uncertain or cell.guard is not TRUE):
            reachable = _if_reachable(loop, cell, loop.first_uncertain)
            if reachable is None and not _was_touched(loop, cell):
                raise Refusal(f"{cell.site.text} may not exist if the loop ends early", cell.site.position)
            loop = reachable or loop
    return loop


def _was_touched(loop: Loop, cell: Access) -> bool:
    """By the original's first iterations. Those could have changed a pointer in memory that leads to it."""
    return loop.has_run_once and cell.guard is TRUE and not any(node.op == "fetch" for node in walk([cell.origin]))


def _carried_in_register(loop: Loop, group: list[Access]) -> Loop:
    first = group[0]
    member = re.split(r"->|\.", first.site.text)[-1].partition("[")[0]
    variable = value = temporary(re.sub(r"\W", "", member) or "cell", first.type)
    new = Rewriter()
    written = FALSE
    for access in group:
        if isinstance(access.node, Expr):
            new.done[access.node] = assuming(value, new(access.guard))
        else:
            guard = new(access.guard)
            stored = new(access.node.value)
            value = select(guard, stored, assuming(value, not_(guard)))
            written, last = any_of(written, guard), access.site
    initial = _fetch(first) if not all(access.writes for access in group) else const(0, first.type)
    carried = [Carried(variable, value, (initial,), last)]
    guard = TRUE
    if not implies(TRUE, written):
        flag = temporary("stored", first.type.element.unsigned)
        carried.append(Carried(flag, binary("or", flag, convert(written, flag.type)), (const(0, flag.type),), last))
        guard = compare("ne", flag, const(0, flag.type))
    removed = {access.node for access in group}
    loop = replace(loop, stores=tuple(store for store in loop.stores if store not in removed)).rewritten(new.done)
    result = Result(first.address, variable, guard, to_memory=True)
    return replace(loop, carried=(*loop.carried, *carried), results=(*loop.results, result))
