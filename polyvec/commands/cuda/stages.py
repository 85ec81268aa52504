"""Adds the calls of OUT.cu to the CPU's plans, with the C text around them, and collects what OUT.cu holds."""

import hashlib
import re
from collections import defaultdict
from dataclasses import replace
from importlib.metadata import version

from polyvec.commands.cuda.versions import Versions, readable
from polyvec.commands.planner import Planned
from polyvec.emit.cuda import Exported, cuda_source, declarations
from polyvec.emit.wrapping import Framing
from polyvec.frontend.loops import FoundLoop
from polyvec.ir.build import convert
from polyvec.ir.source import INTERNAL_ERROR
from polyvec.ir.stmt import Block, Break, If
from polyvec.ir.types import BOOL, I32
from polyvec.plan.cuda.host import Link, Offload, settling
from polyvec.plan.cuda.program import MAX_WATCHES, WORDS, Residence, Sharing, symbol
from polyvec.plan.plans import Lowered, Plan


def without_cpu_plan(found: FoundLoop, *stages: Block, description: str = "") -> Planned:
    lowered = Lowered(list(stages), {}, description, False, False, False)
    return Planned(readable(found), lowered, Plan("original", 0), covers_inner_loops=False)


class Stages:
    """Changes the plans in `versions.chosen`."""

    def __init__(self, versions: Versions) -> None:
        self.versions, self.chosen, self.source = versions, versions.chosen, versions.program.source
        unit = versions.program.unit
        self.prefix = unit.prefix
        # The two files link only if they come from the same input. Line markers name a temporary folder.
        inputs = self.source.name, self.source.text, re.sub(r"(?m)^# \d.*", "", unit.text)
        identity = repr((version("polyvec"), versions.planner.options, inputs))
        self.stem = f"{self.prefix}{hashlib.sha256(identity.encode()).hexdigest()[:8]}_"
        self.framings: dict[FoundLoop, Framing] = defaultdict(Framing)
        self._exported: list[Exported] = []
        self._residence = f"{self.prefix}residence0"  # No temporary of the printer ends like this.

    @property
    def declarations(self) -> list[str]:
        return declarations(self.stem, self._exported) if self._exported else []

    @property
    def kernels(self) -> bytes:
        return cuda_source(self.source.name, self.prefix, self.stem, self._exported, self.versions.wishes.force)

    def link(self, sharing: Sharing) -> Link:
        if sharing == Sharing.ALONE:
            return Link(self.stem)
        return Link(self.stem, symbol(self._residence, WORDS), sharing)

    def reside(self, first: FoundLoop, last: FoundLoop, sharing: Sharing, steps: int) -> None:
        """Puts a residence around these loops and those between them."""
        name, size = self._residence, Residence.WATCHES + 2 * MAX_WATCHES * (first is last)
        self._frame(first, before=f"{{ unsigned long {name}[{size}] = {{0, {sharing}, {steps}}}; ")
        self._frame(last, after=f" {self._if_held('release')} }}")

    def attach(self, found: FoundLoop, sharing: Sharing, remark: str = "") -> None:
        versions, link, shares = self.versions, self.link(sharing), sharing != Sharing.ALONE
        planned, whole = self.chosen.get(found) or without_cpu_plan(found), versions.offloads.get(found)
        offloads = ({} if shares else versions.by_piece(planned.plan)) or ({0: whole} if whole else {})
        if not offloads:
            return
        versions.why_not.pop(found, None)
        if not shares and all(offload.too_small for offload in offloads.values()):
            versions.why_not[found] = "it is too short to repay a launch"
            return
        cpu, stages = planned.lowered, list[Block]()
        for at, stage in enumerate(cpu.stages or [()]):
            if offload := offloads.get(at):
                # Each further turn would decide, or copy all the data, again. But a piece of a range may recur.
                once = cpu.resumes and (offload.may_stop or offload is whole)
                stages.append(self._stage(found, offload, link, once))
            stages += [settling(planned.loop.region, link)] * (shares and at == 0) + [stage] * bool(stage)
        if shares:
            self._frame(found, between=self._if_held("settle"))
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

    def say_why_not(self, found: FoundLoop, reason: str) -> None:
        report = self.versions.reports[found]
        if reason.startswith(INTERNAL_ERROR):
            report.reason = reason
            self.chosen.pop(found, None)
        elif planned := self.chosen.get(found):
            description = f"{planned.lowered.description}; not on the GPU: {reason}"
            self.chosen[found] = replace(planned, lowered=replace(planned.lowered, description=description))
        elif reason not in report.reason:
            report.reason += f"; not on the GPU: {reason}"

    def _if_held(self, function: str) -> str:
        return f"if ({self._residence}[{Residence.HELD}]) {self.stem}{function}({self._residence});"

    def _frame(self, found: FoundLoop, before: str = "", between: str = "", after: str = "") -> None:
        """Inside what is there already."""
        old = self.framings[found]
        self.framings[found] = Framing(old.before + before, old.between + between, after + old.after)

    def _stage(self, found: FoundLoop, offload: Offload, link: Link, once: bool) -> Block:
        number, (file, line, _) = len(self._exported) + 1, found.position
        name = f"{self.stem}loop{number}"
        self._exported.append(Exported(name, f"{file}:{line}", offload))
        if not once:
            return offload.stage(link, name)
        tried = symbol(f"{self.prefix}tried{number}", I32)
        self._frame(found, before=f"{{ int {tried.data.name} = 0; ", after=" }")
        return If(convert(tried, BOOL), (Break(),)), *offload.stage(link._replace(tried=tried), name)
