"""C expressions to IR, with every conversion made explicit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise, permutations
from operator import lt
from typing import TypeVar

from pycparser import c_ast

from polyvec.frontend.checks import Check
from polyvec.frontend.ctype import INT, LONG, SIZE, VOID, CType, arithmetic, common, pointer, promoted
from polyvec.frontend.dialect import ASSEMBLY, SAME_AS_CONDITION, UNKNOWN
from polyvec.frontend.literals import literal
from polyvec.frontend.places import Place, Places, Value
from polyvec.frontend.scope import Scope
from polyvec.frontend.syntax import token_of
from polyvec.frontend.vectors import vector_operation
from polyvec.ir.access import base_of
from polyvec.ir.build import (
    FALSE,
    TRUE,
    binary,
    bitcast,
    compare,
    const,
    convert,
    neg,
    not_,
    select,
    serial,
    sub,
    temporary,
    value_of,
    wrapping,
)
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Semantics
from polyvec.ir.source import Refusal, Site
from polyvec.ir.stmt import Assign, If, Leave, Stmt, Write, statements
from polyvec.ir.types import BOOL, BYTES, I64, U64

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "mod", "&": "and", "|": "or", "^": "xor"}
_SHIFTS = {"<<": "shl", ">>": "shr"}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_LVALUES = (c_ast.ArrayRef, c_ast.StructRef, c_ast.CompoundLiteral)
NOTHING = Value(FALSE, VOID)
T = TypeVar("T")


class EndsLoop(Refusal):
    """What cannot be modelled never comes back to the loop."""


class Expressions(Places, ABC):
    def __init__(self, home: Scope, semantics: Semantics) -> None:
        super().__init__(home)
        self.semantics = semantics
        self.expected: dict[Expr, float] = {}  # Probabilities that __builtin_expect gave.
        self._indivisible: list[Stmt] = []  # All that `as_a_whole` has seen.

    @abstractmethod
    def call(self, node: c_ast.FuncCall) -> Value: ...

    @abstractmethod
    def statement_expression(self, node: c_ast.Compound) -> Value: ...

    @abstractmethod
    def initialize(self, place: Place, initializer: c_ast.Node, node: c_ast.Node) -> None: ...

    def attempt(self, node: c_ast.Node, lower: Callable[[], T]) -> T | None:
        """Lowers something; what cannot be modelled is left to the original loop when it is reached."""
        try:
            return lower()
        except Refusal as refusal:
            site = Site(refusal.position or self.scope.syntax.position(token_of(node)), "", self.statement_number)
            self.leave(Leave(site, refusal.reason, "end" if isinstance(refusal, EndsLoop) else "opaque"))
            return None

    def leave(self, gap: Leave) -> None:
        self.out.append(gap)

    def branch(self, condition: Expr, node: c_ast.Node, then: Sequence[Stmt], otherwise: Sequence[Stmt] = ()) -> None:
        against = self.expected.get(not_(condition))
        probability = self.expected.get(condition, None if against is None else 1 - against)
        self.out.append(If(condition, tuple(then), tuple(otherwise), probability, self.site(node)))

    def truth(self, node: c_ast.Node) -> Expr:
        return convert(self.value(node).expr, BOOL)

    def converted(self, value: Value, type: CType) -> Value:
        if type.kind in ("void", "record"):
            return value if type.record else NOTHING
        scalar = type.scalar
        self.rely_on(type)
        if "vector" in (type.kind, value.type.kind):
            if type.kind != value.type.kind:
                raise Refusal("it converts between a vector and another type")
            return Value(bitcast(value.expr, scalar), type.plain)
        if type.name == "_Bool":
            return Value(convert(convert(value.expr, BOOL), scalar), type.plain)
        if type.kind == value.type.kind == "pointer":
            if type.element.plain != value.type.element.plain:
                return Value(convert(convert(value.expr, BYTES), scalar), type.plain)
            if not type.witness and not type.element.witness:
                type = type._replace(target=type.element.witnessed(value.type.element.witness))
        return Value(convert(value.expr, scalar), type.plain)

    def unevaluated(self, node: c_ast.Node) -> CType:
        if isinstance(node, c_ast.Typename):
            return self.scope.type_of(node)
        with self.block():
            type = self.place(node).type if self.is_lvalue(node) else self.value(node).type
        self.rely_on(type)
        return type

    @contextmanager
    def as_a_whole(self) -> Iterator[None]:
        """For code, such as a call's, that runs either before or after the other operands of its expression."""
        first = len(self.out)
        yield
        self._indivisible += self.out[first:]

    def unsequenced(self, *lowerings: Callable[[], T]) -> list[T]:
        """Lowers operands whose order the compiler may choose, provided that the order cannot matter.

        Outside calls, as in `s->out[s->n++] = *in`, it cannot: two accesses that met would be undefined.
        """
        results, ends, call_ends, newest = [], [len(self.out)], [len(self._indivisible)], serial()
        for lower in lowerings:
            results.append(lower())
            ends.append(len(self.out))
            call_ends.append(len(self._indivisible))
        if call_ends[-1] > call_ends[0] and sum(map(lt, ends, ends[1:])) > 1:
            every = [_shared_effects(self.out[first:last], newest) for first, last in pairwise(ends)]
            in_calls = [_shared_effects(self._indivisible[first:last], newest) for first, last in pairwise(call_ends)]
            for a, b in permutations(range(len(results)), 2):
                if in_calls[a] and every[b] and Write in in_calls[a] | every[b]:
                    raise Refusal("its result may depend on the order in which the compiler evaluates operands")
        return results

    def values(self, nodes: Sequence[c_ast.Node]) -> list[Value]:
        return self.unsequenced(*(partial(self.value, node) for node in nodes))

    def is_lvalue(self, node: c_ast.Node) -> bool:
        if isinstance(node, c_ast.ID):
            symbol = self.scope.lookup(node.name)
            return bool(symbol and symbol.kind == "variable")
        dereference = isinstance(node, c_ast.UnaryOp) and node.op == "*"
        return dereference or isinstance(node, _LVALUES)

    def place(self, node: c_ast.Node) -> Place:
        match node:
            case c_ast.ID() if (symbol := self.scope.lookup(node.name)) and symbol.kind == "variable":
                return self.variable(symbol)
            case c_ast.ArrayRef():
                return _pointee(self.operate("+", *self.values([node.name, node.subscript])))
            case c_ast.UnaryOp(op="*"):
                return _pointee(self.value(node.expr))
            case c_ast.StructRef(type="->"):
                return self.member(_pointee(self.value(node.name)), node.field.name)
            case c_ast.StructRef():
                whole = self.place(node.name) if self.is_lvalue(node.name) else Place(*self.value(node.name))
                return self.member(whole, node.field.name)
            case c_ast.CompoundLiteral():
                place = self.private_object("literal", self.scope.type_of(node.type))
                self.initialize(place, node.init, node)
                return place
        raise Refusal("it uses a function's address or a GNU extension")

    def value(self, node: c_ast.Node) -> Value:
        if self.is_lvalue(node):
            return self.read(self.place(node), node)
        match node:
            case c_ast.Constant():
                if node.type == "string":
                    raise Refusal("it uses a string literal")
                number, type = literal(node.value, self.scope.file.char_is_signed)
                if node.type == "char" and not 0 <= number < 128:
                    self.rely_on(arithmetic("char", self.scope.file.char_is_signed))
                return Value(const(number, type.scalar), type)
            case c_ast.ID():
                return self._enumerator(node.name)
            case c_ast.UnaryOp():
                return self._unary(node)
            case c_ast.BinaryOp(op="&&" | "||"):
                return self._logical(node)
            case c_ast.BinaryOp():
                return self.operate(node.op, *self.values([node.left, node.right]))
            case c_ast.Assignment():
                return self._assignment(node)
            case c_ast.TernaryOp():
                return self._conditional(node)
            case c_ast.Cast():
                return self.converted(self.value(node.expr), self.scope.type_of(node.to_type))
            case c_ast.ExprList():
                for item in node.exprs:
                    last = self.value(item)
                return last
            case c_ast.FuncCall():
                return self.call(node)
            case c_ast.Compound():
                return self.statement_expression(node)
            case c_ast.GenericSelection():
                return self._generic(node)
        raise Refusal("it uses an expression that polyvec does not model")

    def _enumerator(self, name: str) -> Value:
        symbol = self.scope.lookup(name)
        if symbol is None or symbol.value is None:
            what = {ASSEMBLY: "inline assembly", UNKNOWN: "a GNU extension that polyvec does not model"}
            raise Refusal(f"it uses {what.get(name, repr(name) + ', which polyvec does not model')}")
        if not symbol.system and self.is_visible(symbol):
            self.checks[Check("value", name, str(symbol.value))] = None
        return Value(const(symbol.value, symbol.type.scalar), symbol.type)

    def _signed(self, node: Expr) -> Expr:
        return (self.semantics.signed_wrap and wrapping(node)) or node

    def _unary(self, node: c_ast.UnaryOp) -> Value:
        op = node.op
        if op == "sizeof":
            return Value(self.size_of(self.unevaluated(node.expr)), SIZE)
        if op == "&":
            place = self.place(node.expr)
            if not place.in_memory:
                raise Refusal("it takes the address of a scalar")
            return Value(place.expr, pointer(place.type))
        if op in ("++", "--", "p++", "p--"):
            place = self.place(node.expr)
            old = self.read(place, node.expr)
            old = Value(self.remember(old.expr), old.type)
            new = self.converted(self.operate(op[-1], old, Value(const(1, INT.scalar), INT)), place.type)
            self.write(place, new, node.expr)
            return old if op[0] == "p" else new
        if op == "!":
            return Value(convert(not_(self.truth(node.expr)), INT.scalar), INT)
        if op not in "+-~":
            raise Refusal(f"it uses {op}")
        operand = self.value(node.expr)
        if operand.type.kind == "vector":
            raise Refusal(f"it applies {op} to a vector")
        x, type = self.converted(operand, promoted(operand.type))
        return Value(x if op == "+" else not_(x) if op == "~" else self._signed(neg(x)), type)

    def operate(self, op: str, left: Value, right: Value) -> Value:
        if "vector" in (left.type.kind, right.type.kind):
            return vector_operation(self, op, left, right)
        if "pointer" in (left.type.kind, right.type.kind):
            return self._pointer_arithmetic(op, left, right)
        type = promoted(left.type) if op in _SHIFTS else common(left.type, right.type)
        x, y = convert(left.expr, type.scalar), convert(right.expr, type.scalar)
        if op in _COMPARISONS:
            return Value(convert(compare(_COMPARISONS[op], x, y), INT.scalar), INT)
        return Value(self._signed(binary(_SHIFTS.get(op) or _ARITHMETIC[op], x, y)), type)

    def _pointer_arithmetic(self, op: str, left: Value, right: Value) -> Value:
        if op in _COMPARISONS:
            result = compare(_COMPARISONS[op], convert(left.expr, U64), convert(right.expr, U64))
            return Value(convert(result, INT.scalar), INT)
        if left.type.kind == right.type.kind:
            distance = convert(sub(convert(left.expr, U64), convert(right.expr, U64)), I64)
            return Value(binary("div", distance, convert(self.size_of(left.type.element), I64), "exact"), LONG)
        base, count = (left, right) if left.type.kind == "pointer" else (right, left)
        return self.stepped(base, count.expr if op == "+" else neg(convert(count.expr, I64)))

    def _assignment(self, node: c_ast.Assignment) -> Value:
        lowerings: list[Callable[[], Value | Place]] = [
            lambda: self.value(node.rvalue),
            lambda: self.place(node.lvalue),
        ]
        if node.op != "=":
            lowerings[1] = lambda: self._read_for_update(node.lvalue, current)
        current: list[Value] = []
        value, place = self.unsequenced(*lowerings)
        assert isinstance(value, Value) and isinstance(place, Place)
        value = self.converted(self.operate(node.op[:-1], current[0], value) if current else value, place.type)
        value = Value(self.remember(value.expr), value.type)
        self.write(place, value, node.lvalue)
        return value

    def _read_for_update(self, node: c_ast.Node, into: list[Value]) -> Place:
        place = self.place(node)
        into.append(self.read(place, node))
        return place

    def _arm(self, node: c_ast.Node) -> tuple[list[Stmt], Value | None]:
        with self.block() as code:
            return code, self.attempt(node, lambda: self.value(node))

    def _logical(self, node: c_ast.BinaryOp) -> Value:
        left = self.truth(node.left)
        goes_on, decided = (left, FALSE) if node.op == "&&" else (not_(left), TRUE)
        code, right = self._arm(node.right)
        result = convert(right.expr, BOOL) if right else FALSE
        if goes_on.op == "const" and not code:
            return Value(convert(select(goes_on, result, decided), INT.scalar), INT)
        flag = temporary("t", BOOL)
        with self.block() as naming:  # Tells later passes where the second test is written.
            self.branch(result, node.right, [])
        self.branch(goes_on, node.left, [*code, *naming, Assign(flag, result)], [Assign(flag, decided)])
        return Value(convert(flag, INT.scalar), INT)

    def _conditional(self, node: c_ast.TernaryOp) -> Value:
        tested = self.value(node.cond)
        condition = convert(tested.expr, BOOL)
        repeats = isinstance(node.iftrue, c_ast.ID) and node.iftrue.name == SAME_AS_CONDITION
        arms = [([], tested) if repeats else self._arm(node.iftrue), self._arm(node.iffalse)]
        values = [value for _, value in arms if value]
        if len(values) < 2 and (not values or values[0].type.kind != "void"):
            # The type of the arm that failed would decide how the other one is converted.
            failure = next(code[-1] for code, value in arms if not value)
            assert isinstance(failure, Leave)
            raise Refusal(failure.reason, failure.site.position)
        if any(value.type.kind == "void" for value in values):
            self.branch(condition, node.cond, arms[0][0], arms[1][0])
            return NOTHING
        pointers = [value.type for value in values if value.type.kind == "pointer"]
        pointers = [value.type for value in values if value.type in pointers and not _is_null(value)] or pointers
        if not all(value.type.is_scalar for value in values) or any(p.element.kind == "void" for p in pointers):
            raise Refusal("it chooses between structs or untyped pointers")
        if pointers:
            type = next((p for p in pointers if p.element.volatile), pointers[0])
        else:
            type = common(values[0].type, values[1].type)
        x, y = (self.converted(value, type).expr for value in values)
        if value_of(condition) is not None and not arms[0][0] and not arms[1][0]:
            return Value(select(condition, x, y), type)
        result = temporary("t", type.scalar)
        self.branch(condition, node.cond, [*arms[0][0], Assign(result, x)], [*arms[1][0], Assign(result, y)])
        return Value(result, type)

    def _generic(self, node: c_ast.GenericSelection) -> Value:
        type = self.unevaluated(node.expr).plain
        if type.kind != "arithmetic":
            raise Refusal("it uses _Generic on a type that is not arithmetic")
        named = (item for item in node.associations if item.type and self.scope.type_of(item.type) == type)
        chosen = next(named, None) or next((item for item in node.associations if not item.type), None)
        if chosen is None:
            raise Refusal("it uses _Generic on a type that polyvec does not model")
        return self.value(chosen.expr)


def _pointee(value: Value) -> Place:
    if value.type.kind != "pointer":
        raise Refusal("it uses a GNU vector")
    return Place(value.expr, value.type.element)


def _is_null(value: Value) -> bool:
    return value.type.element.kind == "void" and value_of(value.expr) == 0


def _shared_effects(code: Sequence[Stmt], newest: int) -> set[type]:
    """Write if it stores, and Assign if it loads; but for its own locals, whose serials are above `newest`."""

    def is_shared(address: Expr) -> bool:
        base = base_of(address)
        return base.op != "object" or base.data.serial < newest

    return {
        type(s)
        for s in statements(code)
        if (isinstance(s, Write) and is_shared(s.address))
        or (isinstance(s, Assign) and s.value.op == "load" and is_shared(s.value.args[0]))
    }
