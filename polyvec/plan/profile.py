"""Branch counters: which conditions an instrumented build records, and what a record tells a later plan."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from polyvec.ir.build import add, any_of, const, convert
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import atoms
from polyvec.ir.loop import Loop
from polyvec.ir.stmt import Assign, Evaluate, Stmt
from polyvec.ir.types import U64
from polyvec.plan.original import arms
from polyvec.plan.vector.lanes import Lanes


class Counts(NamedTuple):
    lanes: int  # In a group.
    groups: int
    taken: int  # Lanes in which the condition held.
    agreeing: int  # Groups in which it held in all lanes or in none.


class Watched(NamedTuple):
    key: str
    text: str
    lanes: int


@dataclass
class Recorder:
    """Hands out three counters, in the order of Counts, for each watched condition of a file."""

    slots: dict[Watched, int] = field(default_factory=dict)

    def count(self, lanes: Lanes) -> list[Stmt]:
        """Counts in variables at the end of a group. Gives the statements that add them to the file's counters."""
        code, loop = lanes.code, lanes.frame.loop
        after: list[Stmt] = []
        # A test of a reduction's running value exists in no lane.
        for condition in filter(lanes.can_compute, _conditions(loop)):
            watched = Watched(_key(loop, condition), _text(loop, condition), lanes.width)
            slot = self.slots.setdefault(watched, len(self.slots))
            taken = Expr("call", U64, (lanes.masks.bits(lanes.mask(condition)),), "popcountl")
            agrees = any_of(lanes.uniformly(condition, True), lanes.uniformly(condition, False))
            for number, amount in enumerate((const(1, U64), taken, convert(agrees, U64))):
                total = code.variable("counted", const(0, U64))
                code.emit(Assign(total, add(total, amount)))
                after.append(Evaluate(Expr("count", U64, (total,), 3 * slot + number)))
        return after


def has_conditions(loop: Loop) -> bool:
    return bool(_conditions(loop))


def _conditions(loop: Loop) -> list[Expr]:
    """Whole guards as well as single tests, since nested tests are rarely independent."""
    guards = [guard.args[0] if guard.op == "not" else guard for guard in arms(loop)]
    return list(filter(loop.varying(), dict.fromkeys([*guards, *atoms(guards)])))


def _key(loop: Loop, condition: Expr) -> str:
    """The same in every run of polyvec on the same file, for any target."""
    digests: dict[Expr, str] = {}
    for node in walk([condition]):
        detail = getattr(node.data, "name", None) or getattr(node.data, "text", node.data)
        digests[node] = hashlib.sha256(
            repr((node.op, node.type, detail, [digests[a] for a in node.args])).encode()
        ).hexdigest()
    return f"{loop.region.name}:{digests[condition][:12]}"


def _text(loop: Loop, condition: Expr) -> str:
    return "; ".join(dict.fromkeys(loop.tests[test].text for test in atoms([condition]) if test in loop.tests))


def informed(loop: Loop, record: Mapping[str, Counts]) -> Loop:
    """The loop with measured probabilities, which only ever change costs."""
    odds, coherence = dict(loop.odds), {}
    for condition in _conditions(loop) if record else ():
        counts = record.get(_key(loop, condition))
        if counts and counts.groups:
            odds[condition] = chance = counts.taken / (counts.groups * counts.lanes)
            by_chance = chance**counts.lanes + (1 - chance) ** counts.lanes
            coherence[condition] = max(0, counts.agreeing / counts.groups - by_chance) / max(1 - by_chance, 1e-9)
    return replace(loop, odds=odds, coherence=coherence)
