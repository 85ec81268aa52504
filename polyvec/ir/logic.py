"""Reasoning about conditions by truth tables. Past MAX_ATOMS distinct tests, nothing is concluded."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations

from polyvec.ir.build import FALSE, TRUE, all_of, not_
from polyvec.ir.expr import Expr, walk

MAX_ATOMS = 14


def is_connective(node: Expr) -> bool:
    return node.type.kind == "bool" and node.op in ("and", "or", "xor", "not", "const")


def atoms(conditions: Sequence[Expr]) -> list[Expr]:
    """The tests that the conditions combine."""
    return [node for node in walk(conditions, is_connective) if not is_connective(node)]


@lru_cache(maxsize=4096)
def terms(condition: Expr, op: str) -> tuple[Expr, ...]:
    """The conditions whose conjunction ("and") or disjunction ("or") this is, left to right."""
    if condition.op == op:
        return tuple(dict.fromkeys(term for arg in condition.args for term in terms(arg, op)))
    if condition.op == "not" and condition.args[0].op == ("or" if op == "and" else "and"):
        return tuple(map(not_, terms(condition.args[0], condition.args[0].op)))
    return (condition,)


@cache
def _columns(count: int) -> tuple[int, ...]:
    everything = (1 << (1 << count)) - 1
    return tuple(everything // ((1 << (1 << bit)) + 1) for bit in range(count))


def _tables(conditions: Sequence[Expr]) -> dict[Expr, int] | None:
    """For each part of the conditions, and for TRUE, the set of possible cases in which it holds."""
    tests = atoms(conditions)
    if len(tests) > MAX_ATOMS:
        return None
    table = dict(zip(tests, _columns(len(tests)), strict=True))
    possible = (1 << (1 << len(tests))) - 1
    against_constants = [test for test in tests if test.op == "eq" and test.args[1].op == "const"]
    for a, b in combinations(against_constants, 2):
        if a.args[0] is b.args[0] and a.args[1].data != b.args[1].data:
            possible &= ~(table[a] & table[b])
    for node in walk([TRUE, FALSE, *conditions], is_connective):
        match node:
            case _ if not is_connective(node):
                table[node] &= possible
            case Expr("not", (x,)):
                table[node] = possible & ~table[x]
            case Expr(op, (x, y)):
                a_set, b_set = table[x], table[y]
                table[node] = a_set & b_set if op == "and" else a_set | b_set if op == "or" else a_set ^ b_set
            case _:
                table[node] = possible if node.data else 0
    return table


@lru_cache(maxsize=4096)
def implies(premise: Expr, conclusion: Expr) -> bool:
    if conclusion is TRUE or premise is conclusion or premise is FALSE:
        return True
    table = _tables([premise, conclusion])
    return table is not None and not table[premise] & ~table[conclusion]


def exclusive(x: Expr, y: Expr) -> bool:
    return implies(x, not_(y))


@lru_cache(maxsize=4096)
def simplified(condition: Expr, given: Expr = TRUE) -> Expr:
    """The smallest part of the condition, negated or not, that equals it wherever `given` holds."""
    if given is TRUE and not is_connective(condition):
        return condition
    table = _tables([condition, given])
    if table is None:
        return condition
    care, wanted = table[given], table[condition] & table[given]
    for part in walk([TRUE, *atoms([condition]), condition], is_connective):
        if table[part] & care == wanted:
            return part
        if ~table[part] & care == wanted:
            return not_(part)
    return condition


def both(x: Expr, y: Expr) -> Expr:
    return simplified(all_of(x, y))


def assuming(value: Expr, guard: Expr) -> Expr:
    """The value without the outer selections that the guard decides."""
    while value.op == "select" and guard is not TRUE:
        if implies(guard, value.args[0]):
            value = value.args[1]
        elif exclusive(guard, value.args[0]):
            value = value.args[2]
        else:
            break
    return value
