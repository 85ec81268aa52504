"""Plans the outermost loops that can run on the GPU."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from polyvec.commands.nests import nest_of
from polyvec.commands.planner import Planned, Planner
from polyvec.commands.report import LoopReport
from polyvec.frontend.checks import Probe, expansions
from polyvec.frontend.loops import FoundLoop, Program, Readable
from polyvec.ir.budget import budgeted
from polyvec.ir.source import Refusal
from polyvec.plan.branches import branchings
from polyvec.plan.candidate import Candidate
from polyvec.plan.cuda.host import Offload, Wishes
from polyvec.plan.cuda.loops import offloaded
from polyvec.plan.cuda.nests.launching import offloaded_nest
from polyvec.plan.original import original_cost
from polyvec.plan.plans import Plan
from polyvec.transform.nests.reading import has_inner_loop
from polyvec.transform.renaming import Renamed

USUAL_CYCLES = 0.5  # For an innermost iteration of a nest that the CPU's planner has not costed.


def readable(found: FoundLoop) -> Readable:
    assert isinstance(found.content, Readable)
    return found.content


class Versions:
    """`chosen` holds the plans for the CPU."""

    def __init__(
        self, program: Program, planner: Planner, reports: dict[FoundLoop, LoopReport], chosen: dict[FoundLoop, Planned]
    ) -> None:
        self.program, self.planner, self.reports, self.chosen = program, planner, reports, chosen
        self.wishes = Wishes(planner.options.force, planner.options.cuda_single_block, planner.options.renaming)
        self.offloads: dict[FoundLoop, Offload] = {}
        self.why_not: dict[FoundLoop, str] = {}
        self.inside: dict[FoundLoop | None, list[FoundLoop]] = defaultdict(list)  # None has the outermost loops.
        for found in reports:
            self.inside[found.parent if found.parent in reports else None].append(found)
        loops = [found for found in reports if isinstance(found.content, Readable) and not planner.unsupported]
        probes = [Probe(loop.extent.start, loop.extent.line, loop.macros) for loop in map(readable, loops)]
        checkable = expansions(program.compiler, program.source, probes)
        self.usable = {found for found in loops if readable(found).extent.start in checkable}
        for found in self.inside[None]:
            self._plan(found)

    def is_covered(self, found: FoundLoop) -> bool:
        """Whether its plan for the CPU takes the place of the loops in it."""
        return found in self.chosen and self.chosen[found].covers_inner_loops

    def members(self, found: FoundLoop) -> Iterator[FoundLoop]:
        """The loops in it that have a version for the GPU."""
        for inner in self.inside[found]:
            yield from [inner] if inner in self.offloads else self.members(inner)

    def by_piece(self, plan: object) -> dict[int, Offload]:
        """Where the CPU splits the range, each of its pieces gets the GPU's version in front."""
        offloads = {}
        for at, piece in enumerate(plan.pieces if isinstance(plan, Plan) and plan.splits else ()):
            with suppress(Refusal):
                offloads[at] = self._beside(*piece)
        return offloads

    def _plan(self, found: FoundLoop) -> None:
        if found in self.usable:
            try:
                with budgeted():
                    self.offloads[found] = self._whole(found)
                return
            except Exception as error:  # A bug must cost only this loop.
                self.why_not[found] = Refusal.of(error).reason
        for inner in () if self.is_covered(found) else self.inside[found]:
            self._plan(inner)

    def _whole(self, found: FoundLoop) -> Offload:
        region, pipeline = readable(found).region, self.planner.pipeline
        if region.vector_bytes:
            raise Refusal("it uses intrinsics")
        plan = self.chosen[found].plan if found in self.chosen else None
        if isinstance(plan, Plan) and not plan.splits:
            return self._beside(*plan.pieces[0])
        if has_inner_loop(region):
            report = self.reports[found]
            as_nest = report.candidates and not isinstance(plan, Plan) and self.planner.options.branches == "auto"
            cycles = report.candidates[report.chosen][1] if as_nest else USUAL_CYCLES
            return offloaded_nest(nest_of(readable(found)), cycles, self.wishes.force)
        loop, renamed = pipeline.prepared(pipeline.counted(region))
        cycles = plan.cost if plan else original_cost(loop, self.planner.machine)
        return offloaded(loop, renamed, cycles, (), self.wishes)

    def _beside(self, candidate: Candidate, renamed: Renamed) -> Offload:
        """The GPU's version of a plan for the CPU, with a vote for each of its tests on a whole group."""
        loop, strategy = candidate.schedule.loop, self.planner.options.branches
        branching = (
            candidate.branching if strategy == "auto" else branchings(loop, self.planner.machine, strategy, False)[0]
        )
        return offloaded(loop, renamed, candidate.cost / loop.granule, branching.tests, self.wishes)
