"""A function of intrinsics that has no loop, as a region that runs once."""

from dataclasses import replace

from pycparser import c_ast

from polyvec.frontend.calls import Lowering
from polyvec.frontend.places import Place
from polyvec.frontend.statements import MAX_STATEMENTS
from polyvec.ir.build import temporary
from polyvec.ir.expr import Expr, Variable
from polyvec.ir.loop import Region
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Leave, Write, statements
from polyvec.ir.types import I32

LEAST_ACCESSES = 4  # Of vectors. With fewer, a function is a helper, which is widened where it is called.


def body_region(lowering: Lowering, function: c_ast.FuncDef) -> tuple[Region, str] | None:
    """And the C type of the function's result. None for a function that is no candidate."""
    prefix, returned = lowering.home.file.unit.prefix, lowering.scope.type_of(function.decl.type.type).plain
    if not returned.is_scalar and returned.kind != "void":
        return None
    result = Place(temporary("t", returned.scalar), returned, False) if returned.is_scalar else None
    body = lowering.whole_body(function.body, result)
    if isinstance(body[0], Leave) and str(MAX_STATEMENTS) in body[0].reason:
        raise Refusal(body[0].reason)
    moves = (s for s in statements(body) if isinstance(s, Write) or (isinstance(s, Assign) and s.value.op == "load"))
    if sum(statement.value.type.lanes > 1 for statement in moves) < LEAST_ACCESSES:
        return None
    outcome = [Expr("var", I32, (), Variable(f"{prefix}done"))]
    if result:
        outcome.append(Expr("var", result.expr.type, (), Variable(f"{prefix}result")))
        body += (Assign(outcome[1], result.expr, lowering.site(function.body, "return")),)
    semantics = replace(lowering.semantics, strict_aliasing=False)
    region = Region(body, semantics, f"{function.decl.name}:body", outcome=tuple(outcome))
    return region, "void *" if returned.kind == "pointer" else returned.name or "void"
