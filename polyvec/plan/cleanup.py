"""Removes unused values from lowered code, and folds single-use temporaries back into expressions."""

from collections import Counter
from collections.abc import Container, Iterable
from functools import partial

from polyvec.ir.expr import Expr, walk
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import (
    Assign,
    Block,
    Evaluate,
    For,
    If,
    Stmt,
    While,
    Write,
    blocks,
    operands,
    statements,
    with_blocks,
    with_operands,
)
from polyvec.plan.code import reads_memory

MAX_FOLDED_NODES = 24
MAX_EXPRESSION_NODES = 2000
MAX_EXPANDED_NODES = 100_000

_REPEATS = {"min": 2, "max": 2, "abs": 3}  # These and `splat` are printed as macros that repeat their arguments.


def _variables(expressions: Iterable[Expr]) -> list[Expr]:
    """With repeats."""
    found, pending = [], list(expressions)
    while pending:
        node = pending.pop()
        if node.op == "var":
            found.append(node)
        pending += node.args
    return found


def _size(roots: Iterable[Expr], expanded: bool = False) -> int:
    """Of the largest: as it is printed, or as the compiler sees it once macros are expanded."""
    sizes: dict[Expr, int] = {}
    for node in walk(roots):
        repeats = node.type.lanes if node.op == "splat" else _REPEATS.get(node.op, 1)
        sizes[node] = 1 + (repeats if expanded else 1) * sum(sizes[arg] for arg in node.args)
    return max(sizes.values(), default=0)


def _kept(needed: Container[Expr], emptied: list[Stmt], block: Block) -> Block:
    result: list[Stmt] = []
    inside = partial(_kept, needed, emptied)
    for statement in block:
        if not isinstance(statement, Assign) or statement.target in needed or not statement.target.data.serial:
            statement = with_blocks(statement, inside)
            (emptied if isinstance(statement, If | For) and not any(blocks(statement)) else result).append(statement)
    return tuple(result)


def without_unused(block: Block, live: Iterable[Expr] = ()) -> Block:
    """`live` are temporaries that are read after the block."""
    inputs: dict[Expr, list[Expr]] = {}
    pending = list(live)
    for statement in statements(block):
        if isinstance(statement, Assign) and statement.target.data.serial:
            inputs.setdefault(statement.target, []).append(statement.value)
        else:
            pending += operands(statement)
    needed: set[Expr] = set()
    while pending:
        node = pending.pop()
        if node not in needed:
            needed.add(node)
            pending += inputs.get(node, node.args)
    emptied: list[Stmt] = []
    block = _kept(needed, emptied, block)
    return without_unused(block, live) if emptied else block


def _moved_down(waiting: dict[Expr, tuple[int, Expr]], earlier: list[Stmt | None], node: Expr) -> Expr:
    """The expression with the waiting definitions in it, which are taken out of the earlier statements."""
    if node in waiting:
        at, value = waiting.pop(node)
        earlier[at] = None
        return value
    if not node.args:
        return node
    args = tuple([_moved_down(waiting, earlier, arg) for arg in node.args])
    return node if args == node.args else Expr(node.op, node.type, args, node.data)


def folded(block: Block, named: Container[Expr]) -> Block:
    """A named value keeps its statement, so that the compiler sees the same expressions as in the source."""
    every = list(statements(block))
    roots = [operand for statement in every for operand in operands(statement)]
    if _size(roots) > MAX_EXPRESSION_NODES or _size(roots, expanded=True) > MAX_EXPANDED_NODES:
        raise Refusal("an address or a bound in it is too long to write out")
    reads = Counter(_variables(roots))
    writes = Counter(statement.target for statement in every if isinstance(statement, Assign))
    single = {v for v, count in writes.items() if count == reads[v] == 1 and v.data.serial > 0}

    def fold(items: Block) -> Block:
        result: list[Stmt | None] = []
        waiting: dict[Expr, tuple[int, Expr]] = {}  # Definitions that could still move down to their use.
        substituted = partial(_moved_down, waiting, result)
        for statement in items:
            if not isinstance(statement, While):
                kept = {
                    v: waiting.pop(v)
                    for v in list(waiting)
                    if v in named and getattr(statement, "value", None) is not v
                }
                statement = with_operands(statement, substituted)
                waiting.update(kept)
            statement = with_blocks(statement, fold)
            inner = list(statements([statement]))
            changed = {s.target for s in inner if isinstance(s, Assign)} - single
            stores = any(isinstance(s, Write | Evaluate) for s in inner)
            if changed or stores:
                for variable, (_, value) in list(waiting.items()):
                    if any(
                        node in changed or (stores and (reads_memory(node) or node.op == "fetch"))
                        for node in walk([value])
                    ):
                        del waiting[variable]
            # GCC does not recognize a minimum whose operand is the text of another.
            if isinstance(statement, Assign) and statement.target in single and statement.value.op not in _REPEATS:
                size = sum(node.op not in ("var", "const", "bitcast") for node in walk([statement.value]))
                # A few operations cannot swell, and this runs for each statement.
                small = size <= 3 or (
                    size <= MAX_FOLDED_NODES and _size([statement.value], True) <= MAX_EXPRESSION_NODES
                )
                if small or (statement.value.op == "mul" and statement.value.type.kind == "float"):
                    waiting[statement.target] = len(result), statement.value
            result.append(None if isinstance(statement, Assign) and statement.target is statement.value else statement)
        return tuple(filter(None, result))

    return fold(block)
