"""The text form of the IR, for `--dump` and for ordering things reproducibly."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from polyvec.ir.expr import Expr, walk
from polyvec.ir.stmt import Assign, Block, Goto, Label, Leave, blocks, operands

if TYPE_CHECKING:
    from polyvec.ir.loop import Loop

_LONGEST = 400


def _text(node: Expr, args: list[str], numbered: bool) -> str:
    if node.op == "const":
        return str(node.data)
    if node.op in ("var", "object"):
        mark = f"#{node.data.serial}" if numbered and node.data.serial > 0 else ""
        return "&" * (node.op == "object") + str(node.data.name) + mark
    detail = getattr(node.data, "name", node.data) if node.op not in ("load", "fetch") else None
    return f"{node.op}.{node.type}{'' if detail is None else f'<{detail}>'}({', '.join(args)})"


@lru_cache(maxsize=8192)
def expression_text(node: Expr) -> str:
    """Cut short where shared operands would make it long."""
    return _text(node, list(map(expression_text, node.args)), False)[:_LONGEST]


def _shown(node: Expr, labels: Mapping[Expr, str]) -> str:
    return _text(node, [labels.get(arg) or _shown(arg, labels) for arg in node.args], True)


def block_lines(block: Block, indent: str = "") -> Iterator[str]:
    for statement in block:
        words = [_shown(operand, {}) for operand in operands(statement)]
        match statement:
            case Assign(target):
                yield f"{indent}{_shown(target, {})} = {words[0]}"
                continue
            case Label(name) | Goto(name) | Leave(reason=name):
                words.append(name)
        yield f"{indent}{type(statement).__name__.lower()} {', '.join(words)}".rstrip()
        for number, inner in enumerate(filter(None, blocks(statement))):
            yield from [f"{indent}else"] * number
            yield from block_lines(inner, indent + "  ")


def loop_lines(loop: "Loop") -> Iterator[str]:
    nodes = list(walk(loop.roots()))
    users = Counter([*loop.roots(), *(arg for node in nodes for arg in node.args)])
    labels: dict[Expr, str] = {}
    for node in nodes:
        if node.args and users[node] > 1:
            yield f"%{len(labels)} = {_shown(node, labels)}"
            labels[node] = f"%{len(labels)}"

    def show(*items: Expr) -> str:
        return ", ".join(labels.get(item) or _shown(item, labels) for item in items)

    yield from (f"limit {show(limit.most)} if {show(limit.condition)}" for limit in (*loop.bounds, *loop.limits))
    yield from (f"assume {show(assumption.condition)}" for assumption in loop.assumptions)
    yield from (f"apart {a.first.site.text}, {a.second.site.text} at {a.distances or 'all'}" for a in loop.apart)
    yield from (f"exit ({leaving.kind}) if {show(leaving.condition)}" for leaving in loop.exits)
    yield from (f"store {show(store.address, store.value)} if {show(store.guard)}" for store in loop.stores)
    yield from (f"carry {show(c.variable)} = {show(c.value)} from {show(*c.initial)}" for c in loop.carried)
    yield from (f"result {show(r.target)} = {show(r.value)} if {show(r.guard)}" for r in loop.results)
