"""Turns the tokens of GNU C, with polyvec's marks, into those that pycparser knows."""

from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from dataclasses import replace

from pycparser.c_lexer import Token

from polyvec.frontend.text import END_MARK, LOOP_MARK

# Stand-ins for constructs that pycparser lacks.
UNKNOWN, ASSEMBLY, CASE_RANGE, SAME_AS_CONDITION = "__polyvec_gnu", "__polyvec_asm", "__polyvec_range", "__polyvec_same"

_GNU_KEYWORDS = {
    spelling: (kind, word)
    for kind, word, stem in [
        ("RESTRICT", "restrict", "restrict"), ("INLINE", "inline", "inline"), ("CONST", "const", "const"),
        ("VOLATILE", "volatile", "volatile"), ("SIGNED", "signed", "signed"), ("TYPEOF", "typeof", "typeof"),
        ("TYPEOF_UNQUAL", "typeof_unqual", "typeof_unqual"), ("_ALIGNOF", "_Alignof", "alignof"),
        ("_COMPLEX", "_Complex", "complex"), ("_THREAD_LOCAL", "_Thread_local", "thread"),
        ("AUTO", "auto", "auto_type"), ("OFFSETOF", "offsetof", "builtin_offsetof"),
    ]
    for spelling in (f"__{stem}", f"__{stem}__")
}  # fmt: skip
_C23_KEYWORDS = {
    "alignas", "alignof", "bool", "static_assert", "thread_local", "true", "false", "nullptr", "constexpr",
    "typeof_unqual",
}  # fmt: skip
_TYPE_TAKING = {"__builtin_types_compatible_p", "__builtin_convertvector", "__builtin_bit_cast"}
_IGNORED = {"__extension__", "_Nonnull", "_Nullable", "_Null_unspecified"}
_OPENING, _CLOSING = ("LPAREN", "LBRACKET", "LBRACE"), ("RPAREN", "RBRACKET", "RBRACE")
_START = Token("SEMI", ";", 0, 0, "")


def plain_words(macros: Mapping[str, str]) -> set[str]:
    """The keywords of other dialects that are plain names in this one."""
    version = int(macros.get("__STDC_VERSION__", "0").rstrip("L"))
    strict = "__STRICT_ANSI__" in macros
    words = {"asm"} if strict else set()
    if version < 202311:
        words |= _C23_KEYWORDS | ({"typeof"} if strict else set())
    if version < 199901:
        words |= {"restrict", "inline"} if strict else {"restrict"}
    return words


def closing(tokens: list[Token], opening: int) -> int:
    """The index of the bracket that closes the one at `opening`."""
    depth = 0
    for at in range(opening, len(tokens)):
        depth += (tokens[at].type in _OPENING) - (tokens[at].type in _CLOSING)
        if depth == 0:
            return at
    return len(tokens) - 1


def ends_operand(token: Token) -> bool:
    return token.type in ("ID", "RBRACKET", "PLUSPLUS", "MINUSMINUS") or "_CONST" in token.type


