"""Flags that stay once they have flipped, as in `found |= a[i] == x` on a _Bool, or `ok = ok && a[i] > 0`."""

from dataclasses import replace

from polyvec.ir.access import accesses
from polyvec.ir.build import FALSE, Rewriter, binary, compare, const, value_of
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.loop import Assumption, Carried, Exit, Loop
from polyvec.ir.ranges import value_range
from polyvec.ir.types import BOOL
from polyvec.transform.counting import is_division


def find_flags(loop: Loop) -> Loop:
    for variable in [carried.variable for carried in loop.carried if carried.variable.type.is_integer]:
        flag, reads = next(carried for carried in loop.carried if carried.variable is variable), uses(variable)
        if any(node.type == BOOL and reads(node) for node in walk([flag.value], reads)):
            loop = _sticky(loop, flag) or loop
    return loop


def _sticky(loop: Loop, flag: Carried) -> Loop | None:
    variable, (initial,), type = flag.variable, flag.initial, flag.variable.type
    after = [Rewriter({variable: const(state, type)}, _surely_nonzero)(flag.value) for state in (0, 1)]
    final = next((state for state in (0, 1) if value_of(after[state]) == state), None)
    if final is None:
        return None
    start, next_value = const(1 - final, type), after[1 - final]
    if next_value.op == "const" or not 0 <= value_range(next_value)[0] <= value_range(next_value)[1] <= 1:
        return None
    if not _protects_something(loop, flag):
        value = binary("or" if final else "and", variable, next_value)
        is_flag = compare("eq", binary("shr", initial, const(1, type)), const(0, type))
        carried = tuple(replace(flag, value=value) if other is flag else other for other in loop.carried)
        return replace(loop, carried=carried).requiring(Assumption(is_flag, passing=True))
    if loop.stores or loop.exits:
        return None
    # Once it has flipped, the original skips what could fault. Up to there, this is a search.
    rest = replace(loop, carried=tuple(other for other in loop.carried if other is not flag))
    flips = Exit(compare("ne", flag.value, start), flag.site, "opaque", f"{flag.site.text} changes")
    rest = rest.requiring(flips, Assumption(compare("eq", initial, start)))
    return rest.rewritten({variable: start}, _surely_nonzero)


def _protects_something(loop: Loop, flag: Carried) -> bool:
    """Whether an access depends on it, or an operation that is undefined for some operands."""
    places = [part for access in accesses(loop) for part in (access.address, access.guard)]
    nodes = walk([flag.value])
    partial = [n for n in nodes if is_division(n) or (n.op == "convert" and n.args[0].type.kind == "float")]
    return any(map(uses(flag.variable), [*places, *partial]))


def _surely_nonzero(node: Expr) -> Expr | None:
    match node:
        case Expr("eq", (Expr("or", (_, bits)), zero)) if value_of(bits) and value_of(zero) == 0:
            return FALSE
    return None
