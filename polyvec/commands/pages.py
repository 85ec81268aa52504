"""Self-contained HTML pages, from the templates beside this file. Only Pygments and Graphviz write markup for them."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from polyvec.commands.excerpts import readable, source_lines
from polyvec.commands.files import write_atomically
from polyvec.commands.report import FileReport, Graph, LoopReport, counted, readable_position
from polyvec.ir.source import Position, cause_of

if TYPE_CHECKING:
    from polyvec.commands.rewrite import Result

MAX_EXCERPT = 40  # Lines of a loop.


class LoopView(NamedTuple):
    report: LoopReport
    lines: range  # Their numbers in its file.
    after: str  # Empty if it is unchanged.


@dataclass(frozen=True)
class FileView:
    """What a page shows of one file. Unlike a Result, it can be sent between processes."""

    report: FileReport
    loops: list[LoopView]
    texts: dict[str, list[str]]  # The lines of the file, and of each header that has one of its loops.

    @cached_property
    def verdicts(self) -> dict[tuple[str, int], list[tuple[int, LoopReport]]]:
        """By file and line, the loops there with their numbers."""
        found = defaultdict(list)
        for number, loop in enumerate(self.report.loops, 1):
            found[loop.position.file, loop.position.line].append((number, loop))
        return found


def file_view(result: "Result") -> FileView:
    name = str(result.program.source.path)
    texts = {file: source_lines(file) for file in dict.fromkeys([name, *(loop.position.file for loop in result.loops)])}
    after = dict(_rewritten_texts(result))
    loops = [
        LoopView(loop, _span(texts[loop.position.file], loop.position.line), after.get(loop.position, ""))
        for loop in result.loops
    ]
    return FileView(FileReport(name, result.loops, result.warnings), loops, texts)


def _rewritten_texts(result: "Result") -> Iterator[tuple[Position, str]]:
    source, edits = result.program.source, sorted(result.edits, key=lambda edit: edit[:2])
    for found, planned in result.planned.items():
        start, end = planned.loop.extent.start, planned.loop.extent.end
        before = source.text[source.line_start(start) : start]
        margin = before[: len(before) - len(before.lstrip())]
        inside = [edit for edit in edits if start <= edit[0] <= end]
        text = source.edited([(0, start, margin), *inside, (end, len(source.text), "")])
        lines = re.split(r"\r\n?|\n", readable(text.encode("latin-1")).expandtabs())
        shown = (line.removeprefix(margin.expandtabs()) for line in lines if not line.startswith("#line"))
        yield readable_position(found.position), "\n".join(shown)


def _span(lines: Sequence[str], first: int) -> range:
    """The loop's lines, going by their indentation, since a loop that was refused may not have been parsed."""

    def depth(number: int) -> int:
        return len(lines[number - 1].expandtabs()) - len(lines[number - 1].expandtabs().lstrip())

    last = first
    for number in range(first + 1, min(first + MAX_EXCERPT, len(lines) + 1)):
        text = lines[number - 1].strip()
        if text and text[0] != "#":
            if depth(number) < depth(first) or (depth(number) == depth(first) and text[0] not in "{}"):
                break
            last = number
    return range(first, min(last, len(lines)) + 1)


def write_page(path: Path, template: str, files: Sequence[FileView], **context: object) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import CLexer

    from polyvec.commands.drawing import drawn, names_of

    def highlighted(lines: Sequence[str]) -> list[Markup]:
        text = textwrap.dedent("\n".join(lines).expandtabs()) + "\n"
        return list(map(Markup, highlight(text, CLexer(stripnl=False), HtmlFormatter(nowrap=True)).split("\n")[:-1]))

    def picture(graph: Graph) -> str:
        try:
            return Markup(drawn(graph))
        except Exception as error:  # A bug must cost only this picture.
            return cause_of(error)

    environment = Environment(
        loader=PackageLoader("polyvec.commands"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"highlighted": highlighted, "drawn": picture, "counted": counted}
    environment.globals["names_of"] = names_of
    write_atomically(path, environment.get_template(template).render(files=files, **context).encode(errors="replace"))
