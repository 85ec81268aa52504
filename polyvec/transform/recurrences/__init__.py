"""Recognizes recurrences that lanes can share: reductions, scans and the cursors of packed accesses.

Each is described in scalar IR, so that every target lowers it with the code that it has for any expression.
"""

from polyvec.ir.access import accesses
from polyvec.ir.expr import uses
from polyvec.ir.loop import Carried, Loop
from polyvec.transform.recurrences.arithmetic import fold, linear
from polyvec.transform.recurrences.choices import extremum, latest
from polyvec.transform.recurrences.kinds import Combine, Cursor, Recurrence, Reduction, Scan

__all__ = ["Combine", "Cursor", "Recurrence", "Reduction", "Scan", "find_recurrences"]


def find_recurrences(loop: Loop, any_width: bool = False) -> tuple[Loop, list[Recurrence]]:
    """The loop may gain limits and exits, under which the recurrences are exact.

    With `any_width`, a reduction's lanes may be combined in any order, and what needs more is a scan.
    """
    found: list[Recurrence] = []
    for carried in loop.carried:
        solved = any(carried in recurrence.carried for recurrence in found)
        if not solved and uses(carried.variable)(carried.value) and (new := _recognized(loop, carried, any_width)):
            found = [*(other for other in found if set(other.carried).isdisjoint(new.carried)), new]
            loop = loop.requiring(*new.needs)
    return loop, found


def _recognized(loop: Loop, carried: Carried, any_width: bool) -> Recurrence | None:
    turns = len(carried.initial)
    if turns == 1:
        return (
            _cursor(loop, carried)
            or extremum(loop, carried)
            or fold(loop, carried, any_width)
            or linear(loop, carried, any_width)
            or latest(loop, carried)
        )
    # Several recurrences that take turns, as the channels of a pixel do.
    if turns in (2, 4, 8) and turns * carried.variable.type.size < 16 and loop.is_read(carried):
        scan = fold(loop, carried, any_width) or linear(loop, carried, any_width)
        return scan if isinstance(scan, Scan) else None
    return None


def _cursor(loop: Loop, carried: Carried) -> Cursor | None:
    packed = (a for a in accesses(loop) if a.address.op == "packed" and a.address.args[1] is carried.variable)
    access = next(packed, None)
    if access is None:
        return None
    return Cursor("cursor", (carried,), access.guard.args if access.guard.op == "bundle" else (access.guard,))
