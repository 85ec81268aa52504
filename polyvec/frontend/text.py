"""The user's file before preprocessing. Text is Latin-1, so that an index is a byte offset."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from polyvec.frontend.tokens import BOM, RawToken, breaks_line, has_trigraphs, quoted, raw_tokens
from polyvec.ir.errors import InputError

LOOP_MARK, END_MARK = "__polyvec_loop_", "__polyvec_end_"
LOOP_KEYWORDS = ("for", "while", "do")
MAX_FILE_BYTES = 64 << 20


def system_name(name: str) -> str:
    """The name of a file in C text, as the operating system takes it."""
    return os.fsdecode(name.encode("latin-1"))


class SourceText:
    def __init__(self, path: Path, text: str, name: str | None = None) -> None:
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        self.path = path
        self.text = text
        self.name = os.fsencode(name or path).decode("latin-1")  # What __FILE__ gives.
        self.body_start = len(BOM) if text.startswith(BOM) else 0
        self.tokens = list(raw_tokens(text))
        self.directives = [token for token in self.tokens if token.kind == "directive"]
        self.unexpanded: SourceText | None = None  # The file as written, if this text serves one build only.

    @staticmethod
    def read(path: Path, name: str | None = None) -> "SourceText":
        try:
            with path.open("rb") as file:  # It may be a device that never ends.
                return SourceText(path, file.read(MAX_FILE_BYTES + 1).decode("latin-1"), name)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error

    @cached_property
    def newline(self) -> str:
        """A lone CR only if there is no other kind, since it would merge with an LF that follows."""
        found = re.search(r"\r?\n", self.text) or re.search(r"\r", self.text)
        return found[0] if found else "\n"

    @cached_property
    def has_trigraphs(self) -> bool:
        """If so, the tokens may not be those that the compiler sees."""
        return has_trigraphs(self.text)

    @cached_property
    def line_starts(self) -> list[int]:
        return [self.body_start, *(found.end() for found in re.finditer(r"\r\n?|\n", self.text))]

    def line_of(self, offset: int) -> int:
        return bisect_left(self.line_starts, offset + 1)

    def line_start(self, offset: int) -> int:
        return self.line_starts[self.line_of(offset) - 1]

    def logical_line_end(self, line: int) -> int:
        """Past the lines that comments, splices or parentheses join to this one. Clang prints them all as one."""
        tokens, depth = self.tokens, 0
        for at in range(self.token_at(self.line_starts[line - 1]), len(tokens) - 1):
            token, following = tokens[at : at + 2]
            depth = max(0, depth + (token.text == "(") - (token.text == ")"))
            ends = following.directive or (not depth and breaks_line(self.text[token.end : following.start]))
            if ends and self.line_of(following.start) > line:
                return token.end
        return len(self.text)

    def token_at(self, offset: int) -> int:
        """The index of the first token that starts at or after the offset."""
        return bisect_left(self.tokens, offset, key=lambda token: token.start)

    def between(self, start: int, end: int) -> list[RawToken]:
        return self.tokens[self.token_at(start) : self.token_at(end)]

    @cached_property
    def groups(self) -> list[list[RawToken]]:
        """The directives of each conditional group, from its #if to its #endif."""
        groups: list[list[RawToken]] = []
        unfinished: list[list[RawToken]] = []
        for token in self.directives:
            if token.directive.startswith("if"):
                groups.append([token])
                unfinished.append(groups[-1])
            elif token.directive.startswith(("el", "endif")) and unfinished:
                (unfinished.pop() if token.directive == "endif" else unfinished[-1]).append(token)
        return groups

    def groups_from(self, start: int, end: int) -> list[list[RawToken]]:
        """Those that open in this range."""
        first, last = (bisect_left(self.groups, at, key=lambda group: group[0].start) for at in (start, end))
        return self.groups[first:last]

    def groups_around(self, offset: int) -> list[list[RawToken]]:
        """Outermost first."""
        at, found = bisect_left(self.groups, offset, key=lambda group: group[0].start) - 1, []
        while at >= 0:
            found += [self.groups[at]] * (offset < self.groups[at][-1].start)
            at = self._outer_groups[at]
        return found[::-1]

    @cached_property
    def _outer_groups(self) -> list[int]:
        """For each group, the number of the one that it is in, or -1."""
        outer: list[int] = []
        for number, group in enumerate(self.groups):
            at = number - 1
            while at >= 0 and self.groups[at][-1].start < group[0].start:
                at = outer[at]
            outer.append(at)
        return outer

    def is_include_guard(self, group: list[RawToken]) -> bool:
        return (
            len(group) == 2
            and group[0] is self.tokens[0]
            and group[1] is self.tokens[-1]
            and self.tokens[1].directive == "define"
        )

    @cached_property
    def defined_names(self) -> set[str]:
        """Also those in groups that are skipped."""
        return {name for token in self.directives if token.directive == "define" for name in token.words[1:2]}

    @cached_property
    def renumberings(self) -> list[RawToken]:
        return [token for token in self.directives if token.directive == "line"]

    def presumed_line(self, offset: int) -> int:
        """What __LINE__ gives there, provided that each #line before it is compiled and has a plain number."""
        last = next((token for token in reversed(self.renumberings) if token.end <= offset), None)
        return self.line_of(offset) + (int(last.operand.split()[0]) - self.line_of(last.end) - 1 if last else 0)

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> str:
        """The text, with each range of bytes replaced. The ranges ascend."""
        pieces, done = [], 0
        for start, end, text in edits:
            pieces += [self.text[done:start], text]
            done = end
        return "".join([*pieces, self.text[done:]])

    def with_insertions(self, insertions: list[tuple[int, str]]) -> str:
        """The text under its own name, with other text inserted at ascending offsets."""
        naming = (0, self.body_start, f"#line 1 {quoted(self.name)}\n")
        return self.edited([naming, *((offset, offset, text) for offset, text in insertions)])

    def marked(self) -> str:
        """The text with a token that carries the offset before each loop keyword and at each statement boundary.

        Nothing is marked inside parentheses, where it could be a macro's argument. A loop's mark brings its line
        along, since Clang's output does not count the line breaks in comments, splices and macros' arguments.
        """
        marks: list[tuple[int, str]] = []
        depth, open_groups = 0, list[tuple[int, bool]]()  # The depth at each #if, and whether that is `#if 0`.
        at_boundary, directives_end = True, None
        for token in () if self.has_trigraphs else self.tokens:
            if name := token.directive:
                if name.startswith("if"):
                    open_groups.append((depth, token.operand == "0"))
                elif name.startswith(("el", "endif")) and open_groups:
                    before, never = open_groups.pop()
                    depth = before if never or name != "endif" else depth  # Such a group may hold prose.
                    open_groups += [(before, False)] * (name != "endif")
                at_boundary &= name != "pragma"
                directives_end = token.end
                continue
            if at_boundary and directives_end is not None:
                marks.append((token.start, f" {END_MARK}{directives_end} "))
            depth = max(0, depth + (token.text == "(") - (token.text == ")"))
            at_boundary, directives_end = depth == 0 and token.text in ";}", None
            if at_boundary:
                marks.append((token.end, f" {END_MARK}{token.end} "))
            elif depth == 0 and token.text in LOOP_KEYWORDS:
                marks.append((token.start, f" {LOOP_MARK}{token.start} __LINE__ "))
        return self.with_insertions(marks)
