"""Where a loop stands in the user's bytes, and whether code may be put in front of it."""

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from pycparser import c_ast
from pycparser.c_lexer import Token

from polyvec.frontend.dialect import closing
from polyvec.frontend.statements import LOOPS
from polyvec.frontend.syntax import Syntax, descendants
from polyvec.frontend.text import SourceText
from polyvec.frontend.tokens import RawToken
from polyvec.frontend.unit import Unit
from polyvec.ir.source import Refusal

Span = tuple[int, int]
MAX_COPIED_TOKENS = 300
_UNIQUE = {"static", "__COUNTER__", "asm", "__asm", "__asm__", "_Pragma", "__label__"}
_HARMLESS_PRAGMA = re.compile(r"(end)?scop\b|GCC diagnostic|clang diagnostic|message|(push|pop)_macro|warning")
_HINT = re.compile(r"(GCC )?(ivdep|unroll)\b|clang loop|vector\b")


@dataclass(frozen=True)
class Extent:
    start: int
    end: int
    line: int  # The value of __LINE__ at the keyword.
    initializer: Span  # The first clause of a `for`; empty for other loops.
    condition: Span
    tests_last: bool
    returns: str = ""  # Set for a function's whole body, inside its braces: the type of its result.


def statement_end(tokens: list[Token], at: int) -> int:
    """The index of the last token of the statement that starts at `at`."""
    kind = tokens[at].type
    if kind == "LBRACE":
        return closing(tokens, at)
    if kind == "DO":
        return closing(tokens, statement_end(tokens, at + 1) + 2) + 1
    if kind in ("FOR", "WHILE", "SWITCH", "IF"):
        end = statement_end(tokens, closing(tokens, at + 1) + 1)
        return statement_end(tokens, end + 2) if kind == "IF" and tokens[end + 1].type == "ELSE" else end
    if kind == "CASE" or tokens[at + 1].type == "COLON":
        return statement_end(tokens, next(i for i in range(at, len(tokens)) if tokens[i].type == "COLON") + 1)
    while tokens[at].type != "SEMI":
        at = (closing(tokens, at) if tokens[at].type in ("LPAREN", "LBRACE") else at) + 1
    return at


def matching(tokens: list[RawToken], at: int, step: int, pair: str = "()") -> int:
    """The index of the bracket that pairs with the one at `at`."""
    depth = 0
    for other in range(at, len(tokens) if step > 0 else -1, step):
        depth += (tokens[other].text == pair[0]) - (tokens[other].text == pair[1])
        if depth == 0:
            return other
    raise Refusal("a directive splits a pair of its brackets")


def ends_do_loop(source: SourceText, keyword: int) -> bool:
    """Going by the text alone, so also for a `while` loop with an empty body."""
    tokens, at = source.tokens, source.token_at(keyword)
    with suppress(Refusal, IndexError):
        return tokens[at].text == "while" and tokens[matching(tokens, at + 1, 1) + 1].text == ";"
    return False


def preceding_pragmas(source: SourceText, unit: Unit, syntax: Syntax, keyword: int) -> list[str]:
    """The pragmas in front of a loop, also those that only another build would see."""
    found = list(syntax.pragmas.get(keyword, ()))
    if keyword in syntax.loop_offsets and not source.unexpanded:
        tokens = source.tokens
        at = source.token_at(syntax.loop_offsets[keyword]) - 1
        while at >= 0 and tokens[at].directive:
            found += [" ".join(tokens[at].words[1:])] * (tokens[at].directive == "pragma")
            at -= 1
        name = tokens[matching(tokens, at, -1) - 1 if tokens[at].text == ")" else at].text
        if name in unit.macros and syntax.tokens[keyword - 1].type in ("SEMI", "LBRACE", "RBRACE"):
            # A macro that leaves no statement behind may be a pragma elsewhere.
            vanishes = keyword - 1 in syntax.end_offsets or syntax.tokens[keyword - 1].type == "LBRACE"
            found += [name] * vanishes
    return [pragma for pragma in dict.fromkeys(found) if not _HARMLESS_PRAGMA.match(pragma)]


