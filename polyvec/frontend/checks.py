"""What a region's IR assumes about types and macros, in a form that a later build can test at no cost."""

import itertools
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from polyvec.frontend.compiler import Compiler
from polyvec.frontend.text import WORD, RawToken, SourceText
from polyvec.frontend.unit import Unit
from polyvec.ir.source import InputError, Refusal


class Check(NamedTuple):
    kind: Literal["type", "size", "offset", "value"]
    subject: str  # An expression; for an offset, the struct and the member, with a comma between.
    expected: str


@dataclass
class MacroUses:
    """Uses of the user's macros, as written. System macros are hidden while they are expanded for comparison."""

    texts: dict[str, None] = field(default_factory=dict)
    hidden: dict[str, None] = field(default_factory=dict)
    words: dict[str, None] = field(default_factory=dict)  # Everything that the expansions can contain.

    def add(self, unit: Unit, source: SourceText, start: int, end: int) -> None:
        """Records what the meaning of a stretch of source depends on."""
        tokens = source.between(start, end)
        for token in tokens:
            if token.directive not in ("", "pragma", "error", "warning", "else", "endif", *_TESTS):
                raise Refusal(f"it has a #{token.directive} directive in it")
        tested = [word for token in tokens if token.directive in _TESTS for word in _tested(token)]
        code = [token for token in tokens if not token.directive]
        reached = unit.expansion_words([*tested, *(token.text for token in code if token.kind == "word")])
        used = list(_invocations(code, unit))
        self.add_names(unit, tested + ["NDEBUG"] * ("assert" in reached))
        self.texts.update(dict.fromkeys(used))
        self.words.update(reached)
        expanded = unit.expansion_words(word for text in used for word in WORD.findall(text))
        if "__COUNTER__" in expanded or "_Pragma" in expanded:
            raise Refusal("it uses a macro that has an effect each time it is expanded")
        self.hidden.update(dict.fromkeys(word for word in expanded if _hideable(unit, word)))

    def add_names(self, unit: Unit, names: Iterable[str]) -> None:
        self.texts.update(dict.fromkeys(name for name in names if not _has_header_macro(unit, name)))

    def add_enclosing(self, unit: Unit, source: SourceText, offset: int) -> None:
        """Records the tests that decide whether the text at the offset is compiled."""
        for group in source.groups:
            if group[0].start < offset < group[-1].start:
                self.add_names(unit, (word for token in group if token.start < offset for word in _tested(token)))


_TESTS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef")


def _tested(directive: RawToken) -> list[str]:
    return [word for word in directive.words[1:] if word != "defined" and not word.startswith(("__has_", "__is_"))]


def _has_header_macro(unit: Unit, name: str) -> bool:
    return unit.is_system_macro(name) and name not in unit.predefined


def _hideable(unit: Unit, name: str) -> bool:
    """Compilers spell system macros differently, and warn when a reserved one is undefined."""
    return unit.is_system_macro(name) and not name.startswith("__")


def _invocations(tokens: Sequence[RawToken], unit: Unit) -> Iterable[str]:
    at = 0
    while at < len(tokens):
        first, name = at, tokens[at].text
        at += 1
        if name not in unit.macros or unit.is_system_macro(name):
            continue
        depth = 0
        while at < len(tokens) and (depth or tokens[at].text == "("):
            depth += (tokens[at].text == "(") - (tokens[at].text == ")")
            at += 1
        use = tokens[first:at]
        if depth:
            raise Refusal(f"the arguments of the macro {name} are split by a directive")
        yield name + "".join(" " * (a.end < b.start) + b.text for a, b in itertools.pairwise(use))


def hiding(names: Iterable[str], lines: list[str]) -> list[str]:
    """The lines, with these macros undefined for their duration."""
    names = list(names)
    before = [line for name in names for line in (f'#pragma push_macro("{name}")', f"#undef {name}")]
    return [*before, *lines, *(f'#pragma pop_macro("{name}")' for name in names)]


class Probe(NamedTuple):
    offset: int
    line: int
    uses: MacroUses


def expansions(compiler: Compiler, source: SourceText, probes: Sequence[Probe]) -> dict[int, dict[str, str]]:
    """By offset, the string literal that each use expands to there. An offset is missing if that is unknown."""
    found: dict[int, dict[str, str]] = {probe.offset: {} for probe in probes if not probe.uses.texts}
    wanted = [probe for probe in probes if probe.uses.texts]
    insertions = [(source.body_start, "#define __PV_Q(x) #x\n#define __PV_T(x) __PV_Q(x)\n#line 1\n")]
    for probe in wanted:
        marks = " ".join(f"__pv_probe_{probe.offset} __PV_T(({text}))" for text in probe.uses.texts)
        lines = hiding(probe.uses.hidden, [f"#line {probe.line}", marks])
        insertions.append((probe.offset, "\n".join(["", *lines, f"#line {probe.line}", ""])))
    with suppress(InputError):
        output = compiler.preprocess(source.with_insertions(insertions), Path(source.path)) if wanted else ""
        literals: dict[int, list[str]] = {}
        for match in re.finditer(r'__pv_probe_(\d+)\s+(?:#.*\s+)*("(?:\\.|[^"\\])*")', output):
            literals.setdefault(int(match[1]), []).append(match[2])
        for probe in wanted:
            if len(literals.get(probe.offset, ())) == len(probe.uses.texts):
                found[probe.offset] = dict(zip(probe.uses.texts, literals[probe.offset], strict=True))
    return found
