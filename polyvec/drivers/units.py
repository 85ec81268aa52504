"""The C text of a library: the user's file, preprocessed, with a function for each loop and without other code."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from polyvec.drivers.wrapper import FRAME, Wrapper
from polyvec.emit.original import Edit, Original
from polyvec.emit.splice import spliced
from polyvec.frontend.loops import Program
from polyvec.frontend.tokens import WORD, quoted, raw_tokens
from polyvec.frontend.unit import Chunk, Unit
from polyvec.ir.source import Refusal

NATIVE = Path(__file__).parent / "native"

_MARK, _BODY = re.compile(r"__pv_mark_\d+"), re.compile(r"__pv_body_\d+_")
_ATTRIBUTE = re.compile(r"__attribute(?:__)?\s*\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)")
_CALLED = re.compile(r"([\w$]+)[\s)]*\(")
_NOT_NAMES = {"void", "char", "short", "int", "long", "float", "double", "unsigned", "const", "sizeof", "__typeof__"}


def marked(program: Program, rewriting: Sequence[Edit], wrappers: Sequence[Wrapper], counted: bool) -> str:
    """The file with each loop in a block behind its marker. With no edits, these are the original loops."""
    source = program.source
    edits = list(rewriting) or [(source.body_start, source.body_start, f"#line 1 {quoted(source.name)}\n")]
    for wrapper in wrappers:
        start, end = wrapper.loop.extent.start, wrapper.loop.extent.end
        own = next((k for k, edit in enumerate(edits) if edit[:2] == (start, start) and edit[2][:1] == "{"), None)
        if counted and own is not None and wrapper.loop.copyable:
            # The iterations of a copy of the loop are no more those of generated code than the original's are.
            original = Original(program, wrapper.loop.extent)
            edits[own] = start, start, edits[own][2].replace(original.copy(), original.copy(_counters([wrapper])))
        edits.insert(len(edits) if own is None else own, (start, start, f" {wrapper.marker} {{ "))
        edits.append((end, end, " }"))
        if counted and wrapper.loop.extent.returns:  # A whole function's body.
            edits.append((start, start, f"{FRAME}.trips++, {FRAME}.outer++;"))
    # A counter stands in front of a loop that starts at the same offset.
    return spliced(source, [*_counters(wrappers if counted else ()), *edits]).decode("latin-1")


def _counters(wrappers: Iterable[Wrapper]) -> list[Edit]:
    bodies = {at for wrapper in wrappers for at in wrapper.around.bodies}
    return [(at, at, f" if ({FRAME}.trips++, __pv_body_{at}_, 0) {{}} else ") for at in bodies]


def isolated(preprocessed: str, wrappers: Sequence[Wrapper]) -> str:
    """Functions that no loop can reach lose their bodies, so that they are neither compiled nor run."""
    unit = Unit(re.sub(r"(?m)^#(?:define|undef) .*", "", preprocessed))
    markers = {found[0]: found.end() for found in _MARK.finditer(unit.text)}
    functions = [chunk for chunk in unit.chunks if chunk.body]
    added: dict[Chunk, str] = defaultdict(str)
    for wrapper in wrappers:
        at = markers.get(wrapper.marker)
        if at is None:
            raise Refusal("this build leaves the loop out")
        function = next(chunk for chunk in functions if chunk.start < at < chunk.end)
        text = _block(unit, at, function.end)
        for outermost in wrapper.around.bodies[:1]:
            text = text.replace(f"__pv_body_{outermost}_", f"{FRAME}.outer++")
        added[function] += wrapper.function(text)
    reached = _reached(unit, functions, "".join(added.values()))
    pieces, done = [re.sub(r"(?s)/\*.*?\*/", "", (NATIVE / "frame.h").read_text())], 0
    for chunk in functions:
        body = unit.text[chunk.body : chunk.end] if chunk in reached else "{ __pv_left_out(); }"
        pieces += [unit.text[done : chunk.body], body, added.get(chunk, "")]
        if chunk in added or not unit.place(chunk.end).system:
            pieces.append(_line_marker(unit, chunk.end))
        done = chunk.end
    text = "".join([*pieces, unit.text[done:], "\n", *(wrapper.entry_point() for wrapper in wrappers)])
    return _BODY.sub("0", _MARK.sub("", text))


def _line_marker(unit: Unit, offset: int) -> str:
    place = unit.place(offset)
    return f"\n# {place.line} {quoted(place.file)}\n"


def _block(unit: Unit, start: int, limit: int) -> str:
    depth = 0
    for token in raw_tokens(unit.text[start:limit]):
        depth += (token.text == "{") - (token.text == "}")
        if token.text == "}" and not depth:
            break
    return _line_marker(unit, start) + unit.text[start : start + token.end]


def _reached(unit: Unit, functions: Sequence[Chunk], text: str) -> set[Chunk]:
    """A superset of the functions that the text calls by name, directly or not."""
    by_name = defaultdict(list)
    for chunk in functions:
        for name in set(_CALLED.findall(_ATTRIBUTE.sub("", unit.text[chunk.start : chunk.body]))) - _NOT_NAMES:
            by_name[name].append(chunk)
    reached, pending = set(), WORD.findall(text)
    while pending:
        for chunk in by_name.pop(pending.pop(), ()):
            reached.add(chunk)
            pending += WORD.findall(unit.text, chunk.start, chunk.end)
    return reached
