"""Copies an operand that a group of lanes reads again and again into scratch memory, in the order of its use."""

from dataclasses import replace

from polyvec.ir.affine import expression, is_affine, is_fixed, number, polynomial
from polyvec.ir.build import TRUE, add, mul, remake, sub
from polyvec.ir.expr import Expr, uses
from polyvec.ir.loop import Store
from polyvec.ir.nest import Item, Level, Reference, Stack, element, references, scratch_array
from polyvec.ir.nest_rewriting import rewritten, substitution
from polyvec.ir.nest_values import Divergence, extent
from polyvec.polyhedral.instances import Instances
from polyvec.polyhedral.legality import any_meet
from polyvec.transform.nests.masking import width_of


def packed(instances: Instances, point: Level, stack: Stack) -> tuple[Level, list[str]]:
    """The group, with the copying in front; and the names of the arrays that are copied."""
    every, varies, depth = references([point], stack), Divergence(point), len(stack) + 1
    stores = [ref for ref in every if ref.writes]
    copying: list[Item] = []
    addresses: dict[Expr, Expr] = {}
    places: dict[object, Expr] = {}
    for ref in every:
        along = _walked_by(instances, ref, depth) if not ref.writes and varies(ref.address) else None
        if along is None or any_meet(instances, [ref], stores, "=" * len(stack)):
            continue
        longest = extent(polynomial(along.upper[0]) - polynomial(along.lower[0]), stack)
        if longest is None or longest.facts or not all(map(is_fixed, longest.high.atoms)):
            continue
        if ref.address not in addresses:
            array = scratch_array(ref.array.name, ref.type, mul(expression(longest.high), number(width_of(point))))
            row = mul(sub(along.counter, along.lower[0]), number(width_of(point)))
            addresses[ref.address] = element(array, [add(row, point.counter)], array.origin.type)
            load = Expr("load", ref.type, (ref.address, TRUE), replace(ref.site))
            copying.append(replace(along, body=(load, Store(addresses[ref.address], load, TRUE, ref.site)), carried=()))
        places[ref.site] = addresses[ref.address]

    def from_the_copy(node: Expr) -> Expr | None:
        return remake(node, (places[node.data], TRUE)) if node.op == "load" and node.data in places else None

    body = (*copying, *rewritten(point.body, substitution(rule=from_the_copy))) if places else point.body
    return replace(point, body=body), list(dict.fromkeys(address.data.name for address in addresses))


def _walked_by(instances: Instances, ref: Reference, depth: int) -> Level | None:
    """The one inner loop that moves a load, if another repeats it and the original reads all that is copied."""
    inner = ref.stack[depth:]
    moving = [level for level in inner if uses(level.counter)(ref.address)]
    regular = all(is_affine(polynomial(subscript)) for subscript in ref.address.args)
    if len(moving) != 1 or len(inner) < 2 or not regular or ref.guard is not TRUE or ref.type.kind == "pointer":
        return None
    (along,), own = moving, uses(*(level.counter for level in ref.stack[depth - 1 :]))
    if any(map(own, (*along.lower, *along.upper))) or along.step > 1:
        return None
    for at, level in enumerate(inner):
        if not level.is_affine or level.guard is not TRUE:
            return None
        if level is not along and instances.may_be_empty(level, ref.stack[: depth + at]):
            return None
    return along
