"""Finds the loops of a file, and gives each its region or the reason why it has none."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

from pycparser import c_ast

from polyvec.frontend.bans import file_ban
from polyvec.frontend.bodies import body_region
from polyvec.frontend.calls import Lowering, evaluator
from polyvec.frontend.checks import Check, MacroUses
from polyvec.frontend.compiler import Compiler
from polyvec.frontend.extent import (
    Extent,
    body_extent,
    ends_do_loop,
    extent_of,
    is_copyable,
    pragma_within,
    preceding_pragmas,
    statement_end,
)
from polyvec.frontend.macros import Definitions, FunctionMacros
from polyvec.frontend.scope import FileScope, Scope
from polyvec.frontend.sharing import stored_by_threads
from polyvec.frontend.sources import FunctionText, Sources
from polyvec.frontend.statements import LOOPS
from polyvec.frontend.syntax import Syntax, descendants, reading_refusal, require_modest, token_of
from polyvec.frontend.text import LOOP_KEYWORDS, LOOP_MARK, SourceText
from polyvec.frontend.tokens import WORD
from polyvec.frontend.unit import Chunk, Unit
from polyvec.frontend.usage import used_functions
from polyvec.frontend.variables import FunctionVariables
from polyvec.ir.budget import budgeted
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Region
from polyvec.ir.source import Position, Refusal
from polyvec.ir.stmt import Assign, Leave, While, statements

_KEYWORD = re.compile(rf"\b(?:{'|'.join(LOOP_KEYWORDS)})\b")
_MARK = re.compile(rf"{LOOP_MARK}(\d+)")
_FUNCTION_NAME = re.compile(r"(?<![\w$])(?!__attribute)([\w$]+)\s*\((?!\s*\*)")
_VECTORS = re.compile(r"\b(?:_mm|__m\d)")
_HOLDS_STATEMENTS = (c_ast.Compound, c_ast.If, c_ast.Switch, c_ast.Case, c_ast.Default, c_ast.Label, c_ast.DeclList)


@dataclass(eq=False)
class Readable:
    """A loop that could be replaced."""

    region: Region
    extent: Extent
    checks: list[Check]
    macros: MacroUses
    boundary: int  # An offset at file scope that comes before the loop's function.
    completes: bool  # Whether control can reach the statement after it.
    copyable: bool = False  # Whether its text means the same if it stands twice in its function.
    inner: list["FoundLoop"] = field(default_factory=list)  # At any depth.
    set_anew: frozenset[Expr] = frozenset()  # Of a nest: variables that are assigned before any later use.
    pragma: str = ""  # Of a nest: one inside it that a rewrite of the whole would lose.


@dataclass(eq=False)
class FoundLoop:
    function: str
    position: Position
    content: Readable | Refusal
    parent: "FoundLoop | None" = None


@dataclass
class _Surroundings:
    """What the loops around a loop mean for it."""

    parent: FoundLoop | None = None
    counters: set[str] = field(default_factory=set)
    ban: str = ""


class Program:
    """One C file, preprocessed."""

    def __init__(self, source: SourceText, compiler: Compiler, reassociate: bool = False) -> None:
        self.source, self.compiler = source, compiler
        self.unit = Unit(compiler.check_and_preprocess(source))
        self.semantics = compiler.semantics(self.unit.macros, reassociate)
        self.scope = FileScope(self.unit, evaluator(self.semantics))
        self.sources = Sources(source)
        self.definitions = Definitions(self.unit, self.sources)

    def loops(self, bodies: bool = False, functions: Set[str] | None = None) -> Iterator[FoundLoop]:
        """In source order, outer loops first. With `bodies`, also functions of intrinsics that have no loop.

        With `functions`, it may skip all others.
        """
        for chunk in self._own_functions:
            if functions and functions.isdisjoint(WORD.findall(self.unit.text, chunk.start, chunk.body or chunk.end)):
                continue
            vectors = bodies and self.unit.has_intrinsics and _VECTORS.search(self.unit.text, chunk.start, chunk.end)
            if vectors or _KEYWORD.search(self.unit.text, chunk.body or 0, chunk.end):
                try:
                    found = list(_Function(self, self.scope.syntax(chunk)).loops(bool(vectors)))
                except Exception as error:  # A bug must cost only this function.
                    found = list(self._unreadable(chunk, reading_refusal(error)))
                yield from found
                self.scope.forget(chunk)

    def _unreadable(self, chunk: Chunk, refusal: Refusal) -> Iterator[FoundLoop]:
        """Without the parser."""
        name = next(iter(_FUNCTION_NAME.findall(self.unit.text, chunk.start, chunk.body or chunk.end)), "")
        for mark in _MARK.finditer(self.unit.text, chunk.start, chunk.end):
            offset, place = int(mark[1]), self.unit.place(mark.start())
            if not ends_do_loop(self.source, offset):
                column = offset - self.source.line_start(offset) + 1
                yield FoundLoop(name, Position(place.file, place.line, column), refusal)

    @cached_property
    def _own_functions(self) -> list[Chunk]:
        own = [chunk for chunk in self.unit.chunks if chunk.body and not self.unit.place(chunk.body).depth]
        used = set(used_functions(self.unit, self.source.name) if self.source.unexpanded else own)
        return [chunk for chunk in own if chunk in used]

    @cached_property
    def ban(self) -> str:
        """Why no loop of this file may be touched."""
        return file_ban(self.source, self.unit, self.compiler, self._own_functions)


class _Function:
    def __init__(self, program: Program, syntax: Syntax) -> None:
        self.program, self.syntax, self.source = program, syntax, program.source
        self.text = FunctionText(self.source, syntax.chunk)
        self.macros = FunctionMacros(program.definitions, syntax.chunk, self.text)
        self.variables = FunctionVariables(syntax, self.text)

    def loops(self, or_body: bool) -> Iterator[FoundLoop]:
        function = self.syntax.tree[-1]
        scope = Scope(self.program.scope, self.syntax, None).child()
        scope.declare_parameters(function)
        self.name = function.decl.name
        self.body = token_of(function.body)
        special = self.syntax.attributes_near(token_of(function.decl)) & {"target", "optimize", "naked"}
        ban = self.program.ban or (f"its function has the attribute {min(special)}" if special else "")
        self.syntax.address_taken.update(
            self.text.hidden_words(r"(?<!&)(?:&&)*&[\s(]*(\w+)"), stored_by_threads(self.syntax)
        )
        found = None
        for found in self._visit(function.body, scope, _Surroundings(ban=ban)):
            yield found
        if or_body and not found:
            try:
                with budgeted():
                    content: Readable | Refusal | None = self._read_body(function, scope, ban)
            except Exception as error:  # A bug must cost only this function.
                content = reading_refusal(error)
            yield from [FoundLoop(self.name, self._position(self.body), content)] if content else []

    def _read_body(self, function: c_ast.FuncDef, scope: Scope, ban: str) -> Readable | None:
        lowering, macros = Lowering(scope, self.program.semantics), MacroUses()
        if not (read := body_region(lowering, function)):
            return None
        if ban or any(re.match(r"polyvec +off\b", text) for texts in self.syntax.pragmas.values() for text in texts):
            raise Refusal(ban or "#pragma polyvec off")
        region, returns = read
        extent = body_extent(self.source, self.syntax, self.body, returns)
        macros.add(self.program.unit, self.source, extent.start, extent.end)
        if returns != "void":  # Generated code converts the result to the type that this build declares.
            source, start, end = self.program.sources.text_of(self.syntax, 0, token_of(function.decl))
            macros.add(self.program.unit, source, start, end)
            macros.add_enclosing(source, start)
        self.macros.add_helpers(macros, lowering.helpers)
        self.macros.add_definitions(macros, {symbol.name for symbol in lowering.externals})
        return Readable(region, extent, list(lowering.checks), macros, self.syntax.chunk.boundary, True)

    def _position(self, keyword: int) -> Position:
        offset = self.syntax.loop_offsets.get(keyword)
        column = 1 if offset is None else offset - self.source.line_start(offset) + 1
        return self.syntax.position(keyword)._replace(column=column)

    def _visit(self, node: c_ast.Node, scope: Scope, around: _Surroundings) -> Iterator[FoundLoop]:
        if isinstance(node, c_ast.Decl | c_ast.Typedef):
            scope.declare(node)
        elif isinstance(node, LOOPS):
            yield from self._visit_loop(node, scope.child(), around)
        elif isinstance(node, _HOLDS_STATEMENTS):
            inner = scope.child() if isinstance(node, c_ast.Compound) else scope
            for child in node:
                yield from self._visit(child, inner, around)

    def _visit_loop(self, loop: c_ast.Node, scope: Scope, around: _Surroundings) -> Iterator[FoundLoop]:
        keyword = token_of(loop)
        if getattr(loop, "init", None):
            yield from self._visit(loop.init, scope, around)
        if isinstance(loop, c_ast.DoWhile) and getattr(loop.cond, "value", None) == "0":
            yield from self._visit(loop.stmt, scope, around)
            return
        ban = around.ban
        try:
            pragmas = preceding_pragmas(self.source, self.program.unit, self.syntax, keyword)
            if any(re.match(r"polyvec +off\b", pragma) for pragma in pragmas):
                ban = "#pragma polyvec off"
            elif binding := next(
                (p for p in pragmas if re.search(r"\b(collapse|ordered|tile|simd|acc|target)\b", p)), ""
            ):
                ban = f"it is under #pragma {binding}"
            if ban or pragmas:
                raise Refusal(ban or f"it follows {pragmas[0]}, which must stay directly in front of a loop")
            with budgeted():
                content: Readable | Refusal = self._read(loop, scope, around)
        except Exception as error:  # A bug must cost only this loop.
            content = reading_refusal(error)
        found = FoundLoop(self.name, self._position(keyword), content, around.parent)
        stepped = {node.name for node in descendants(getattr(loop, "next", None)) if isinstance(node, c_ast.ID)}
        inner = list(self._visit(loop.stmt, scope, _Surroundings(found, around.counters | stepped, ban)))
        if isinstance(content, Readable):
            content.inner = inner
        yield from (found, *inner)

    def _read(self, loop: c_ast.Node, scope: Scope, around: _Surroundings) -> Readable:
        syntax, unit, semantics = self.syntax, self.program.unit, self.program.semantics
        first = token_of(loop)
        last = statement_end(syntax.tokens, first)
        extent = extent_of(self.source, syntax, first, last)
        require_modest(loop, last - first + 1)
        self._require_one_entry(loop, first, last)
        macros = MacroUses()
        if self.macros.may_gain_threads:
            macros.tests["defined _OPENMP"] = None
        macros.add(unit, self.source, extent.start, extent.end)
        lowering = Lowering(scope, self.program.semantics)
        body = lowering.iteration(loop)
        self.macros.add_helpers(macros, lowering.helpers)
        variables = {symbol: place.expr for symbol, place in lowering.externals.items() if not place.in_memory}
        pointers = {
            symbol: variable
            for symbol, variable in variables.items()
            if symbol.storage == "parameter"
            and symbol.type.kind == "pointer"
            and symbol.name not in self.variables.assigned
        }
        restricted = [variable for symbol, variable in pointers.items() if symbol.type.restrict]
        if restricted:
            try:
                macros.add(unit, *self.program.sources.text_of(syntax, token_of(syntax.tree[-1].decl), self.body))
            except Refusal:
                restricted = []
        self.macros.add_definitions(macros, {symbol.name for symbol in variables})
        fully_seen = sum(isinstance(s, Leave) and s.kind != "special" for s in statements(body)) <= bool(loop.cond)
        region = Region(
            body,
            replace(semantics, strict_aliasing=False) if lowering.uses_unions else semantics,
            name=f"{self.name}:{extent.line}:{self._position(first).column}",
            parameters=frozenset(pointers.values()),
            restricted=frozenset(restricted),
            dead_after=frozenset(
                v
                for s, v in variables.items()
                if fully_seen and self.variables.is_only_within(s.name, first, last, extent)
            ),
            initial=self.variables.likely_values(loop, scope, variables),
            outer_counters=frozenset(v for s, v in variables.items() if s.name in around.counters),
        )
        endless = not loop.cond or scope.integer(loop.cond)
        inside = descendants(loop.stmt, lambda node: not isinstance(node, (*LOOPS, c_ast.Switch)))
        completes = not endless or any(isinstance(node, c_ast.Break) for node in inside)
        readable = Readable(region, extent, list(lowering.checks), macros, syntax.chunk.boundary, completes)
        readable.copyable = is_copyable(self.source, self.program.unit, extent, loop)
        if any(isinstance(statement, While) for statement in statements(body)):
            assigned = {s.target for s in statements(body) if isinstance(s, Assign)} - region.dead_after
            anew = (v for s, v in variables.items() if v in assigned and self.variables.is_set_anew(s.name, loop))
            readable.set_anew = frozenset(anew)
            readable.pragma = pragma_within(self.source, syntax, extent, range(first + 1, last + 1), lowering.helpers)
        return readable

    def _require_one_entry(self, loop: c_ast.Node, first: int, last: int) -> None:
        labels = [node.name for node in descendants(loop) if isinstance(node, c_ast.Label)]
        outside = descendants(loop, lambda node: not isinstance(node, c_ast.Switch))
        entered = any(not first <= at <= last for label in labels for at in self.syntax.mentions[label])
        if entered or any(isinstance(node, c_ast.Case | c_ast.Default) for node in outside):
            raise Refusal("control can jump into the middle of it")
