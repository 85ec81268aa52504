"""Brings the loops that stand in headers and macros into the text of the file, where they can be rewritten.

The new text holds for one set of flags only. It is taken only if the preprocessor makes the same tokens of it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from polyvec.frontend.checks import invocation_end
from polyvec.frontend.compiler import Compiler
from polyvec.frontend.flags import REPEATABLE
from polyvec.frontend.text import LOOP_KEYWORDS, SourceText, system_name
from polyvec.frontend.tokens import LITERAL, RawToken, quoted
from polyvec.frontend.unit import Unit
from polyvec.frontend.usage import WORK, functions_with_work, without_system_headers
from polyvec.ir.source import InputError, Refusal

_OPEN, _CLOSE = "__polyvec_open_", "__polyvec_close"
_NOT_CODE = re.compile(r"(?m)^#(?!pragma)(?:.*)|^#pragma (?:once|GCC system_header|clang system_header).*")
_TOKEN = re.compile(rf"{LITERAL}|[\w$]+|\S")
_INCLUDES = ("include", "include_next", "import")


@dataclass
class _Inclusion:
    """One reading of a file."""

    file: str
    system: bool = False
    inner: dict[int, "_Inclusion"] = field(default_factory=dict)  # By the last line of the #include.


def expanded(source: SourceText, compiler: Compiler) -> SourceText:
    """A text that means the same from any folder. Raises InputError if there is none, or the source is invalid."""
    compiler = replace(compiler, flags=(*compiler.flags, *REPEATABLE))
    spelled = system_name(source.name)
    truth = compiler.run([], ["-E", "-dD", f"./{spelled}" if spelled.startswith(("-", "@")) else spelled])
    wanted = _tokens(truth)
    for text in _candidates(source, compiler, Unit(without_system_headers(truth))):
        result = _with_text(source, text)
        with suppress(InputError):
            if _tokens(compiler.preprocess(result.with_insertions([]), source.path)) == wanted:
                result.unexpanded = source
                return result
    raise InputError("a copy of it in another folder does not preprocess to the same tokens")


def _candidates(source: SourceText, compiler: Compiler, unit: Unit) -> Iterator[str]:
    """The most useful first. Inlined headers also serve where a copy would find other headers than the file does."""
    files = set()
    for chunk in functions_with_work(unit, source.name):
        files |= {unit.place(found.start()).file for found in WORK.finditer(unit.text, chunk.start, chunk.end)}
    for inlines in (True, False) if files - {source.name} else (False, True):
        try:
            text = _inlined(source, _inclusions(unit, source.name)) if inlines else source.text
        except (Refusal, InputError):
            continue
        with suppress(InputError):
            if (opened := _with_macros_expanded(_with_text(source, text), compiler, unit)) != text:
                yield opened
        yield text


def _with_text(source: SourceText, text: str) -> SourceText:
    return SourceText(source.path, text, system_name(source.name))


def _tokens(preprocessed: str) -> list[str]:
    return _TOKEN.findall(_NOT_CODE.sub("", preprocessed))


def _inclusions(unit: Unit, name: str) -> _Inclusion:
    open_files = [_Inclusion(name)]
    for place in unit.places:
        if place.depth >= len(open_files):
            open_files.append(_Inclusion(place.file, place.system))
        elif 0 <= place.depth < len(open_files) - 1:
            finished = open_files.pop()
            if place.file == open_files[-1].file:  # Not so for a file that -include names.
                open_files[-1].inner[place.line - 1] = finished
    return open_files[0]


def _inlined(source: SourceText, inclusion: _Inclusion) -> str:
    """With the user's headers in place of their directives."""
    if source.renumberings:
        raise Refusal("it has #line directives")
    edits = []
    for token in source.directives:
        line = source.line_of(token.end)
        inner = inclusion.inner.get(line)
        if token.directive in _INCLUDES and inner and not inner.system:
            header = SourceText.read(Path(system_name(inner.file)))
            body = _inlined(header, inner)[header.body_start :]
            text = f"#line 1 {quoted(inner.file)}\n{body}\n\n#line {line + 1} {quoted(inclusion.file)}"
            edits.append((token.start, token.end, text))
        elif (token.directive in _INCLUDES and not inner) or _is_for_headers(token):
            edits.append((token.start, token.end, _line_breaks(source.text[token.start : token.end])))
    return source.edited(edits)


def _is_for_headers(token: RawToken) -> bool:
    return token.directive == "pragma" and token.words[-1] in ("once", "system_header")


def _line_breaks(text: str) -> str:
    return re.sub(r"[^\r\n]", "", text)


def _with_macros_expanded(source: SourceText, compiler: Compiler, unit: Unit) -> str:
    """Expands the uses of macros that hold a loop, its header or its end."""
    uses = dict(_macro_uses(source, unit))
    marks = [mark for start, end in uses.items() for mark in ((start, f" {_OPEN}{start} "), (end, f" {_CLOSE} "))]
    output = compiler.with_intrinsics_named(source.with_insertions(marks), source.path) if marks else ""
    edits = []
    for found in re.finditer(rf"(?s){_OPEN}(\d+)(.*?){_CLOSE}", output):
        start, text = int(found[1]), " ".join(line.strip() for line in _NOT_CODE.sub("", found[2]).split("\n"))
        if "#pragma" not in text and (WORK.search(text) or text.rstrip().endswith((";", "}"))):
            edits.append((start, uses[start], f" {text.strip()} {_line_breaks(source.text[start : uses[start]])}"))
    return source.edited(edits)


def _macro_uses(source: SourceText, unit: Unit) -> Iterator[tuple[int, int]]:
    """The ranges of the outermost uses of the user's macros that may expand to statements."""
    tokens, at = source.tokens, 0
    statements = {name for name, macros in unit.macros.items() if any(re.search("[;}]", m.body or "") for m in macros)}
    while at < len(tokens):
        end = invocation_end(tokens, at) if tokens[at].text in unit.macros else at + 1
        if end and tokens[at].text in unit.macros and not any(token.directive for token in tokens[at:end]):
            words = unit.expansion_words(token.text for token in tokens[at:end] if token.kind == "word")
            if not words.keys().isdisjoint([*LOOP_KEYWORDS, *statements]):
                yield tokens[at].start, tokens[end - 1].end
        at = end or at + 1
