"""Scalar code for one iteration: for invariants, for lanes that run one at a time, and for `omp simd` bodies."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import groupby

from polyvec.ir.access import Access, access_of
from polyvec.ir.build import (
    FALSE,
    TRUE,
    Rewriter,
    binary,
    bitcast,
    compare,
    const,
    convert,
    neg,
    not_,
    remake,
    select,
    temporary,
    wrapping,
)
from polyvec.ir.expr import Expr, Search
from polyvec.ir.logic import simplified
from polyvec.ir.loop import Store
from polyvec.ir.polynomial import at_iteration
from polyvec.ir.stmt import Assign, If, Write
from polyvec.ir.types import BOOL, U64
from polyvec.plan.code import Code
from polyvec.plan.frame import Frame, name_of
from polyvec.plan.vector.arithmetic import operation_meaning
from polyvec.transform.counting import is_division


def invariant(code: Code, node: Expr, speculates: bool) -> Expr:
    """Addresses stay whole, since only the user's own expression has the type that reaches a member."""
    if node.op == "const":
        return node
    key = "invariant", node
    if key not in code.known:
        if node.op in ("var", "fetch", "object") or node.type.kind == "pointer":
            whole = Rewriter(rule=wrapping)(node) if speculates else node
            named = node.op == "fetch" and node.data
            code.known[key] = code.fixed(
                whole, name_of(Access(node, node, node.type, TRUE, named, False)) if named else "t"
            )
        else:
            operation = remake(node, tuple(invariant(code, arg, speculates) for arg in node.args))
            code.known[key] = code.fixed((speculates and wrapping(operation)) or operation)
    found: Expr = code.known[key]
    return found


def _may_trap(arm: Expr) -> bool:
    return arm.op not in ("const", "var", "load", "fetch")


def _blend(condition: Expr, x: Expr, y: Expr) -> Expr:
    """GCC moves arithmetic into the arm of a `?:`, and will not then vectorize what could raise an exception flag."""
    bits = x.type.unsigned
    mask = neg(convert(condition, bits))
    return bitcast(
        binary("or", binary("and", bitcast(x, bits), mask), binary("and", bitcast(y, bits), not_(mask))), x.type
    )


class Scalars:
    """Evaluates expressions for the iteration `iteration`. `source` supplies values that it should not compute."""

    def __init__(
        self,
        code: Code,
        frame: Frame,
        iteration: Expr,
        source: Callable[[Expr], Expr | None] = lambda _: None,
        assumed: Expr = TRUE,
        branchy: bool = False,
    ) -> None:
        self.code, self.frame, self.iteration = code, frame, iteration
        self._source, self._assumed, self._branchy = source, assumed, branchy
        self.skipped: Expr | None = None  # Where this holds, the iteration must change nothing.
        self.blends = False  # Whether floats are selected by their bits.
        self._varies = frame.varies
        self._costly = Search(lambda node: node.op == "call" or is_division(node) or node.op == "div")

    def key(self, node: Expr) -> Hashable:
        return "scalar", node, self.iteration

    def bind(self, node: Expr, value: Expr) -> Expr:
        self.code.known[self.key(node)] = value
        return value

    def __call__(self, node: Expr) -> Expr:
        if node.type == BOOL and self._assumed is not TRUE:
            node = simplified(node, self._assumed)
        if not self._varies(node):
            return invariant(self.code, node, self.frame.speculates)
        found: Expr | None = self.code.known.get(self.key(node))
        return found or self.bind(node, self._source(node) or self.computed(node))

    def computed(self, node: Expr) -> Expr:
        if node.op == "var":
            return node
        if node.op == "load":
            return self.load(node)
        if node.op == "operation":
            return self(operation_meaning(node))
        if node.op == "periodic":
            phase = binary("mod", self.iteration, const(len(node.args), U64))
            value = self(node.args[-1])
            for number, arg in enumerate(node.args[:-1]):
                value = self.code.value(select(compare("eq", phase, const(number, U64)), self(arg), value))
            return value
        if node.op == "induction":
            fixed = (invariant(self.code, arg, self.frame.speculates) for arg in node.args)
            return self.code.value(at_iteration(Expr("induction", node.type, tuple(fixed), node.data), self.iteration))
        if node.op == "select":
            condition = self(node.args[0])
            if condition.op == "const":
                return self(node.args[1 if condition.data else 2])
            if self._branchy and any(
                self._costly(arm) and self.key(arm) not in self.code.known for arm in node.args[1:]
            ):
                return self.either(condition, node, lambda: self(node.args[1]), lambda: self(node.args[2]))
        operation = remake(node, tuple(map(self, node.args)))
        if (
            self.blends
            and operation.op == "select"
            and node.type.kind == "float"
            and any(map(_may_trap, node.args[1:]))
        ):
            operation = _blend(*operation.args)
        # Recurrences reorder integer sums, so a signed one may overflow where the original did not.
        result = self.code.value((self.frame.speculates and wrapping(operation)) or operation)
        return self.code.named(result, self.frame.loop.names.get(node))

    def either(self, condition: Expr, like: Expr, then: Callable[[], Expr], otherwise: Callable[[], Expr]) -> Expr:
        result = temporary("t", like.type)
        arms = []
        for arm in (then, otherwise):
            with self.code.block() as block:
                value = arm()
                block.append(Assign(result, value))
            arms.append(tuple(block))
        self.code.emit(If(condition, arms[0], arms[1]))
        return result

    def address(self, access: Access) -> Expr:
        if access.regular:
            return self.frame.strided(access, iteration=self.iteration)
        return self.frame.address(access, self(access.address.args[1]), access.address.data[1])

    def load(self, node: Expr, guard: Expr | None = None) -> Expr:
        access = access_of(node)
        guard, zero = guard or self(access.guard), const(0, node.type)

        def read() -> Expr:
            return self.code.value(Expr("load", node.type, (self.address(access),)), name_of(access))

        if guard.op == "const":
            return read() if guard is TRUE else zero
        if self._branchy:
            return self.either(guard, node, read, lambda: zero)
        return self.code.value(select(guard, Expr("load", node.type, (self.address(access),)), zero), name_of(access))

    def unless_skipped(self, value: Expr, instead: Expr) -> Expr:
        return _blend(self.skipped, instead, value) if self.skipped else value

    def store(self, stores: Sequence[Store]) -> None:
        """Stores with one guard."""
        guard = self(stores[0].guard)
        if guard is FALSE:
            return
        for store in stores if guard is TRUE or not self._branchy else ():
            self(store.value)
        with self.code.block() as block:
            for store in stores:
                address = self.address(access_of(store))
                self.code.emit(
                    Write(address, self.unless_skipped(self(store.value), Expr("load", store.value.type, (address,))))
                )
        self.code.body += block if guard is TRUE else [If(guard, tuple(block))]

    def run(self, tasks: Iterable[object]) -> None:
        """Performs the loads and stores among the tasks."""
        for _, alike in groupby(tasks, lambda task: task.guard if isinstance(task, Store) else None):
            batch = list(alike)
            if stores := [task for task in batch if isinstance(task, Store)]:
                self.store(stores)
            for task in batch:
                if isinstance(task, Expr):
                    self.bind(task, self.load(task))
