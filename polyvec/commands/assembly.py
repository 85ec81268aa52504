"""Makes the output from the loops' plans. A loop for which that fails is left out, and stays as it is."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain
from typing import NamedTuple

from polyvec.commands.planner import Planned, Planner
from polyvec.commands.profiles import line_openings
from polyvec.commands.report import LoopReport
from polyvec.emit.counters import counter_lines
from polyvec.emit.original import Edit
from polyvec.emit.prelude import Prelude
from polyvec.emit.splice import splicing
from polyvec.emit.wrapping import Framing, Rewrite
from polyvec.frontend.checks import Probe, expansions
from polyvec.frontend.loops import FoundLoop, Program
from polyvec.ir.source import Refusal

MAX_GENERATED_BYTES = 1 << 20  # For one loop.

_Group = list[FoundLoop]


class Assembly(NamedTuple):
    reports: dict[FoundLoop, LoopReport]
    rewritten: dict[FoundLoop, Planned]
    edits: list[Edit]
    kernels: bytes


def assemble(
    program: Program, planner: Planner, reports: dict[FoundLoop, LoopReport], chosen: dict[FoundLoop, Planned]
) -> Assembly:
    """Loops share the prelude and data on the GPU, so after a failure all is made again without the culprits."""

    def attempt(groups: Iterable[_Group]) -> Assembly:
        own = {found: copy(reports[found]) for found in chain(*groups)}
        return _assembled(program, planner, own, {found: chosen[found] for found in own if found in chosen})

    try:
        return attempt([list(reports)])
    except OSError:
        raise
    except Exception as error:
        groups = _nests(reports) if planner.options.target == "cuda" else [[found] for found in chosen]
        culprits = dict(_culprits(groups, error, attempt))
    for found, refusal in culprits.items():
        reports[found].reason = refusal.reason
        for inner in chosen[found].loop.inner if found in chosen and chosen[found].covers_inner_loops else ():
            if inner in reports:
                reports[inner].reason = "it was planned with the loop around it, which stays"
    rest = attempt([[found for found in reports if found not in culprits]])
    return rest._replace(reports=reports | rest.reports)


def _nests(loops: Iterable[FoundLoop]) -> list[_Group]:
    """The GPU's code for a loop refers to that for the loops in it."""
    nests = defaultdict(list)
    for found in loops:
        outermost = found
        while outermost.parent:
            outermost = outermost.parent
        nests[outermost].append(found)
    return list(nests.values())


def _culprits(
    groups: Sequence[_Group], error: Exception, attempt: Callable[[Sequence[_Group]], object]
) -> Iterator[tuple[FoundLoop, Refusal]]:
    """By bisection. Together, the groups have raised the error."""
    halves, found = (groups[: len(groups) // 2], groups[len(groups) // 2 :]) if groups[1:] else (), False
    for half in halves:
        try:
            attempt(half)
        except Exception as own:
            found = True
            yield from _culprits(half, own, attempt)
    if not found:
        yield from dict.fromkeys(chain(*groups), Refusal.of(error)).items()


def _assembled(
    program: Program, planner: Planner, reports: dict[FoundLoop, LoopReport], chosen: dict[FoundLoop, Planned]
) -> Assembly:
    target, gpu = planner.options.target, None
    if target == "cuda":
        from polyvec.commands.cuda.sharing import offload  # Other targets need not load it.

        gpu = offload(program, planner, reports, chosen)
        chosen = {found: chosen[found] for found in reports if found in chosen}
    loops = [planned.loop for planned in chosen.values()]
    probes = [Probe(loop.extent.start, loop.extent.line, loop.macros) for loop in loops]
    probed = expansions(program.compiler, program.source, probes)
    rewrites = []
    for found, planned in list(chosen.items()):
        loop, lowered = planned.loop, planned.lowered
        if loop.extent.start in probed:
            framing = gpu.framings[found] if gpu else Framing()
            rewrites.append(Rewrite(loop, lowered, probed[loop.extent.start], framing))
            reports[found].rewritten, reports[found].plan = True, lowered.description
        else:
            del chosen[found]
            reports[found].reason = "its macros cannot be expanded outside it, so a later build could not check them"
    prelude = Prelude(program.unit.prefix, planner.machine, target == "openmp")
    if planner.recorder and planner.recorder.slots:
        prelude.counters = counter_lines(program.unit.prefix, line_openings(program.source, planner.recorder))
    edits = splicing(program, rewrites, prelude, gpu.declarations if gpu else ())
    if any(start in probed and len(text) > MAX_GENERATED_BYTES for start, _, text in edits):
        raise Refusal(f"its vector code would be longer than {MAX_GENERATED_BYTES >> 20} MiB")
    return Assembly(reports, chosen, edits, gpu.kernels if gpu else b"")
