"""Structured statements: what the front end produces, and what plans lower to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from polyvec.ir.expr import Expr
from polyvec.ir.source import Site
from polyvec.ir.types import BOOL, U64

ZERO = Expr("const", U64, (), 0)
NEVER = Expr("const", BOOL, (), 0)

# end      the loop ends, so later iterations may not exist
# opaque   something that is not modelled happens, after which the loop may go on
# special  the loop surely goes on, but this case is not worth vector code
ExitKind = Literal["end", "opaque", "special"]


@dataclass(frozen=True)
class Assign:
    target: Expr
    value: Expr
    site: Site | None = None  # Set where the user wrote the assignment.


@dataclass(frozen=True)
class Write:
    address: Expr
    value: Expr
    site: Site | None = None


@dataclass(frozen=True)
class Evaluate:
    """An intrinsic that is called for its effect."""

    value: Expr


@dataclass(frozen=True)
class If:
    condition: Expr
    then: "Block"
    otherwise: "Block" = ()
    probability: float | None = None  # Of the condition, where something is known.
    site: Site | None = None
    misses: float | None = None  # The share of executions that are mispredicted.


@dataclass(frozen=True)
class While:
    condition: Expr
    body: "Block"
    trips: float = 1  # Expected, for the cost.
    site: Site | None = None
    unrolled: bool = False  # Whether to ask the compiler for two iterations at a time.


@dataclass(frozen=True)
class For:
    """Counts from `start` up to `count`. With `simd`, no dependence crosses iterations but the listed reductions."""

    counter: Expr
    count: Expr
    body: "Block"
    simd: bool = False
    reductions: tuple[tuple[str, Expr], ...] = ()
    trips: float = 1
    start: Expr = ZERO
    threads: Expr = NEVER  # When to share the iterations among threads.


@dataclass(frozen=True)
class Break:
    """Leaves the innermost While, or outside any, the generated code."""


@dataclass(frozen=True)
class Label:
    name: str


@dataclass(frozen=True)
class Goto:
    """Jumps forward, to a label that may be missing if the code around it was not modelled."""

    label: str
    site: Site


@dataclass(frozen=True)
class Leave:
    """An iteration that gets here must be run, from its start, by the original loop."""

    site: Site
    reason: str
    kind: ExitKind


Stmt: TypeAlias = Assign | Write | Evaluate | If | While | For | Break | Label | Goto | Leave
Block: TypeAlias = tuple[Stmt, ...]

_OPERANDS: dict[type, tuple[str, ...]] = {
    Assign: ("value",), Write: ("address", "value"), Evaluate: ("value",), If: ("condition",),
    While: ("condition",), For: ("start", "count", "threads"),
}  # fmt: skip
_BLOCKS: dict[type, tuple[str, ...]] = {If: ("then", "otherwise"), While: ("body",), For: ("body",)}


def operands(statement: Stmt) -> list[Expr]:
    if type(statement) is Assign:  # Nearly all are.
        return [statement.value]
    return [getattr(statement, name) for name in _OPERANDS.get(type(statement), ())]


def blocks(statement: Stmt) -> list[Block]:
    names = _BLOCKS.get(type(statement))
    return [getattr(statement, name) for name in names] if names else []


def _changed(statement: Stmt, names: tuple[str, ...], change: Callable[[Any], Any]) -> Stmt:
    changes = {name: new for name in names if (new := change(getattr(statement, name))) is not getattr(statement, name)}
    return replace(statement, **changes) if changes else statement


def with_operands(statement: Stmt, change: Callable[[Expr], Expr]) -> Stmt:
    return _changed(statement, _OPERANDS.get(type(statement), ()), change)


def with_blocks(statement: Stmt, change: Callable[[Block], Block]) -> Stmt:
    names = _BLOCKS.get(type(statement))
    return _changed(statement, names, change) if names else statement


def statements(block: Iterable[Stmt]) -> list[Stmt]:
    """Every statement, nested ones included."""
    found = []
    for statement in block:
        found.append(statement)
        for name in _BLOCKS.get(type(statement), ()):
            found += statements(getattr(statement, name))
    return found


def has_break(block: Block) -> bool:
    return any(isinstance(statement, Break) for statement in statements(block))
