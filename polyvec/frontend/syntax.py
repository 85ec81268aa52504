"""Parses one chunk with pycparser."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice

from pycparser import c_ast
from pycparser.c_lexer import CLexer, Token
from pycparser.c_parser import CParser, ParseError

from polyvec.frontend.dialect import (
    UNKNOWN,
    Translation,
    closing,
    ends_operand,
    plain_words,
)
from polyvec.frontend.text import END_MARK, LOOP_MARK
from polyvec.frontend.tokens import quoted
from polyvec.frontend.unit import Chunk, Unit, unescaped
from polyvec.ir.source import Position, Refusal

MAX_FUNCTION_TOKENS = 500_000  # These two count after macros are expanded.
MAX_LOOP_TOKENS = 20_000
MAX_NESTING = 1000
TOO_DEEP = "its function, or a declaration that it needs, is nested too deeply"

_DATA = re.compile(rf"=(?=\s*\{{)(?>(?:[\s,{{}}+-]++|(?:\d[\w.]*+,? *+){{1,999}}|{END_MARK}\d++|#.*+)+)(?=;)")
_LEAST_SKIPPED = 100_000  # Characters of an initializer.


def _without_data(text: str) -> str:
    """A long list of numbers becomes an initializer of unknown length and contents, on the same lines."""

    def skipped(found: re.Match[str]) -> str:
        if len(found[0]) < _LEAST_SKIPPED:
            return found[0]
        return f"= {{[0] = {UNKNOWN}}}" + re.sub(r"(?m)^[^#\n].*", "", found[0])

    return _DATA.sub(skipped, text) if len(text) >= _LEAST_SKIPPED else text


class Syntax(Translation):
    """The tokens of a chunk and, on demand, its tree. In the tree, a node's line is the index of its token."""

    def __init__(self, unit: Unit, chunk: Chunk, is_typedef: Callable[[str], bool], head_only: bool = False) -> None:
        self.chunk = chunk
        self.place = unit.place(chunk.start)
        self._damage: Refusal | None = None
        text = unit.text[chunk.start : chunk.body] + "{}" if head_only else unit.text[chunk.start : chunk.end]
        source = self._lex(_without_data(re.sub(r"(?m)^#(?:define|undef|ident).*", "", text)))
        super().__init__(source, plain_words(unit.predefined), is_typedef, chunk.body is not None)

    def _lex(self, text: str) -> list[Token]:
        def damaged(message: str, line: int, _column: int) -> None:
            self._damage = Refusal(f"the parser cannot read this function: {message}", Position(self.place.file, line))

        lexer = CLexer(damaged, dialect="c23")
        lexer.input(f"# {self.place.line} {quoted(self.place.file)}\n{text}")
        tokens = list(islice(iter(lexer.token, None), 2 * MAX_FUNCTION_TOKENS))
        marks = text.count(END_MARK) + 2 * text.count(LOOP_MARK)
        if lexer.token() or len(tokens) - marks > MAX_FUNCTION_TOKENS:
            reason = f"its function, or one that it calls, has more than {MAX_FUNCTION_TOKENS:,} tokens"
            self._damage = Refusal(reason, Position(self.place.file, self.place.line))
        return tokens

    def position(self, at: int) -> Position:
        token = self.tokens[min(at, len(self.tokens) - 1)]
        return Position(unescaped(token.filename), token.lineno)

    def attributes_near(self, at: int) -> set[str]:
        """The attributes anywhere in the declaration that has this token."""
        if not self.attributes:
            return set()
        first, last, stops = at, at, ("SEMI", "LBRACE", "RBRACE")
        while first > 0 and self.tokens[first - 1].type not in stops:
            first -= 1
        while last < len(self.tokens) - 1 and self.tokens[last].type not in stops:
            last += 1
        return {name for i in range(first, last + 1) for name in self.attributes.get(i, ())}

    @cached_property
    def mentions(self) -> dict[str, list[int]]:
        """The tokens at which each identifier stands."""
        found = defaultdict(list)
        for at, token in enumerate(self.tokens):
            if token.type == "ID":
                found[token.value].append(at)
        return found

    @cached_property
    def address_taken(self) -> set[str]:
        """A superset of the variables that have `&` applied to them or to a member."""
        names, tokens = set(), self.tokens
        for at in (at for at, token in enumerate(tokens) if token.type == "AND" and not ends_operand(tokens[at - 1])):
            name = next(i for i in range(at + 1, len(tokens)) if tokens[i].type != "LPAREN")
            after = next((t for t in tokens[name + 1 : 2 * name - at] if t.type != "RPAREN"), tokens[2 * name - at])
            if after.type not in ("ARROW", "LBRACKET"):
                names.add(tokens[name].value)
        return names

    @cached_property
    def declarable(self) -> set[str]:
        """Cheaply, a superset of the names and tags that the chunk declares at file scope."""
        tokens, names, at = self.tokens, set(), 0
        for keyword, tag, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if keyword.type in ("STRUCT", "UNION", "ENUM") and after.type in ("LBRACE", "COLON"):
                names.add(f"{keyword.value} {tag.value}")
        has_enum = any(token.type == "ENUM" for token in tokens)
        while at < len(tokens):
            kind, following = tokens[at].type, [token.type for token in tokens[at + 1 : at + 3]]
            declarator = following[:1] in (["TIMES"], ["LPAREN"]) or following[1:] in (["RPAREN"], ["LPAREN"])
            if (kind == "LBRACE" and not has_enum) or (kind == "LPAREN" and not declarator):
                at = closing(tokens, at)
            elif kind == "ID":
                names.add(tokens[at].value)
            at += 1
        return names

    @cached_property
    def _parsed(self) -> list[c_ast.Node] | Refusal:
        words = dict.fromkeys(token.value for token in self.tokens if token.type == "ID")
        typedefs = [word for word in words if self._is_typedef(word)]
        preamble = [
            Token(kind, value, 0, 0, "")
            for name in typedefs
            for kind, value in (("TYPEDEF", "typedef"), ("INT", "int"), ("ID", name), ("SEMI", ";"))
        ]
        numbered = (Token(token.type, token.value, at, 0, "") for at, token in enumerate(self.tokens))
        try:
            return self._damage or _parse([*preamble, *numbered])[len(typedefs) :]
        except ParseError as error:
            found = re.match(r":(\d+):\d+: (.*)", str(error))
            reason = f"the parser cannot read this function: {found[2] if found else str(error).strip(': ')}"
            return Refusal(reason, self.position(int(found[1]) if found else 0))
        except RecursionError:
            return Refusal(TOO_DEEP, self.position(0))

    @property
    def tree(self) -> list[c_ast.Node]:
        if isinstance(self._parsed, Refusal):
            raise Refusal(self._parsed.reason, self._parsed.position)
        return self._parsed


