"""What a loop needs from the function around it, in order to stand in a function of its own."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from pycparser import c_ast
from pycparser.c_generator import CGenerator

from polyvec.frontend.calls import Lowering
from polyvec.frontend.ctype import CType
from polyvec.frontend.extent import matching
from polyvec.frontend.loops import Program, Readable
from polyvec.frontend.places import has_array, is_constant
from polyvec.frontend.scope import TYPE_KEYWORDS, Scope, Symbol
from polyvec.frontend.statements import LOOPS
from polyvec.frontend.syntax import Syntax, descendants, token_of
from polyvec.ir.stmt import Block

# parameter  stays a parameter
# value      a local variable that is set before the loop
# object     has static storage in the new function, so that it can be set from outside
# copy       a local array of variable length
# table      an object that keeps its constant contents
# fixed      a type, a function, a constant or a variable of the file, declared as it was
Role = Literal["parameter", "value", "object", "copy", "table", "fixed"]


@dataclass(frozen=True)
class Declaration:
    text: str  # Preprocessed C, without the semicolon.
    role: Role
    symbol: Symbol | None


@dataclass(frozen=True)
class Surroundings:
    result: str  # The function's head, with {} for its name and parameters.
    result_type: CType
    declarations: list[Declaration]  # In order. A later one may hide an earlier one.
    own: list[str]  # What the first clause of a `for` declares.
    own_names: list[str]
    entry: Block  # What that clause does.
    extents: set[str]  # Variables in the lengths of arrays.
    assigned: set[str]
    labels: list[str]  # Those outside the loop that it jumps to.
    returns: bool
    globals: list[Symbol]  # The variables of the file that it mentions, or its helpers do.
    bodies: list[int]  # The offsets at which the body of the loop, and of each loop in it, starts.


def surroundings(program: Program, loop: Readable) -> Surroundings:
    syntax, keyword = _locate(program, loop)
    function = syntax.tree[-1]
    scope = Scope(program.scope, syntax, None).child()
    scope.declare_parameters(function)
    listed = function.param_decls or (function.decl.type.args.params if function.decl.type.args else [])
    visible = [(node, scope.names.get(node.name)) for node in listed if isinstance(node, c_ast.Decl)]
    typed = {node.name for node, _ in visible}
    visible += [(_implicit_int(name), symbol) for name, symbol in scope.names.items() if name not in typed]

    loops = (node for node in descendants(function.body) if isinstance(node, LOOPS) and token_of(node) == keyword)
    statement = next(loops, function.body)
    for node, following in pairwise(_path(function.body, statement)):
        scope = scope.child()
        visible += [(item, scope.declare(item)) for item in _declared_before(node, following)]
    assigned = _assigned(statement)
    settled = {variable.data.name for variable in loop.region.initial} - assigned

    words, extents, declarations = _words(statement), set[str](), []
    for node, symbol in reversed(visible):
        if node.name in words or words & _defined_within(node):
            declaration = _redeclared(node, symbol, scope, node.name in settled)
            declarations.append(declaration)
            words -= set() if "extern" in node.storage else {node.name}
            words |= _words(node.type) | (_words(node.init) if "=" in declaration.text else set())
            extents.update(w for n in descendants(node.type) if isinstance(n, c_ast.ArrayDecl) for w in _words(n.dim))

    scope = scope.child()
    own = getattr(getattr(statement, "init", None), "decls", [])
    inside = {node.name for node in descendants(statement) if isinstance(node, c_ast.Label)}
    labels = {node.name for node in descendants(statement) if isinstance(node, c_ast.Goto)} - inside
    return Surroundings(
        _text(c_ast.Decl("{}", [], [], [], [], _renamed(function.decl.type.type, "{}"), None, None)),
        scope.type_of(function.decl.type.type),
        declarations[::-1],
        [_text(_bare(node)) for node in own],
        [node.name for node in own],
        _entry(statement, scope, program),
        extents,
        assigned,
        sorted(labels),
        any(isinstance(node, c_ast.Return) for node in descendants(statement)),
        _globals(program, words),
        list(_bodies(program, syntax, statement)),
    )


def _globals(program: Program, words: set[str]) -> list[Symbol]:
    found, pending = dict[str, Symbol | None](), sorted(words)
    while pending:
        name = pending.pop()
        if name not in found and (symbol := found.setdefault(name, program.scope.lookup(name))):
            body = symbol.definition if not symbol.system else None
            pending += sorted(program.scope.syntax(body).mentions) if body else []
    return [symbol for symbol in found.values() if symbol and symbol.kind == "variable"]


def _locate(program: Program, loop: Readable) -> tuple[Syntax, int | None]:
    """The function, and the loop's first token. A region that is the function's whole body has none."""
    for chunk in program.unit.chunks:
        if chunk.body and chunk.boundary == loop.boundary and not program.unit.place(chunk.body).depth:
            syntax = program.scope.syntax(chunk)
            keyword = next((at for at, offset in syntax.loop_offsets.items() if offset == loop.extent.start), None)
            if keyword is not None or (loop.extent.returns and program.unit.place(chunk.body).line == loop.extent.line):
                return syntax, keyword
    raise LookupError("the loop's function")


def _path(node: c_ast.Node, goal: c_ast.Node) -> list[c_ast.Node]:
    if node is goal:
        return [node]
    rest = next(filter(None, (_path(child, goal) for child in node)), None)
    return [node, *rest] if rest else []


def _declared_before(parent: c_ast.Node, child: c_ast.Node) -> Iterator[c_ast.Node]:
    for sibling in parent:
        if sibling is child:
            return
        if isinstance(sibling, c_ast.Decl | c_ast.Typedef):
            yield sibling
        elif isinstance(sibling, c_ast.DeclList | c_ast.Case | c_ast.Default | c_ast.Label):
            yield from _declared_before(sibling, child)


def _words(node: c_ast.Node | None) -> set[str]:
    """The variables, functions, types and tags that it mentions."""
    nodes = list(descendants(node))
    members = {id(n.field) for n in nodes if isinstance(n, c_ast.StructRef)}
    names = {n.name for n in nodes if isinstance(n, (c_ast.ID, *_TAGGED)) and n.name and id(n) not in members}
    return names | {
        n.names[0] for n in nodes if isinstance(n, c_ast.IdentifierType) and n.names[0] not in TYPE_KEYWORDS
    }


def _defined_within(declaration: c_ast.Node) -> set[str]:
    """Tags and enumerators."""
    return {
        node.name
        for node in descendants(declaration.type)
        if isinstance(node, c_ast.Enumerator) or (isinstance(node, _TAGGED) and node.children())
    }


def _assigned(statement: c_ast.Node) -> set[str]:
    """The variables that it may change by name."""
    names = set()
    for node in descendants(statement):
        steps = isinstance(node, c_ast.UnaryOp) and node.op.lstrip("p") in ("++", "--", "&")
        target = node.expr if steps else node.lvalue if isinstance(node, c_ast.Assignment) else None
        while isinstance(target, c_ast.StructRef) and target.type == ".":
            target = target.name
        if isinstance(target, c_ast.ID):
            names.add(target.name)
    return names


def _redeclared(node: c_ast.Node, symbol: Symbol | None, scope: Scope, settled: bool) -> Declaration:
    """A variable keeps its initializer only if it always has that value."""
    if symbol is None or symbol.kind != "variable" or "extern" in node.storage:
        return Declaration(_text(node), "fixed", symbol)
    bare, type = _bare(node), symbol.type
    if symbol.storage == "parameter":
        return Declaration(_text(bare), "parameter", symbol)
    aggregate = has_array(type)
    mentioned = filter(None, map(scope.lookup, _words(node.init) - {node.name}))
    known = "static" in node.storage or all(other.kind in ("constant", "typedef") for other in mentioned)
    if node.init and (settled or is_constant(type)) and (known or scope.constant(node.init)):
        lasting = aggregate and "static" not in node.storage
        return Declaration("static " * lasting + _text(node), "table" if aggregate else "fixed", symbol)
    if not aggregate and symbol.storage == "automatic":
        return Declaration(_text(bare), "value", symbol)
    if type.kind == "array" and isinstance(bare.type, c_ast.ArrayDecl) and bare.type.dim is None:
        bare.type.dim = c_ast.Constant("int", str(type.length or len(getattr(node.init, "value", "")) or 1))
    text = re.sub(r"\bconst ", "", _text(bare)) if is_constant(type) else _text(bare)
    lengths = (w for n in descendants(bare.type) if isinstance(n, c_ast.ArrayDecl) for w in _words(n.dim))
    if type.layout is None and any(other.kind == "variable" for other in filter(None, map(scope.lookup, lengths))):
        return Declaration(text, "copy", symbol)
    return Declaration(f"static {text}", "object", symbol)


def _bare(node: c_ast.Decl) -> c_ast.Decl:
    """Without storage class or initializer."""
    return c_ast.Decl(node.name, node.quals, node.align, [], [], deepcopy(node.type), None, None)


def _implicit_int(name: str) -> c_ast.Decl:
    return c_ast.Decl(name, [], [], [], [], c_ast.TypeDecl(name, [], None, c_ast.IdentifierType(["int"])), None, None)


def _renamed(type: c_ast.Node, name: str) -> c_ast.Node:
    type = deepcopy(type)
    next(node for node in descendants(type) if isinstance(node, c_ast.TypeDecl)).declname = name
    return type


def _text(node: c_ast.Node) -> str:
    """In spellings that every dialect of GNU C accepts."""
    return re.sub(r"\b(restrict(?= +[\w*]|\])|typeof(?= *\())", r"__\1__", str(CGenerator().visit(node)))


def _entry(statement: c_ast.Node, scope: Scope, program: Program) -> Block:
    clause = getattr(statement, "init", None)
    declared = [(node, scope.declare(node)) for node in getattr(clause, "decls", [])]
    lowering = Lowering(scope, program.semantics)
    for node, symbol in declared:
        if symbol and node.init:
            lowering.statement(c_ast.Assignment("=", c_ast.ID(node.name, node.coord), node.init, node.coord))
    lowering.statement(None if declared else clause)
    return tuple(lowering.out)


def _bodies(program: Program, syntax: Syntax, statement: c_ast.Node) -> Iterator[int]:
    """Loops that come from macros are left out."""
    for node in descendants(statement):
        if isinstance(node, LOOPS) and token_of(node) in syntax.loop_offsets:
            tokens = program.source.tokens
            at = program.source.token_at(syntax.loop_offsets[token_of(node)])
            if tokens[at].text == "do":
                yield tokens[at].end
            elif tokens[at].text in ("for", "while") and tokens[at + 1].text == "(":
                yield tokens[matching(tokens, at + 1, 1)].end


_TAGGED = (c_ast.Struct, c_ast.Union, c_ast.Enum)