def pragma_within(source: SourceText, syntax: Syntax, extent: Extent, tokens: range, helpers: Iterable[Syntax]) -> str:
    """The first that is more than a hint, in the nest or its helpers, also if only another build would see it."""
    found = [pragma for at, pragmas in syntax.pragmas.items() if at in tokens for pragma in pragmas]
    found += [pragma for helper in helpers for pragmas in helper.pragmas.values() for pragma in pragmas]
    found += [" ".join(t.words[1:]) for t in source.between(extent.start, extent.end) if t.directive == "pragma"]
    return next((pragma for pragma in found if not _HARMLESS_PRAGMA.match(pragma) and not _HINT.match(pragma)), "")


def extent_of(source: SourceText, syntax: Syntax, keyword: int, last: int) -> Extent:
    start, end = syntax.loop_offsets.get(keyword), syntax.end_offsets.get(last)
    if start is None or end is None or end <= start:
        raise Refusal("the loop comes from a macro, or stands in a macro's argument")
    tokens = source.between(start, end)
    kind = syntax.tokens[keyword].value
    if tokens[0].text != kind or tokens[-1].text != syntax.tokens[last].value:
        raise Refusal("the loop comes from a macro, or stands in a macro's argument")
    _require_balanced(tokens)
    opening = matching(tokens, len(tokens) - 2, -1) if kind == "do" else 1
    header = tokens[opening : matching(tokens, opening, 1) + 1]
    cuts = [header[0], *(token for token in header if token.text == ";"), header[-1]]
    spelled_out = header[0].text == "(" and tokens[opening - 1].text == kind.replace("do", "while")
    if not spelled_out or len(cuts) != (4 if kind == "for" else 2) or any(token.directive for token in header):
        raise Refusal("the loop's header comes from a macro, or has a directive or a statement in it")
    spans = [(a.end, b.start) for a, b in itertools.pairwise(cuts)]
    initializer = spans[0] if kind == "for" else (start, start)
    return Extent(start, end, syntax.tokens[keyword].lineno, initializer, spans[kind == "for"], kind == "do")


def body_extent(source: SourceText, syntax: Syntax, brace: int, returns: str) -> Extent:
    line, last_line = syntax.tokens[brace].lineno, syntax.tokens[-1].lineno
    tokens = source.tokens
    if not source.renumberings and line <= len(source.line_starts):
        first = source.token_at(max(source.line_starts[line - 1], syntax.chunk.boundary))
        first = next((at for at in range(first, len(tokens)) if tokens[at].text == "{"), 0)
        last = matching(tokens, first, 1, "{}")
        start, end = tokens[first].end, tokens[last].start
        lines = source.line_of(tokens[first].start), source.line_of(end)
        if tokens[first - 1].text == ")" and lines == (line, last_line):
            _require_balanced(tokens[first:last])
            return Extent(start, end, line, (start, start), (start, start), False, returns)
    raise Refusal("the function's braces come from a macro, or a directive hides them")


def _require_balanced(tokens: list[RawToken]) -> None:
    depth = 0
    for token in tokens:
        depth += token.directive.startswith("if") - (token.directive == "endif")
        if depth < 0 or (depth == 0 and token.directive.startswith("el")):
            break
    else:
        if depth == 0:
            return
    raise Refusal("a conditional directive starts or ends in the middle of it")


def is_copyable(source: SourceText, unit: Unit, extent: Extent, loop: c_ast.Node) -> bool:
    """A short loop with no inner loop or directive, and with nothing that exists once in a function or a file."""
    tokens = source.between(extent.start, extent.end)
    if len(tokens) > MAX_COPIED_TOKENS or any(token.directive for token in tokens):
        return False
    words = [token.text for token in tokens if token.kind == "word"]
    unique = not _UNIQUE.isdisjoint([*words, *unit.expansion_words(words)])
    return not unique and not any(isinstance(node, (c_ast.Label, *LOOPS)) for node in descendants(loop.stmt))
