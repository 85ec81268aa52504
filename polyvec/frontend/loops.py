"""Finds the loops of a file, and gives each its region or the reason why it has none."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pycparser import c_ast
from pycparser.c_lexer import Token

from polyvec.frontend.bodies import body_region
from polyvec.frontend.checks import Check, MacroUses, invocations
from polyvec.frontend.compiler import Compiler
from polyvec.frontend.extent import (
    Extent,
    body_extent,
    ends_do_loop,
    extent_of,
    pragma_within,
    preceding_pragmas,
    statement_end,
)
from polyvec.frontend.liveness import is_set_before_each_use
from polyvec.frontend.scope import FileScope, Scope, Symbol
from polyvec.frontend.sharing import stored_by_threads
from polyvec.frontend.statements import LOOPS, Statements, evaluator
from polyvec.frontend.syntax import Syntax, descendants, reading_refusal, require_modest, token_of
from polyvec.frontend.text import LOOP_KEYWORDS, LOOP_MARK, SourceText
from polyvec.frontend.tokens import WORD, RawToken
from polyvec.frontend.unit import Chunk, Unit
from polyvec.frontend.usage import used_functions
from polyvec.ir.budget import budgeted
from polyvec.ir.build import convert
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Region
from polyvec.ir.source import Position, Refusal
from polyvec.ir.stmt import Assign, Leave, While, statements

_KEYWORD = re.compile(rf"\b(?:{'|'.join(LOOP_KEYWORDS)})\b")
_MARK = re.compile(rf"{LOOP_MARK}(\d+)")
_FUNCTION_NAME = re.compile(r"(?<![\w$])(?!__attribute)([\w$]+)\s*\((?!\s*\*)")
_VECTORS = re.compile(r"\b(?:_mm|__m\d)")
_FILE_PRAGMAS = re.compile(r"FENV_ACCESS +ON|FENV_ROUND|GCC +(?:target|optimize)|clang +attribute|float_control")
_FILE_FLAGS = ("-fsingle-precision-constant", "-frounding-math", "-fsignaling-nans", "-ftrapv", "-fpack-struct")
_TESTS_EXCEPTIONS = re.compile(r"\bfe(?:testexcept|enableexcept|getexceptflag)\b")


@dataclass(eq=False)
class Readable:
    """A loop that could be replaced."""

    region: Region
    extent: Extent
    checks: list[Check]
    macros: MacroUses
    boundary: int  # An offset at file scope that comes before the loop's function.
    completes: bool  # Whether control can reach the statement after it.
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
        self._headers: dict[str, SourceText | None] = {source.name: source.unexpanded or source}

    def loops(self, bodies: bool = False) -> Iterator[FoundLoop]:
        """In source order, outer loops first. With `bodies`, also functions of intrinsics that have no loop."""
        for chunk in self._own_functions:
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
        if found := next(filter(None, map(_FILE_PRAGMAS.search, self.unit.pragmas)), None):
            return f"the file uses #pragma {found[0]}"
        if flag := next((flag for flag in self.compiler.flags if flag.startswith(_FILE_FLAGS)), None):
            return f"{flag} changes C in a way that polyvec does not model"
        if any(_TESTS_EXCEPTIONS.search(self.unit.text, c.body or 0, c.end) for c in self._own_functions):
            return "the file tests floating-point exception flags, which vector code can raise differently"
        if self.source.has_trigraphs:
            return "the file uses trigraphs"
        own = self.source.path.resolve()
        if any(
            Path(_decoded(name)).name == own.name and Path(_decoded(name)).resolve() == own
            for name in self.unit.includes
        ):
            return "the file includes itself"
        if header := self._misread_header():
            return f"{header} hides a header of the same name from polyvec; `polyvec cc` reads the right one"
        return ""

    def _misread_header(self) -> str:
        """The copy that is read finds the file's folder by -iquote, which its headers' own includes search too."""
        path = self.source.path
        nested = {_decoded(place.file) for place in self.unit.places if place.depth > 1 and not place.system}
        suspects = sorted(name for name in nested if name.startswith(f"{path.parent}/"))
        if not suspects or self.source.unexpanded or not path.is_file():
            return ""
        truth = Unit(self.compiler.run([], ["-E", str(path.absolute())]))
        real = {Path(_decoded(name)).resolve() for name in truth.includes}
        return next((name for name in suspects if Path(name).resolve() not in real), "")

    def source_of(self, file: str) -> SourceText | None:
        """The text that a file name in the preprocessor's output stands for, unless #line gets in the way."""
        if file not in self._headers:
            path = Path(_decoded(file))
            self._headers[file] = SourceText.read(path) if path.is_file() else None
        source = self._headers[file]
        return None if source is None or source.renumberings or source.has_trigraphs else source

    def text_of(self, syntax: Syntax, first: int, last: int) -> tuple[SourceText, int, int]:
        """The lines that hold a range of tokens, as a range of bytes."""
        start, end = syntax.position(first), syntax.position(last)
        source = self.source_of(start.file)
        if source is None or start.file != end.file or end.line > len(source.line_starts):
            raise Refusal("it depends on text that #line directives or trigraphs hide", start)
        after = source.line_starts[end.line] if end.line < len(source.line_starts) else len(source.text)
        return source, source.line_starts[start.line - 1], after