def descendants(node: c_ast.Node | None, enter: Callable[[c_ast.Node], bool] = lambda _: True) -> Iterator[c_ast.Node]:
    """The node and everything in it, in source order."""
    pending = [node] if node else []
    while pending:
        current = pending.pop()
        yield current
        if enter(current):
            pending += reversed(list(current))


def require_modest(node: c_ast.Node, tokens: int, subject: str = "it") -> None:
    """For a loop or a helper, whose tree is then read by recursion."""
    if tokens > MAX_LOOP_TOKENS:
        raise Refusal(f"{subject} has more than {MAX_LOOP_TOKENS:,} tokens, once its macros are expanded")
    level = [node] if tokens > MAX_NESTING else []
    for _ in range(MAX_NESTING):
        if not (level := [child for parent in level for child in parent]):
            return
    raise Refusal(f"{subject} has statements or operators that are nested more than {MAX_NESTING:,} deep")


def reading_refusal(error: Exception) -> Refusal:
    """The parser and the lookup of declarations go as deep as the text does."""
    return Refusal(TOO_DEEP) if isinstance(error, RecursionError) else Refusal.of(error)


def token_of(node: c_ast.Node) -> int:
    return int(node.coord.line) if node.coord else 0


def _parse(tokens: Iterable[Token]) -> list[c_ast.Node]:
    stream = iter(tokens)

    class Replay(CLexer):  # type: ignore[misc]
        def token(self) -> Token | None:
            return next(stream, None)

    return list(CParser(lexer=Replay, dialect="c23").parse("").ext)
