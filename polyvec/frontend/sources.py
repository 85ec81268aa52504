"""The text behind the preprocessor's output, as it is written: another build may read it differently."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from polyvec.frontend.syntax import Syntax
from polyvec.frontend.text import SourceText, system_name
from polyvec.frontend.tokens import RawToken
from polyvec.frontend.unit import Chunk
from polyvec.ir.source import Refusal


class Sources:
    """The user's file, and its headers."""

    def __init__(self, source: SourceText) -> None:
        self._headers: dict[str, SourceText | None] = {source.name: source.unexpanded or source}

    def source_of(self, file: str) -> SourceText | None:
        """The text that a file name in the preprocessor's output stands for, unless #line gets in the way."""
        if file not in self._headers:
            path = Path(system_name(file))
            self._headers[file] = SourceText.read(path) if path.is_file() else None
        source = self._headers[file]
        return None if source is None or source.renumberings or source.has_trigraphs else source

    def text_of(self, syntax: Syntax, first: int, last: int) -> tuple[SourceText, int, int]:
        """The lines that hold a range of tokens, as a range of bytes."""
        start, end = syntax.position(first), syntax.position(last)
        source = self.source_of(start.file)
        if source is None or start.file != end.file or end.line > len(source.line_starts):
            raise Refusal("it depends on text that #line directives or trigraphs hide", start)
        return source, source.line_starts[start.line - 1], source.logical_line_end(end.line)


class FunctionText:
    def __init__(self, source: SourceText, chunk: Chunk) -> None:
        self.source = source
        start, end = chunk.boundary, chunk.after or len(source.text)
        # Up to where another build could end the function.
        self._span = start, max([end, *(group[-1].end for group in source.groups_from(start, end))])

    @cached_property
    def tokens(self) -> list[RawToken]:
        return [token for token in self.source.between(*self._span) if not token.directive]

    @cached_property
    def offsets(self) -> dict[str, list[int]]:
        """Where each token stands."""
        found = defaultdict(list)
        for token in self.tokens:
            found[token.text].append(token.start)
        return found

    @cached_property
    def conditional_text(self) -> str:
        """The function's conditional groups, which another build may see differently."""
        if self.source.unexpanded:  # That text serves one build only.
            return ""
        texts, end = [], 0
        for group in self.source.groups_from(*self._span):
            if group[0].start >= end:
                end = group[-1].start
                texts.append(self.source.text[group[0].end : end])
        return " ".join(texts)

    def hidden_words(self, pattern: str) -> set[str]:
        return set(re.findall(pattern, self.conditional_text))
