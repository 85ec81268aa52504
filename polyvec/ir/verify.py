"""Checks that IR is well typed. A failure is a bug in polyvec, never in the input."""

from collections.abc import Iterable

from polyvec.ir.dump import expression_text
from polyvec.ir.expr import Expr, walk
from polyvec.ir.stmt import Assign, Block, If, While, operands, statements
from polyvec.ir.types import BOOL, Type

_SAME_TYPE = {"add", "sub", "mul", "div", "mod", "and", "or", "xor", "min", "max", "neg", "not", "abs"}


def _alike(x: Type, y: Type) -> bool:
    return x[:3] == y[:3]


def _well_typed(node: Expr) -> bool:
    types = [arg.type for arg in node.args]
    if node.op in _SAME_TYPE:
        return all(type == node.type for type in types)
    if node.op in ("shl", "shr"):
        return types[0] == node.type and types[1].is_integer
    if node.op in ("eq", "lt", "le"):
        return types[0] == types[1] and node.type.lanes == types[0].lanes
    if node.op == "select":
        return types[0] == BOOL and all(_alike(type, node.type) for type in types[1:])
    if node.op in ("load", "fetch", "index", "field", "decay"):
        return types[0].kind == "pointer"
    if node.op == "bitcast":
        return types[0].bytes == node.type.bytes
    return node.op != "convert" or types[0].lanes == node.type.lanes


def verify_expressions(roots: Iterable[Expr]) -> None:
    for node in walk(roots):
        assert _well_typed(node), f"ill-typed {expression_text(node)}"


def verify_block(block: Block) -> None:
    every = list(statements(block))
    verify_expressions(operand for statement in every for operand in operands(statement))
    for statement in every:
        match statement:
            case Assign(target, value):
                assert _alike(target.type, value.type), f"ill-typed assignment of {expression_text(value)}"
            case If(condition) | While(condition):
                assert condition.type == BOOL, f"{expression_text(condition)} is no condition"
