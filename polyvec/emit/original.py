"""The edits to a rewritten loop's own header, and the copy of the loop that runs between turns."""

import re
from collections.abc import Iterable, Iterator

from polyvec.frontend.extent import Extent
from polyvec.frontend.loops import Program
from polyvec.plan.frame import WAIT

Edit = tuple[int, int, str]  # A range of bytes and what stands there instead.
MAX_COLUMN = 4096  # Up to which a loop keeps its column. GCC counts no further.


class Original:
    def __init__(self, program: Program, extent: Extent) -> None:
        self.source, self.extent, self._wait = program.source, extent, program.unit.prefix + WAIT.data.name

    @property
    def column(self) -> str:
        before = self.source.text[self.source.line_start(self.extent.start) : self.extent.start]
        return re.sub(r"[^\t]", " ", before[:MAX_COLUMN])

    def without_initializer(self) -> Edit:
        """Blanks keep the columns of the rest of the header."""
        start, end = self.extent.initializer
        return start, end, re.sub(r"[^\t\r\n]", " ", self.source.text[start:end])

    def counting_down(self) -> Iterator[Edit]:
        """Makes the original stop after `wait` iterations, which leaves that variable at -1."""
        (start, end), wait = self.extent.condition, self._wait
        if self.extent.tests_last:
            yield from ((start, start, "("), (end, end, f") && {wait}--"))
        elif self.source.between(start, end):
            yield from ((start, start, f"{wait}-- && ("), (end, end, ")"))
        else:
            yield start, start, f"{wait}--"

    def copy(self, more: Iterable[Edit] = ()) -> str:
        """Just as it stands in the output, but for `more` edits within the loop."""
        text, at = self.source.text, self.extent.start
        pieces = [f"#line {self.extent.line}\n", self.column]
        for start, end, new in sorted([self.without_initializer(), *self.counting_down(), *more], key=lambda e: e[:2]):
            pieces += [text[at:start], new]
            at = end
        return re.sub(r"\r\n?|\n", self.source.newline, "".join(pieces) + text[at : self.extent.end])
