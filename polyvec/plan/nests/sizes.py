"""Guesses how long the loops of a nest run, for its costs."""

from math import log2, prod

from polyvec.ir.affine import is_counter, is_fixed, polynomial
from polyvec.ir.build import TRUE, value_of
from polyvec.ir.expr import Expr
from polyvec.ir.nest import Level, Nest, Stack, references
from polyvec.ir.nest_rewriting import substitution
from polyvec.ir.nest_values import extent

USUAL_SIZE = 480
UNKNOWN_TRIPS = 24  # Of a loop that ends on data.
WINDOW = 6
DIVERGENCE = 0.7  # How much longer than the average the slowest lane takes, for each doubling of the lanes.
LEFT_OVER = 0.4  # What the iterations that fill no group cost on average, in groups.


def _declared_lengths(nest: Nest) -> dict[Expr, int]:
    """A loop up to `n` along a row of a fixed length is taken to go about that far."""
    found: dict[Expr, int] = {}
    for ref in references(nest.body):
        pitches = [value_of(pitch) for pitch in ref.array.pitches[ref.array.rows :]]
        for subscript, outer, inner in zip(ref.address.args[ref.array.rows + 1 :], pitches, pitches[1:], strict=False):
            for level in ref.stack:
                if outer and inner and level.upper and polynomial(subscript).terms.get((level.counter,)) == 1:
                    end = extent(polynomial(level.upper[0]), ref.stack[: ref.stack.index(level)])
                    if end and len(end.high.atoms) == 1 and end.high.terms.get(tuple(end.high.atoms)) == 1:
                        found[end.high.atoms[0]] = min(outer // inner, found.get(end.high.atoms[0], outer))
    return found


def _windows(nest: Nest) -> dict[Expr, int]:
    """In `a[x + dx]`, the inner loop is taken to go over a few neighbours."""
    found: dict[Expr, int] = {}
    for ref in references(nest.body):
        for subscript in map(polynomial, ref.address.args):
            moving = [level for level in ref.stack if level.counter in subscript.atoms and level.upper]
            spans = [polynomial(level.upper[0]) - polynomial(level.lower[0]) for level in moving]
            if len(spans) > 1 and len(atoms := spans[-1].atoms) == 1 and is_fixed(atoms[0]):
                own = all(atoms[0] not in x.atoms or x.terms.get((atoms[0],), 0) < 0 for x in spans[:-1])
                strides = [abs(subscript.terms.get((level.counter,), 0)) for level in moving]
                if own and strides[-1] and strides[-2] <= 4 * strides[-1]:
                    found[atoms[0]] = WINDOW // abs(spans[-1].terms.get((atoms[0],), 1)) or 1
    return found


class Sizes:
    def __init__(self, nest: Nest, usual: float = 0) -> None:
        """`usual` stands for a size of which nothing is known."""
        declared, self._outer = _declared_lengths(nest), nest.region.outer_counters
        self._usual = usual or float(max(declared.values(), default=USUAL_SIZE))
        self._declared = _windows(nest) | declared
        self._likely = substitution(nest.region.initial)
        start = polynomial(self._likely(nest.root.start))
        self._first = {atom for atom in start.atoms if start.terms.get((atom,)) == 1}  # Most loops count up from 0.

    def _atom(self, atom: Expr, stack: Stack) -> float | None:
        if is_counter(atom):
            depth = next(at for at, level in enumerate(stack) if level.counter is atom)
            start, count = self._range(stack[depth], stack[:depth])
            return start + (count - stack[depth].step) / 2
        if not is_fixed(atom):
            return None
        if (known := value_of(self._likely(atom))) is not None:
            return float(known)
        if atom.op in ("div", "shr", "max", "min") and atom.args[1].op == "const":
            x, y = self.value(atom.args[0], stack) or self._usual, atom.args[1].data
            return float({"div": x / (y or 1), "shr": x / 2 ** (y & 63), "max": max(x, y), "min": min(x, y)}[atom.op])
        if atom in self._first or atom in self._declared:
            return self._declared.get(atom, 0)
        return self._usual / 2 if atom in self._outer else self._usual

    def value(self, node: Expr, stack: Stack) -> float | None:
        """With each counter half-way through its range."""
        whole = polynomial(node)
        values = {atom: value for atom in whole.atoms if (value := self._atom(atom, stack)) is not None}
        if len(values) < len(whole.atoms):
            return None
        return sum(c * prod(values[atom] for atom in monomial) for monomial, c in whole.terms.items())

    def _range(self, level: Level, stack: Stack) -> tuple[float, float]:
        """Its start, and how far it goes."""
        start = max((v for bound in level.lower if (v := self.value(bound, stack)) is not None), default=None)
        end = min((v for bound in level.upper if (v := self.value(bound, stack)) is not None), default=None)
        if start is None or end is None:
            return start or 0, UNKNOWN_TRIPS
        # `n - m` is hardly 0 just because neither is known.
        count = end - start if end > start or self.is_known(level) else self._usual / 8
        return start, max(count, 0) if level.goes_on is TRUE else min(count, UNKNOWN_TRIPS)

    def is_known(self, level: Level) -> bool:
        """Whether at most a known number of iterations run."""
        gaps = (polynomial(self._likely(b)) - polynomial(self._likely(a)) for a in level.lower for b in level.upper)
        return any(gap.number is not None for gap in gaps)

    def span(self, level: Level, stack: Stack) -> float:
        return self._range(level, stack)[1]

    def trips(self, level: Level, stack: Stack) -> float:
        """A loop over groups stands for the loops that take its remainder too."""
        if level.resumes:
            return 0
        span = self.span(level, stack)
        if level.goes_on.op == "any":  # It runs as long as in the slowest lane.
            width = next(around.upper[0].data for around in stack if around.kind == "lanes")
            span *= 1 + DIVERGENCE * log2(width)
        if level.step > 1 and self.is_known(level):
            return span // level.step + 2 * LEFT_OVER * (span % level.step > 0)
        return span / level.step + LEFT_OVER * (level.step > 1)
