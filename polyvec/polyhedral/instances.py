"""Questions about the instances of a nest's loads and stores, answered by isl.

Bounds, conditions and subscripts that are not affine are left out, so that "may" errs on the safe side.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from typing import Any

import islpy as isl

from polyvec.ir.affine import expression, is_affine, is_counter, number, polynomial
from polyvec.ir.build import FALSE, TRUE, binary, compare, convert, neg, select
from polyvec.ir.expr import Expr
from polyvec.ir.logic import terms
from polyvec.ir.nest import Level, Reference, Stack
from polyvec.ir.polynomial import Monomial, Polynomial
from polyvec.ir.source import Refusal
from polyvec.ir.types import BOOL, I64
from polyvec.polyhedral.context import CONTEXT, TOO_LONG, within_budget

MAX_QUESTIONS = 6000  # For one nest.
_ONE = Polynomial.of(1)


def constraint(term: Expr) -> list[Polynomial]:
    """Polynomials that are not negative exactly where a comparison of counters holds; none if it is not affine."""
    test = term.args[0] if term.op == "not" else term
    if test.op not in ("lt", "eq") or test.args[0].type.kind != "int" or (test is not term and test.op == "eq"):
        return []
    gap = polynomial(test.args[1]) - polynomial(test.args[0])
    if not is_affine(gap) or not any(map(is_counter, gap.atoms)):
        return []
    return [gap, gap * -1] if test.op == "eq" else [gap - _ONE] if test is term else [gap * -1]


@lru_cache(maxsize=4096)
def _guard_constraints(guard: Expr) -> list[Polynomial]:
    return [found for term in terms(guard, "and") for found in constraint(term)]


@lru_cache(maxsize=256)
def bound_constraints(level: Level) -> list[Polynomial]:
    counter = Polynomial.of(level.counter)
    found = [counter - polynomial(bound) for bound in level.lower]
    return found + [polynomial(bound) - counter - _ONE * level.step for bound in level.upper]


def is_exact(stack: Stack, guard: Expr) -> bool:
    """Whether the domain says just when something runs."""
    guards = (term for condition in (guard, *(level.guard for level in stack)) for term in terms(condition, "and"))
    return all(term is TRUE or constraint(term) for term in guards) and all(level.is_affine for level in stack)


@lru_cache(maxsize=16384)
def _is_empty(text: str) -> bool:
    with within_budget():
        return bool(isl.Set(text, context=CONTEXT).is_empty())


class _System:
    """Constraints in isl's notation, with names of its own: isl's parser takes some C names for keywords."""

    def __init__(self) -> None:
        self.parameters: dict[Monomial, str] = {}
        self.variables: dict[str, None] = {}
        self.constraints: dict[str, None] = {}

    def text(self, value: Polynomial, names: dict[Expr, str]) -> str:
        def name(monomial: Monomial) -> str:
            return names.get(monomial[0]) or self.parameters.setdefault(monomial, f"p{len(self.parameters)}")

        return " + ".join(f"{c}{name(m)}" if m else str(c) for m, c in value.terms.items()) or "0"

    def require(self, values: Iterable[Polynomial], names: dict[Expr, str]) -> None:
        self.constraints.update((f"{self.text(value, names)} >= 0", None) for value in values if is_affine(value))

    def domain(self, stack: Stack, guard: Expr, prefixes: Sequence[str]) -> dict[Expr, str]:
        names = {level.counter: f"{prefixes[depth]}{depth}" for depth, level in enumerate(stack)}
        self.variables.update(dict.fromkeys(names.values()))
        for level in stack:
            self.require([*bound_constraints(level), *_guard_constraints(level.guard)], names)
        self.require(_guard_constraints(guard), names)
        return names

    def __str__(self) -> str:
        parameters, variables = ", ".join(self.parameters.values()), ", ".join(self.variables)
        return f"[{parameters}] -> {{ [{variables}] : {' and '.join(self.constraints) or 'true'} }}"


class Instances:
    """For one nest, whose guard makes sure of the facts."""

    def __init__(self, facts: Sequence[Polynomial]) -> None:
        self._facts = [fact for fact in facts if len(fact.terms) <= 3 and abs(fact.constant) < 1 << 20]
        self._questions = 0

    def _is_possible(self, system: _System) -> bool:
        self._questions += 1
        if self._questions > MAX_QUESTIONS:
            raise Refusal(TOO_LONG)
        known = set(system.parameters)
        system.require((fact for fact in self._facts if known.issuperset(filter(None, fact.terms))), {})
        return not _is_empty(str(system))

    def may_meet(self, first: Reference, second: Reference, directions: str) -> bool:
        """Whether they may touch the same byte. For each of the outermost loops around both, the direction tells
        how the iteration of the first compares with that of the second: <, = or >. Further loops are free."""
        if first.array is not second.array or not (first.writes or second.writes):
            return False
        # Lanes run together, so what holds for one of them must hold between any two.
        directions = "".join(
            "*" if x.kind == "lanes" else sign for x, sign in zip(first.stack, directions, strict=False)
        )
        equal = {level.counter for level, sign in zip(first.stack, directions, strict=False) if sign == "="}
        pairs = []
        for at, (x, y) in enumerate(zip(*(map(polynomial, r.address.args) for r in (first, second)), strict=True)):
            last = at == len(first.address.args) - 1
            sizes = [ref.type.size // first.array.unit if last else 1 for ref in (first, second)]
            if not is_affine(x) or not is_affine(y):
                continue
            gap, moving = (x - y).number, [atom for atom in x.atoms if is_counter(atom) and atom not in equal]
            if gap is not None and not moving and not -sizes[0] < gap < sizes[1]:
                return False
            pairs.append((x, y, sizes[0], sizes[1]))
        system = _System()
        signs = directions.ljust(max(len(first.stack), len(second.stack)), "*")
        a = system.domain(first.stack, first.guard, ["c" if sign == "=" else "a" for sign in signs])
        b = system.domain(second.stack, second.guard, ["c" if sign == "=" else "b" for sign in signs])
        for depth, sign in enumerate(directions):
            if sign in "<>":
                early, late = "ab" if sign == "<" else "ba"
                system.constraints[f"{early}{depth} + {first.stack[depth].step} <= {late}{depth}"] = None
        for x, y, x_size, y_size in pairs:
            system.constraints[f"-{x_size} < {system.text(x, a)} - ({system.text(y, b)}) < {y_size}"] = None
        return self._is_possible(system)

    def may_be_negative(self, value: Polynomial, stack: Stack, given: Iterable[Polynomial] = ()) -> bool:
        """In some iteration of the loops, in which nothing of `given` is negative. Other counters are parameters."""
        if not is_affine(value) or value.number is not None:
            return value.number is None or value.constant < 0
        system = _System()
        system.require([*given, value * -1 - _ONE], system.domain(stack, TRUE, "c" * len(stack)))
        return self._is_possible(system)

    def may_be_empty(self, level: Level, stack: Stack) -> bool:
        if level.guard is not TRUE or level.resumes:
            return True
        rooms = (polynomial(high) - polynomial(low) - _ONE * level.step for high in level.upper for low in level.lower)
        return any(self.may_be_negative(room, stack) for room in rooms)


class Domain:
    """The iterations in which something runs, as expressions of the parameters. It must be exact."""

    def __init__(self, stack: Stack, guard: Expr, subscript: Polynomial | None = None) -> None:
        system = _System()
        system.variables["x"] = None
        names = system.domain(stack, guard, "c" * len(stack))
        system.constraints[f"x = {system.text(subscript or Polynomial(), names)}"] = None
        self._values = {name: expression(Polynomial([(m, 1)])) for m, name in system.parameters.items()}
        with within_budget():
            self._set = isl.Set(str(system), context=CONTEXT)

    @property
    @within_budget()
    def runs(self) -> Expr:
        condition = self._set.params().coalesce()
        if condition.is_empty():
            return FALSE
        build = isl.AstBuild.from_context(isl.Set.universe(condition.get_space()))
        return convert(self._read(build.expr_from_set(condition)), BOOL)

    @within_budget()
    def ends(self) -> list[Expr]:
        """The least and the greatest value of the subscript, where it runs."""
        build = isl.AstBuild.from_context(self._set.params())
        return [self._read(build.expr_from_pw_aff(end)) for end in (self._set.dim_min(0), self._set.dim_max(0))]

    def _read(self, node: Any) -> Expr:
        if node.get_type() == isl.ast_expr_type.int:
            return number(node.get_val().to_python())
        if node.get_type() == isl.ast_expr_type.id:
            return self._values[node.get_id().get_name()]
        op = node.get_op_type().name.removesuffix("_")
        args = [self._read(node.get_op_arg(at)) for at in range(node.get_op_n_arg())]
        if op in ("eq", "lt", "le", "gt", "ge"):
            return compare(op, *args)
        if op in ("and", "and_then", "or", "or_else"):
            return binary(op.partition("_")[0], *(convert(arg, BOOL) for arg in args))
        if op in ("cond", "select"):
            return select(convert(args[0], BOOL), *args[1:])
        if op == "fdiv_q":
            x, y = args
            down = binary("sub", x, select(compare("lt", x, number(0)), binary("sub", y, number(1)), number(0)))
            return binary("div", down, y)
        op = {"pdiv_q": "div", "pdiv_r": "mod", "zdiv_r": "mod"}.get(op, op)
        return neg(args[0]) if op == "minus" else reduce(lambda x, y: binary(op, x, convert(y, I64)), args)
