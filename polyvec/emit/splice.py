"""Puts generated code in front of the user's loops. The loops themselves, and all other bytes, stay."""

import re
from collections.abc import Iterator, Sequence

from polyvec.emit.original import Edit
from polyvec.emit.prelude import Prelude
from polyvec.emit.wrapping import LoopWriter, Rewrite, clashes
from polyvec.frontend.checks import hiding
from polyvec.frontend.loops import Program
from polyvec.frontend.text import SourceText
from polyvec.frontend.tokens import quoted
from polyvec.ir.budget import budgeted


def spliced(source: SourceText, edits: Sequence[Edit]) -> bytes:
    """Edits at one offset keep their order."""
    return (source.edited(sorted(edits, key=lambda edit: edit[:2])) if edits else source.text).encode("latin-1")


def splicing(
    program: Program, rewrites: Sequence[Rewrite], prelude: Prelude, declarations: Sequence[str] = ()
) -> list[Edit]:
    """`declarations` are seen by every build."""
    source, unit = program.source, program.unit
    if not rewrites:
        return []
    each = []
    for rewrite in rewrites:
        with budgeted():
            each.append(list(LoopWriter(program, rewrite, prelude).edits()))
    # Where loops end at one offset, the innermost is closed first, and before any next loop is opened.
    edits = [own[-1] for own in reversed(each)] + [edit for own in each for edit in own[:-1]]
    definitions = prelude.lines(any(name.endswith("mm_malloc.h") for name in unit.includes)) + list(declarations)
    definitions = [text for line in definitions for text in _clear_of_own_intrinsics(program, line)]
    at = max(rewrites[0].loop.boundary, source.body_start)
    if (source.unexpanded or source).renumberings and source.renumberings[0].start < at:
        at = source.body_start
    lines = hiding(clashes(program, definitions), definitions)
    start = source.body_start
    edits.append((start, start, f"#line 1 {quoted(source.name)}\n"))
    edits.append((at, at, "\n".join([""] * (at > start) + [*lines, f"#line {source.presumed_line(at)}", ""])))
    edits += _renumbered_groups(program, [at, *(rewrite.loop.extent.start for rewrite in rewrites)])
    return [(first, last, re.sub(r"\r\n?|\n", source.newline, text)) for first, last, text in edits]


def _clear_of_own_intrinsics(program: Program, line: str) -> list[str]:
    """The compiler's header must not meet the user's definitions of what it declares."""
    if line != "#include <immintrin.h>":
        return [line]
    own, prefix = program.unit.own_intrinsics, program.unit.prefix
    return hiding(
        own, [*(f"#define {name} {prefix}{name[1:]}" for name, is_macro in own.items() if not is_macro), line]
    )


def _renumbered_groups(program: Program, offsets: Sequence[int]) -> Iterator[Edit]:
    """A build that skips a group skips our #line too, yet counts our lines. That matters if __LINE__ is used later."""
    source = program.source
    ends = {d for at in offsets for group in source.groups_around(at) for d in group if d.start > at}
    if ends and not source.renumberings:
        later = (
            token.text for token in source.between(min(d.start for d in ends), len(source.text)) if token.kind == "word"
        )
        reached = program.unit.expansion_words(later)
        if "__LINE__" in reached or "assert" in reached:
            yield from ((d.end, d.end, f"\n#line {source.line_of(d.end) + 1}") for d in ends)
