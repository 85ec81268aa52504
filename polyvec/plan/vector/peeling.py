"""Scalar iterations around the vector loops: first to align their accesses, last to finish a piece of the range."""

from collections import Counter
from typing import NamedTuple

from polyvec.ir.access import Access, accesses
from polyvec.ir.build import add, binary, compare, const, neg, sub, temporary
from polyvec.ir.expr import Expr
from polyvec.ir.polynomial import COUNT, ITERATION, Expander
from polyvec.ir.stmt import Assign, Block, Stmt, While
from polyvec.ir.types import U64
from polyvec.plan.code import Code
from polyvec.plan.frame import Frame
from polyvec.plan.scalars import Scalars
from polyvec.transform.schedule import Schedule, Serial, tasks_of

MEMORY_BOUND = 2  # Cycles per vector access; a slower loop hides split cache lines.


def _commonest(every: list[Access], register: int) -> tuple[Access, int] | None:
    """Arrays tend to be aligned alike, so accesses at the same distance from their bases vote together."""
    expander = Expander(lambda _: False)
    contiguous = [access for access in every if access.regular and abs(access.stride) == access.type.size]
    distances = {a.origin: (expander.exact(a.origin) - expander.exact(a.base)).expression() for a in contiguous}
    alike = Counter((distances[a.origin], a.offset % register, a.stride) for a in contiguous)
    same = Counter(access.address for access in contiguous)
    # Of several arrays that are only read, one is likelier to be aligned like the rest than the one that is written.
    mostly_loads = sum(not access.writes for access in contiguous) > 1

    def merit(a: Access) -> tuple[int, int, bool]:
        return alike[distances[a.origin], a.offset % register, a.stride], same[a.address], a.writes != mostly_loads

    best = max(contiguous, key=merit, default=None)
    return (best, merit(best)[0]) if best else None


class Skew(NamedTuple):
    lanes: int  # Of the access that is to be aligned.
    iterations: Expr  # Until it is.
    accesses: int  # That are then likely to be aligned.


def skew(schedule: Schedule, frame: Frame, register: int, vector_cost: float) -> Skew | None:
    """If alignment can pay for a loop of this cost per iteration."""
    every = accesses(schedule.loop)
    access, alike = _commonest(every, register) or (None, 0)
    if not access or register < 32 or vector_cost * register / access.type.size > MEMORY_BOUND * len(every):
        return None
    start = frame.as_integer(access, const(0, U64))
    to_boundary = neg(start) if access.stride > 0 else add(start, const(access.type.size, U64))
    iterations = binary("div", binary("mod", to_boundary, const(register, U64)), const(access.type.size, U64))
    return Skew(register // access.type.size, iterations, alike)


def aligning(schedule: Schedule, frame: Frame, code: Code, iterations: Expr) -> Block:
    return _scalars_while(compare("lt", ITERATION, iterations), schedule, frame, code) if can_peel(schedule) else ()


def finishing(schedule: Schedule, frame: Frame, code: Code, narrowest: int) -> Block:
    """Leaving the end of a piece to the original would cost another turn through every guard."""
    if not (any(bound.passing for bound in schedule.loop.bounds) and schedule.steps and can_peel(schedule)):
        return ()
    # The remainder shows the compiler how short the loop is, so that it does not vectorize it.
    left = temporary("left", U64)
    start = Assign(left, binary("mod", sub(COUNT, ITERATION), const(narrowest, U64)))
    countdown = Assign(left, sub(left, const(1, U64)))
    return (start, *_scalars_while(compare("ne", left, const(0, U64)), schedule, frame, code, countdown))


def can_peel(schedule: Schedule) -> bool:
    loop = schedule.loop
    irregular = any(access.address.op == "packed" or access.repeats > 1 for access in accesses(loop))
    serial = any(isinstance(step, Serial) for step in schedule.steps)
    return not (irregular or serial or loop.exits or loop.granule > 1)


def _scalars_while(condition: Expr, schedule: Schedule, frame: Frame, code: Code, *steps: Stmt) -> Block:
    scalars = Scalars(code, frame, ITERATION, branchy=True)
    scalars.run(task for step in schedule.steps for task in tasks_of(step))
    code.assign_together([pair for c in schedule.loop.carried for pair in frame.shifted(c, scalars(c.value))])
    code.emit(Assign(ITERATION, add(ITERATION, const(1, U64))))
    return (*code.before, While(condition, (*code.body, *steps)))
