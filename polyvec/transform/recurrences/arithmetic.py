"""Recurrences that compute: folds by one associative operation, sums of running sums, and linear recurrences."""

from polyvec.ir.build import FALSE, add, binary, compare, const, convert, mul, sub, temporary
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.loop import Assumption, Carried, Loop
from polyvec.transform.recurrences.kinds import NAMES, Accumulator, Recurrence, Reduction, Scan, Values
from polyvec.transform.updates import as_fold, as_linear, identity, magnitude, power

MAX_FACTOR = 1.5  # Of a floating linear recurrence. Its powers must stay finite, or a zero term would turn into a NaN.
_INTEGER_FOLDS = ("add", "min", "max", "or", "and", "xor", "mul")


def fold(loop: Loop, carried: Carried, any_width: bool) -> Recurrence | None:
    is_float = carried.variable.type.kind == "float"
    for op in ("add", "mul") * loop.region.semantics.reassociate if is_float else _INTEGER_FOLDS:
        if item := as_fold(carried.value, carried.variable, op):
            feeds_a_sum = op == "add" and not is_float and not any_width and loop.is_read(carried)
            return (_sum_of_sums(loop, carried, item) if feeds_a_sum else None) or folded(loop, carried, op, item)
    return None


def folded(loop: Loop, carried: Carried, op: str, item: Expr) -> Recurrence:
    """For a variable whose next value is `variable op item`."""
    variable, neutral = carried.variable, identity(op, item.type)

    def combine(x: Values, y: Values, _: int) -> Values:
        return (binary(op, x[0], y[0]),)

    def apply(prefix: Values, before: Expr) -> Expr:
        return convert(binary(op, convert(before, item.type), prefix[0]), variable.type)

    def finish(lanes: Values, _: int) -> Values:
        return (apply(lanes, variable),)

    if loop.is_read(carried):
        return Scan(f"running {NAMES[op]}", (carried,), (item,), (neutral,), combine, apply)
    total = temporary(variable.data.name, item.type)
    accumulator = Accumulator(total, binary(op, total, item), neutral, neutral)
    return Reduction(NAMES[op], (carried,), (item,), lambda _: [accumulator], combine, finish, op)


def _sum_of_sums(loop: Loop, inner: Carried, item: Expr) -> Reduction | None:
    """A running sum that only feeds another sum needs no scan: each item counts once per later iteration."""
    type = item.type
    for outer in loop.carried:
        if outer is inner or loop.is_read(inner, [outer]) or loop.is_read(outer):
            continue
        outer_item = as_fold(outer.value, outer.variable, "add")
        line = as_linear(outer_item, inner.variable) if outer_item and outer_item.type == type else None
        if line and line[0].op == "const" and len(outer.initial) == 1:
            break
    else:
        return None
    (weight, extra), zero = line, const(0, type)
    sums, sums_of_sums, extras, skew = (temporary(name, type) for name in ("sum", "sums", "extra", "skew"))
    # In a checksum the extra is the item itself, which is summed already.
    own = [Accumulator(extras, add(extras, extra), zero, zero)] if extra is not item else []
    start = convert(inner.variable, type)
    accumulators = [
        Accumulator(sums, add(sums, item), start, zero),
        Accumulator(sums_of_sums, add(sums_of_sums, sums), zero, zero),
        Accumulator(skew, skew, zero, zero),
        *own,
    ]

    def combine(x: Values, y: Values, distance: int) -> Values:
        total, total_of_totals, lane_weighted, *rest = map(add, x, y)
        return total, total_of_totals, add(lane_weighted, mul(y[0], const(distance, type))), *rest

    def finish(lanes: Values, width: int) -> Values:
        seen = sub(add(mul(lanes[1], const(width, type)), mul(lanes[0], const(width - 1, type))), lanes[2])
        added = add(mul(seen, weight), lanes[3] if own else sub(lanes[0], start))
        total = add(convert(outer.variable, type), added)
        return convert(lanes[0], inner.variable.type), convert(total, outer.variable.type)

    return Reduction("sum of sums", (inner, outer), (item, extra), lambda _: accumulators, combine, finish)


def linear(loop: Loop, carried: Carried, any_width: bool) -> Recurrence | None:
    """For a variable whose next value is `factor * variable + term`."""
    variable = carried.variable
    may_reorder = variable.type.is_integer or loop.region.semantics.reassociate
    line = as_linear(carried.value, variable) if may_reorder else None
    if line is None or not _is_computed_with(carried):
        return None
    factor, term = line
    type, is_fixed, needs = term.type, not loop.varying()(factor), []
    if type.kind == "float" and is_fixed:
        tame = compare("le", magnitude(factor), const(MAX_FACTOR, type))
        if tame is FALSE:
            return None
        needs.append(Assumption(tame))
    if loop.is_read(carried) or not is_fixed or any_width:

        def compose(x: Values, y: Values, _: int) -> Values:
            return mul(x[0], y[0]), add(mul(x[1], y[0]), y[1])

        def apply(prefix: Values, before: Expr) -> Expr:
            return convert(add(mul(convert(before, type), prefix[0]), prefix[1]), variable.type)

        neutral = const(1, type), const(0, type)
        return Scan("linear recurrence", (carried,), line, neutral, compose, apply, needs=needs)
    total, start = temporary(variable.data.name, type), convert(variable, type)
    return Reduction(
        "polynomial",
        (carried,),
        line,
        lambda width: [Accumulator(total, add(mul(total, power(factor, width)), term), start, identity("add", type))],
        lambda x, y, distance: (add(mul(x[0], power(factor, distance)), y[0]),),
        lambda lanes, _: (convert(lanes[0], variable.type),),
        needs=needs,
    )


def _is_computed_with(carried: Carried) -> bool:
    """Whether the variable reaches its next value through arithmetic, and is not only kept or replaced."""
    reads = uses(carried.variable)
    return any(node.op in ("mul", "shl", "neg", "sub", "add") and reads(node) for node in walk([carried.value], reads))
