"""The run-time tests in front of a nest: that its parameters are sane, and that its arrays are what they seem."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from math import gcd, inf

from polyvec.ir.access import MAX_TABLE_BYTES, base_of
from polyvec.ir.affine import (
    SMALL,
    expression,
    extreme,
    is_affine,
    is_counter,
    is_fixed,
    is_regular,
    number,
    polynomial,
    static_range,
)
from polyvec.ir.build import (
    FALSE,
    TRUE,
    Rewriter,
    add,
    any_of,
    compare,
    const,
    convert,
    mul,
    not_,
    sub,
    temporary,
    wrapping,
)
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import terms
from polyvec.ir.nest import Array, Cell, Nest, Reference, inputs, levels, references
from polyvec.ir.nest_values import extent
from polyvec.ir.polynomial import Polynomial
from polyvec.ir.ranges import value_range
from polyvec.ir.source import Refusal, name_in
from polyvec.ir.stmt import Assign, Break, If, Stmt
from polyvec.ir.types import BYTES, I64, U64, Type
from polyvec.plan.guard import SHORT_CALLS
from polyvec.polyhedral.aliasing import distinct_bases, distinct_types
from polyvec.polyhedral.instances import Domain, constraint, is_exact
from polyvec.transform.counting import is_division


@dataclass(frozen=True)
class Stretch:
    """Bytes that the nest may touch, from `low` up to `high`. For a table of rows, they count from each row's start."""

    low: Expr
    high: Expr
    writes: bool
    base: Expr
    types: frozenset[Type]
    name: str


@dataclass(frozen=True)
class Rows:
    """The pointers from `first` to `last` in a table, and what is touched behind each."""

    table: Expr
    first: Expr
    last: Expr
    stretch: Stretch


