"""How values flow through the variables of an iteration."""

from polyvec.ir.expr import Expr, walk
from polyvec.ir.stmt import Assign, Block, Goto, If, Label, Leave, While, operands, statements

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


def feeding(value: Expr, body: Block) -> list[Assign] | None:
    """The assignments of a loop's body that a value depends on; None unless they always run, and read no memory."""
    every = statements(body)
    if any(isinstance(statement, Goto | Leave) for statement in every):
        return None
    needed, found = set(walk([value])), list[Assign]()
    while len(more := [s for s in every if isinstance(s, Assign) and s.target in needed]) > len(found):
        found = more
        needed.update(walk(statement.value for statement in found))
    unconditional = sum(isinstance(s, Assign) and s.target in needed for s in body) == len(found)
    return found if unconditional and not any(node.op == "load" for node in needed) else None


def _joined(x: Assigned, y: Assigned) -> Assigned:
    return y if x is None else x if y is None else x & y
