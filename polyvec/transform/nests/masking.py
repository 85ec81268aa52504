"""Makes the iterations of a group take the same way through their inner loops, under masks where they would not.

The group is a loop of its own here, from 0 up to a constant width.
"""

from collections.abc import Iterator
from dataclasses import replace

from polyvec.ir.affine import canonical, is_fixed, is_regular, number, plus, polynomial, slope
from polyvec.ir.build import TRUE, add, all_of, binary, compare, const, mul, remake, select, sub, temporary
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import atoms
from polyvec.ir.loop import Store
from polyvec.ir.nest import Body, Carry, DomainError, Item, Level, descend, element, inputs, levels, scratch_array
from polyvec.ir.nest_rewriting import chained, rewritten_level, substitution, with_level
from polyvec.ir.nest_values import Divergence, in_some_lane
from polyvec.ir.source import Refusal
from polyvec.ir.types import Type


def width_of(point: Level) -> int:
    return int(point.upper[0].data)


def lane_slot(value: Expr, point: Level) -> Expr:
    """The lane's element in a new array, in which a value can pass from one loop over the group to the next."""
    if value.type.kind in ("pointer", "bool"):
        raise Refusal("a pointer would have to be kept for each lane", point.site.position)
    array = scratch_array(getattr(value.data, "name", "value"), value.type, number(width_of(point)))
    return element(array, [point.counter], array.origin.type)


def drift(bound: Expr, point: Level, varies: Divergence) -> int | None:
    """How much a bound grows from lane to lane, if that is known."""
    value = polynomial(bound)
    on_data = any(varies(atom) for atom in value.atoms if atom is not point.counter)
    return None if on_data else slope(value, point.counter).number


def shifted(level: Level, amount: Expr) -> Level:
    """The same loop, with a counter that is greater by the amount."""
    moved = rewritten_level(level, substitution({level.counter: sub(level.counter, amount)}))
    lower, upper = (tuple(canonical(add(bound, amount)) for bound in bounds) for bounds in (level.lower, level.upper))
    return replace(moved, lower=lower, upper=upper)


def skewed(point: Level, lag: int) -> Level:
    """Each iteration runs its inner loops `lag` iterations behind the one before."""
    amount = mul(point.counter, number(lag))
    body = tuple(replace(shifted(x, amount), wavefront=True) if isinstance(x, Level) else x for x in point.body)
    return replace(point, body=body)


def aligned(point: Level) -> Level:
    """Inner loops whose bounds differ by lane start together, unless they differ only in one end of a triangle."""
    while True:
        varies = Divergence(point)
        uneven = (x for x, _ in levels(point.body) if any(map(varies, (*x.lower, *x.upper))))
        level = next((x for x in uneven if not _is_triangular(x, point, varies, (1,))), None)
        if level is None:
            return point
        drifts = {drift(bound, point, varies) for bound in (*level.lower, *level.upper)}
        if len(drifts) == 1 and (common := drifts.pop()):
            new = shifted(level, mul(point.counter, number(-common)))
        else:
            counter = add(level.counter, level.start)
            new = replace(rewritten_level(level, substitution({level.counter: counter})), lower=(number(0),), upper=())
            if level.upper:
                new = replace(
                    new,
                    guard=all_of(level.guard, compare("lt", level.start, level.end)),
                    goes_on=all_of(new.goes_on, compare("lt", add(counter, number(1)), level.end)),
                )
        point = replace(point, body=with_level(point.body, level, [new]))


def _is_triangular(level: Level, point: Level, varies: Divergence, ends: tuple[int, ...]) -> bool:
    sides = [[drift(b, point, varies) for b in bounds if varies(b)] for bounds in (level.lower, level.upper)]
    simple = all(len(side) <= 1 and None not in side for side in sides) and sum(map(len, sides)) in ends
    return simple and level.is_counted and level.step == 1 and not varies(level.guard)


def common_part(level: Level, point: Level) -> Body | None:
    """A loop that ends later in later lanes, as the part that all lanes run and the rest."""
    varies = Divergence(point)
    ends = [bound for bound in level.upper if varies(bound)]
    if not _is_triangular(level, point, varies, (1,)) or not ends or (drift(ends[0], point, varies) or 0) < 0:
        return None
    first = canonical(substitution({point.counter: number(0)})(ends[0]))
    upper = tuple(first if bound is ends[0] else bound for bound in level.upper)
    return chained([replace(level, upper=upper), replace(level, lower=(*level.lower, first))])


def with_uniform_control(point: Level, may_vote: bool) -> Level:
    """No loop in the result depends on the lane. That may take votes: a loop runs while any lane needs it."""
    if len(point.upper) > 1:  # The last lanes may not exist.
        exists = all_of(*(compare("lt", point.counter, bound) for bound in point.upper[1:]))
        point = replace(_under(point, exists, point, set(), True), upper=point.upper[:1])
    while True:
        varies = Divergence(point)
        level = next((level for level, _ in levels(point.body) if varies.steers(level)), None)
        if level is None:
            return point
        needed = set(walk(inputs(with_level((point,), level, ()))))
        if _is_triangular(level, point, varies, (1, 2)):
            new = chained(list(_with_edges(level, point, varies)))
        elif may_vote and not any(map(varies, (*level.lower, *level.upper))):
            new = (_voting(level, point, varies, needed),)
        else:
            raise Refusal("the number of iterations of an inner loop depends on data", level.site.position)
        point = replace(point, body=with_level(point.body, level, new))