class Guard:
    """`block` leaves the generated code unless all is well. It reads and divides only where the original would."""

    def __init__(self, nest: Nest, least_work: int = 0) -> None:
        """`least_work` is the number of innermost iterations that repay the tests."""
        self.nest = nest
        self.block: list[Stmt] = []
        self.fetched: dict[Expr, Expr] = {}
        self.origins: dict[Array, Expr] = {}
        self.stretches: dict[Array, Stretch] = {}  # Of the arrays whose extent is known, in addresses.
        self.rows: list[Rows] = []  # If there are any, all of `plain` must be tested together with them.
        self.plain: list[Stretch] = []
        self.checks_overlap = False
        self._cells = {cell.fetch: cell for cell in nest.cells}
        self._pending = list(nest.facts)
        self._tested: set[Expr] = set()
        self._facts: dict[Expr, int] = {}
        self._fetching: set[Expr] = set()
        self._references: dict[Array, list[Reference]] = defaultdict(list)
        for ref in references(nest.body):
            if not ref.array.scratch:
                self._references[ref.array].append(ref)
        self._test_facts()
        for cell in nest.cells:
            self.value(cell.fetch)
        if least_work and (work := _work(nest)):
            self.require(compare("ge", work, const(least_work, U64)), SHORT_CALLS)
        for part in _polynomials(nest):
            self._require_small(part)
        self._separate()

    def require(self, condition: Expr, failing: float = 0) -> None:
        condition = self.value(condition)
        if condition is FALSE:
            raise Refusal("it never runs, or its arrays overlap")
        if condition is not TRUE and condition not in self._tested:
            self._tested.add(condition)
            self.block.append(If(not_(condition), (Break(),), (), failing, misses=0))

    def require_fact(self, fact: Polynomial, failing: float = 0) -> None:
        key = expression(fact.without_constant())
        if static_range(fact)[0] < 0 and fact.constant < self._facts.get(key, inf):
            self._facts[key] = fact.constant
            self._require_small(fact)
            positive = Polynomial(term for term in fact.terms.items() if term[1] > 0)
            self.require(compare("ge", expression(positive), expression(positive - fact)), failing)

    def value(self, node: Expr) -> Expr:
        """A fixed expression, once it is safe to compute."""
        for part in walk([node], lambda part: part not in self.fetched):
            if part.op == "fetch" and part not in self.fetched:
                self._fetch(self._cells[part])
            elif is_division(part):
                self.require(compare("gt", part.args[1], const(0, part.type)))
        return Rewriter(self.fetched, _unfitted)(node)

    def named(self, name: str, node: Expr) -> Expr:
        value = self.value(node)
        if value.op in ("const", "var"):
            return value
        self.block.append(Assign(variable := temporary(name, value.type), value))
        return variable

    def _test_facts(self) -> None:
        """Each as early as can be: until then, the bounds of the loops may not be the true ones."""
        ready = [f for f in self._pending if all(n in self.fetched for n in walk(f.atoms) if n.op == "fetch")]
        self._pending = [fact for fact in self._pending if fact not in ready]
        for fact in ready:
            self.require_fact(fact, SHORT_CALLS)

    def _fetch(self, cell: Cell) -> None:
        address, site = cell.fetch.args[0], cell.fetch.data
        base, offset = base_of(address), (polynomial(address) - Polynomial.of(base_of(address))).number
        if base.op != "object" or offset is None or not 0 <= offset < (base.data.size or 0):
            sure = next((ref for ref in cell.reads if is_exact(ref.stack, ref.guard)), None)
            if sure is None or cell.fetch in self._fetching:
                raise Refusal(f"it reads {site.text} only under a condition", site.position)
            self._fetching.add(cell.fetch)
            self.require(self._runs(sure))
        variable = temporary(name_in(site.text), cell.fetch.type)
        self.block.append(Assign(variable, Expr("fetch", cell.fetch.type, (self.value(address),), site)))
        self.fetched[cell.fetch] = variable
        self._test_facts()

    def _runs(self, ref: Reference) -> Expr:
        for part in _steering(ref):
            self._require_small(part)
        return Domain(ref.stack, ref.guard).runs

    def _require_small(self, value: Polynomial) -> None:
        for monomial in value.terms:
            factors = [atom for atom in monomial if is_fixed(atom) and atom.type.is_integer]
            for atom in factors:
                self.value(atom)  # Bounds and subscripts are computed also where the original skips a division.
                for part in atom.args * (atom.op in ("div", "max", "min") and atom.type == I64):
                    self._require_small(polynomial(part))
                self._require_within(Rewriter(rule=wrapping)(atom))
            for count in range(2, len(factors) + 1):
                self._require_within(reduce(mul, (convert(atom, I64) for atom in factors[:count])))

    def _require_within(self, node: Expr) -> None:
        low, high = value_range(node)
        if low < -SMALL or high > SMALL:
            shift = SMALL * (node.type.kind == "int")
            self.require(compare("lt", add(convert(node, U64), const(shift, U64)), const(SMALL + shift, U64)))

    def _separate(self) -> None:
        unknown = []
        for array, every in self._references.items():
            self.origins[array] = self.named(
                array.name,
                convert(
                    array.origin, every[0].address.type if every[0].address.type.target and not array.rows else BYTES
                ),
            )
            stretch = self._stretch(array, every)
            if stretch is None:
                unknown.append(
                    Stretch(FALSE, FALSE, any(r.writes for r in every), array.origin, _types(every), every[0].site.text)
                )
            elif array.rows:
                self._add_rows(array, every, stretch)
            else:
                self.stretches[array] = stretch
                self.plain.append(stretch)
        for fetch in self.fetched:
            start, type = self.value(convert(fetch.args[0], U64)), fetch.type
            end = add(start, const(type.size, U64))
            self.plain.append(Stretch(start, end, False, base_of(fetch.args[0]), frozenset([type]), fetch.data.text))
        for x, y in combinations([*unknown, *self.plain, *(rows.stretch for rows in self.rows)], 2):
            if (x.writes or y.writes) and (x.base is y.base or not distinct_bases(x.base, y.base, self.nest.region)):
                if x in unknown:
                    if not all(distinct_types(a, b, self.nest.region) for a in x.types for b in y.types):
                        raise Refusal(f"{x.name} may be the same memory as {y.name}")
                elif not self.rows:
                    self.require(any_of(_is_below(x, y), _is_below(y, x)))
                self.checks_overlap |= x not in unknown

    def _stretch(self, array: Array, every: Sequence[Reference]) -> Stretch | None:
        writes, origin = any(ref.writes for ref in every), convert(self.origins[array], U64)
        low = high = const(0, U64) if array.rows else origin
        is_known = True
        for at in range(array.rows, len(array.pitches)):
            ends, pitch = self._ends(array, every, at), polynomial(array.pitches[at])
            if ends is None and (array.rows or (writes and at > 0)):
                raise Refusal(f"a subscript of {every[0].site.text} depends on data", every[0].site.position)
            if ends is None and not writes:
                return self._whole_object(array, every)
            if ends is None:  # Its rows must still be apart.
                is_known = False
                continue
            first, last = (self.named(f"{array.name}_{end}", x) for end, x in zip(("first", "last"), ends, strict=True))
            self.require_fact(pitch.divided(gcd(*pitch.terms.values())) or pitch)
            self._require_within(array.pitches[at])
            self.require(compare("lt", convert(sub(last, first), U64), const(SMALL, U64)))
            if writes and at > array.rows:
                length = mul(add(sub(last, first), number(1)), array.pitches[at])
                self.require(compare("le", length, array.pitches[at - 1]))
            step = convert(array.pitches[at], U64)
            low, high = add(low, mul(convert(first, U64), step)), add(high, mul(convert(last, U64), step))
        if not is_known:
            return self._whole_object(array, every)
        ends = self.named(f"{array.name}_low", low), self.named(f"{array.name}_high", add(high, const(array.unit, U64)))
        return Stretch(*ends, writes, FALSE if array.rows else array.origin, _types(every), every[0].site.text)

    def _whole_object(self, array: Array, every: Sequence[Reference]) -> Stretch | None:
        origin = array.origin
        writes = any(ref.writes for ref in every)
        if origin.op != "object" or not origin.data.size or origin.data.aliased:
            return None
        start = convert(self.origins[array], U64)
        return Stretch(start, add(start, const(origin.data.size, U64)), writes, origin, _types(every), array.name)

    def _ends(self, array: Array, every: Sequence[Reference], at: int) -> tuple[Expr, Expr] | None:
        lows, highs = [], []
        for ref in every:
            regular, from_data = polynomial(ref.address.args[at]).split(lambda a: not is_fixed(a) and not is_counter(a))
            least, most = static_range(from_data)
            found = extent(regular, ref.stack) if is_regular(regular) and most - least < MAX_TABLE_BYTES else None
            if found is None or not all(map(is_affine, found[:2])):
                return None
            for fact in found.facts:
                self.require_fact(fact)
            more = ref.type.size // array.unit - 1 if at == len(array.pitches) - 1 else 0
            lows.append(found.low + Polynomial.of(least))
            highs.append(found.high + Polynomial.of(most + more))
        for end in (*lows, *highs):
            self._require_small(end)
        return extreme(lows, "min"), extreme(highs, "max")

    def _add_rows(self, array: Array, every: Sequence[Reference], stretch: Stretch) -> None:
        """The guard reads the pointers, so it must know exactly which of them the original does."""
        sure = [ref for ref in every if is_exact(ref.stack, ref.guard) and is_affine(polynomial(ref.address.args[0]))]
        for ref in every:
            around = (x for x in sure if x.guard is TRUE and x.stack == ref.stack[: len(x.stack)])
            if ref not in sure and not any(other.address.args[0] is ref.address.args[0] for other in around):
                raise Refusal(f"it reads the row of {ref.site.text} only under a condition", ref.site.position)
        firsts, lasts = [], []
        for ref in {(ref.address.args[0], ref.stack, ref.guard): ref for ref in sure}.values():
            self.require(self._runs(ref))
            first, last = Domain(ref.stack, ref.guard, polynomial(ref.address.args[0])).ends()
            firsts.append(polynomial(first))
            lasts.append(polynomial(last))
        first, last = self.named("first_row", extreme(firsts, "min")), self.named("last_row", extreme(lasts, "max"))
        table = convert(self.origins[array], U64)
        ends = (add(table, mul(convert(row, U64), const(8, U64))) for row in (first, add(last, number(1))))
        self.rows.append(Rows(self.origins[array], first, last, stretch))
        self.plain.append(Stretch(next(ends), next(ends), False, array.origin, frozenset([BYTES]), array.name))


