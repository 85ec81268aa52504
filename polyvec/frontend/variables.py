"""What the rest of a function does with the variables of a loop."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from pycparser import c_ast
from pycparser.c_lexer import Token

from polyvec.frontend.extent import Extent, statement_end
from polyvec.frontend.liveness import Liveness
from polyvec.frontend.scope import Scope, Symbol
from polyvec.frontend.sources import FunctionText
from polyvec.frontend.syntax import Syntax, descendants, token_of
from polyvec.ir.build import convert
from polyvec.ir.expr import Expr


class FunctionVariables:
    """Text that this build drops, such as an assertion, counts too. The function is searched once for all its loops."""

    def __init__(self, syntax: Syntax, text: FunctionText) -> None:
        self.syntax, self.text, self.body = syntax, text, syntax.tree[-1].body

    @cached_property
    def assigned(self) -> set[str]:
        """Those that a plain `=` sets."""
        tokens, start = self.syntax.tokens, token_of(self.body)
        return self.text.hidden_words(r"(\w+)[\s)]*=[^=]") | {
            name
            for name, places in self.syntax.mentions.items()
            if any(at > start and _is_assigned(tokens, at) for at in places)
        }

    def is_only_within(self, name: str, first: int, last: int, extent: Extent) -> bool:
        """Whether nothing but its declaration mentions it outside a loop, which has these first and last tokens."""
        tokens = self.syntax.tokens
        if tokens[first].type == "FOR":
            first = statement_end(tokens, first + 2)
        seen = _count_outside(self.syntax.mentions[name], first, last + 1)
        return seen <= 1 and _count_outside(self.text.offsets[name], extent.condition[0], extent.end) <= 1

    def is_set_anew(self, name: str, nest: c_ast.Node) -> bool:
        """Whether it is assigned before any use outside the nest."""
        return name not in self._partly_hidden and self._liveness.is_set_before_each_use(name, nest)

    @cached_property
    def _liveness(self) -> Liveness:
        return Liveness(self.body)

    @cached_property
    def _partly_hidden(self) -> set[str]:
        """The words that are written in places where this build, or another, does not see them."""
        tokens, line_of = self.syntax.tokens, self.text.source.line_of
        seen = Counter((token.value, token.lineno) for token in tokens if token.type == "ID")
        written = Counter((token.text, line_of(token.start)) for token in self.text.tokens if token.kind == "word")
        return {name for name, _ in written - seen} | self.text.hidden_words(r"\w+")

    def likely_values(self, loop: c_ast.Node, scope: Scope, variables: dict[Symbol, Expr]) -> dict[Expr, Expr]:
        """At the start of the loop."""
        settings = {
            node.lvalue.name: node.rvalue
            for node in descendants(getattr(loop, "init", None))
            if isinstance(node, c_ast.Assignment) and node.op == "=" and isinstance(node.lvalue, c_ast.ID)
        }
        likely = {}
        for symbol, variable in variables.items():
            node = settings.get(symbol.name)
            if node is None and self._modifications[symbol.name] == 1:
                node = symbol.initializer
            if (symbol.type.is_integer or symbol.type.kind == "vector") and node and (value := scope.constant(node)):
                likely[variable] = convert(value, variable.type)
        return likely

    @cached_property
    def _modifications(self) -> Counter[str]:
        tokens = self.syntax.tokens
        return Counter(
            token.value for at, token in enumerate(tokens) if token.type == "ID" and _is_modified(tokens, at)
        )


def _count_outside(ascending: Sequence[int], start: int, stop: int) -> int:
    return len(ascending) - max(0, bisect_left(ascending, stop) - bisect_left(ascending, start))


def _is_assigned(tokens: list[Token], at: int) -> bool:
    """Whether a plain `=` sets the variable that is named here."""
    before, after = at - 1, at + 1
    while tokens[after].type == "RPAREN" and tokens[before].type == "LPAREN":
        before, after = before - 1, after + 1
    return tokens[after].type == "EQUALS" and tokens[before].type not in ("TIMES", "PERIOD", "ARROW")


def _is_modified(tokens: list[Token], at: int) -> bool:
    steps = {tokens[at - 1].value, tokens[at + 1].value} & {"++", "--"}
    return bool(steps) or tokens[at + 1].type.endswith(("EQUAL", "EQUALS"))
