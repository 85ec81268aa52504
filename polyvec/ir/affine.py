"""The bounds and subscripts of a nest: polynomials in its counters, and in parameters that it never changes.

The guard of a nest keeps each product of parameters below SMALL, so these are computed in `long` without overflow.
"""

from collections.abc import Iterable
from functools import lru_cache, reduce

from polyvec.ir.build import add, binary, const, serial
from polyvec.ir.dump import expression_text
from polyvec.ir.expr import Expr, Variable
from polyvec.ir.polynomial import Expander, Monomial, Polynomial, summed
from polyvec.ir.ranges import value_range
from polyvec.ir.types import I64

SMALL = 1 << 31
MAX_COEFFICIENT = 1 << 26


class Counter(Variable):
    """Names the counter of a loop in a nest."""


def new_counter(name: str) -> Expr:
    return Expr("var", I64, (), Counter(name, serial()))


def is_counter(node: Expr) -> bool:
    return isinstance(node.data, Counter)


def number(value: int) -> Expr:
    return const(value, I64)


@lru_cache(maxsize=16384)
def is_fixed(node: Expr) -> bool:
    """Whether it has one value throughout the nest."""
    return node.op != "load" and not (node.op == "var" and node.data.serial) and all(map(is_fixed, node.args))


class NestExpander(Expander):
    def __init__(self) -> None:
        super().__init__(lambda _: False)

    def _expand(self, node: Expr, exact: bool) -> Polynomial:
        return self.exact(node.args[0]) if node.op == "fitted" else super()._expand(node, exact)


@lru_cache(maxsize=16384)
def polynomial(node: Expr) -> Polynomial:
    return NestExpander().exact(node)


def is_regular(value: Polynomial) -> bool:
    """Whether it depends on no data, and each term has at most one counter."""
    moving = ([atom for atom in monomial if not is_fixed(atom)] for monomial in value.terms)
    return all(not atoms or (len(atoms) == 1 and is_counter(atoms[0])) for atoms in moving)


def is_affine(value: Polynomial) -> bool:
    """Whether it is a sum of small multiples of counters and of products of parameters."""
    return all(
        abs(coefficient) < (MAX_COEFFICIENT if monomial else SMALL * MAX_COEFFICIENT)
        and all(atom.type.is_integer for atom in monomial)
        and (all(map(is_fixed, monomial)) or (len(monomial) == 1 and is_counter(monomial[0])))
        for monomial, coefficient in value.terms.items()
    )


def _rank(term: tuple[Monomial, int]) -> tuple[bool, bool, list[tuple[int, str]]]:
    names = [(getattr(atom.data, "serial", 0), expression_text(atom)) for atom in term[0]]
    return not term[0], term[1] < 0, names


def expression(value: Polynomial) -> Expr:
    """Equal polynomials give the same node."""
    if not is_regular(value) or any(atom.type.kind == "pointer" for atom in value.atoms):
        return value.expression()
    return summed(sorted(value.terms.items(), key=_rank), I64)


@lru_cache(maxsize=16384)
def canonical(node: Expr) -> Expr:
    return expression(polynomial(node))


def plus(node: Expr, amount: int) -> Expr:
    return canonical(add(node, number(amount)))


def slope(value: Polynomial, atom: Expr) -> Polynomial:
    """What the atom is multiplied by."""
    return Polynomial(
        ((*monomial[: monomial.index(atom)], *monomial[monomial.index(atom) + 1 :]), coefficient)
        for monomial, coefficient in value.terms.items()
        if atom in monomial
    )


def with_value(value: Polynomial, atom: Expr, new: Polynomial) -> Polynomial:
    """For a polynomial that is linear in the atom."""
    return value + slope(value, atom) * (new - Polynomial.of(atom))


def static_range(value: Polynomial) -> tuple[int, int]:
    """Bounds that follow from the types of the atoms alone."""
    low = high = 0
    for monomial, coefficient in value.terms.items():
        ends = [coefficient]
        for atom in monomial:
            ends = [end * factor for end in (min(ends), max(ends)) for factor in value_range(atom)]
        low, high = low + min(ends), high + max(ends)
    return low, high


def tightest(values: Iterable[Polynomial], op: str) -> list[Polynomial]:
    """Those that can be the "min" or the "max", as far as constant differences tell."""
    best: dict[Expr, Polynomial] = {}
    for value in values:
        key = expression(value.without_constant())
        best[key] = (min if op == "min" else max)(value, best.get(key, value), key=lambda item: item.constant)
    return list(best.values())


def extreme(values: Iterable[Polynomial], op: str) -> Expr:
    return reduce(lambda x, y: binary(op, x, y), map(expression, tightest(values, op)))
