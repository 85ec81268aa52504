"""The text around one rewritten loop: the checks of the build, the generated code, and the taking of turns."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from polyvec.emit.original import Edit, Original
from polyvec.emit.prelude import Prelude
from polyvec.emit.printer import Printer
from polyvec.frontend.checks import Check, Expanded, hiding
from polyvec.frontend.loops import Program, Readable
from polyvec.frontend.text import SourceText
from polyvec.frontend.tokens import WORD
from polyvec.plan.frame import FOREVER, PAUSE, WAIT
from polyvec.plan.guard import between_turns
from polyvec.plan.plans import Lowered

LINE_WIDTH = 110


@dataclass(frozen=True)
class Framing:
    """Text without line breaks: in front of a rewritten loop, between generated code and the original, and after."""

    before: str = ""
    between: str = ""
    after: str = ""


@dataclass(frozen=True)
class Rewrite:
    loop: Readable
    plan: Lowered
    expanded: Expanded
    framing: Framing = field(default_factory=Framing)


def clashes(program: Program, lines: Sequence[str]) -> list[str]:
    """The words of generated code that the file has made into macros."""
    code = (line for line in lines if not line.startswith(("#if", "#include", "/*")))
    words = dict.fromkeys(WORD.findall(re.sub(r'"(?:\\.|[^"\\])*"', "", "\n".join(code))))
    return [word for word in words if word in program.unit.macros and not word.startswith("_")]


def _indentation(source: SourceText, offset: int) -> str:
    found = re.compile(r"[ \t]*").match(source.text, source.line_start(offset))
    return found[0] if found else ""


class LoopWriter:
    def __init__(self, program: Program, rewrite: Rewrite, prelude: Prelude) -> None:
        self.program, self.source, self.prelude = program, program.source, prelude
        self.loop, self.plan, self.expanded = rewrite.loop, rewrite.plan, rewrite.expanded
        self.extent = rewrite.loop.extent
        self.framing, self.original = rewrite.framing, Original(program, self.extent)
        self.margin = _indentation(self.source, self.extent.start)
        inner = (
            _indentation(self.source, token.start) for token in self.source.between(self.extent.start, self.extent.end)
        )
        deeper = next((text for text in inner if len(text) > len(self.margin)), "")
        self.indent = deeper[len(self.margin) :] or ("\t" if "\t" in self.margin else "    ")
        c99 = int(program.unit.predefined.get("__STDC_VERSION__", "0").rstrip("L")) >= 199901
        self.printer = Printer(prelude, self.plan.names, self.indent, c99, program.semantics.math_errno)

    def edits(self) -> Iterator[Edit]:
        text, extent, name = self.source.text, self.extent, self.printer.name
        initializer = text[slice(*extent.initializer)]
        comment = self.plan.description.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
        # They keep the value of __LINE__ in the initializer.
        breaks = "\n" * (self.source.line_of(extent.initializer[0]) - self.source.line_of(extent.start))
        opening = (
            "{ " + f"{breaks}{initializer.lstrip(' ')}; " * bool(initializer.strip()) + f"/* polyvec: {comment} */"
        )
        if self.plan.resumes and not extent.returns:
            lines, closing = self._taking_turns()
            yield from self.original.counting_down() if not self._has_copy else ()
        else:
            lines, closing = self._if_fit(self._turn()), " }"
        if extent.returns:
            done, *result = map(name, self.loop.region.outcome)
            declared = [f"int {done} = 0;", *(f"{extent.returns} {variable} = {{0}};" for variable in result)]
            lines = [*declared, *lines, f"if ({done}) {' '.join(['return', *result])}; }} {{"]
            closing = "} "
        indented = [line if line.startswith("#") else self.margin + self.indent + line for line in lines]
        if self.source.unexpanded:  # In a debugger or a profiler, all of the code then belongs to the loop's line.
            indented = [text for line in indented for text in [f"#line {extent.line}"] * (line[:1] != "#") + [line]]
        indented += [self.margin + self.indent + self.framing.between] * bool(self.framing.between)
        opening = self.framing.before + opening
        yield extent.start, extent.start, "\n".join([opening, *indented, f"#line {extent.line}", self.original.column])
        yield self.original.without_initializer()
        yield extent.end, extent.end, closing + self.framing.after

    @property
    def _has_copy(self) -> bool:
        """Whether a copy of the loop runs between turns, so that the original needs no counter, which slows it."""
        return self.loop.copyable and self.loop.completes and self.framing == Framing()

    def _taking_turns(self) -> tuple[list[str], str]:
        """The lines in front of the original, and the text after it."""
        wait, pause = map(self.printer.name, (WAIT, PAUSE))
        forever = self.printer.expressions.text(FOREVER)
        between = self.printer.lines(between_turns(), frozenset([WAIT, PAUSE]))
        again = f"}} while ({f'{wait} == -1UL' if self.loop.completes else 1});"
        if not self._has_copy:
            opening = [f"{{ unsigned long {wait}, {pause} = 0; do {{", f"{wait} = {forever};"]
            return [*opening, *self._if_fit(self._turn()), *between], f" {again} }} }}"
        turn = [
            f"{wait} = {forever};",
            *self._turn(),
            f"if ({wait} == {forever}) break;",
            *between,
            self.original.copy(),
        ]
        turns = self._if_fit([f"{{ unsigned long {pause} = 0; do {{", *turn, f"{again} }}"])
        return [f"{{ unsigned long {wait} = {forever};", *turns, f"if ({wait} == {forever}) {{"], " } } }"

    def _turn(self) -> list[str]:
        macro = self.prelude.macro
        stages = []
        for stage in self.plan.stages:
            body = self.printer.lines(stage, frozenset([WAIT, PAUSE]))
            stages += ["do {", *(line if line.startswith("#") else self.indent + line for line in body), "} while (0);"]
        if any(self.prelude.prefix.upper() + "OFFSET" in line for line in stages):
            macro("OFFSET")
        code = self._provided([self._test(check) for check in self.loop.checks], stages)
        code = hiding(clashes(self.program, code), code)
        if self.expanded.texts:
            tests = [f"{macro('EXPANDS')}(({use}), {text})" for use, text in self.expanded.texts.items()]
            one_line = "__LINE__" in self.loop.macros.words
            header = (
                [f"#line {self.extent.line}", f"if ({' && '.join(tests)}) {{"] if one_line else self._opening(tests)
            )
            code = [*hiding(self.loop.macros.hidden, header), *code, "}"]
        return code

    def _if_fit(self, code: list[str]) -> list[str]:
        macro = self.prelude.macro
        needs = [f"defined {self.prelude.prefix.upper()}READY"]
        needs += [f"{'!' * (not holds)}({test})" for test, holds in self.expanded.tests.items()]
        if self.plan.reads_ahead:
            self.prelude.tests_sanitizers = True
            needs.append(f"!defined {self.prelude.prefix.upper()}SANITIZED")
        if self.plan.omits_errno:
            needs.append("defined __NO_MATH_ERRNO__")
        if self.loop.region.semantics.fast_math:
            needs.append("defined __FAST_MATH__")
        return [f"#if {' && '.join(needs)}", macro("BEGIN"), *code, macro("END"), "#endif"]

    def _test(self, check: Check) -> str:
        kind, subject, expected = check
        if kind == "type":
            return f"{self.prelude.macro('IS')}({subject}, {expected})"
        tested = (
            f"{self.prelude.macro('OFFSET')}({subject})"
            if kind == "offset"
            else f"sizeof({subject})"
            if kind == "size"
            else subject
        )
        return f"{tested} == {expected}"

    def _opening(self, tests: Sequence[str]) -> list[str]:
        text = " ".join(f"{test} &&".replace(" ", "\0") for test in tests).removesuffix("\0&&")
        wrapped = textwrap.wrap(
            f"if\0({text})\0{{", LINE_WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
        return [line.replace("\0", " ") for line in wrapped]

    def _provided(self, tests: Sequence[str], lines: list[str]) -> list[str]:
        if not tests:
            return lines
        return [*self._opening(tests), *(line if line.startswith("#") else self.indent + line for line in lines), "}"]
