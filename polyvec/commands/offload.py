"""--target cuda: puts a stage for the GPU in front of the CPU's plans, and decides which loops share their data."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import pairwise

from polyvec.commands.options import Options
from polyvec.commands.planner import Planned, Planner
from polyvec.commands.report import LoopReport
from polyvec.emit.cuda import Exported, cuda_source, declarations
from polyvec.emit.splice import Framing
from polyvec.frontend.checks import Probe, expansions
from polyvec.frontend.loops import FoundLoop, Program, Readable
from polyvec.frontend.neighbours import follows, stands_in_block
from polyvec.ir.budget import budgeted
from polyvec.ir.build import convert
from polyvec.ir.expr import Expr
from polyvec.ir.source import INTERNAL_ERROR, Refusal
from polyvec.ir.stmt import Block, Break, If
from polyvec.ir.types import BOOL, I32
from polyvec.plan.branches import branchings
from polyvec.plan.choice import Candidate
from polyvec.plan.cuda.host import Link, Offload, Wishes, settling
from polyvec.plan.cuda.loops import offloaded
from polyvec.plan.cuda.nests.launching import offloaded_nest
from polyvec.plan.cuda.program import MAX_WATCHES, WORDS, Session, Sharing, symbol
from polyvec.plan.cuda.residency import Inner, opening
from polyvec.plan.original import original_cost
from polyvec.plan.plans import Lowered, Plan
from polyvec.transform.nests.analysis import analysed
from polyvec.transform.nests.reading import has_inner_loop
from polyvec.transform.renaming import Renamed

USUAL_CYCLES = 0.5  # For an innermost iteration of a nest that the CPU's planner has not costed.
_NOTHING = Lowered([], {}, "", False, False, False)


def _readable(found: FoundLoop) -> Readable:
    assert isinstance(found.content, Readable)
    return found.content


class Offloader:
    """Changes `chosen`, which holds the plans for the CPU."""

    def __init__(
        self, program: Program, planner: Planner, reports: dict[FoundLoop, LoopReport], chosen: dict[FoundLoop, Planned]
    ) -> None:
        self.program, self.planner, self.reports, self.chosen = program, planner, reports, chosen
        options: Options = planner.options
        self.wishes = Wishes(options.force, options.cuda_single_block, options.renaming)
        self.prefix = program.unit.prefix
        # The two files link only if they come from the same run.
        identity = repr((version("polyvec"), options, program.source.text, program.unit.text))
        self.stem = f"{self.prefix}{hashlib.sha256(identity.encode()).hexdigest()[:8]}_"
        self.exported: list[Exported] = []
        self.framings: dict[FoundLoop, Framing] = defaultdict(Framing)
        self._offloads: dict[FoundLoop, Offload] = {}
        self._why_not: dict[FoundLoop, str] = {}
        readable = [found for found in reports if isinstance(found.content, Readable) and not planner.unsupported]
        probes = [Probe(loop.extent.start, loop.extent.line, loop.macros) for loop in map(_readable, readable)]
        checkable = expansions(program.compiler, program.source, probes)
        self._usable = {found for found in readable if _readable(found).extent.start in checkable}
        outermost = [found for found in reports if found.parent not in reports]
        for found in outermost:
            self._plan(found)
        self._share(outermost)
        for found, reason in self._why_not.items():
            self._note(found, reason)

    @property
    def declarations(self) -> list[str]:
        return declarations(self.stem, self.exported) if self.exported else []

    @property
    def kernels(self) -> bytes:
        return cuda_source(self.program.source.name, self.prefix, self.stem, self.exported, self.wishes.force)

    def _inside(self, parent: FoundLoop) -> list[FoundLoop]:
        return [found for found in self.reports if found.parent is parent]

    def _plan(self, found: FoundLoop) -> None:
        """The outermost loops that can run on the GPU."""
        if found in self._usable:
            try:
                with budgeted():
                    self._offloads[found] = self._whole(found)
                return
            except Exception as error:  # A bug must cost only this loop.
                self._why_not[found] = Refusal.of(error).reason
        if found not in self.chosen or not self.chosen[found].covers_inner_loops:
            for inner in self._inside(found):
                self._plan(inner)

    def _whole(self, found: FoundLoop) -> Offload:
        region, pipeline = _readable(found).region, self.planner.pipeline
        if region.vector_bytes:
            raise Refusal("it uses intrinsics")
        plan = self.chosen[found].plan if found in self.chosen else None
        if isinstance(plan, Plan) and not plan.splits:
            return self._beside(*plan.pieces[0])
        if has_inner_loop(region):
            readable, report = _readable(found), self.reports[found]
            if readable.pragma:
                raise Refusal(f"#pragma {readable.pragma} keeps the nest as it is")
            as_nest = report.candidates and not isinstance(plan, Plan) and self.planner.options.branches == "auto"
            cycles = report.candidates[report.chosen][1] if as_nest else USUAL_CYCLES
            return offloaded_nest(analysed(region, readable.set_anew), cycles, self.wishes.force)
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

    def _share(self, siblings: Sequence[FoundLoop]) -> None:
        for run in self._runs(siblings):
            first = run[0]
            if run[1:]:
                link = self._session(first, run[-1], Sharing.NEIGHBOURS, self._uses(run))
                for found in run:
                    self._attach(found, link, "its arrays stay there for its neighbours")
            elif first in self._offloads or (first in self.chosen and self.chosen[first].covers_inner_loops):
                self._attach(first, Link(self.stem))
            elif self._yields_to_inner_loops(first) and not self._as_time_loop(first):
                self._share(self._inside(first))

    def _runs(self, siblings: Sequence[FoundLoop]) -> Iterator[list[FoundLoop]]:
        run = list(siblings[:1])
        for before, found in pairwise(siblings):
            offloads = [self._offloads.get(before), self._offloads.get(found)]
            joins = all(offload and not offload.too_small for offload in offloads)
            if (
                joins
                and stands_in_block(self.program, _readable(run[0]))
                and follows(self.program, *map(_readable, (before, found)))
            ):
                run.append(found)
            else:
                yield run
                run = [found]
        yield from [run] * bool(run)

    def _uses(self, run: Sequence[FoundLoop]) -> int:
        """How many of the loops need no more than what the first copies in."""
        return sum(self._offloads[found].bases <= self._offloads[run[0]].bases for found in run)

    def _tree(self, found: FoundLoop) -> Inner:
        offload = self._offloads.get(found)
        if not offload and any(self._members(found)) and not self._yields_to_inner_loops(found):
            raise Refusal("a nest in it has a plan for the CPU")
        return Inner(found.position, offload, () if offload else list(map(self._tree, self._inside(found))))

    def _members(self, found: FoundLoop) -> Iterator[FoundLoop]:
        for inner in self._inside(found):
            yield from [inner] if inner in self._offloads else self._members(inner)

    def _yields_to_inner_loops(self, found: FoundLoop) -> bool:
        """The CPU's plan for a whole nest leaves no iterations to the loops in it, so only --force drops it."""
        if found in self.chosen and self.wishes.force and any(self._members(found)):
            del self.chosen[found]
            for loop in (found, *_readable(found).inner):
                if loop not in self.chosen and loop in self.reports:
                    self.reports[loop].reason = "the loops in it are planned one by one"
        return found not in self.chosen

    def _as_time_loop(self, found: FoundLoop) -> bool:
        members = list(self._members(found))
        if (
            found not in self._usable
            or _readable(found).region.vector_bytes
            or all(self._offloads[member].too_small for member in members)
        ):
            return False
        loop, link = _readable(found), Link(self.stem, self._words, Sharing.REPEATED)
        try:
            if loop.pragma:  # At a barrier, other threads expect to see what this one has stored.
                raise Refusal(f"it has #pragma {loop.pragma}")
            stage = opening(loop.region, self._tree(found).inner, link, self.planner.pipeline.counted)
        except Refusal as refusal:
            self._why_not[found] += f"; arrays go back after each loop in it, since {refusal.reason}"
            return False
        except Exception as error:  # A bug must cost only this loop.
            self._why_not[found] = Refusal.of(error).reason
            return False
        del self._why_not[found]
        self._session(found, found, Sharing.ALONE, 0)
        lowered = replace(_NOTHING, stages=[stage], description="arrays stay on the GPU from one step to the next")
        self.chosen[found] = Planned(loop, lowered, Plan("original", 0), covers_inner_loops=False)
        for member in members:
            self._attach(member, link, "its arrays stay there between the steps of the loop around it")
        return True

    @property
    def _words(self) -> Expr:
        return symbol(f"{self.prefix}session0", WORDS)  # No temporary of the printer ends like this.

    def _frame(self, found: FoundLoop, before: str = "", between: str = "", after: str = "") -> None:
        """Inside what is there already."""
        old = self.framings[found]
        self.framings[found] = Framing(old.before + before, old.between + between.strip(), after + old.after)

    def _session(self, first: FoundLoop, last: FoundLoop, sharing: Sharing, steps: int) -> Link:
        name, size = self._words.data.name, Session.WATCHES + 2 * MAX_WATCHES * (first is last)
        self._frame(first, before=f"{{ unsigned long {name}[{size}] = {{0, {sharing}, {steps}}}; ")
        self._frame(last, after=f" if ({name}[{Session.HELD}]) {self.stem}release({name}); }}")
        return Link(self.stem, self._words, sharing)

    def _attach(self, found: FoundLoop, link: Link, remark: str = "") -> None:
        loop = _readable(found)
        planned = self.chosen.get(found) or Planned(loop, _NOTHING, Plan("original", 0), covers_inner_loops=False)
        cpu, shares = planned.lowered, link.sharing != Sharing.ALONE
        offloads = {} if shares else self._by_piece(planned.plan)
        if not offloads and found in self._offloads:
            offloads = {0: self._offloads[found]}
        if not offloads:
            return
        self._why_not.pop(found, None)
        if not shares and all(offload.too_small for offload in offloads.values()):
            self._why_not[found] = "it is too short to repay a launch"
            return
        stages: list[Block] = []
        for at, stage in enumerate(cpu.stages or [()]):
            if offload := offloads.get(at):
                # Each further turn would decide, or copy all the data, again. But a piece of a range may recur.
                once = cpu.resumes and (offload.may_stop or offload is self._offloads.get(found))
                stages.append(self._stage(found, offload, link, once))
            stages += [settling(loop.region, link)] * (shares and at == 0) + [stage] * bool(stage)
        if shares:
            name = self._words.data.name
            self._frame(found, between=f"if ({name}[{Session.HELD}]) {self.stem}settle({name}); ")
        main = max(offloads.values(), key=lambda offload: len(offload.launcher.kernels))
        how = ", ".join([*["range split"] * (len(offloads) > 1), main.description])
        texts = f"GPU ({how}) {main.economy}", remark, f"otherwise {cpu.description or 'the original'}"
        lowered = replace(
            cpu,
            stages=stages,
            description="; ".join(filter(None, texts)),
            reads_ahead=cpu.reads_ahead or any(offload.reads_ahead for offload in offloads.values()),
            omits_errno=cpu.omits_errno or any(offload.omits_errno for offload in offloads.values()),
        )
        self.chosen[found] = replace(planned, lowered=lowered)

    def _by_piece(self, plan: object) -> dict[int, Offload]:
        """Where the CPU splits the range, each of its pieces gets the GPU's version in front."""
        offloads = {}
        for at, piece in enumerate(plan.pieces if isinstance(plan, Plan) and plan.splits else ()):
            with suppress(Refusal):
                offloads[at] = self._beside(*piece)
        return offloads

    def _stage(self, found: FoundLoop, offload: Offload, link: Link, once: bool) -> Block:
        number, (_, line, _) = len(self.exported) + 1, found.position
        name = f"{self.stem}loop{number}"
        self.exported.append(Exported(name, f"{found.position.file}:{line}", offload))
        if not once:
            return offload.stage(link, name)
        tried = symbol(f"{self.prefix}tried{number}", I32)
        self._frame(found, before=f"{{ int {tried.data.name} = 0; ", after=" }")
        return If(convert(tried, BOOL), (Break(),)), *offload.stage(link._replace(tried=tried), name)

    def _note(self, found: FoundLoop, reason: str) -> None:
        report = self.reports[found]
        if reason.startswith(INTERNAL_ERROR):
            report.reason = reason
            self.chosen.pop(found, None)
        elif planned := self.chosen.get(found):
            description = f"{planned.lowered.description}; not on the GPU: {reason}"
            self.chosen[found] = replace(planned, lowered=replace(planned.lowered, description=description))
        elif reason not in report.reason:
            report.reason += f"; not on the GPU: {reason}"
