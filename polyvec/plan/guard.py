"""The one place that turns a loop's assumptions into run-time tests, and hands its state back afterwards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import lcm

from polyvec.ir.access import Access, Apart, access_of, base_of, within, within_object
from polyvec.ir.build import (
    FALSE,
    TRUE,
    Rewriter,
    add,
    all_of,
    any_of,
    binary,
    compare,
    const,
    convert,
    not_,
    select,
    sub,
    temporary,
    wrapping,
)
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Exit, Limit
from polyvec.ir.polynomial import COUNT, ITERATION, Expander, Polynomial, at_iteration, moved
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Block, Break, If, Stmt, While, Write, has_break
from polyvec.ir.types import U64
from polyvec.plan.frame import FOREVER, PAUSE, WAIT, Frame
from polyvec.transform.cells import PAGE
from polyvec.transform.counting import UNLIMITED, is_division
from polyvec.transform.schedule import Schedule, tasks_of

WORTHWHILE_TURN = 32  # Iterations.
HEAD_START = 4
BACKING_OFF = 3  # How much longer the original runs after each turn that achieves little.
WIDEST_WINDOW = 64  # Of groups whose overlap tests take one comparison.
WORTH_SPLITTING = 24  # Iterations that repay the guards of several pieces.
SHORT_CALLS = 0.1  # Their share. At 0, compilers would make them pay for the speed of the others.


@dataclass(frozen=True)
class Stage:
    """Code that runs some iterations of the loop, or none, from the state that the original loop is in."""

    block: Block
    resumes: bool  # Whether another turn may run more of them.
    reads_ahead: bool  # Within a page, but past what the original reads.
    checks_overlap: bool


def _number(value: int) -> Expr:
    return const(value, U64)


def _unless(condition: Expr, *before_leaving: Stmt, failing: float = 0) -> Iterator[Stmt]:
    if condition is FALSE:
        raise Refusal("it reads and writes overlapping memory, or never runs long enough for vectors")
    if condition is not TRUE:
        yield If(not_(condition), (*before_leaving, Break()), (), failing, misses=0)


def read_ahead(schedule: Schedule) -> tuple[list[Limit], set[Expr]]:
    """Limits that keep loads ahead of an exit from faulting, and the origins for which they rely on pages."""
    loop, limits, paged = schedule.loop, [], set()
    ahead = [leaving for leaving in loop.exits if leaving.kind != "special"]
    if ahead and any(is_division(node) and not loop.varying()(node) for node in walk(loop.everything())):
        raise Refusal("it may end before it divides", ahead[0].site.position)
    for task in (task for step in schedule.steps for task in tasks_of(step)):
        if not ahead:
            break
        if isinstance(task, Exit):
            if any(map(is_division, walk([task.condition]))):
                raise Refusal("its exit depends on a division, which could trap past the end", task.site.position)
            ahead = [leaving for leaving in ahead if leaving is not task]
        elif isinstance(task, Expr):
            access = access_of(task)
            if bound := within_object(access):
                limits.append(bound)
            elif access.regular and access.guard is TRUE and access.site.order < ahead[0].skips_from:
                start = add(convert(access.origin, U64), _number(access.offset))
                limits.append(within(access, binary("and", start, _number(-PAGE)), PAGE)._replace(passing=True))
                paged.add(access.origin)
            elif not _stays_in_table(access):
                raise Refusal(
                    f"its exit depends on {access.site.text}, which could fault past the end", access.site.position
                )
    return limits, paged


def _stays_in_table(access: Access) -> bool:
    base, extent = access.base, access.extent
    whole = base.op == "object" and access.origin is base and access.address.op == "indexed"
    return bool(whole and extent and extent[0] >= 0 and extent[1] <= (base.data.size or 0))


class _Overlaps:
    """Tests for the assumptions that accesses stay apart."""

    def __init__(self, frame: Frame, width: int) -> None:
        self.frame, self.width = frame, width

    def limits(self, aparts: Sequence[Apart]) -> Iterator[Limit]:
        groups: dict[frozenset[object], list[Apart]] = {}
        for apart in aparts:
            # Cells around an array in the same struct must not be taken for one stretch of memory.
            alone = apart.first.base is apart.second.base and apart.distances is None
            keys = [(a.origin, a.stride, a.address.op, a.offset if alone and not a.stride else None) for a in apart[:2]]
            group = groups.setdefault(frozenset(keys), [])
            if group and (group[0].first.origin, group[0].first.stride) != keys[0][:2]:
                flipped = apart.distances and range(1 - apart.distances.stop, 1 - apart.distances.start)
                apart = Apart(apart.second, apart.first, flipped)
            group.append(apart)
        for group in groups.values():
            x, y = group[0][:2]
            if x.origin is y.origin and x.stride == y.stride == 0:
                yield from (self._disjoint([apart]) for apart in group)
            elif x.stride == y.stride != 0 and x.regular and y.regular:
                yield self._outside_windows(group)
            else:
                yield self._disjoint(group)

    def _gap(self, low: Access, high: Access, bytes_more: int) -> Expr:
        """From one origin to the other, plus some bytes."""
        ends = []
        for access, sign in ((high, -1), (low, 1)):
            pointer = self.frame.pointers.get(access.origin)
            ends.append(convert(pointer.variable if pointer else access.origin, U64))
            bytes_more += sign * pointer.offset if pointer else 0
        return (add if bytes_more >= 0 else sub)(sub(*ends), _number(abs(bytes_more)))

    def _outside_windows(self, group: list[Apart]) -> Limit:
        """Accesses that move in step meet only for some distances between their origins."""
        windows = []
        for x, y, distances in group:
            assert distances
            ends = [x.offset - y.offset - x.stride * d for d in (distances[0], distances[-1])]
            windows.append((min(ends) - y.type.bytes + 1, max(ends) + x.type.bytes))
        # All windows on one side share a test, which leaves room for equal pointers.
        sides = [[w for w in windows if w[1] <= 0], [w for w in windows if w[0] > 0]]
        hulls = [
            (min(w[0] for w in side), max(w[1] for w in side))
            for side in (sides if sum(map(len, sides)) == len(windows) else [windows])
            if side
        ]
        x, y = group[0][:2]
        clear = all_of(*(compare("ge", self._gap(x, y, -low), _number(high - low)) for low, high in hulls))
        if self.width <= WIDEST_WINDOW:
            return Limit(clear, UNLIMITED)
        short = self._disjoint(group)  # A wide group's windows are larger than a short loop's arrays.
        return Limit(any_of(clear, short.condition), select(clear, UNLIMITED, short.most))

    def _disjoint(self, group: list[Apart]) -> Limit:
        """How many iterations pass before the stretches of memory that the two sides cover could meet."""
        x, y = group[0][:2]
        extents = [
            [access.extent or (0, 0) for access in side] for side in zip(*(apart[:2] for apart in group), strict=True)
        ]
        (x_low, x_high), (y_low, y_high) = ((min(e[0] for e in side), max(e[1] for e in side)) for side in extents)
        total = (x_high - x_low) + (y_high - y_low)
        upward, downward = self._gap(x, y, y_low - x_high), self._gap(y, x, x_low - y_high)
        count = UNLIMITED
        for gap, lower, upper in ((upward, x, y), (downward, y, x)):
            if speed := max(lower.stride, 0) + max(-upper.stride, 0):
                steps = add(binary("div", gap, _number(speed)), _number(1))
                count = steps if count is UNLIMITED else binary("min", count, steps)
        condition = compare("le", upward, _number(-total))
        behind = FALSE
        # In place: stores that start behind the loads, and are no faster, touch only what has been read.
        if (
            all(a.distances and a.distances[-1] < 0 and not a.first.writes for a in group)
            and x.regular
            and y.guard.op != "bundle"  # Its first stores have moved past other accesses.
            and 0 <= y.stride <= x.stride
        ):
            behind = compare("lt", self._gap(y, x, x_low + x.stride - y_high), _number(1 << 63))
        crossing = x.base is y.base and not any(not a.stride and a.is_member for a in (x, y))
        passing = crossing or "packed" in (x.address.op, y.address.op)
        return Limit(any_of(behind, condition), select(behind, UNLIMITED, count), passing and count is not UNLIMITED)


def _staleness(*expressions: Expr) -> float:
    """The order of the latest load whose value these dereference or divide by. It must be known to be fresh first."""
    risky = (node for node in walk(expressions) if node.op == "fetch" or is_division(node))
    return max((n.data.order for n in walk(arg for node in risky for arg in node.args) if n.op == "fetch"), default=0)


def _limited(limit: Limit, first: bool) -> Iterator[Stmt]:
    sooner = Assign(WAIT, select(compare("eq", WAIT, FOREVER), _number(0), WAIT))
    yield from _unless(limit.condition, *[sooner] * limit.passing)
    if first or limit.most is not UNLIMITED:
        yield Assign(COUNT, limit.most if first else binary("min", COUNT, limit.most))


def _while_it_holds(condition: Expr) -> Iterator[Stmt]:
    """Bisects with the user's own expression, so that the split is exactly where its rounding puts it."""
    good, middle = temporary("good", U64), temporary("middle", U64)
    probe = If(at_iteration(condition, middle), (Assign(good, middle),), (Assign(COUNT, middle),))
    halve = Assign(middle, add(good, binary("shr", sub(COUNT, good), _number(1))))
    search = While(compare("gt", sub(COUNT, good), _number(1)), (halve, probe), 8)
    yield If(not_(at_iteration(condition, sub(COUNT, _number(1)))), (Assign(good, _number(0)), search))