def reading_once(point: Level) -> Level:
    """A place that is the same for all lanes is read if any of them needs it."""
    varies = Divergence(point)

    def voted(node: Expr) -> Expr | None:
        if node.op == "load" and varies(node.args[1]) and not varies(node.args[0]):
            return remake(node, (node.args[0], in_some_lane(node.args[1], point)))
        return None

    own = (item for item, _ in descend(point.body) if isinstance(item, Expr))
    return rewritten_level(point, substitution(rule=voted)) if any(map(voted, own)) else point


def _with_edges(level: Level, point: Level, varies: Divergence) -> Iterator[Level]:
    """A head and a tail in which some lanes run, around the part in which all do. Both are whole groups long."""

    def at(bound: Expr, greatest: bool) -> Expr:
        last = greatest == ((drift(bound, point, varies) or 0) > 0)
        return canonical(substitution({point.counter: number((width_of(point) - 1) * last)})(bound))

    low, high = ([bound for bound in bounds if varies(bound)] for bounds in (level.lower, level.upper))
    has_begun = [compare("ge", level.counter, bound) for bound in low]
    goes_on = [compare("lt", level.counter, bound) for bound in high]
    widest = replace(
        level, lower=tuple(at(b, False) for b in level.lower), upper=tuple(at(b, True) for b in level.upper)
    )
    start = tuple(plus(at(b, True), 1) if varies(b) else b for b in level.lower)
    end = tuple(plus(at(b, False), -1) if varies(b) else b for b in level.upper)
    variables = {carry.variable for carry in level.carried}
    if low:
        head = replace(widest, upper=(*widest.upper, plus(at(low[0], True), 1)))
        yield _under(head, all_of(*has_begun, *goes_on), point, variables, not high)
    yield replace(level, lower=start, upper=end)
    if high:
        tail = replace(widest, lower=(*start, plus(at(high[0], False), -1)))
        yield _under(tail, all_of(*goes_on), point, variables, True)


def _voting(level: Level, point: Level, varies: Divergence, needed: set[Expr]) -> Level:
    guard = in_some_lane(level.guard, point) if varies(level.guard) else level.guard
    if not varies(level.goes_on):
        if level.goes_on is not TRUE:
            raise Refusal("an inner loop is both conditional and ends on data", level.site.position)
        return replace(_under(level, level.guard, point, needed, True), guard=guard)
    type = Type("int", max(test.args[0].type.size for test in atoms([level.goes_on]) if varies(test)))
    running, zero = temporary("running", type), const(0, type)
    active = compare("lt", running, zero)
    state = Carry(running, select(level.guard if varies(level.guard) else TRUE, const(-1, type), zero), running)
    level = _under(replace(level, carried=(*level.carried, state)), active, point, needed, True)
    continues = all_of(active, level.goes_on)
    state = replace(state, value=select(continues, const(-1, type), zero))
    return replace(level, carried=(*level.carried[:-1], state), guard=guard, goes_on=in_some_lane(continues, point))


def _is_own_element(address: Expr) -> bool:
    """Scratch memory has room for every lane, unless it stands for an array of the user's."""
    return bool(address.data.scratch) and not address.data.declared


def _under(level: Level, active: Expr, point: Level, needed: set[Expr], some_lane_runs: bool) -> Level:
    """The loop with no effect in the lanes that are not active: not on memory, nor on the `needed` variables."""
    varies = Divergence(point)
    own = {item.data for item, _ in descend(level.body) if isinstance(item, Expr)}

    def masked(node: Expr) -> Expr | None:
        if node.op == "load" and node.data in own and not _is_own_element(node.args[0]):
            regular = all(is_regular(polynomial(subscript)) for subscript in node.args[0].args)
            if varies(node) or not regular or not some_lane_runs:
                return remake(node, (node.args[0], all_of(active, node.args[1])))
        if node.op in ("div", "mod") and node.type.is_integer:
            divisor = node.args[1]
            if not (divisor.data not in (0, -1) if divisor.op == "const" else is_fixed(node) and some_lane_runs):
                return binary(node.op, node.args[0], select(active, divisor, const(1, node.type)), node.data)
        return None

    def guarded(items: Body) -> Iterator[Item]:
        for item in items:
            match item:
                case Store() if not _is_own_element(item.address):
                    item = replace(item, guard=all_of(active, item.guard))
                case DomainError():
                    item = DomainError(all_of(active, item.condition))
                case Level():
                    by_itself = some_lane_runs and item.is_counted and not varies.steers(item)
                    guard = item.guard if by_itself else all_of(active, item.guard)
                    item = replace(item, body=tuple(guarded(item.body)), guard=guard)
            yield item

    inside = rewritten_level(level, substitution(rule=masked))
    carried = tuple(
        Carry(
            old.variable, old.initial, select(active, new.value, old.variable) if old.variable in needed else new.value
        )
        for old, new in zip(level.carried, inside.carried, strict=True)
    )
    return replace(level, body=tuple(guarded(inside.body)), carried=carried, goes_on=inside.goes_on)
