"""A plan for a whole loop: one candidate for all of it, or one for each piece of its range."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from polyvec.ir.access import accesses
from polyvec.ir.build import TRUE
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Carried, Exit, Loop
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Block
from polyvec.ir.verify import verify_block
from polyvec.plan.candidate import Candidate, Settings
from polyvec.plan.choice import candidates
from polyvec.plan.cleanup import folded, without_unused
from polyvec.plan.frame import PAUSE, WAIT
from polyvec.transform.recurrences import Reduction, Scan
from polyvec.transform.renaming import Renamed
from polyvec.transform.schedule import Blocked, Schedule, Serial, site_of, tasks_of
from polyvec.transform.updates import as_choice, as_linear

REQUIRED_RATIO = 0.85  # A plan must beat the original by more than the cost model's error.


@dataclass(frozen=True)
class Lowered:
    stages: list[Block]
    names: dict[Expr, str]
    description: str
    resumes: bool
    reads_ahead: bool
    omits_errno: bool


@dataclass
class Piece:
    """What planning found for a loop, or for one piece of its range."""

    original: float = 0  # The cost of a scalar iteration, if planning got that far.
    renamed: Renamed | None = None
    candidates: list[Candidate] = field(default_factory=list)
    refusal: Refusal | None = None  # What stands in the way, even if some candidate works around it.

    def consider(self, schedule: Schedule, settings: Settings) -> None:
        serial = next((step for step in schedule.steps if isinstance(step, Serial)), None)
        if serial and not self.refusal:
            reason = serial.reason.reason + _way_out(schedule.loop, serial, settings)
            self.refusal = Blocked(reason, serial.reason.position, serial.reason.link)
        try:
            self.candidates += candidates(schedule, settings, self.original)
        except Refusal as refusal:
            self.refusal = self.refusal or refusal
        self.candidates.sort(key=lambda candidate: candidate.cost)


def _way_out(loop: Loop, serial: Serial, settings: Settings) -> str:
    for task in serial.tasks:
        if isinstance(task, Carried) and len(task.initial) == 1:
            linear = as_linear(task.value, task.variable)
            if linear and task.variable.type.kind == "float" and not loop.region.semantics.reassociate:
                return " (--reassociate would let polyvec reorder its roundings)"
            if settings.target == "openmp" and (
                linear or as_choice(task.value, task.variable) or task.variable.type.kind == "pointer"
            ):
                return " (OpenMP simd cannot express a scan or a compaction well; --target vector can)"
    return ""


@dataclass(frozen=True)
class Plan:
    """With no pieces, the original loop."""

    name: str
    cost: float
    pieces: Sequence[tuple[Candidate, Renamed]] = ()
    splits: bool = False

    def lowered(self) -> Lowered:
        names: dict[Expr, str] = {}
        stages = [candidate.build(names) for candidate, _ in self.pieces]
        resumes = any(stage.resumes for stage in stages)
        blocks = [folded(without_unused(stage.block, [WAIT, PAUSE] * resumes), names) for stage in stages]
        for block in blocks:
            verify_block(block)
        features = [self.name, *dict.fromkeys(feature for piece in self.pieces for feature in _features(*piece))]
        features += ["overlap checked at run time"] * any(stage.checks_overlap for stage in stages)
        loops = [candidate.schedule.loop for candidate, _ in self.pieces]
        calls = any(node.op == "call" for loop in loops for node in walk(loop.roots()))
        omits_errno = calls and not loops[0].region.semantics.math_errno
        return Lowered(
            blocks, names, "; ".join(features), resumes, any(stage.reads_ahead for stage in stages), omits_errno
        )


def ranked(whole: Piece, pieces: Sequence[Piece], settings: Settings) -> list[Plan]:
    original = whole.original or max((piece.original for piece in pieces), default=0)
    granule = whole.candidates[0].schedule.loop.granule if whole.candidates else 1
    plans = [Plan(c.name, c.cost, [(c, whole.renamed)]) for c in whole.candidates if whole.renamed]
    best = [
        (piece.candidates[0], piece.renamed)
        for piece in pieces
        if piece.renamed
        and piece.candidates
        and (settings.force or piece.candidates[0].cost < piece.original * REQUIRED_RATIO)
    ]
    if any(candidate.cost for candidate, _ in best):
        # The lengths of the pieces are unknown, so each counts the same.
        cost = (sum(candidate.cost for candidate, _ in best) + original * (len(pieces) - len(best))) / len(pieces)
        split = Plan(f"range split in {len(pieces)}, {max(best, key=lambda b: b[0].cost)[0].name}", cost, best, True)
        plans = [split] if settings.branches == "wccv" else [*plans, split]
    return sorted(
        [*plans, Plan("original", original * granule)],
        key=lambda plan: plan.cost * (1 if plan.pieces else REQUIRED_RATIO),
    )


def _features(candidate: Candidate, renamed: Renamed) -> list[str]:
    loop = candidate.schedule.loop
    features = [f"{kind} of {site.text}" for kind, site in renamed.renamings]
    features += [f"{loop.granule} unrolled copies rerolled"] * (loop.granule > 1)
    for step in candidate.schedule.steps:
        if isinstance(step, Reduction | Scan):
            features.append(f"{step.name} in {step.carried[0].site.text}")
        elif isinstance(step, Serial):
            features.append(f"{site_of(tasks_of(step)[-1]).text} stays sequential")
        elif isinstance(step, Exit):
            features.append("early exit" if step.kind == "end" else "rare cases left to the original")
    return features if loop.region.vector_bytes else features + _access_kinds(loop)


def _access_kinds(loop: Loop) -> list[str]:
    kinds = []
    for access in accesses(loop):
        if access.address.op == "packed":
            kinds.append("compaction" if access.writes else "expansion")
        elif access.repeats > 1:
            kinds.append("repeated load")
        elif not access.regular:
            kinds.append("scatter" if access.writes else "gather")
        elif abs(access.stride) != access.type.size:
            kinds.append("interleaved access")
        elif access.stride < 0:
            kinds.append("reversed access")
        if access.guard is not TRUE and access.regular:
            kinds.append("masked access")
    return kinds