class Translation:
    """What pycparser has no place for is kept beside the tokens."""

    def __init__(
        self, source: list[Token], plain: Container[str], is_typedef: Callable[[str], bool], is_function: bool
    ) -> None:
        self.tokens: list[Token] = []
        self.loop_offsets: dict[int, int] = {}  # For a keyword's token, where it starts in the user's file.
        self.end_offsets: dict[int, int] = {}  # For a `;` or `}`, where it ends.
        self.pragmas: dict[int, list[str]] = defaultdict(list)  # By the token that follows.
        self.attributes: dict[int, set[str]] = defaultdict(set)  # Likewise.
        self._plain, self._is_typedef = plain, is_typedef
        self._translate(source, is_function)

    def _translate(self, source: list[Token], is_function: bool) -> None:
        out, at, in_body = self.tokens, 0, False

        def emit(*pairs: tuple[str, str]) -> None:
            out.extend(replace(token, type=kind, value=value) for kind, value in pairs)

        while at < len(source):
            token = source[at]
            word, previous = token.value, out[-1] if out else _START
            at += 1
            in_body |= token.type == "LBRACE" and is_function
            if word.startswith(LOOP_MARK):
                self.loop_offsets[len(out)] = int(word.removeprefix(LOOP_MARK))
                if source[at + 1 : at + 2] and source[at].value.isdecimal():
                    source[at + 1] = replace(source[at + 1], lineno=int(source[at].value))
                    at += 1
            elif word.startswith(END_MARK):
                self.end_offsets.setdefault(len(out) - 1, int(word.removeprefix(END_MARK)))
            elif token.type == "PPPRAGMASTR":
                self.pragmas[len(out)].append(word.strip())
            elif token.type == "PPPRAGMA" or word in _IGNORED:
                pass
            elif word in ("__attribute__", "__attribute") or token.type == "ATTRIBUTE_BEGIN":
                ends = (i for i in range(at, len(source)) if source[i].type == "ATTRIBUTE_END")
                last = next(ends, at) if token.type == "ATTRIBUTE_BEGIN" else closing(source, at)
                self.attributes[len(out)] |= {item.value.strip("_") for item in source[at:last]}
                at = last + 1
            elif word in self._plain:
                emit(("ID", word))
            elif word in ("asm", "__asm", "__asm__"):
                first = at
                at = closing(source, next((i for i in range(at, len(source)) if source[i].type == "LPAREN"), at)) + 1
                if in_body and not ends_operand(previous):
                    # Operands and labels stay in sight, as if their addresses were taken.
                    names = [item.value for item in source[first:at] if item.type == "ID" and item.value[:2] != "__"]
                    emit(("ID", ASSEMBLY))
                    for name in names:
                        if not self._is_typedef(name):
                            emit(("COMMA", ","), ("AND", "&"), ("ID", name))
                else:
                    self.attributes[len(out)].add("alias")
            elif word in _GNU_KEYWORDS:
                emit(_GNU_KEYWORDS[word])
            elif word == "auto" and "constexpr" in self._plain:
                emit(("REGISTER", "register"))
            elif word in _TYPE_TAKING:
                at = closing(source, at) + 1
                emit(("ID", UNKNOWN))
            elif word == "__label__":
                emit(("INT", "int"))
            elif word in ("__real__", "__imag__", "__real", "__imag") or (
                word == "&&" and not ends_operand(previous) and previous.value[-1] not in ')}"'
            ):
                emit(("ID", UNKNOWN), ("PLUS", "+"))
            elif word == "*" and previous.type == "GOTO":
                out.pop()
                emit(("ID", UNKNOWN), ("PLUS", "+"))
            elif word == ":" and previous.type == "CONDOP":
                emit(("ID", SAME_AS_CONDITION), ("COLON", ":"))
            elif word == "..." and previous.type not in ("COMMA", "LPAREN"):
                emit(("COMMA", ",")) if self._open_case_range() else emit(("PLUS", "+"), ("ID", UNKNOWN), ("PLUS", "+"))
                if out[-1].type == "COMMA":
                    colon = next((i for i in range(at, len(source)) if source[i].type == "COLON"), at)
                    source.insert(colon, replace(token, type="RPAREN", value=")"))
            elif token.type == "ID" and "_CONST" in previous.type:
                out[-1] = replace(previous, type="ID", value=UNKNOWN)  # A suffix such as f16 or i.
            else:
                if word in ";,=" and previous.type == "ID" and len(out) > 1 and out[-2].type == "REGISTER":
                    out.insert(-1, replace(previous, type="INT", value="int"))
                if word == "(" and len(out) == 1 and previous.type == "ID" and not self._is_typedef(previous.value):
                    out.insert(0, replace(previous, type="INT", value="int"))
                out.append(token)

    def _open_case_range(self) -> bool:
        """Turns `case A` into `case RANGE(A`, unless the dots are in a designator."""
        tokens = self.tokens
        start = next((at for at in reversed(range(len(tokens))) if tokens[at].type in ("CASE", "LBRACKET")), None)
        if start is None or tokens[start].type != "CASE":
            return False
        opening = (("ID", CASE_RANGE), ("LPAREN", "("))
        tokens[start + 1 : start + 1] = [replace(tokens[start], type=kind, value=value) for kind, value in opening]
        return True
