"""Integer and address expressions as polynomials, with C's wrap-around accounted for."""

from collections.abc import Callable, Iterable
from functools import reduce

from polyvec.ir.build import Rewriter, add, const, convert, displaced, index, mul, neg, sub, value_of
from polyvec.ir.dump import expression_text
from polyvec.ir.expr import Expr, Search, Variable
from polyvec.ir.ranges import value_range
from polyvec.ir.types import C_SIZES, I64, U64, Type

ITERATION = Expr("var", U64, (), Variable("k", -1))
"""The number of the current iteration, from 0. Generated code keeps it in a variable."""

COUNT = Expr("var", U64, (), Variable("n", -1))
"""The number of iterations that generated code may run."""

Monomial = tuple[Expr, ...]
MAX_TERMS = 64
_MODULUS, _HALF = 1 << 64, 1 << 63


class Polynomial:
    """Integer coefficients, modulo 2**64, over the values of atoms."""

    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[Monomial, int]] = ()) -> None:
        sums: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            sums[monomial] = (sums.get(monomial, 0) + coefficient + _HALF) % _MODULUS - _HALF
        self.terms = sums if all(sums.values()) else {monomial: total for monomial, total in sums.items() if total}

    @staticmethod
    def of(value: Expr | int) -> "Polynomial":
        return Polynomial([((), value) if isinstance(value, int) else ((value,), 1)])

    def __add__(self, other: "Polynomial") -> "Polynomial":
        return Polynomial([*self.terms.items(), *other.terms.items()])

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return Polynomial([*self.terms.items(), *((monomial, -c) for monomial, c in other.terms.items())])

    def __mul__(self, other: "Polynomial | int") -> "Polynomial":
        if isinstance(other, int):
            return Polynomial((monomial, c * other) for monomial, c in self.terms.items())
        return Polynomial(
            (tuple(sorted(m + n, key=expression_text)) if m and n else m + n, c * d)
            for m, c in self.terms.items()
            for n, d in other.terms.items()
        )

    @property
    def constant(self) -> int:
        return self.terms.get((), 0)

    @property
    def number(self) -> int | None:
        """The value, if it has no atoms."""
        return None if any(self.terms) else self.constant

    @property
    def atoms(self) -> list[Expr]:
        return list(dict.fromkeys(atom for monomial in self.terms for atom in monomial))

    def without_constant(self) -> "Polynomial":
        return Polynomial(term for term in self.terms.items() if term[0])

    def split(self, test: Callable[[Expr], bool]) -> tuple["Polynomial", "Polynomial"]:
        """The terms with no atom that passes the test, and the others."""
        passing = Polynomial(term for term in self.terms.items() if any(map(test, term[0])))
        return self - passing, passing

    def line(self, varies: Callable[[Expr], bool]) -> tuple["Polynomial", "Polynomial"] | None:
        """Start and step, if this is start + step * ITERATION and neither varies."""
        start, moving = self.split(varies)
        if any([atom for atom in monomial if varies(atom)] != [ITERATION] for monomial in moving.terms):
            return None
        return start, Polynomial((tuple(a for a in m if a is not ITERATION), c) for m, c in moving.terms.items())

    def divided(self, divisor: int) -> "Polynomial | None":
        if any(coefficient % divisor for coefficient in self.terms.values()):
            return None
        return Polynomial((monomial, c // divisor) for monomial, c in self.terms.items())

    def expression(self, type: Type = I64) -> Expr:
        """The value in an integer type, computed with no signed overflow. Equal polynomials give the same node."""
        terms = sorted(self.terms.items(), key=lambda t: (not t[0], t[1] < 0, [*map(expression_text, t[0])]))
        largest = sum(reduce(lambda bound, atom: bound * -atom.type.signed.minimum, m, abs(c)) for m, c in terms)
        signed = largest < 1 << 62 or (len(terms) == 1 and terms[0][1] == 1 and len(terms[0][0]) == 1)
        work = I64 if signed and type == I64 else U64 if type.size == 8 else type.unsigned
        return convert(summed(terms, work), type)


def summed(terms: Iterable[tuple[Monomial, int]], type: Type) -> Expr:
    """In the given order."""
    total = None
    for monomial, coefficient in terms:
        term = reduce(mul, [*(convert(atom, type) for atom in monomial), const(abs(coefficient), type)])
        if total is None:
            total = neg(term) if coefficient < 0 else term
        else:
            total = (sub if coefficient < 0 else add)(total, term)
    return total or const(0, type)


def varying(variables: Iterable[Expr] = ()) -> Search:
    """Tells whether an expression may differ between iterations, given the variables that do."""
    changing = {ITERATION, *variables}
    return Search(lambda node: node in changing or node.op in ("load", "induction", "periodic", "strided", "packed"))


def counter(type: Type) -> Expr:
    """ITERATION as a value in each lane."""
    return Expr("induction", type, (const(0, type), const(1, I64)), True)


def at_iteration(node: Expr, iteration: Expr) -> Expr:
    """The value in one iteration of an expression that varies only through inductions and strided addresses."""

    def fixed(part: Expr) -> Expr | None:
        if part.op == "strided":
            offset, stride = part.data
            return moved(convert(part.args[0], part.type), Polynomial.of(offset) + number * stride)
        if part.op != "induction":
            return None
        start, step = part.args
        distance = Expander(lambda _: False).exact(step) * number
        if part.type.kind == "pointer":
            return moved(start, distance)
        unsigned = part.type.unsigned
        return (
            convert(add(convert(start, unsigned), distance.expression(unsigned)), part.type)
            if distance.terms
            else start
        )

    number = Expander(lambda _: False).exact(iteration)
    return Rewriter(rule=fixed)(node)


def at_start(node: Expr) -> Expr:
    return at_iteration(node, const(0, U64))


def moved(pointer: Expr, distance: Polynomial) -> Expr:
    """The pointer, a number of bytes further; in whole elements where it can be."""
    size = C_SIZES.get(pointer.type.target)
    if size and (elements := distance.divided(size)):
        return index(pointer, elements.expression(), size)
    return displaced(pointer, distance.expression()) if distance.terms else pointer


class Expander:
    """Expands expressions. A value that may wrap counts as a line only if it does not; `unwrapped` lists those."""

    def __init__(self, varies: Callable[[Expr], bool]) -> None:
        self.varies = varies
        self.unwrapped: dict[Expr, tuple[Polynomial, int]] = {}
        self._known: dict[tuple[Expr, bool], Polynomial] = {}

    def modular(self, node: Expr) -> Polynomial:
        """A polynomial that is congruent to the value, modulo the size of its type."""
        return self._expanded(node, False)

    def exact(self, node: Expr) -> Polynomial:
        """A polynomial that equals the value."""
        return self._expanded(node, node.type.size < 8)

    def _expanded(self, node: Expr, exact: bool) -> Polynomial:
        if (node, exact) not in self._known:
            result = self._unwrap(node) if exact and _may_wrap(node) else self._expand(node, exact)
            small = len(result.terms) <= MAX_TERMS and all(len(monomial) <= 4 for monomial in result.terms)
            self._known[node, exact] = result if small else Polynomial.of(node)
        return self._known[node, exact]

    def _unwrap(self, node: Expr) -> Polynomial:
        modular = self.modular(node)
        nearest = Polynomial((monomial, node.type.signed.wrap(c)) for monomial, c in modular.terms.items())
        line = nearest.line(self.varies)
        if line is None or not line[1].number:
            return Polynomial.of(node)
        self.unwrapped[node] = line[0], line[1].number
        return nearest

    def _expand(self, node: Expr, exact: bool) -> Polynomial:
        part = self.exact if exact else self.modular
        match node:
            case _ if node.type.kind in ("float", "bool"):
                pass
            case Expr("const"):
                return Polynomial.of(node.data)
            case Expr("add", (x, y)):
                return part(x) + part(y)
            case Expr("sub", (x, y)):
                return part(x) - part(y)
            case Expr("mul", (x, y)):
                return part(x) * part(y)
            case Expr("neg", (x,)):
                return part(x) * -1
            case Expr("not", (x,)):
                return part(x) * -1 - Polynomial.of(1)
            case Expr("shl", (x, y)) if value_of(y) in range(node.type.bits):
                return part(x) * (1 << int(y.data))
            case Expr("convert", (x,)) if x.type.kind not in ("float", "bool"):
                return self.exact(x) if exact or x.type.size < node.type.size else self.modular(x)
            case Expr("induction", (start, step)):
                return part(start) + self.exact(step) * Polynomial.of(ITERATION)
            case Expr("index", (pointer, position, scale)):
                return self.exact(pointer) + self.exact(position) * self.exact(scale)
            case Expr("field" | "decay", parts):
                return sum(map(self.exact, parts), Polynomial())
            case Expr("div", (x, y)) if node.data == "exact" and value_of(y):
                line = self.exact(x).line(self.varies)
                if line and line[1].terms and (step_size := line[1].divided(y.data)):
                    return Polynomial.of(at_start(node)) + step_size * Polynomial.of(ITERATION)
        return Polynomial.of(node)


def _may_wrap(node: Expr) -> bool:
    if node.op == "convert":
        return node.args[0].type.kind != "float" and not node.type.holds(node.args[0].type)
    if node.op == "induction":
        return not node.data
    if node.op == "shl" and (value_of(node.args[1]) or 0) >= 16:
        # GCC and Clang let a shift reach the sign bit. One that scales a subscript does not get that far.
        return node.type.kind == "uint" or value_range(node) == (node.type.minimum, node.type.maximum)
    return node.type.kind == "uint" and node.op in ("add", "sub", "mul", "neg", "not", "shl")
