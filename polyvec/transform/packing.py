"""Compaction and expansion: accesses through a position that advances only when they happen."""

from dataclasses import replace
from functools import reduce
from itertools import product

from polyvec.ir.access import Access, accesses, origin_and_offset
from polyvec.ir.build import FALSE, TRUE, Rewriter, add, binary, const, convert, mul, sub, temporary
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.logic import atoms
from polyvec.ir.loop import Carried, Limit, Loop, Store
from polyvec.ir.polynomial import Expander, Polynomial, moved
from polyvec.ir.types import BOOL, U64

MAX_TESTS = 5


def find_packing(loop: Loop) -> Loop:
    for variable in [carried.variable for carried in loop.carried if carried.variable.type.kind != "float"]:
        arrays: dict[tuple[Expr, bool], list[Access]] = {}
        for access in accesses(loop):
            if uses(variable)(access.address):
                arrays.setdefault((_array(access), access.writes), []).append(access)
        for array in arrays:
            group = [
                a
                for a in accesses(loop)
                if a.address.op != "packed" and uses(variable)(a.address) and (_array(a), a.writes) == array
            ]
            position = next((carried for carried in loop.carried if carried.variable is variable), None)
            loop = (group and position and _packed(loop, position, group)) or loop
    return loop.without_unused()


def _array(access: Access) -> Expr:
    address = access.address
    while address.op in ("index", "field", "decay", "convert", "select") and address.args[0].type.kind in (
        "pointer",
        "bool",
    ):
        address = address.args[-1 if address.op == "select" else 0]
    return address


def _packed(loop: Loop, position: Carried, group: list[Access]) -> Loop | None:
    """Tries every outcome of the tests: the accesses that happen must be adjacent, and the position must pass them."""
    variable, type = position.variable, group[0].type
    guards = [access.guard for access in group]
    conditions = (node for node in walk([position.value], lambda node: node.type != BOOL) if node.type == BOOL)
    tests = atoms([*guards, *conditions])
    if len(tests) > MAX_TESTS or any(a.type != type for a in group) or (len(group) > 1 and not group[0].writes):
        return None
    varies = loop.varying()
    starts: list[Polynomial] = []
    steps: list[tuple[int, int]] = []
    for outcome in product((TRUE, FALSE), repeat=len(tests)):
        given, expander = Rewriter(dict(zip(tests, outcome, strict=True))), Expander(varies)
        active = [access for access in group if given(access.guard) is TRUE]
        starts += [expander.exact(given(a.address)) - Polynomial.of(at * type.size) for at, a in enumerate(active)]
        step = (expander.modular(given(position.value)) - Polynomial.of(variable)).number
        if step is None:
            return None
        steps.append((step, len(active)))
    if not starts or any((start - starts[0]).terms for start in starts):
        return None
    fixed, moving = starts[0].split(varies)
    scale = moving.terms.get((variable,), 0)
    if len(moving.terms) != 1 or scale <= 0 or type.size % scale or any(s * scale != n * type.size for s, n in steps):
        return None
    (initial,), unit, most = position.initial, type.size // scale, max(count for _, count in steps)
    first = group[0].address
    origin, offset = origin_and_offset(
        Rewriter({variable: initial})(first), fixed + Expander(varies).exact(initial) * scale
    )
    cursor = temporary("packed", U64)
    address = Expr("packed", first.type, (origin, cursor), (offset, most * type.size))
    count = Carried(
        cursor, reduce(add, (convert(guard, U64) for guard in guards), cursor), (const(0, U64),), position.site
    )
    limits = loop.limits
    if variable.type.size < 8:
        room = convert(
            sub(const(variable.type.maximum, variable.type.unsigned), convert(initial, variable.type.unsigned)), U64
        )
        limits += (Limit(TRUE, binary("div", room, const(most * unit, U64))),)
    if variable.type.kind == "pointer":
        final = moved(initial, Polynomial.of(cursor) * unit)
    else:
        final = convert(add(convert(initial, U64), mul(cursor, const(unit, U64))), variable.type)
    loop = replace(loop, carried=(*loop.carried, count), limits=tuple(dict.fromkeys(limits)))
    loop = replace(loop, results=tuple(replace(r, value=Rewriter({variable: final})(r.value)) for r in loop.results))
    node = group[-1].node
    if isinstance(node, Expr):
        return loop.rewritten({node: Expr("load", type, (address, guards[0]), node.data)})
    stores = [access.node for access in group if isinstance(access.node, Store)]
    if len(stores) > 1:
        node = replace(
            node, value=Expr("bundle", type, tuple(s.value for s in stores)), guard=Expr("bundle", BOOL, tuple(guards))
        )
    return replace(
        loop,
        stores=tuple(
            replace(node, address=address) if s is stores[-1] else s for s in loop.stores if s not in stores[:-1]
        ),
    )
