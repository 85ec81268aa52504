"""The text of `polyvec explain`: notes in a compiler's form, with the source lines that they are about."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from polyvec.commands.report import LoopReport, counted
from polyvec.ir.source import Position

MAX_SHOWN = 200  # Characters of a line.


def readable(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")
    return data.decode("latin-1")


def source_lines(file: str) -> list[str]:
    """Empty for a name that only a #line directive gives."""
    path = Path(file)
    return re.split(r"\r\n?|\n", readable(path.read_bytes()).rstrip()) if os.path.isfile(path) else []


class Explainer:
    def __init__(self, with_plans: bool) -> None:
        self.with_plans = with_plans
        self._files: dict[str, list[str]] = {}

    def lines(self, loop: LoopReport) -> Iterator[str]:
        here = loop.position
        verdict = f"rewritten: {loop.plan}" if loop.rewritten else f"unchanged: {loop.reason}"
        yield f"{here}: {'remark' if loop.rewritten else 'note'}: loop in {loop.function} {verdict}"
        if not loop.rewritten:
            yield from self._obstacle(loop)
        if loop.cycles:
            found = f"{counted(loop.cycles, 'dependence cycle')} among {counted(loop.statements, 'statement')}"
            yield f"{here}: note: {found}, {counted(len(loop.renamings), 'renaming')}"
        for item in loop.conditions:
            yield f"{item['file']}:{item['line']}: note: '{item['text']}' is {item['class']}: {item['strategy']}"
        yield from (f"{here}: hint: {hint}" for hint in loop.hints)
        if self.with_plans and loop.candidates:
            yield "    cycles per iteration  plan"
            for number, (name, cost) in enumerate(loop.candidates):
                yield f"    {cost:20.2f}  {name}" + "  <- chosen" * (number == loop.chosen)

    def _obstacle(self, loop: LoopReport) -> Iterator[str]:
        culprit = loop.reason_at or loop.position
        if culprit[:2] != loop.position[:2]:
            yield f"{culprit}: note: this is what stops it"
        if loop.conflict:
            ends = loop.conflict.source, loop.conflict.sink
            for place in sorted({end.position for end in ends}):
                yield from self._excerpt(loop, place, [end.text for end in ends if end.position == place])
            yield f"{loop.conflict.sink.position}: note: {loop.conflict}"
        elif not loop.reason.startswith("it is part of"):
            yield from self._excerpt(loop, culprit, re.findall(r"^it calls (\w+),", loop.reason))

    def _excerpt(self, loop: LoopReport, place: Position, marked: Sequence[str]) -> Iterator[str]:
        if place.file not in self._files:
            self._files[place.file] = source_lines(place.file)
        for line in self._files[place.file][place.line - 1 : place.line]:
            start = len(line[: loop.position.column - 1].expandtabs()) if place[:2] == loop.position[:2] else 0
            line = "".join(c if c.isprintable() else "?" for c in line.expandtabs()[:MAX_SHOWN].rstrip())
            yield f"{place.line:5} | {line}"
            marks = [" "] * len(line)
            for text in marked:
                pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", text)))
                if found := re.compile(rf"(?<!\w){pattern}(?!\w)").search(line, start):
                    marks[found.start() : found.end()] = "^".ljust(len(found[0]), "~")
            if underline := "".join(marks).rstrip():
                yield f"{'':5} | {underline}"
