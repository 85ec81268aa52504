"""Finds what would unblock each unchanged loop. An option or a flag is named only after a trial with it succeeds."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from polyvec.commands.options import Options
from polyvec.commands.report import LoopReport
from polyvec.commands.rewrite import Result, rewrite_source
from polyvec.frontend.loops import Program
from polyvec.frontend.text import SourceText
from polyvec.ir.source import InputError

MAX_COMBINED = 3

_POINTER = re.compile(r"\w+(?:(?:->|\.)\w+)*")


class _Remedy(NamedTuple):
    name: str
    reason: str  # A pattern for the refusals that it may lift.
    apply: Callable[[Options], Options]


def _flag(flag: str, reason: str) -> _Remedy:
    return _Remedy(flag, reason, lambda options: replace(options, flags=(*options.flags, flag)))


def _remedies(options: Options, macros: dict[str, str]) -> Iterator[_Remedy]:
    yield _Remedy("--reassociate", "--reassociate", lambda options: replace(options, reassociate=True))
    yield _flag("-fno-math-errno", "errno")
    if "-fno-strict-aliasing" in options.flags:
        yield _flag("-fstrict-aliasing", "may be the same memory|which it may change")
    if options.target == "openmp":
        yield _Remedy("--target vector", "OpenMP|is estimated at", lambda options: replace(options, target="vector"))
    if not options.expand:
        yield _Remedy("`polyvec cc`", "comes? from a macro", lambda options: replace(options, expand=True))
    if "__x86_64__" in macros and "__AVX512F__" not in macros:
        level = "-march=x86-64-v4" if "__AVX2__" in macros else "-march=x86-64-v3"
        yield _flag(level, "is estimated at|wider|widen|neither SSE2")


def add_hints(result: Result, options: Options) -> None:
    program = result.program
    blocked = [loop for loop in result.loops if not loop.rewritten]
    remedies = list(_remedies(options, program.unit.predefined))
    source = program.source.unexpanded or program.source
    _try(source, replace(options, dump=False), remedies, [(loop, loop) for loop in blocked], ())
    for loop in blocked:
        loop.hints += _advice(loop, program)


def _key(loop: LoopReport) -> tuple[str, int]:
    return loop.position.file, loop.position.line  # Expanding a macro moves the columns.


def _try(
    source: SourceText,
    options: Options,
    remedies: Sequence[_Remedy],
    blocked: Sequence[tuple[LoopReport, LoopReport]],
    used: tuple[str, ...],
) -> None:
    """Each loop comes with its report under the remedies that are `used` so far."""
    for remedy in remedies if len(used) < MAX_COMBINED else ():
        tried = [(loop, now) for loop, now in blocked if not loop.hints and re.search(remedy.reason, now.reason)]
        if not tried:
            continue
        changed, names, still = remedy.apply(options), (*used, remedy.name), []
        with suppress(InputError):  # The compiler may not know the flag.
            outcomes = rewrite_source(source, changed, [loop for loop, _ in tried]).loops
            for loop, before in tried:
                same_line = [other for other in outcomes if _key(other) == _key(loop)]
                now = next((other for other in same_line if other.position == loop.position), None)
                now = now or next((other for other in same_line if other.rewritten), [*same_line, before][0])
                if now.rewritten:
                    loop.hints.append(f"with {' and '.join(names)} it is rewritten: {now.plan}")
                else:
                    still.append((loop, now))
        _try(source, changed, [other for other in remedies if other is not remedy], still, names)


def _advice(loop: LoopReport, program: Program) -> Iterator[str]:
    """Changes to the source, which cannot be tried."""
    unit = program.unit
    if found := re.search(r"it calls (\w+), whose definition polyvec cannot see", loop.reason):
        declarations = unit.mentions.get(found[1], ())
        if declarations and not any(unit.place(chunk.end).system for chunk in declarations):
            yield f"define {found[1]} in this file, or as static inline in a header, so that polyvec can read it"
    elif found := re.search(
        r"its bound depends on (.+), which it may change|may be the same memory as (.+)", loop.reason
    ):
        yield f"if the loop does not change {found[1] or found[2]}, copy it to a local variable before the loop"
    elif loop.conflict and loop.conflict.distance is None:
        pointers = dict.fromkeys(name for end in loop.conflict[:2] for name in _POINTER.findall(end.text)[:1])
        if len(pointers) == 2:
            yield f"if {' and '.join(pointers)} never overlap, restrict on the pointers removes this dependence"
    elif not loop.hints and len(loop.candidates) > 1:
        yield "--force takes the best plan in spite of its estimate, and `polyvec bench --force` measures it"
