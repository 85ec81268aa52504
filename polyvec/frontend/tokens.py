"""Splits C text that is not preprocessed into tokens, as a compiler does. Any text is accepted, in linear time."""

import re
from collections.abc import Iterator
from sys import intern
from typing import NamedTuple

BOM = "\xef\xbb\xbf"
WORD = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*")
DIGRAPHS = {"<%": "{", "%>": "}", "<:": "[", ":>": "]"}
RAW_STRING = r'R"(?P<fence>[^\s()\\]{0,16})\((?P<raw>[\s\S]*?)(?:\)(?P=fence)"|\Z)'

_SPLICE = re.compile(r"\\[ \t\f\v]*+(?:\r\n?|\n)")
_COMMENT = r"/\*(?>[\s\S]*?(?:\*/|\Z))|//[^\r\n]*+"
# One that is not closed, like the apostrophe in a skipped group's prose, takes the rest of its line.
LITERAL = "|".join(rf"{q}(?:[^{q}\\\r\n]++|\\[^\r\n]?)*{q}?" for q in "\"'")
_LITERAL_OR_COMMENT = re.compile(rf"({LITERAL})|{_COMMENT}")
_PLAIN_DIRECTIVE = re.compile(r"# *([a-z_]+)(?![\w$])")
# A list of numbers counts as one token, which spares most of the memory for a file of data.
_TOKEN = re.compile(
    rf"""(?<![^\r\n])(?:[ \t\f\v\0]++|{_COMMENT})*
         (?P<directive>(?:\#|%:)(?:[^\r\n/"']++|{_COMMENT}|{LITERAL}|/)*)
       | {_COMMENT}
       | (?P<other>(?:u8|[uUL])?(?:{RAW_STRING}|{LITERAL})|(?:\d\w*+,\ ?){{0,999}}\.?\d(?:[eEpP][+-]|[\w.]|'\w)*)
       | (?P<word>[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+)
       | (?P<punctuation><[<%:]|[%:]>|[^\s\0])""",
    re.VERBOSE | re.ASCII,
)


class RawToken(NamedTuple):
    kind: str
    text: str  # Without line splices, and with the bracket in place of its digraph.
    start: int
    length: int  # As it is written.

    @property
    def end(self) -> int:
        return self.start + self.length

    @property
    def words(self) -> list[str]:
        """Of a directive: its name, then the identifiers that follow."""
        return WORD.findall(_LITERAL_OR_COMMENT.sub(" ", self.text))

    @property
    def operand(self) -> str:
        """Of a directive: what follows its name, on one line."""
        text = _LITERAL_OR_COMMENT.sub(lambda found: found[1] or " ", self.text)
        return re.sub(r"\A(?:#|%:)\s*[a-z]*", "", text).strip()

    @property
    def directive(self) -> str:
        if self.kind != "directive":
            return ""
        plain = _PLAIN_DIRECTIVE.match(self.text)
        return plain[1] if plain else next(iter(self.words), "line")


def raw_tokens(text: str) -> Iterator[RawToken]:
    """A directive is one token. Comments and empty directives are left out."""
    joined = _SPLICE.sub("", text.replace(BOM, "   ", text.startswith(BOM)))
    splices = _SPLICE.finditer(text)
    splice, removed = next(splices, None), 0
    for found in _TOKEN.finditer(joined):
        if not (kind := found.lastgroup):
            continue
        start, end = found.span(kind)
        while splice and splice.start() - removed <= start:
            removed, splice = removed + len(splice[0]), next(splices, None)
        start += removed
        # A directive takes the splices at its end with it, so that it ends where its line does.
        while splice and splice.start() - removed < end + (kind == "directive"):
            removed, splice = removed + len(splice[0]), next(splices, None)
        spelling = found[kind]
        token = RawToken._make((kind, DIGRAPHS.get(spelling) or intern(spelling), start, end + removed - start))
        if kind != "directive" or token.directive != "line" or token.operand:
            yield token


def breaks_line(gap: str) -> bool:
    """Whether the space between two tokens has a line break outside comments and splices."""
    return bool(re.search(r"[\r\n]", re.sub(_COMMENT, "", _SPLICE.sub("", gap))))


def has_trigraphs(text: str) -> bool:
    """Whether the tokens depend on them, which those inside strings and comments seldom do."""
    if "??" not in text:
        return False
    joined = _SPLICE.sub("", text)
    escapes = re.search(r"""\?\?/(?:[ \t\f\v]*+[\r\n]|["'\\]|\?\?/)|'\?\?'""", text)
    return bool(escapes or re.search(r"\?\?[=/'()!<>-]", _LITERAL_OR_COMMENT.sub(" ", joined)))


def quoted(text: str) -> str:
    """A C string literal for these bytes."""
    return '"' + re.sub(r'[^ -~]|["\\?]', lambda c: rf"\{c[0]}" if c[0] in '"\\?' else f"\\{ord(c[0]):03o}", text) + '"'
