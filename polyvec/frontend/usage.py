"""Which functions of a unit are worth reading. Nothing here loads the parser."""

import re
from collections import defaultdict

from polyvec.frontend.tokens import WORD
from polyvec.frontend.unit import Chunk, Unit

WORK = re.compile(r"\bfor\s*\(|\bwhile\s*\((?!\s*0\s*\))|\b_mm(?:256)?_|\b__m(?:128|256)")  # A loop, or intrinsics.

_MARKER = re.compile(r'(?m)^(# \d+ "(.*)"(.*))')
_CALLED = re.compile(r"([\w$]+)[\s)]*\(")
_LOCAL = re.compile(r"\b(?:static|(?:__)?inline(?:__)?)\b")


def used_functions(unit: Unit, main_file: str) -> list[Chunk]:
    """All functions except the local ones from headers that nothing in use mentions."""
    local, pending = defaultdict(list), []
    for chunk in unit.chunks:
        head = unit.text[chunk.start : chunk.body or chunk.end]
        if chunk.body and _LOCAL.search(head) and unit.place(chunk.body).file != main_file:
            for name in _CALLED.findall(head):
                local[name].append(chunk)
        elif chunk.body or "=" in head or unit.place(chunk.start).file == main_file:
            pending.append(chunk)
    used = set()
    while pending:
        used.add(chunk := pending.pop())
        for word in WORD.findall(unit.text, chunk.body or chunk.start, chunk.end):
            pending += local.pop(word, ())
    return [chunk for chunk in unit.chunks if chunk.body and chunk in used]


def without_system_headers(preprocessed: str) -> str:
    """Their line markers stay."""
    pieces, kept, system = _MARKER.split(preprocessed), [], set()
    for marker, file, flags, text in zip(*[iter(pieces[1:])] * 4, strict=True):
        if flags.startswith(" 1 3"):  # The 3 alone is also given to a system macro's expansion in the user's file.
            system.add(file)
        kept += [marker, "\n" if file in system else text]
    return pieces[0] + "".join(kept)


def functions_with_work(unit: Unit, main_file: str) -> list[Chunk]:
    used = used_functions(unit, main_file)
    return [chunk for chunk in used if WORK.search(unit.text, chunk.start, chunk.end)]
