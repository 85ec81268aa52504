"""The preprocessor's output, split into top-level declarations, with the macros that were defined on the way."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from typing import NamedTuple

from polyvec.frontend.text import END_MARK
from polyvec.frontend.tokens import DIGRAPHS, LITERAL, RAW_STRING, WORD, quoted
from polyvec.ir.errors import InputError

MAX_PREPROCESSED_BYTES = 256 << 20

_LINE_MARKER = re.compile(r'# *(?:line )?(\d+) "((?:\\.|[^"\\])*)"(.*)')
_DEFINITION = re.compile(r"#(define|undef) +([\w$]+)(.*)")
_STRUCTURE = re.compile(rf"[{{}};]|#.*|{LITERAL}")
_UNUSUAL = re.compile(
    rf"(?<![\w$])(?:(?P<kind>u8|[uUL]|){RAW_STRING}|(?P<number>\d[\w.]*+(?:'\w[\w.]*+)+))|<[<%:]|[%:]>|#.*|{LITERAL}"
)
_NOISE = re.compile(rf"^#.*|{END_MARK}\d+", re.MULTILINE)
_LEADING = re.compile(rf"(?:\s++|#.*+|{END_MARK}(\d+))*")
_TRAILING = re.compile(rf"\s*{END_MARK}(\d+)")
_RECORD_HEAD = re.compile(r"\b(?:struct|union|enum)\s*__attribute__\s*\(\([^*]*\)\)$")
_OLD_STYLE_HEAD = re.compile(r"\w\s*\(\s*\w+(?:\s*,\s*\w+)*\s*\)\s*(?!__attribute|__asm)[A-Za-z_]")


class Place(NamedTuple):
    """A line marker: from `offset` on, the text is from this line of this file."""

    offset: int
    line: int
    file: str
    system: bool
    depth: int  # Of inclusion.


class Macro(NamedTuple):
    offset: int
    body: str | None  # None for #undef.
    system: bool


@dataclass(eq=False)
class Chunk:
    """One top-level declaration, or one function definition."""

    start: int
    end: int
    body: int | None  # Where a function's body starts.
    boundary: int  # An offset in the user's file, at file scope, that comes before it.
    after: int | None  # Where it ends in the user's file, unless a macro ends it.


@lru_cache(1024)
def unescaped(literal: str) -> str:
    return re.sub(r"\\([0-7]{1,3}|.)", lambda c: chr(int(c[1], 8)) if c[1].isdigit() else c[1], literal)


@lru_cache(4096)
def _distinct_words(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(WORD.findall(text)))


def require_small(size: int) -> None:
    if size > MAX_PREPROCESSED_BYTES:
        raise InputError(f"once preprocessed, the file is larger than the limit of {MAX_PREPROCESSED_BYTES >> 20} MiB")


def _respelled(text: str) -> str:
    """The same program on the same lines, with no raw strings, digit separators or digraphs."""
    is_clang = "\n#define __clang__ " in text  # It prints a raw string's line breaks a second time, after it.

    def usual(found: re.Match[str]) -> str:
        if found["raw"] is not None:
            return found["kind"] + quoted(found["raw"]) + "\n" * (0 if is_clang else found["raw"].count("\n"))
        return found[0].replace("'", "") if found["number"] else DIGRAPHS.get(found[0], found[0])

    suspect = any(sign in text for sign in ('R"', *DIGRAPHS)) or re.search(r"'(?<=[\da-fA-F]')[\da-fA-F]", text)
    return _UNUSUAL.sub(usual, text) if suspect else text


class Unit:
    def __init__(self, text: str) -> None:
        require_small(len(text))
        self.text = _respelled(text)
        self.places = [Place(0, 1, "", False, 0)]
        self.macros: dict[str, list[Macro]] = defaultdict(list)
        self.pragmas: list[str] = []
        self.includes: set[str] = set()
        self.chunks: list[Chunk] = []
        self._split()
        self.macros = dict(self.macros)

    def _split(self) -> None:
        start, depth, body = 0, 0, None
        for found in _STRUCTURE.finditer(self.text):
            token = found[0]
            if token[0] == "#":
                self._directive(token, found.end() + 1)
            elif token == "{":
                if depth == 0:
                    head = _NOISE.sub("", self.text[start : found.start()]).strip()
                    if not head:
                        start, body = self._old_style_start(start), found.start()
                    elif head.endswith(")") and "=" not in head and not _RECORD_HEAD.search(head):
                        body = found.start()
                depth += 1
            elif token in ";}":
                depth -= token == "}"
                if depth == 0 and (token == ";" or body is not None):
                    self._add_chunk(start, found.end(), body)
                    start, body = found.end(), None

    def _old_style_start(self, start: int) -> int:
        """Takes back the chunks that were really the head and the parameters of a K&R definition."""
        while self.chunks and self.chunks[-1].body is None:
            chunk = self.chunks.pop()
            start = chunk.start
            if _OLD_STYLE_HEAD.search(_NOISE.sub("", self.text[start : chunk.end])):
                break
        return start

    def _add_chunk(self, start: int, end: int, body: int | None) -> None:
        leading = _LEADING.match(self.text, start)
        assert leading
        boundary = int(leading[1]) if leading[1] else self.chunks[-1].boundary if self.chunks else 0
        trailing = _TRAILING.match(self.text, end)
        self.chunks.append(Chunk(leading.end(), end, body, boundary, int(trailing[1]) if trailing else None))

    def _directive(self, line: str, after: int) -> None:
        if found := _DEFINITION.match(line):
            body = found[3] if found[1] == "define" else None
            self.macros[found[2]].append(Macro(after, body, self.places[-1].system))
        elif found := _LINE_MARKER.match(line):
            file, flags = unescaped(found[2]), found[3].split()
            system = ("3" in flags and not file.startswith("<command")) or file == "<built-in>"
            depth = self.places[-1].depth + ("1" in flags) - ("2" in flags)
            self.places.append(Place(after, int(found[1]), file, system, depth))
            if "1" in flags:
                self.includes.add(file)
        elif line.startswith("#pragma") and not self.places[-1].system:
            self.pragmas.append(line)

    def place(self, offset: int) -> Place:
        marker = self.places[bisect_left(self.places, offset + 1, key=lambda place: place.offset) - 1]
        newlines = bisect_left(self._newlines, offset) - bisect_left(self._newlines, marker.offset)
        return marker._replace(offset=offset, line=marker.line + newlines)

    @cached_property
    def _newlines(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def _index(self, chunks: Iterable[Chunk]) -> dict[str, list[Chunk]]:
        index = defaultdict(list)
        for chunk in chunks:
            for word in set(WORD.findall(self.text, chunk.start, chunk.body or chunk.end)):
                index[word].append(chunk)
        return dict(index)

    @cached_property
    def mentions(self) -> dict[str, list[Chunk]]:
        """For each word, the chunks that have it outside a function body."""
        return self._index(self.chunks)

    @cached_property
    def typedef_mentions(self) -> dict[str, list[Chunk]]:
        return self._index(chunk for chunk in self.mentions.get("typedef", ()) if chunk.body is None)

    @cached_property
    def predefined(self) -> dict[str, str]:
        """The macros that the compiler itself defines."""
        first_file = next((p.offset for p in self.places if p.file.startswith("<command")), len(self.text))
        early = ((name, found[0]) for name, found in self.macros.items() if found[0].offset < first_file)
        return {name: macro.body.strip() for name, macro in early if macro.body is not None}

    @cached_property
    def has_intrinsics(self) -> bool:
        """Whether the compiler's own x86 headers are included."""
        return "__SSE2__" in self.predefined and any(p.system and p.file.endswith("/xmmintrin.h") for p in self.places)

    @cached_property
    def own_intrinsics(self) -> dict[str, bool]:
        """Names like x86 intrinsics that the user defines, as code for an older CPU does, and whether as macros."""
        if any(name.endswith("/immintrin.h") for name in self.includes):
            return {}
        declared = (name for name in self.mentions if name.startswith("_mm"))
        macros = (name for name in self.macros if name.startswith("_mm") and not self.is_system_macro(name))
        functions = (name for name in declared if not any(self.place(c.start).system for c in self.mentions[name]))
        return dict.fromkeys(sorted(functions), False) | dict.fromkeys(macros, True)

    @cached_property
    def prefix(self) -> str:
        """A prefix that no name in the unit has, in either case."""
        candidates = (f"pv{number or ''}_" for number in count())
        return next(p for p in candidates if not re.search(rf"\b{p}|\b{p.upper()}", self.text))

    def expansion_words(self, names: Iterable[str]) -> dict[str, None]:
        """The names, and every word that their definitions can bring in, in order of discovery."""
        found = dict.fromkeys(names)
        pending = list(found)
        while pending:
            for macro in self.macros.get(pending.pop(), ()):
                fresh = [word for word in _distinct_words(macro.body or "") if word not in found]
                found.update(dict.fromkeys(fresh))
                pending += fresh
        return found

    def is_system_macro(self, name: str) -> bool:
        return name in self.macros and all(macro.system for macro in self.macros[name] if macro.body is not None)
