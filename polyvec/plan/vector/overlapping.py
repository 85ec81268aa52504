"""Two overlapping groups in place of the scalar iterations at either end of a range.

The two run statement by statement, as one group of twice the width would. An iteration that is in both reads the same
memory in both, so it stores the same values twice, also in place.
"""

from collections.abc import Sequence
from dataclasses import replace

from polyvec.ir.access import accesses
from polyvec.ir.build import Rewriter, add, all_of, compare, const, serial, sub, temporary
from polyvec.ir.expr import Expr, Search, walk
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.stmt import (
    Assign,
    Block,
    Evaluate,
    If,
    Stmt,
    While,
    Write,
    has_break,
    operands,
    statements,
    with_blocks,
    with_operands,
)
from polyvec.ir.types import U64
from polyvec.plan.code import reads_memory
from polyvec.plan.frame import WAIT, LaneLoop
from polyvec.transform.schedule import Schedule, Serial

MAX_NODES = 120  # Each pair is two more copies of the body.


def can_overlap(schedule: Schedule, group: LaneLoop) -> bool:
    """The caller checks the dependences for twice the group's width."""
    loop, every = schedule.loop, accesses(schedule.loop)
    stateless = not loop.carried and loop.granule == 1 and not any(isinstance(s, Serial) for s in schedule.steps)
    anywhere = all(access.repeats == 1 for access in every) and all(a.regular and a.stride for a in every if a.writes)
    small = sum(1 for _ in walk(loop.roots())) <= MAX_NODES
    in_steps = group.repeatable is not None and not any(map(_loads_and_stores, group.repeatable))
    return stateless and anywhere and small and in_steps and 2 * group.width <= schedule.widest


def _loads_and_stores(statement: Stmt) -> bool:
    """Then its twin in the second group could read what it has stored."""
    every = statements([statement])
    is_local = Search(lambda node: node.op == "object" and node.data.serial > 0)
    loads = any(reads_memory(node) and not is_local(node) for node in walk(x for s in every for x in operands(s)))
    return loads and any(isinstance(s, Write | Evaluate) for s in every)


def to_the_end(loops: Sequence[LaneLoop], group: LaneLoop, names: dict[Expr, str]) -> Block:
    """Runs all iterations, of which there must be a group or more. The loops get narrower, down to the group."""
    block: list[Stmt] = []
    for lanes in loops:
        least = lanes.width + group.width + (lanes.width == group.width)
        enough = compare("ge", COUNT, add(ITERATION, const(least, U64)))
        end = Assign(lanes.loop.condition.args[1], sub(COUNT, const(least - 1, U64)))
        block.append(If(enough, (*lanes.before[:-1], end, lanes.loop), (), 1))
    pair = _pair(group, sub(COUNT, const(group.width, U64)), names)
    return (*block, *_once(compare("lt", ITERATION, COUNT), pair)) if has_break(pair) else (*block, *pair)


def skewed_start(group: LaneLoop, start: Expr, names: dict[Expr, str]) -> Block:
    """Runs the first iterations, up to a group past `start`, which is less than a group."""
    second = temporary("skew", U64)
    return Assign(second, start), *_once(compare("lt", ITERATION, second), _pair(group, second, names))


def _once(condition: Expr, body: Block) -> Block:
    """The body makes the condition false. An exit needs a loop to leave, and after one nothing more may run."""
    going = compare("eq", WAIT, const(0, U64))
    return (While(all_of(condition, going), body) if has_break(body) else If(condition, body),)


def _pair(group: LaneLoop, start: Expr, names: dict[Expr, str]) -> Block:
    """The group from ITERATION, and one from `start`, which is at most a group later."""
    assert group.repeatable is not None
    second = temporary("second", U64)
    halves = (_copy(group.repeatable, iteration, names) for iteration in (ITERATION, second))
    both = (statement for twins in zip(*halves, strict=True) for statement in dict.fromkeys(twins))
    return (Assign(second, start), *both, Assign(ITERATION, add(second, const(group.width, U64))))


def _copy(block: Sequence[Stmt], iteration: Expr, names: dict[Expr, str]) -> Block:
    """With temporaries and local arrays of its own, for the group that starts at `iteration`."""
    every = list(statements(block))
    own = [s.target for s in every if isinstance(s, Assign) and s.target.data.serial > 0]
    own += [n for n in walk(x for s in every for x in operands(s)) if n.op == "object" and n.data.serial]
    fresh = {old: Expr(old.op, old.type, (), old.data._replace(serial=serial())) for old in dict.fromkeys(own)}
    names.update({new: names[old] for old, new in fresh.items() if old in names})
    read = Rewriter({**fresh, ITERATION: iteration})

    def copied(items: Sequence[Stmt]) -> Block:
        renamed = (replace(s, target=fresh.get(s.target, s.target)) if isinstance(s, Assign) else s for s in items)
        return tuple(with_blocks(with_operands(statement, read), copied) for statement in renamed)

    return copied(block)
