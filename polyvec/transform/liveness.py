"""Which variables an iteration may read before it assigns them."""

from polyvec.ir.expr import Expr, walk
from polyvec.ir.stmt import Assign, Block, Goto, If, Label, Leave, While, operands

Assigned = frozenset[Expr] | None  # None where control cannot be.


def read_before_assigned(body: Block) -> set[Expr]:
    exposed: set[Expr] = set()
    at_label: dict[str, Assigned] = {}

    def visit(block: Block, assigned: Assigned) -> Assigned:
        for statement in block:
            if assigned is not None:
                exposed.update(node for node in walk(operands(statement)) if node.op == "var" and node not in assigned)
            match statement:
                case Assign(target) if assigned is not None:
                    assigned |= {target}
                case If(_, then, otherwise):
                    assigned = _joined(visit(then, assigned), visit(otherwise, assigned))
                case While(_, inner):
                    assigned = _joined(assigned, visit(inner, assigned))
                case Goto(label):
                    at_label[label], assigned = _joined(at_label.get(label), assigned), None
                case Label(name):
                    assigned = _joined(at_label.get(name), assigned)
                case Leave(kind="end" | "opaque"):
                    assigned = None
        return assigned

    visit(body, frozenset())
    return exposed


def _joined(x: Assigned, y: Assigned) -> Assigned:
    return y if x is None else x if y is None else x & y
