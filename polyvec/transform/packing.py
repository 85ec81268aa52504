"""Compaction and expansion: accesses through a position that advances only when they happen."""

from dataclasses import replace
from functools import reduce
from itertools import product
from typing import NamedTuple

from polyvec.ir.access import Access, accesses, base_of, origin_and_offset
from polyvec.ir.build import FALSE, TRUE, Rewriter, add, binary, const, convert, mul, sub, temporary
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.logic import atoms
from polyvec.ir.loop import Carried, Limit, Loop, Store
from polyvec.ir.polynomial import Expander, Polynomial, moved
from polyvec.ir.types import BOOL, U64
from polyvec.transform.updates import step_of

MAX_TESTS = 5


def find_packing(loop: Loop) -> Loop:
    for variable in [carried.variable for carried in loop.carried if carried.variable.type.kind != "float"]:
        for array in _through(loop, variable):
            position = next(carried for carried in loop.carried if carried.variable is variable)
            group = _through(loop, variable).get(array)  # Each rewrite makes new accesses.
            loop = (group and _packed(loop, position, group)) or loop
    return loop.without_unused()


def _through(loop: Loop, variable: Expr) -> dict[tuple[Expr, bool], list[Access]]:
    """The accesses whose addresses use the variable, by array and by whether they write."""
    groups: dict[tuple[Expr, bool], list[Access]] = {}
    moves = uses(variable)
    for access in accesses(loop):
        if access.address.op != "packed" and moves(access.address):
            groups.setdefault((_array(access), access.writes), []).append(access)
    return groups


def _array(access: Access) -> Expr:
    base = base_of(access.address)
    while base.op == "select":
        base = base_of(base.args[-1])
    return base


class _Progress(NamedTuple):
    start: Polynomial  # The address of the first access, less what the position adds.
    scale: int  # Bytes for each unit of the position.
    most: int  # Accesses in an iteration.


def _progress(loop: Loop, position: Carried, group: list[Access]) -> _Progress | None:
    """Tries every outcome of the tests: the accesses that happen must be adjacent, and the position must pass them."""
    variable, type = position.variable, group[0].type
    conditions = (node for node in walk([position.value], lambda node: node.type != BOOL) if node.type == BOOL)
    tests = atoms([*(access.guard for access in group), *conditions])
    if len(tests) > MAX_TESTS or any(a.type != type for a in group) or (len(group) > 1 and not group[0].writes):
        return None
    varies = loop.varying()
    starts: list[Polynomial] = []
    steps: list[tuple[int, int]] = []
    for outcome in product((TRUE, FALSE), repeat=len(tests)):
        given, expander = Rewriter(dict(zip(tests, outcome, strict=True))), Expander(varies)
        active = [access for access in group if given(access.guard) is TRUE]
        starts += [expander.exact(given(a.address)) - Polynomial.of(at * type.size) for at, a in enumerate(active)]
        step = step_of(given(position.value), variable, expander).number
        if step is None:
            return None
        steps.append((step, len(active)))
    if not starts or any((start - starts[0]).terms for start in starts):
        return None
    fixed, moving = starts[0].split(varies)
    scale = moving.terms.get((variable,), 0)
    if len(moving.terms) != 1 or scale <= 0 or type.size % scale or any(s * scale != n * type.size for s, n in steps):
        return None
    return _Progress(fixed, scale, max(count for _, count in steps))


def _packed(loop: Loop, position: Carried, group: list[Access]) -> Loop | None:
    progress = _progress(loop, position, group)
    if progress is None:
        return None
    variable, (initial,), first = position.variable, position.initial, group[0]
    type, guards, unit = first.type, tuple(access.guard for access in group), first.type.size // progress.scale
    start = progress.start + Expander(loop.varying()).exact(initial) * progress.scale
    origin, offset = origin_and_offset(Rewriter({variable: initial})(first.address), start)
    cursor = temporary("packed", U64)
    address = Expr("packed", first.address.type, (origin, cursor), (offset, progress.most * type.size))
    counted = reduce(add, (convert(guard, U64) for guard in guards), cursor)
    if variable.type.size < 8:
        room = sub(const(variable.type.maximum, variable.type.unsigned), convert(initial, variable.type.unsigned))
        loop = loop.requiring(Limit(TRUE, binary("div", convert(room, U64), const(progress.most * unit, U64))))
    if variable.type.kind == "pointer":
        final = moved(initial, Polynomial.of(cursor) * unit)
    else:
        final = convert(add(convert(initial, U64), mul(cursor, const(unit, U64))), variable.type)
    loop = replace(
        loop,
        carried=(*loop.carried, Carried(cursor, counted, (const(0, U64),), position.site)),
        results=tuple(replace(result, value=Rewriter({variable: final})(result.value)) for result in loop.results),
    )
    if isinstance(first.node, Expr):
        return loop.rewritten({first.node: Expr("load", type, (address, first.guard), first.site)})
    *earlier, last = stores = [access.node for access in group if isinstance(access.node, Store)]
    store = replace(last, address=address)
    if earlier:
        values = tuple(each.value for each in stores)
        store = replace(store, value=Expr("bundle", type, values), guard=Expr("bundle", BOOL, guards))
    return replace(loop, stores=tuple(store if s is last else s for s in loop.stores if s not in earlier))
