"""Which local variables the threads of the user's own OpenMP regions share, and may store to."""

import re

from pycparser import c_ast

from polyvec.frontend.extent import statement_end
from polyvec.frontend.syntax import Syntax, descendants, token_of
from polyvec.frontend.tokens import WORD

_PARALLEL = re.compile(r"omp\b.*\bparallel\b")
_PRIVATE = re.compile(r"\b(?:\w*private|reduction|linear) *\((.*?)\)")


def stored_by_threads(syntax: Syntax) -> set[str]:
    """These must count as memory: to hand back even an unchanged value could undo another thread's store."""
    found: set[str] = set()
    for first, pragmas in syntax.pragmas.items():
        if any(map(_PARALLEL.match, pragmas)):
            region = range(first, statement_end(syntax.tokens, first) + 1)
            nodes = [node for node in descendants(syntax.tree[-1].body) if token_of(node) in region]
            steps = (x for node in nodes if isinstance(node, c_ast.For) for x in descendants(node.next))
            clauses = " ".join(text for at, texts in syntax.pragmas.items() if at in region for text in texts)
            own = {*map(_stored, steps), *WORD.findall(" ".join(_PRIVATE.findall(clauses)))}
            own |= {node.name for node in nodes if isinstance(node, c_ast.Decl)}
            found |= set(filter(None, map(_stored, nodes))) - own
    return found


def _stored(node: c_ast.Node) -> str | None:
    match node:
        case c_ast.Assignment(lvalue=c_ast.ID(name=name)):
            return str(name)
        case c_ast.UnaryOp(op="++" | "--" | "p++" | "p--", expr=c_ast.ID(name=name)):
            return str(name)
    return None