def _decoded(name: str) -> str:
    return os.fsdecode(name.encode("latin-1"))


class _Function:
    def __init__(self, program: Program, syntax: Syntax) -> None:
        self.program, self.syntax, self.source = program, syntax, program.source

    def loops(self, or_body: bool) -> Iterator[FoundLoop]:
        function = self.syntax.tree[-1]
        scope = Scope(self.program.scope, self.syntax, None).child()
        scope.declare_parameters(function)
        self.name = function.decl.name
        self.body = token_of(function.body)
        special = self.syntax.attributes_near(token_of(function.decl)) & {"target", "optimize", "naked"}
        ban = self.program.ban or (f"its function has the attribute {min(special)}" if special else "")
        self.syntax.address_taken.update(
            self._hidden_words(r"(?<!&)(?:&&)*&[\s(]*(\w+)"), stored_by_threads(self.syntax)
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
        lowering, macros = Statements(scope, self.program.semantics), MacroUses()
        if not (read := body_region(lowering, function)):
            return None
        if ban or any(re.match(r"polyvec +off\b", text) for texts in self.syntax.pragmas.values() for text in texts):
            raise Refusal(ban or "#pragma polyvec off")
        region, returns = read
        extent = body_extent(self.source, self.syntax, self.body, returns)
        macros.add(self.program.unit, self.source, extent.start, extent.end)
        if returns != "void":  # Generated code converts the result to the type that this build declares.
            source, start, end = self.program.text_of(self.syntax, 0, token_of(function.decl))
            macros.add(self.program.unit, source, start, end)
            macros.add_enclosing(source, start)
        for helper, name in lowering.helpers.items():
            self._depend_on_helper(macros, helper, name)
        self._depend_on_definitions(macros, {symbol.name for symbol in lowering.externals})
        return Readable(region, extent, list(lowering.checks), macros, self.syntax.chunk.boundary, True)

    @cached_property
    def _raw_span(self) -> tuple[int, int]:
        """Up to where another build could end the function."""
        start, end = self.syntax.chunk.boundary, self.syntax.chunk.after or len(self.source.text)
        return start, max([end, *(group[-1].end for group in self.source.groups_from(start, end))])

    @cached_property
    def _conditional_text(self) -> str:
        """The function's conditional groups, which another build may see differently."""
        if self.source.unexpanded:  # That text serves one build only.
            return ""
        texts, end = [], 0
        for group in self.source.groups_from(*self._raw_span):
            if group[0].start >= end:
                end = group[-1].start
                texts.append(self.source.text[group[0].end : end])
        return " ".join(texts)

    @cached_property
    def _may_gain_threads(self) -> bool:
        """Whether -fopenmp could bring in a pragma that this build does not see, in the text or from a macro."""
        unit, uses = self.program.unit, MacroUses()
        if "_OPENMP" in unit.macros or self.source.unexpanded:
            return False
        uses.words = unit.expansion_words(word for words in self._macro_uses for word in words)
        self._depend_on_definitions(uses, set(), also_empty=True)
        hidden = re.search(r"\bomp\b.*\bparallel\b", self._conditional_text)
        return bool(hidden) or any("_OPENMP" in test for test in uses.tests)

    def _hidden_words(self, pattern: str) -> set[str]:
        return set(re.findall(pattern, self._conditional_text))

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
        if self._may_gain_threads:
            macros.tests["defined _OPENMP"] = None
        macros.add(unit, self.source, extent.start, extent.end)
        lowering = Statements(scope, self.program.semantics)
        body = lowering.iteration(loop)
        for helper, name in lowering.helpers.items():
            self._depend_on_helper(macros, helper, name)
        variables = {symbol: place.expr for symbol, place in lowering.externals.items() if not place.in_memory}
        pointers = {
            symbol: variable
            for symbol, variable in variables.items()
            if symbol.storage == "parameter" and symbol.type.kind == "pointer" and symbol.name not in self._assigned
        }
        restricted = [variable for symbol, variable in pointers.items() if symbol.type.restrict]
        if restricted:
            try:
                macros.add(unit, *self.program.text_of(syntax, token_of(syntax.tree[-1].decl), self.body))
            except Refusal:
                restricted = []
        self._depend_on_definitions(macros, {symbol.name for symbol in variables})
        fully_seen = sum(isinstance(s, Leave) and s.kind != "special" for s in statements(body)) <= bool(loop.cond)
        region = Region(
            body,
            replace(semantics, strict_aliasing=False) if lowering.uses_unions else semantics,
            name=f"{self.name}:{extent.line}:{self._position(first).column}",
            parameters=frozenset(pointers.values()),
            restricted=frozenset(restricted),
            dead_after=frozenset(
                v for s, v in variables.items() if fully_seen and self._only_within(s, first, last, extent)
            ),
            initial=self._likely_values(loop, scope, variables),
            outer_counters=frozenset(v for s, v in variables.items() if s.name in around.counters),
        )
        endless = not loop.cond or scope.integer(loop.cond)
        inside = descendants(loop.stmt, lambda node: not isinstance(node, (*LOOPS, c_ast.Switch)))
        completes = not endless or any(isinstance(node, c_ast.Break) for node in inside)
        readable = Readable(region, extent, list(lowering.checks), macros, syntax.chunk.boundary, completes)
        if any(isinstance(statement, While) for statement in statements(body)):
            assigned = {s.target for s in statements(body) if isinstance(s, Assign)} - region.dead_after
            anew = (v for s, v in variables.items() if v in assigned and self._is_set_anew(s.name, loop))
            readable.set_anew = frozenset(anew)
            readable.pragma = pragma_within(self.source, syntax, extent, range(first + 1, last + 1), lowering.helpers)
        return readable

    def _is_set_anew(self, name: str, nest: c_ast.Node) -> bool:
        """Text that this build drops, such as an assertion, must not mention it."""
        seen = Counter(self.syntax.position(at).line for at in self.syntax.mentions[name])
        written = Counter(self.source.line_of(token.start) for token in self._raw_tokens if token.text == name)
        plain = not written - seen and name not in self._hidden_words(r"\w+")
        return plain and is_set_before_each_use(name, self.syntax.tree[-1].body, nest)

    @cached_property
    def _assigned(self) -> set[str]:
        tokens = self.syntax.tokens
        return self._hidden_words(r"(\w+)[\s)]*=[^=]") | {
            name
            for name, places in self.syntax.mentions.items()
            for at in places
            if at > self.body and _is_assigned(tokens, at)
        }

    def _only_within(self, symbol: Symbol, first: int, last: int, extent: Extent) -> bool:
        tokens = self.syntax.tokens
        if tokens[first].type == "FOR":
            first = statement_end(tokens, first + 2)
        outside = [at for at in self.syntax.mentions[symbol.name] if not first <= at <= last]
        # Text that this build drops, such as an assertion, may mention it too.
        written = (
            t for t in self._raw_tokens if t.text == symbol.name and not extent.condition[0] <= t.start < extent.end
        )
        return len(outside) <= 1 and len(list(written)) <= 1

    def _require_one_entry(self, loop: c_ast.Node, first: int, last: int) -> None:
        labels = [node.name for node in descendants(loop) if isinstance(node, c_ast.Label)]
        outside = descendants(loop, lambda node: not isinstance(node, c_ast.Switch))
        entered = any(not first <= at <= last for label in labels for at in self.syntax.mentions[label])
        if entered or any(isinstance(node, c_ast.Case | c_ast.Default) for node in outside):
            raise Refusal("control can jump into the middle of it")

    def _depend_on_helper(self, macros: MacroUses, helper: Syntax, name: str) -> None:
        unit, own = self.program.unit, MacroUses()
        try:
            source, start, end = self.program.text_of(helper, 0, len(helper.tokens) - 1)
            own.add(unit, source, start, end)
        except Refusal as refusal:
            raise Refusal(f"it calls {name}, where {refusal.reason}", refusal.position) from refusal
        own.add_enclosing(source, start)
        if name not in unit.macros:
            own.tests[f"defined {name}"] = None
        low, high = sorted((helper.chunk, self.syntax.chunk), key=lambda chunk: chunk.start)
        for word in own.words:
            if any(low.start < macro.offset < high.end for macro in unit.macros.get(word, ())):
                raise Refusal(f"it calls {name}, which sees another definition of the macro {word}")
        macros.texts.update(own.texts)
        macros.hidden.update(own.hidden)
        macros.tests.update(own.tests)
        macros.words.update(own.words)

    @cached_property
    def _raw_tokens(self) -> list[RawToken]:
        tokens = self.source.between(*self._raw_span)
        return [token for token in tokens if not token.directive]

    @cached_property
    def _macro_uses(self) -> list[list[str]]:
        """The words of each use of a macro anywhere in the function."""
        with suppress(Refusal):
            return list(map(WORD.findall, invocations(self._raw_tokens, self.program.unit)))
        return []

    def _depend_on_definitions(self, macros: MacroUses, variables: set[str], also_empty: bool = False) -> None:
        """Another build may choose another definition: one that names other things, or takes a variable's address."""
        unit = self.program.unit
        nearby = (word for words in self._macro_uses if variables.intersection(words[1:]) for word in words)
        for word in [*macros.words, *unit.expansion_words(nearby)]:
            for macro in unit.macros.get(word, ()):
                place = unit.place(macro.offset - 1)
                if (
                    not macro.system
                    and (also_empty or WORD.search(macro.body or ""))
                    and (source := self.program.source_of(place.file))
                ):
                    macros.add_enclosing(source, source.line_starts[min(place.line, len(source.line_starts)) - 1] + 1)

    def _likely_values(self, loop: c_ast.Node, scope: Scope, variables: dict[Symbol, Expr]) -> dict[Expr, Expr]:
        settings = {
            node.lvalue.name: node.rvalue
            for node in descendants(getattr(loop, "init", None))
            if isinstance(node, c_ast.Assignment) and node.op == "=" and isinstance(node.lvalue, c_ast.ID)
        }
        likely = {}
        for symbol, variable in variables.items():
            node = settings.get(symbol.name)
            if (
                node is None
                and sum(_is_modified(self.syntax.tokens, at) for at in self.syntax.mentions[symbol.name]) == 1
            ):
                node = symbol.initializer
            if (symbol.type.is_integer or symbol.type.kind == "vector") and node and (value := scope.constant(node)):
                likely[variable] = convert(value, variable.type)
        return likely


def _is_assigned(tokens: list[Token], at: int) -> bool:
    """Whether a plain `=` sets the variable that is named here."""
    before, after = at - 1, at + 1
    while tokens[after].type == "RPAREN" and tokens[before].type == "LPAREN":
        before, after = before - 1, after + 1
    return tokens[after].type == "EQUALS" and tokens[before].type not in ("TIMES", "PERIOD", "ARROW")


def _is_modified(tokens: list[Token], at: int) -> bool:
    steps = {tokens[at - 1].value, tokens[at + 1].value} & {"++", "--"}
    return bool(steps) or tokens[at + 1].type.endswith(("EQUAL", "EQUALS"))


_HOLDS_STATEMENTS = (c_ast.Compound, c_ast.If, c_ast.Switch, c_ast.Case, c_ast.Default, c_ast.Label, c_ast.DeclList)