def staged(
    schedule: Schedule,
    frame: Frame,
    aparts: Sequence[Apart],
    loops: Block,
    widths: tuple[int, int],
    least: int,
    finishes: bool = False,
) -> Stage:
    """Guards loops whose groups are between these widths. Fewer than `least` iterations are left alone.

    If the loops can `finish` any number, that goes only for all that is left of the original, not for a piece of it.
    """
    loop = schedule.loop
    ahead, paged = read_ahead(schedule)
    overlaps = list(_Overlaps(frame, widths[1]).limits([*loop.apart, *aparts]))
    safe = Rewriter(rule=wrapping) if frame.speculates else Rewriter()
    bounds = loop.bounds or [Limit(TRUE, UNLIMITED)]
    assumed = {a: Limit(safe(a.condition), UNLIMITED, a.passing) for a in loop.assumptions}
    early = [
        *(limit for a, limit in assumed.items() if a.reads_ahead),  # The others may use what these make readable.
        *(limit.rewritten(safe) for limit in loop.limits),
        *assumed.values(),
        *ahead,
    ]
    pointers = {
        p.variable: safe(_pointer_value(origin, p.variable, p.offset, p.certain, origin in paged))
        for origin, p in frame.pointers.items()
    }

    def staleness(limit: Limit) -> float:
        used = (pointers[node] for node in walk(limit[:2]) if node in pointers)
        return _staleness(limit.condition, limit.most, *used)

    unassigned = dict(pointers)
    stops_early = has_break(loops)
    resumes = stops_early or any(limit.passing for limit in (*bounds, *early, *overlaps))
    fewest, least = (loop.fewest_iterations, max(least, WORTH_SPLITTING)) if finishes else (least, least)
    too_short = list(_unless(compare("ge", COUNT, _number(fewest)), Assign(WAIT, COUNT), failing=SHORT_CALLS))
    # Many searches end at once, so the original goes first. `Loop.has_run_once` relies on it.
    searches = any(leaving.kind == "end" for leaving in loop.exits)
    block = (
        list(_unless(compare("ne", PAUSE, _number(0)), Assign(WAIT, _number(max(HEAD_START, widths[0] // 2)))))
        * searches
    )
    own, left = len(list(takewhile(lambda bound: not bound.passing, bounds))), temporary("left", U64)
    block += [s for at, bound in enumerate(bounds[:own]) for s in _limited(bound, at == 0)]
    if any(bound.most is not UNLIMITED for bound in bounds[:own]):
        block += [
            *_unless(compare("ge", COUNT, _number(least)) if resumes else TRUE, failing=SHORT_CALLS),
            Assign(left, COUNT),
        ]
    else:
        block.append(Assign(left, UNLIMITED))
    block += [s for at, bound in enumerate(bounds[own:], own) for s in _limited(bound, at == 0)]
    checked = False
    for limit in sorted(dict.fromkeys([*early, *overlaps]), key=staleness):
        if limit in overlaps and not checked:
            block, checked = block + too_short, True
        block += [Assign(node, unassigned.pop(node)) for node in walk(limit[:2]) if node in unassigned]
        block += _limited(limit, False)
    block += [statement for condition in loop.stretches for statement in _while_it_holds(condition)]
    if (
        not checked
        or loop.stretches
        or any(limit.most is not UNLIMITED for limit in [*overlaps, *(x for x in early if staleness(x))])
    ):
        block += too_short
    if loop.granule > 1:
        block.append(Assign(COUNT, sub(COUNT, binary("mod", COUNT, _number(lcm(loop.granule, widths[0]))))))
    block += [Assign(variable, value) for variable, value in unassigned.items()]
    block += [
        Assign(v, safe(start)) for c, state in frame.state.items() for v, start in zip(state, c.initial, strict=True)
    ]
    if stops_early and widths[0] % loop.granule:
        raise Refusal("it could stop in the middle of an unrolled iteration")
    block += [Assign(ITERATION, _number(0)), Assign(WAIT, _number(0)), *loops, *_handed_back(frame, safe, stops_early)]
    rest = select(compare("eq", COUNT, left), FOREVER, sub(COUNT, ITERATION))
    block.append(Assign(WAIT, select(compare("eq", WAIT, _number(0)), rest, WAIT)))
    block.append(If(compare("ge", ITERATION, _number(WORTHWHILE_TURN)), (Assign(PAUSE, _number(0)),)))
    return Stage(
        tuple(block),
        resumes,
        bool(paged) or any(assumption.reads_ahead for assumption in loop.assumptions),
        bool(overlaps),
    )


def _pointer_value(origin: Expr, variable: Expr, offset: int, certain: bool, hidden: bool) -> Expr:
    address = Expander(lambda _: False).exact(origin) + Polynomial.of(offset)
    if certain or (origin.op != "index" and not offset):
        value = moved(
            convert(base_of(origin), variable.type), address - Expander(lambda _: False).exact(base_of(origin))
        )
    else:  # The original may never form this pointer.
        value = convert(address.expression(U64), variable.type)
    # A compiler that knows the object's size could conclude that a read past its end never happens.
    return Expr("opaque", value.type, (value,)) if hidden else value


def _handed_back(frame: Frame, safe: Rewriter, stops_early: bool) -> Iterator[Stmt]:
    """Values, then stores, then variables: all expressions are in terms of the state before the loop."""
    loop = frame.loop
    yield from _unless(compare("ne", ITERATION, _number(0)) if stops_early or loop.granule > 1 else TRUE)
    writes: list[Stmt] = []
    for result in loop.results:
        value = temporary("t", result.value.type)
        yield Assign(value, safe(at_iteration(result.value, ITERATION)))
        if result.to_memory:
            write = Write(safe(result.target), value)
            writes.insert(0, write if result.guard is TRUE else If(result.guard, (write,)))
        else:
            writes.append(Assign(result.target, value))
    yield from writes


def between_turns() -> Block:
    wait = binary("max", binary("max", WAIT, PAUSE), _number(1))
    return Assign(WAIT, wait), Assign(PAUSE, binary("mul", WAIT, _number(BACKING_OFF)))
