"""Builds straight-line code in single assignments, sharing equal values and moving fixed ones out of the loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from polyvec.ir.build import serial, temporary
from polyvec.ir.expr import Expr, Object
from polyvec.ir.stmt import Assign, Evaluate, Stmt, Write
from polyvec.ir.types import C_NAMES, U64, Type, pointer_to
from polyvec.transform.counting import is_division


def reads_memory(node: Expr) -> bool:
    return node.op == "load" or (node.op == "intrinsic" and node.data.reads_memory)


def local_array(name: str, element: Type, length: int) -> Expr:
    spelled = C_NAMES.get(element) or C_NAMES[U64]
    return Expr("object", pointer_to(spelled), (), Object(name, serial(), length * element.size))


class Code:
    """One loop: `before` runs once, and `body` is the block that is being built."""

    def __init__(self, names: dict[Expr, str] | None = None) -> None:
        self.before: list[Stmt] = []
        self.body: list[Stmt] = []
        self.memory = 0  # Changes with each store.
        # What has been computed on the way to the current statement. Recipes keep their own entries here too.
        self.known: dict[Any, Any] = {}
        self.names = {} if names is None else names  # The user's names for temporaries, which are then not merged away.
        self._fixed: dict[Expr, Expr] = {}
        self._fixed_values: set[Expr] = set()

    def is_fixed(self, value: Expr) -> bool:
        if value.op in ("bitcast", "convert"):
            return self.is_fixed(value.args[0])
        return value.op == "const" or value in self._fixed_values

    def fixed(self, value: Expr, name: str = "t") -> Expr:
        """A value that no iteration changes, computed before the loop."""
        if self.is_fixed(value) and value.type.lanes == 1:
            return value
        if value not in self._fixed:
            self._fixed[value] = self.variable(name, value)
            self._fixed_values.add(self._fixed[value])
        return self._fixed[value]

    def variable(self, name: str, start: Expr) -> Expr:
        """A variable that the loop may assign."""
        variable = temporary(name, start.type)
        self.before.append(Assign(variable, start))
        return variable

    def value(self, node: Expr, name: str = "t") -> Expr:
        """A temporary with the value of an operation on temporaries."""
        if node.op in ("var", "bitcast") or (node.op == "const" and node.type.lanes == 1):
            return node
        # A division may be safe only because of the branch that it is in.
        if (
            not reads_memory(node)
            and not (is_division(node) and node.type.lanes == 1)
            and all(map(self.is_fixed, node.args))
        ):
            return self.fixed(node, name)
        key = node, any(map(reads_memory, (node, *node.args))) and self.memory
        if key not in self.known:
            self.known[key] = temporary(name, node.type)
            self.body.append(Assign(self.known[key], node))
        found: Expr = self.known[key]
        return found

    def named(self, value: Expr, name: str | None) -> Expr:
        """Gives a temporary the user's name for it."""
        variable = value.args[0] if value.op == "bitcast" else value
        if name and variable.op == "var" and variable.data.name == "t" and variable.data.serial > 0:
            self.names.setdefault(variable, name)
        return value

    def emit(self, statement: Stmt) -> None:
        self.body.append(statement)
        if isinstance(statement, Write | Evaluate):
            self.memory = serial()

    def assign_together(self, pairs: list[tuple[Expr, Expr]]) -> None:
        """Each variable gets its value as it was before any of these assignments."""
        copies = [
            (variable, temporary("t", variable.type), value) for variable, value in pairs if variable is not value
        ]
        self.body += [Assign(copy, value) for _, copy, value in copies]
        self.body += [Assign(variable, copy) for variable, copy, _ in copies]

    @contextmanager
    def block(self) -> Iterator[list[Stmt]]:
        """A nested block, whose values are forgotten at its end."""
        outer, known = self.body, self.known
        self.body, self.known = [], known.copy()
        try:
            yield self.body
        finally:
            self.body, self.known = outer, known
