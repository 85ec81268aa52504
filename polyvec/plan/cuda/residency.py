"""Time loops across which arrays stay on the device: between its GPU loops, such a loop touches only fixed scalars."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from polyvec.ir.build import TRUE, add, const, convert, select
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Loop, Region
from polyvec.ir.source import Position, Refusal
from polyvec.ir.stmt import (
    ZERO,
    Assign,
    Block,
    Goto,
    Label,
    Leave,
    Stmt,
    While,
    Write,
    blocks,
    operands,
    statements,
    with_blocks,
)
from polyvec.ir.types import U64
from polyvec.plan.cuda.host import Link, Offload, jumps_away
from polyvec.plan.cuda.program import MAX_WATCHES, Residence, Sharing, put


class Inner(NamedTuple):
    """A loop inside the time loop: one for the GPU, or else one with these loops in it."""

    position: Position
    offload: Offload | None
    inner: Sequence["Inner"] = ()

    @property
    def offloads(self) -> list[Offload]:
        return [self.offload] if self.offload else [offload for loop in self.inner for offload in loop.offloads]


def opening(region: Region, inner: Sequence[Inner], link: Link, counted: Callable[[Region], Loop]) -> Block:
    """The stage that turns sharing on. Raises a refusal if the CPU may need the arrays between the steps."""
    between = _without_offloads(region.body, inner)
    every = list(statements(between))
    labels = {statement.name for statement in every if isinstance(statement, Label)}
    for statement in every:
        if jumps_away(statement) or (isinstance(statement, Goto) and statement.label not in labels):
            raise Refusal(getattr(statement, "reason", "") or "it can jump out")
    drifting = _drifting(region.body, between)
    places = [place for loop in inner for offload in loop.offloads for place in offload.places]
    _require_lasting(region.body, every, places)
    if moved := next(
        (node for node in walk(places) if node.op == "var" and not node.data.serial and node.data.name in drifting),
        None,
    ):
        raise Refusal(f"the arrays of its loops move with {moved.data.name}")
    watches = [end for watch in dict.fromkeys(_watches(region.body, every)) for end in watch]
    if len(watches) > 2 * MAX_WATCHES:
        raise Refusal(f"it uses more than {MAX_WATCHES} scalars in memory")
    words = {Residence.SHARING: const(Sharing.REPEATED, U64), Residence.WATCHED: const(len(watches) // 2, U64)}
    words[Residence.STEPS] = _steps(replace(region, body=between), counted)
    return tuple(put(link.residence, at, word) for at, word in [*words.items(), *enumerate(watches, Residence.WATCHES)])


def _outermost(block: Block) -> Iterator[While]:
    for statement in block:
        if isinstance(statement, While):
            yield statement
        else:
            yield from (loop for inner in blocks(statement) for loop in _outermost(inner))


def _without_offloads(block: Block, inner: Sequence[Inner]) -> Block:
    loops = list(_outermost(block))
    if [loop.site and loop.site.position[:2] for loop in loops] != [loop.position[:2] for loop in inner]:
        raise Refusal("it has a loop from a helper or a macro")
    pending = iter(inner)

    def kept(items: Block) -> Iterator[Stmt]:
        for statement in items:
            if not isinstance(statement, While):
                yield with_blocks(statement, lambda nested: tuple(kept(nested)))
            elif not (loop := next(pending)).offload:
                yield replace(statement, body=_without_offloads(statement.body, loop.inner))

    return tuple(kept(block))


def _require_lasting(whole: Block, between: Sequence[Stmt], places: Sequence[Expr]) -> None:
    """An array that is declared in a step no longer exists when the copies come back."""
    named = {node.data.name for node in walk(places) if node.op == "object" and not node.data.serial}
    used_between = set(walk(operand for statement in between for operand in operands(statement)))
    for node in walk(operand for statement in statements(whole) for operand in operands(statement)):
        if node.op == "object" and node.data.serial and (node in used_between or node.data.name in named):
            raise Refusal(f"{node.data.name} is declared in it")


def _drifting(whole: Block, between: Block) -> set[str]:
    """The names of variables that may have a new value in each step. Pointers that only swap do not."""
    own = [statement for statement in statements(between) if isinstance(statement, Assign)]
    found = {s.target for s in statements(whole) if isinstance(s, Assign)} - {s.target for s in own}
    sources: dict[Expr, set[Expr]] = {}
    for statement in own:
        sources.setdefault(statement.target, set()).update(n for n in walk([statement.value]) if n.op == "var")
    for _ in sources:
        sources = {v: direct.union(*(sources.get(other, ()) for other in direct)) for v, direct in sources.items()}
    found |= {
        s.target
        for s in own
        if s.target in sources[s.target] and any(node.op not in ("var", "convert") for node in walk([s.value]))
    }
    return {variable.data.name for variable in found | {v for v, others in sources.items() if others & found}}


def _watches(whole: Block, between: Sequence[Stmt]) -> Iterator[tuple[Expr, Expr]]:
    changing = {statement.target for statement in statements(whole) if isinstance(statement, Assign)}
    nodes = walk(operand for statement in between for operand in operands(statement))
    touched = [(node.args[0], node.type.bytes, node.data) for node in nodes if node.op == "load"]
    touched += [(s.address, s.value.type.bytes, s.site) for s in between if isinstance(s, Write)]
    for address, size, site in touched:
        for node in walk([address]):
            if node in changing or node.op in ("load", "div", "mod"):
                raise Refusal(f"it uses {site.text} on the CPU", site.position)
        yield convert(address, U64), add(convert(address, U64), const(size, U64))


def _steps(between: Region, counted: Callable[[Region], Loop]) -> Expr:
    """0 unless the loop's own test, which comes first, is its one way out."""
    ways_out = [s for s in statements(between.body) if isinstance(s, Leave) and s.kind != "special"]
    if len(ways_out) == 1 and ways_out[0].site.statement == 1:
        with suppress(Refusal):
            loop = counted(between)
            if loop.bounds and loop.bounds[0].condition is not TRUE and not loop.bounds[0].passing:
                return select(loop.bounds[0].condition, loop.bounds[0].most, ZERO)
    return ZERO
