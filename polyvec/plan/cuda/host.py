"""The C side of an offload: it packs words, calls the launcher, and touches memory only through the run-time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from polyvec.ir.build import FALSE, TRUE, Rewriter, all_of, any_of, compare, const, convert, not_, select
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Region
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import (
    ZERO,
    Assign,
    Block,
    Break,
    Evaluate,
    If,
    Leave,
    Stmt,
    Write,
    operands,
    statements,
    with_blocks,
    with_operands,
)
from polyvec.ir.types import BOOL, U64
from polyvec.plan.code import local_array
from polyvec.plan.cuda.program import (
    WORDS,
    Launcher,
    Residence,
    Sharing,
    as_word,
    external,
    free_variables,
    from_word,
    get,
    perform,
    put,
    symbol,
)
from polyvec.transform.flatten import flatten
from polyvec.transform.renaming import Strategy

PASSED = symbol("words", WORDS)


class Wishes(NamedTuple):
    force: bool = False
    single_block: bool = False
    renaming: Strategy = "optimal"


class Link(NamedTuple):
    """How the C code of one loop reaches OUT.cu."""

    stem: str  # Of the names that OUT.cu exports.
    residence: Expr = const(0, WORDS)
    sharing: Sharing = Sharing.ALONE
    tried: Expr | None = None  # A flag, if the launcher is to be called only once.

    @property
    def holds(self) -> Expr:
        shares = const(self.sharing != Sharing.ALONE, BOOL)
        return all_of(shares, compare("ne", get(self.residence, Residence.HELD, U64), ZERO))

    def worth_asking(self, large: Expr) -> Expr:
        """In a time loop, even a small loop runs where the data is."""
        return any_of(large, self.holds) if self.sharing == Sharing.REPEATED else large

    def exchange(self, address: Expr, size: int, value: Expr | None = None) -> Expr:
        arguments = convert(address, U64), const(size, U64), bool(value), as_word(value) if value else ZERO
        return external(f"{self.stem}exchange", self.residence, *arguments, type=U64)


@dataclass(frozen=True)
class Offload:
    """A way to run a loop, or a piece of its range, on the GPU."""

    launcher: Launcher
    body: Block  # The launcher's.
    stage: Callable[[Link, str], Block]  # Takes the launcher's name.
    description: str
    economy: str  # When it goes to the GPU, in the user's terms.
    places: Sequence[Expr]  # What its addresses and counts are computed from.
    bases: frozenset[Expr]
    omits_errno: bool
    reads_ahead: bool = False
    may_stop: bool = False  # Whether it may hand the loop back after the data has been copied.
    too_small: bool = False  # Whether it is known to be too short for the GPU, unless the data is there.


class Call:
    """The words that go to a launcher. The first comes back as the count that was run, and results follow it."""

    def __init__(self, work: Sequence[Stmt], cpu_ns: Expr, gpu_ns: Expr, count: Expr, results: int) -> None:
        done = put(PASSED, 0, select(external("call.finish", type=BOOL), count, ZERO))
        at = work.index(START)
        running = If(external("call.start", cpu_ns, gpu_ns, type=BOOL), tuple(work[at + 1 :]))
        block = If(external("call.is_due", cpu_ns, type=BOOL), (*work[:at], running)), done
        counted = (count,) if count.op == "var" else ()
        self.inputs = tuple(dict.fromkeys((*counted, *free_variables(block))))
        unpacked = (Assign(v, from_word(get(PASSED, at, U64), v.type)) for at, v in enumerate(self.inputs))
        self.body: Block = (*unpacked, *block)
        self.words = local_array("words", U64, max(len(self.inputs), results + 1))

    def made(self, link: Link, name: str) -> Iterator[Stmt]:
        if link.tried:
            yield Assign(link.tried, const(1, link.tried.type))
        yield from (put(self.words, at, as_word(variable)) for at, variable in enumerate(self.inputs))
        yield perform(name, link.residence, self.words)

    def result(self, at: int, like: Expr) -> Expr:
        return from_word(get(self.words, at, U64), like.type)


START = perform("start")
"""Marks where the launcher decides."""


def through_runtime(block: Block, link: Link, small_until: Callable[[Stmt], bool]) -> Block:
    """Scalars in memory may be on the device. While the loop may yet be small, only a residence is asked for them."""

    def reader(needed: Expr) -> Rewriter:
        def read(node: Expr) -> Expr | None:
            if node.op != "fetch":
                return None
            return select(needed, from_word(link.exchange(node.args[0], node.type.size), node.type), node)

        return Rewriter(rule=read)

    def changed(statement: Stmt, new: Rewriter) -> Stmt:
        statement = with_blocks(with_operands(statement, new), lambda inner: tuple(changed(s, new) for s in inner))
        if isinstance(statement, Write) and not _is_local(statement.address):
            return Evaluate(link.exchange(statement.address, statement.value.type.size, statement.value))
        return statement

    cut = next(at for at, statement in enumerate(block) if small_until(statement))
    early, late = reader(link.holds), reader(TRUE)
    return tuple(changed(statement, early if at <= cut else late) for at, statement in enumerate(block))


def _is_local(address: Expr) -> bool:
    array = address.args[0] if address.op == "index" else address
    return array.op == "object" and bool(array.data.serial)


def settling(region: Region, link: Link) -> Block:
    """Before the CPU runs an iteration, the residence's data comes back."""
    over = Rewriter(rule=_as_fetch)(_is_over(region))
    release = perform(f"{link.stem}release", link.residence)
    block = (
        If(not_(link.holds), (Break(),)),
        If(over, (put(link.residence, Residence.FINISHED, const(1, U64)),), (release,)),
    )
    return through_runtime(block, link, lambda _: True)


def _as_fetch(node: Expr) -> Expr | None:
    if node.op != "load":
        return None
    return select(node.args[1], Expr("fetch", node.type, node.args[:1], node.data), const(0, node.type))


def _is_over(region: Region) -> Expr:
    """A condition under which the original loop leaves at once, having read nothing but that condition's operands."""
    leaving = (at for at, item in enumerate(region.body) if any(isinstance(s, Leave) for s in statements([item])))
    test = region.body[: next(leaving, -1) + 1]
    every = list(statements(test))
    loads = any(node.op == "load" for node in walk(operand for s in every for operand in operands(s)))
    if any(isinstance(s, Write) or (isinstance(s, Assign) and s.site and loads) or jumps_away(s) for s in every):
        return FALSE
    try:
        loop = flatten(replace(region, body=test))
    except Refusal:
        return FALSE
    if len(loop.exits) != 1 or loop.exits[0].kind != "end":
        return FALSE
    return Rewriter({carried.variable: carried.initial[0] for carried in loop.carried})(loop.exits[0].condition)


def jumps_away(statement: Stmt) -> bool:
    """Whether control may go elsewhere than to the statement after the loop, or to code that is not modelled."""
    if not isinstance(statement, Leave) or statement.kind == "special":
        return False
    return bool(statement.reason) or statement.site.text.split()[0] in ("return", "goto")
