"""The variables through which a guard, the loops behind it and the hand-back work together."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from polyvec.ir.access import Access, accesses
from polyvec.ir.build import TRUE, add, const, convert, index, mul, sub, temporary
from polyvec.ir.expr import Expr, Search, Variable, walk
from polyvec.ir.loop import Carried, Loop
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.source import name_in
from polyvec.ir.stmt import Assign, Block, Stmt, While
from polyvec.ir.types import BOOL, BYTES, C_SIZES, I64, U64

WAIT = Expr("var", U64, (), Variable("wait", -1))
"""How many iterations the original loop runs before generated code gets another turn."""
FOREVER = const(-2, U64)
"""The WAIT with which each turn starts: it stays if no later turn could do anything."""
PAUSE = Expr("var", U64, (), Variable("pause", -1))
"""A floor for WAIT, which grows while turns achieve little."""


class Pointer(NamedTuple):
    variable: Expr
    offset: int  # From the origin.
    certain: bool  # Whether the original accesses that very address, so that it is a valid pointer.


@dataclass(frozen=True)
class LaneLoop:
    """A loop over groups of `width` iterations, from ITERATION on, for as long as COUNT allows."""

    width: int
    before: Block
    loop: While
    after: Block
    deferred: float = 0  # The share of iterations that are expected to be left to the original.
    by_lane: bool = False  # Whether it runs a recurrence, or stores members of structs, lane by lane.
    repeatable: Block | None = None  # One group from ITERATION, if none of its loads is put off until after a store.

    @property
    def block(self) -> Block:
        return (*self.before, self.loop, *self.after)


def name_of(access: Access) -> str:
    return name_in(access.site.text)


def varying_in_lanes() -> Search:
    """Every temporary that a plan's expressions mention has a value for each lane."""
    return Search(
        lambda n: (
            n.op in ("load", "induction", "periodic", "strided")
            or (n.op == "var" and n.data.serial != 0 and n is not COUNT)
        )
    )


class Frame:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.varies = varying_in_lanes()
        # What each carried variable is in the next iterations.
        self.state: dict[Carried, list[Expr]] = {
            c: [c.variable, *(temporary(c.variable.data.name, c.variable.type) for _ in c.initial[1:])]
            for c in loop.carried
        }

    @cached_property
    def speculates(self) -> bool:
        """Whether generated code may compute values that the original does not."""
        return any(node.type == BOOL and node is not TRUE for node in walk(self.loop.roots()))

    @cached_property
    def pointers(self) -> dict[Expr, Pointer]:
        """By origin."""
        found = {}
        for access in sorted(accesses(self.loop), key=lambda a: (not (a.regular and a.guard is TRUE), a.offset)):
            if access.origin not in found:
                type = access.address.type if access.address.type.target else BYTES
                certain = access.regular and access.guard is TRUE and not self.loop.exits
                found[access.origin] = Pointer(temporary(name_of(access), type), access.offset, certain)
        return found

    def shifted(self, carried: Carried, value: Expr) -> list[tuple[Expr, Expr]]:
        """The assignments that end one scalar iteration."""
        return list(zip(self.state[carried], [*self.state[carried][1:], value], strict=True))

    def address(self, access: Access, position: Expr, scale: int, extra: int = 0) -> Expr:
        """The access's origin and offset, plus `extra` bytes, plus `position` times `scale` bytes."""
        pointer, type = self.pointers[access.origin], access.address.type
        if not access.regular and access.base.op in ("const", "convert"):  # The base is part of the index.
            return convert(self.as_integer(access, position), type)
        offset = access.offset - pointer.offset + extra
        unit = C_SIZES.get(type.target, 1)
        unit = 1 if offset % unit or scale % unit else unit
        signed = offset < 0 or scale < 0 or not access.regular
        work = I64 if signed else U64
        # Term by term, or GCC allows for a wrap and does not see that the address moves in steps.
        steps = add(*(convert(x, work) for x in position.args)) if position.op == "add" and access.regular else position
        term, start = mul(convert(steps, work), const(abs(scale) // unit, work)), const(offset // unit, work)
        total = (
            sub(start, term) if scale < 0 else sub(term, const(-start.data, work)) if offset < 0 else add(term, start)
        )
        return convert(
            index(
                convert(pointer.variable, type if unit > 1 else type if C_SIZES.get(type.target) == 1 else BYTES),
                total,
                unit,
            ),
            type,
        )

    def as_integer(self, access: Access, position: Expr) -> Expr:
        """The address for an iteration, index or cursor, computed so that it need not be valid."""
        pointer = self.pointers[access.origin]
        scale = access.type.size if access.address.op == "packed" else access.address.data[1]
        start = add(convert(pointer.variable, U64), const(access.offset - pointer.offset, U64))
        return add(start, mul(convert(position, U64), const(scale, U64)))

    def strided(self, access: Access, extra: int = 0, iteration: Expr = ITERATION) -> Expr:
        return self.address(access, iteration, access.stride, extra)


def counted(width: int, before: list[Stmt], body: list[Stmt], after: list[Stmt]) -> LaneLoop:
    """The body advances ITERATION itself."""
    from_here = sub(COUNT, ITERATION)
    end = temporary("end", U64)
    whole = Assign(end, sub(COUNT, Expr("mod", U64, (from_here, const(width, U64)))))
    return LaneLoop(width, (*before, whole), While(Expr("lt", BOOL, (ITERATION, end)), tuple(body)), tuple(after))
