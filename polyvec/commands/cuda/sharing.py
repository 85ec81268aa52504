"""Decides which loops share their data on the GPU: neighbours, and those of a time loop."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from polyvec.commands.cuda.stages import Stages, without_cpu_plan
from polyvec.commands.cuda.versions import Versions, readable
from polyvec.commands.planner import Planned, Planner
from polyvec.commands.report import LoopReport
from polyvec.frontend.loops import FoundLoop, Program
from polyvec.frontend.neighbours import follows, stands_in_block
from polyvec.ir.source import Refusal
from polyvec.plan.cuda.program import Sharing
from polyvec.plan.cuda.residency import Inner, opening


def offload(
    program: Program, planner: Planner, reports: dict[FoundLoop, LoopReport], chosen: dict[FoundLoop, Planned]
) -> Stages:
    """Changes `chosen`, which holds the plans for the CPU, and the reasons in `reports`."""
    versions = Versions(program, planner, reports, chosen)
    stages = Stages(versions)
    _Sharer(versions, stages).share(versions.inside[None])
    for found, reason in versions.why_not.items():
        stages.say_why_not(found, reason)
    return stages


class _Sharer:
    def __init__(self, versions: Versions, stages: Stages) -> None:
        self.versions, self.stages, self.offloads, self.chosen = versions, stages, versions.offloads, versions.chosen

    def share(self, siblings: Sequence[FoundLoop]) -> None:
        for run in self._runs(siblings):
            first = run[0]
            if run[1:]:
                # How many of the loops need no more than what the first copies in.
                uses = sum(self.offloads[found].bases <= self.offloads[first].bases for found in run)
                self.stages.reside(first, run[-1], Sharing.NEIGHBOURS, uses)
                for found in run:
                    self.stages.attach(found, Sharing.NEIGHBOURS, "its arrays stay there for its neighbours")
            elif first in self.offloads or self.versions.is_covered(first):
                self.stages.attach(first, Sharing.ALONE)
            elif self._yields_to_inner_loops(first) and not self._as_time_loop(first):
                self.share(self.versions.inside[first])

    def _runs(self, siblings: Sequence[FoundLoop]) -> Iterator[list[FoundLoop]]:
        program, run = self.versions.program, list(siblings[:1])
        for pair in pairwise(siblings):
            large = all(found in self.offloads and not self.offloads[found].too_small for found in pair)
            if large and stands_in_block(program, readable(run[0])) and follows(program, *map(readable, pair)):
                run.append(pair[1])
            else:
                yield run
                run = [pair[1]]
        yield from [run] * bool(run)

    def _tree(self, found: FoundLoop) -> Inner:
        if found in self.offloads:
            return Inner(found.position, self.offloads[found])
        if any(self.versions.members(found)) and not self._yields_to_inner_loops(found):
            raise Refusal("a nest in it has a plan for the CPU")
        return Inner(found.position, None, list(map(self._tree, self.versions.inside[found])))

    def _yields_to_inner_loops(self, found: FoundLoop) -> bool:
        """The CPU's plan for a whole nest leaves no iterations to the loops in it, so only --force drops it."""
        versions = self.versions
        if found in self.chosen and versions.wishes.force and any(versions.members(found)):
            del self.chosen[found]
            for loop in (found, *readable(found).inner):
                if loop not in self.chosen and loop in versions.reports:
                    versions.reports[loop].reason = "the loops in it are planned one by one"
        return found not in self.chosen

    def _as_time_loop(self, found: FoundLoop) -> bool:
        versions, members = self.versions, list(self.versions.members(found))
        too_small = all(self.offloads[member].too_small for member in members)
        if found not in versions.usable or readable(found).region.vector_bytes or too_small:
            return False
        loop, link = readable(found), self.stages.link(Sharing.REPEATED)
        try:
            if loop.pragma:  # At a barrier, other threads expect to see what this one has stored.
                raise Refusal(f"it has #pragma {loop.pragma}")
            stage = opening(loop.region, self._tree(found).inner, link, versions.planner.pipeline.counted)
        except Refusal as refusal:
            versions.why_not[found] += f"; arrays go back after each loop in it, since {refusal.reason}"
            return False
        except Exception as error:  # A bug must cost only this loop.
            versions.why_not[found] = Refusal.of(error).reason
            return False
        del versions.why_not[found]
        self.stages.reside(found, found, Sharing.ALONE, 0)  # Its stage turns sharing on, if its checks pass.
        description = "arrays stay on the GPU from one step to the next"
        self.chosen[found] = without_cpu_plan(found, stage, description=description)
        remark = "its arrays stay there between the steps of the loop around it"
        for member in members:
            self.stages.attach(member, Sharing.REPEATED, remark)
        return True
