"""Finds the arrays of a nest, and splits each address into subscripts.

Any split gives the right address. Whether different subscripts mean different bytes is for the guard to test.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from math import gcd
from typing import NamedTuple

from polyvec.ir.affine import expression, is_counter, is_fixed, is_regular, number, polynomial, slope
from polyvec.ir.build import remake
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Store
from polyvec.ir.nest import (
    Array,
    Body,
    Cell,
    Item,
    Level,
    Nest,
    Reference,
    Stack,
    element,
    inputs,
    references,
    scratch_array,
)
from polyvec.ir.nest_rewriting import rewritten, substitution, without_unused
from polyvec.ir.nest_values import extent
from polyvec.ir.polynomial import Monomial, Polynomial
from polyvec.ir.source import Refusal, name_in
from polyvec.ir.types import BYTES
from polyvec.transform.nests.facts import Facts, Unwrapping

LEAST_ROW = 8  # Elements. A smaller constant stride is not taken for the pitch of a row.


class _Place(NamedTuple):
    reference: Reference
    row: Polynomial | None  # Which pointer of a table, if the address is counted from one.
    offset: Polynomial


def find_arrays(nest: Nest) -> Nest:
    facts, every = Facts(nest.facts), references(nest.body)
    values = [*inputs(nest.body), *nest.results.values(), *(atom for fact in nest.facts for atom in fact.atoms)]
    fetches = [node for node in walk(values) if node.op == "fetch"]
    cells = tuple(
        Cell(fetch, tuple(r for r in every if r.address is fetch.args[0] and r.type == fetch.type and not r.writes))
        for fetch in fetches
    )
    body = without_unused(nest.body, nest.results.values())
    if not body or not isinstance(body[-1], Level):
        raise Refusal("it has no effect")
    places: dict[tuple[Expr, bool], list[_Place]] = defaultdict(list)
    every = references(body)
    for ref in every:
        base, place = _located(ref, facts, every)
        places[base, place.row is not None].append(place)
    addresses: dict[object, Expr] = {}
    for (base, rows), group in places.items():
        if base in nest.locals:
            addresses |= _in_local(base, nest.locals[base], group)
            continue
        _require_no_local([base])
        pitches = _pitches(group)
        array = Array(
            name_in(group[0].reference.site.text), base, (*[number(8)] * rows, *map(expression, pitches)), rows
        )
        # The members of a union may be read as one another only through the union, or as bytes.
        punned = not nest.region.semantics.strict_aliasing and len({place.reference.type for place in group}) > 1
        for ref, row, offset in group:
            subscripts = [*filter(None, [row]), *_split(offset, pitches, ref.stack)]
            type = BYTES if punned and ref.type.size > 1 else ref.address.type
            addresses[ref.site] = element(array, map(expression, subscripts), type)

    def addressed(node: Expr) -> Expr | None:
        return remake(node, (new(addresses[node.data]), node.args[1])) if node.op == "load" else None

    new = substitution(rule=addressed)
    body = rewritten(_storing_at(body, addresses), new)
    results = {variable: new(value) for variable, value in nest.results.items()}
    body = without_unused(body, results.values())
    if len(body) > 1:
        raise Refusal("its bounds depend on memory that it may change")
    _require_no_local([*inputs(body), *results.values(), *fetches])
    return replace(nest, body=body, results=results, facts=facts.all, cells=cells)


def _require_no_local(values: Iterable[Expr]) -> None:
    """The elements of a local array may have become variables, which no pointer reaches."""
    for node in walk(values):
        if node.op == "object" and node.data.serial:
            raise Refusal(f"it reaches its local '{node.data.name}' through a pointer")


def _in_local(base: Expr, depth: int, places: Sequence[_Place]) -> dict[object, Expr]:
    """An array that is declared inside `depth` loops becomes scratch memory."""
    first = places[0].reference
    type, subscripts = first.type, [place.offset.divided(first.type.size) for place in places]
    if None in subscripts or type.kind == "pointer" or any(place.reference.type != type for place in places):
        raise Refusal(f"its local '{base.data.name}' holds pointers, or several types", first.site.position)
    array = scratch_array(base.data.name, type, number(base.data.size // type.size))
    array = replace(array, declared=True, private_to=frozenset(level.counter for level in first.stack[:depth]))
    return {
        place.reference.site: element(array, [expression(subscript)], array.origin.type)
        for place, subscript in zip(places, filter(None, subscripts), strict=True)
    }


def _storing_at(body: Body, addresses: dict[object, Expr]) -> Body:
    def changed(item: Item) -> Item:
        if isinstance(item, Level):
            return replace(item, body=tuple(map(changed, item.body)))
        return replace(item, address=addresses[item.site]) if isinstance(item, Store) else item

    return tuple(map(changed, body))


def _located(ref: Reference, facts: Facts, every: Sequence[Reference]) -> tuple[Expr, _Place]:
    base, offset = _based(ref, facts)
    if is_fixed(base):
        return base, _Place(ref, None, offset)
    loading = next((other for other in every if other.item is base), None)
    if loading:
        table, position = _based(loading, facts)
        row = position.divided(8)
        if is_fixed(table) and row and is_regular(row):
            return table, _Place(ref, row, offset)
    raise Refusal(f"polyvec cannot tell where {ref.site.text} points", ref.site.position)


def _based(ref: Reference, facts: Facts) -> tuple[Expr, Polynomial]:
    address = Unwrapping(facts, ref.stack).exact(ref.address)
    pointers = [atom for atom in address.atoms if atom.type.kind == "pointer"]
    if len(pointers) != 1 or slope(address, pointers[0]).number != 1:
        raise Refusal(f"polyvec cannot tell where {ref.site.text} points", ref.site.position)
    return pointers[0], address - Polynomial.of(pointers[0])


def _leading(pitch: Polynomial) -> tuple[Monomial, int]:
    return max(pitch.terms.items(), key=lambda term: len(term[0]))


def _size(pitch: Polynomial) -> tuple[int, int]:
    monomial, coefficient = _leading(pitch)
    return len(monomial), abs(coefficient)


def _quotient(value: Polynomial, pitch: Polynomial) -> Polynomial:
    """Of the terms that the leading term of a symbolic pitch divides."""
    factors, coefficient = _leading(pitch)
    return Polynomial(
        (m, c // coefficient) for m, c in reduce(slope, factors, value).terms.items() if not c % coefficient
    )


def _pitches(places: Sequence[_Place]) -> list[Polynomial]:
    """Outermost first. The last is the unit in which all offsets and sizes are whole numbers."""
    sizes = [place.reference.type.size for place in places]
    declared, strides = list[Polynomial](), list[Polynomial]()
    for ref, _, offset in places:
        address, known = ref.address, len(declared)
        while address.op in ("index", "field", "decay", "convert"):
            if address.op == "decay" and address.args[0].op == "index":
                declared.insert(known, polynomial(address.args[0].args[2]))  # Outermost first.
            address = address.args[0]
        strides += [slope(offset, atom) for atom in offset.atoms if is_counter(atom)]
    strides = [s * (1 if _leading(s)[1] > 0 else -1) for s in strides if all(map(is_fixed, s.atoms))]
    found: list[Polynomial] = []
    row = LEAST_ROW * min(sizes)
    for stride in [*declared, *sorted(strides, key=lambda stride: (_size(stride), len(stride.terms)))]:
        if stride.number is None:
            rest = stride
            for pitch in (pitch for pitch in found if pitch.number is None):
                times = _quotient(rest, pitch)
                rest -= pitch * times if times.number is not None else Polynomial()
            found += [stride] * (rest.number is None)
        elif stride.constant >= row and (stride in declared or any((s.number or row) < row for s in strides)):
            # Near a small multiple of a known pitch is a diagonal, or every other row.
            close = any(p.number and 0.8 < stride.constant / p.number < 3.5 for p in found)
            found += [stride] * (not close and (stride in declared or not declared))
    found.sort(key=_size, reverse=True)
    rests = [_split(place.offset, [*found, Polynomial.of(1)], place.reference.stack)[-1] for place in places]
    return [*found, Polynomial.of(gcd(*sizes, *(c for rest in rests for c in rest.terms.values())))]


def _split(offset: Polynomial, pitches: Sequence[Polynomial], stack: Stack) -> list[Polynomial]:
    subscripts = []
    for pitch in pitches[:-1]:
        if size := pitch.number:
            rows = Polynomial(
                (m, round(c / size)) for m, c in offset.without_constant().terms.items() if abs(c) > 0.8 * size
            )
            rest = offset - rows * size
            span = extent(rest, stack) if is_regular(rest) else None
            if span and span.low.number is not None and any(map(is_counter, rest.atoms)):
                lowest = span.low.constant
            else:  # `a[i][n - 1]` and `a[i][199 - j]` are both in row i.
                lowest = rest.constant + size // 4 * any(c > 0 for c in rest.without_constant().terms.values())
            rows += Polynomial.of(lowest // size)
        else:
            rows = _quotient(offset, pitch)
            rest = offset - rows * pitch
            span = extent(rest, stack) if is_regular(rest) else None
            rows -= Polynomial.of(bool(span and (span.high.number or 0) < 0))  # As in `a[i * n + n - 1]`.
        subscripts.append(rows)
        offset -= rows * pitch
    last = offset.divided(pitches[-1].constant)
    assert last
    return [*subscripts, last]