def _work(nest: Nest) -> Expr | None:
    """Roughly the iterations of the innermost loops, if sizes that are known only at run time give that."""
    spans = {}
    for level, stack in levels(nest.body):
        found = level.is_affine and extent(polynomial(level.upper[0]) - polynomial(level.lower[0]), stack)
        if not found or not all(atom.op in ("var", "fetch") and is_fixed(atom) for atom in found.high.atoms):
            return None
        spans[level] = found.high.expression(U64)
    innermost = ((*stack, level) for level, stack in levels(nest.body) if not level.inner)
    total = reduce(add, dict.fromkeys(reduce(mul, (spans[level] for level in stack)) for stack in innermost))
    return None if total.op == "const" else total


def _is_below(x: Stretch, y: Stretch) -> Expr:
    """Signed, since the subscript of an access that a condition skips may lead below address 0."""
    return compare("le", convert(x.high, I64), convert(y.low, I64))


def _unfitted(node: Expr) -> Expr | None:
    return convert(node.args[0], node.type) if node.op == "fitted" else None


def _types(every: Iterable[Reference]) -> frozenset[Type]:
    return frozenset(ref.type for ref in every)


def _steering(ref: Reference) -> Iterator[Polynomial]:
    guards = [ref.guard, *(level.guard for level in ref.stack)]
    yield from (found for guard in guards for term in terms(guard, "and") for found in constraint(term))
    yield from (polynomial(bound) for level in ref.stack for bound in (*level.lower, *level.upper))


def _polynomials(nest: Nest) -> Iterator[Polynomial]:
    """All that is computed in `long`, or that the dependence analysis may rely on."""
    yield from (polynomial(bound) for level, _ in levels(nest.body) for bound in (*level.lower, *level.upper))
    for node in walk([*inputs(nest.body), *nest.results.values()]):
        if node.op in ("element", "fitted") or (node.op == "max" and node.type == I64):
            yield from map(polynomial, node.args)
        elif node.op in ("lt", "eq"):
            yield from constraint(node)
