"""What a region's IR assumes about types and macros, in a form that a later build can test at no cost."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from polyvec.frontend.compiler import Compiler
from polyvec.frontend.text import SourceText
from polyvec.frontend.tokens import LITERAL, WORD, RawToken
from polyvec.frontend.unit import Unit
from polyvec.ir.source import InputError, Refusal


class Check(NamedTuple):
    kind: Literal["type", "size", "offset", "value"]
    subject: str  # An expression; for an offset, the struct and the member, with a comma between.
    expected: str


@dataclass
class MacroUses:
    """What the text of a loop depends on. System macros are hidden while the user's are expanded for comparison."""

    texts: dict[str, None] = field(default_factory=dict)  # Uses of the user's macros, as written.
    tests: dict[str, None] = field(default_factory=dict)  # Conditions for #if, which must keep their outcomes.
    hidden: dict[str, None] = field(default_factory=dict)
    words: dict[str, None] = field(default_factory=dict)  # Everything that the expansions can contain.

    def add(self, unit: Unit, source: SourceText, start: int, end: int) -> None:
        """Records what the meaning of a stretch of source depends on."""
        tokens = source.between(start, end)
        for token in tokens:
            if token.directive not in ("", "pragma", "error", "warning", "else", "endif", *_TESTS):
                raise Refusal(f"it has a #{token.directive} directive in it")
        self.add_tests(tokens)
        code = [token for token in tokens if not token.directive]
        tested = (word for token in tokens if token.directive in _TESTS for word in token.words[1:])
        reached = unit.expansion_words([*tested, *(token.text for token in code if token.kind == "word")])
        used = list(invocations(code, unit))
        # A name that the file defines only in another build must not become a macro.
        dormant = [word for word in reached if word in source.defined_names and word not in unit.macros]
        self.tests.update(dict.fromkeys(f"defined {name}" for name in dormant + ["NDEBUG"] * ("assert" in reached)))
        self.texts.update(dict.fromkeys(used))
        self.words.update(reached)
        expanded = unit.expansion_words(word for text in used for word in WORD.findall(text))
        if "__COUNTER__" in expanded or "_Pragma" in expanded:
            raise Refusal("it uses a macro that has an effect each time it is expanded")
        self.hidden.update(dict.fromkeys(word for word in expanded if _hideable(unit, word)))

    def add_tests(self, tokens: Iterable[RawToken]) -> None:
        for token in tokens:
            if token.directive in _TESTS:
                words = token.words
                self.tests[f"defined {words[1]}" if words[0].endswith("def") and words[1:] else token.operand] = None

    def add_enclosing(self, source: SourceText, offset: int) -> None:
        """Records the tests that decide whether the text at the offset is compiled."""
        for group in source.groups_around(offset):
            if not source.is_include_guard(group):
                self.add_tests(token for token in group if token.start < offset)


_TESTS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef")


def _hideable(unit: Unit, name: str) -> bool:
    """Compilers spell system macros differently, and warn when a reserved one is undefined."""
    return (unit.is_system_macro(name) and not name.startswith("__")) or (
        name.startswith("_mm") and name not in unit.macros  # A function here may be a macro elsewhere.
    )


def invocation_end(tokens: Sequence[RawToken], name: int) -> int | None:
    """The index after a macro's name and the parentheses that follow it; None if these do not close."""
    at, depth = name + 1, 0
    while at < len(tokens) and (depth or tokens[at].text == "("):
        depth += (tokens[at].text == "(") - (tokens[at].text == ")")
        at += 1
    return None if depth else at


def invocations(tokens: Sequence[RawToken], unit: Unit) -> Iterable[str]:
    at = 0
    while at < len(tokens):
        first, name = at, tokens[at].text
        at += 1
        if name not in unit.macros or unit.is_system_macro(name):
            continue
        if not (end := invocation_end(tokens, first)):
            raise Refusal(f"the arguments of the macro {name} are split by a directive")
        use, at = tokens[first:end], end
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


class Expanded(NamedTuple):
    texts: dict[str, str]  # The string literal that each use expands to.
    tests: dict[str, bool]


def expansions(compiler: Compiler, source: SourceText, probes: Sequence[Probe]) -> dict[int, Expanded]:
    """What the preprocessor makes of each probe, by offset. An offset is missing if that is unknown."""
    wanted = [probe for probe in probes if probe.uses.texts or probe.uses.tests]
    insertions = [(source.body_start, "#define __PV_Q(x) #x\n#define __PV_T(x) __PV_Q(x)\n#line 1\n")]
    for offset, line, uses in wanted:
        mark = f"__pv_probe_{offset}"
        lines = hiding(uses.hidden, [f"#line {line}", " ".join(f"{mark} __PV_T(({text}))" for text in uses.texts)])
        lines += [f'#if {test}\n{mark} "1"\n#else\n{mark} "0"\n#endif' for test in uses.tests]
        insertions.append((offset, "\n".join(["", *lines, f"#line {line}", ""])))
    literals: dict[int, list[str]] = {probe.offset: [] for probe in probes}
    try:
        output = compiler.preprocess(source.with_insertions(insertions), source.path) if wanted else ""
    except InputError:
        if wanted[1:]:  # One loop's test may be an error outside its group, which must not cost the others.
            half = len(probes) // 2
            return expansions(compiler, source, probes[:half]) | expansions(compiler, source, probes[half:])
        output = ""
    for match in re.finditer(rf"__pv_probe_(\d+)\s+(?:#.*\s+)*({LITERAL})", output):
        literals[int(match[1])].append(match[2])
    found = {}
    for offset, _, uses in probes:
        texts, outcomes = literals[offset][: len(uses.texts)], literals[offset][len(uses.texts) :]
        if len(literals[offset]) == len(uses.texts) + len(uses.tests):
            tests = {test: outcome == '"1"' for test, outcome in zip(uses.tests, outcomes, strict=True)}
            found[offset] = Expanded(dict(zip(uses.texts, texts, strict=True)), tests)
    return found
