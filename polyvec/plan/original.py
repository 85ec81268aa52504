"""The cost of the loop as it is, and the likelihood of its conditions."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from polyvec.ir.access import accesses
from polyvec.ir.build import FALSE, TRUE, all_of, any_of, const, not_
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.logic import atoms, simplified
from polyvec.ir.loop import Loop
from polyvec.ir.source import Refusal
from polyvec.ir.types import BOOL
from polyvec.machine.costs import cost_of
from polyvec.machine.targets import PORTABLE, Machine
from polyvec.plan.cost import UNKNOWN_MISSES, operation_cost, operation_kinds
from polyvec.polyhedral.aliasing import distinct_types, never_overlap
from polyvec.polyhedral.dependences import dependences
from polyvec.transform.counting import is_division
from polyvec.transform.lookups import without_lookup_checks
from polyvec.transform.recurrences import Reduction

MAX_ARMS = 12
RARE = 0.03
MOST_VERSIONED = 4  # Arrays whose overlap any compiler tests by itself.


Chance = tuple[float, bool]  # A probability, and whether it rests on more than a guess.


def probability(loop: Loop, condition: Expr) -> Chance:
    return _chances(loop)(condition)


def _chances(loop: Loop) -> Callable[[Expr], Chance]:
    """It remembers its answers, since the guards of a switch share most of their parts."""

    answers: dict[Expr, Chance] = {}

    def of(condition: Expr) -> Chance:
        return answers.get(condition) or answers.setdefault(condition, computed(condition))

    def computed(condition: Expr) -> Chance:
        if condition in loop.odds:
            return loop.odds[condition], True
        if not_(condition) in loop.odds:
            return 1 - loop.odds[not_(condition)], True
        match condition:
            case Expr("const"):
                return condition.data, True
            case Expr("not", (x,)):
                chance, known = of(x)
                return 1 - chance, known
            case Expr("and" | "or", (x, y)):
                (p, p_known), (q, q_known) = of(x), of(y)
                chance = p * q if condition.op == "and" else p + q - p * q
                decisive = min(p, q) if condition.op == "and" else max(p, q)
                return chance, p_known if decisive == p else q_known
            case Expr("eq", (x, y)) if x.type.kind == "float":
                return 0.95 if x is y else 0.2, False
        return 0.5, False

    return of


def _reached(loop: Loop, assumed: Expr = TRUE) -> Iterator[tuple[Expr, Expr]]:
    """Each operation that testing and then assuming the condition leaves, with the guard of its first use."""
    varies = loop.varying()
    pending = [(leaving.condition, TRUE) for leaving in loop.exits] + [
        (carried.value, TRUE) for carried in loop.carried
    ]
    for store in loop.stores:
        guard = TRUE if store.guard.op == "bundle" else simplified(store.guard, assumed)
        pending += [(guard, TRUE), (store.address, guard), (store.value, guard)] if guard is not FALSE else []
    # Unconditional uses go first, so that a shared value counts as unconditional.
    pending.append((assumed, TRUE))
    pending.sort(key=lambda item: item[1] is not TRUE)
    seen: set[Expr] = set()
    while pending:
        node, context = pending.pop(0)
        if node in seen or not varies(node):
            continue
        seen.add(node)
        operands = [(arg, context) for arg in node.args]
        if node.type == BOOL and node.op in ("and", "or"):
            first = node.args[0] if node.op == "and" else not_(node.args[0])
            operands[1] = node.args[1], all_of(context, first)
        if node.op == "select":
            test = node.args[0] if assumed is TRUE else simplified(node.args[0], assumed)
            operands = [
                (test, context),
                (node.args[1], all_of(context, test)),
                (node.args[2], all_of(context, not_(test))),
            ]
        if node.op != "select" or test.op != "const":
            yield node, context
        pending = (
            [item for item in operands if item[1] is context]
            + pending
            + [i for i in operands if i[1] not in (context, FALSE)]
        )


def arms(loop: Loop) -> list[Expr]:
    """The conditions under which some work is done."""
    contexts = [
        *(store.guard for store in loop.stores if store.guard.op != "bundle"),
        *(context for _, context in _reached(loop)),
    ]
    simple = (simplified(context) for context in list(dict.fromkeys(contexts))[: 4 * MAX_ARMS])
    return [guard for guard in dict.fromkeys(simple) if guard.op != "const"][:MAX_ARMS]


def is_library_call(node: Expr) -> bool:
    return node.op == "call" and operation_kinds(node, PORTABLE) == ("call",)


def guess_odds(loop: Loop) -> Loop:
    """An arm with a library call is taken to be rare, as in compilers' static branch prediction."""
    guards = (simplified(context) for node, context in _reached(loop) if is_library_call(node))
    rare = {guard: RARE for guard in guards if guard is not TRUE and not probability(loop, guard)[1]}
    return replace(loop, odds={**loop.odds, **rare})


def demand(loop: Loop, wanted: Expr) -> Expr:
    """The condition under which an iteration needs a value."""
    reaches = uses(wanted)
    needed: dict[Expr, Expr] = dict.fromkeys(
        (*(e.condition for e in loop.exits), *(c.value for c in loop.carried)), TRUE
    )

    def need(node: Expr, condition: Expr) -> None:
        needed[node] = any_of(needed.get(node, FALSE), condition)

    for store in loop.stores:
        for node, condition in ((store.guard, TRUE), (store.address, TRUE), (store.value, store.guard)):
            need(node, TRUE if condition.op == "bundle" else condition)
    for node in reversed(list(walk(loop.roots(), reaches))):
        if reaches(node) and node is not wanted:
            arms = (TRUE, node.args[0], not_(node.args[0])) if node.op == "select" else (TRUE,) * len(node.args)
            for arg, arm in zip(node.args, arms, strict=True):
                need(arg, all_of(needed[node], arm))
    condition = simplified(needed.get(wanted, TRUE))
    return TRUE if reaches(condition) else condition


def work(loop: Loop, machine: Machine, assumed: Expr = TRUE) -> float:
    """A rough cost of doing every arm that `assumed` leaves possible; only for ranking tests."""
    guards = (simplified(store.guard, assumed) for store in loop.stores if store.guard.op != "bundle")
    stores = sum(
        cost_of(machine, "store" if guard is TRUE else "masked_store").issue for guard in guards if guard is not FALSE
    )
    masked = sum(
        node.op == "load" and simplified(node.args[1], assumed).op != "const" for node, _ in _reached(loop, assumed)
    )
    return (
        stores
        + masked * cost_of(machine, "masked_load").issue
        + sum(operation_cost(n, machine).issue for n, _ in _reached(loop, assumed))
    )


def leave_to_the_compiler(loop: Loop) -> None:
    """Refuses loops for which compilers have something much better than scalar code."""
    every = accesses(loop)
    if not loop.stores and not loop.exits and not loop.carried:
        raise Refusal("it only counts, which the compiler does in one step")
    if loop.exits and not every:
        raise Refusal("it walks no array, so it is unlikely to run long")
    adjacent = Counter((a.origin, a.writes) for a in every if a.regular and abs(a.stride) >= 8 * a.type.size)
    if max(adjacent.values(), default=0) >= 8:
        raise Refusal("each iteration works on a whole row, along which vectors do better")
    if (
        len(loop.stores) != 1
        or loop.exits
        or loop.carried
        or any(a.guard is not TRUE or a.stride != every[0].stride for a in every)
    ):
        return
    store = every[-1]
    value = loop.stores[0].value
    if abs(store.stride) == store.type.size:
        if (store.type.size == 1 and not loop.varying()(value)) or value in (
            const(0, value.type),
            const(-1, value.type.unsigned),
            const(-1, value.type.signed),
        ):
            raise Refusal("the compiler turns it into memset")
        if value.op == "load" and never_overlap(every[0], store, loop.region):
            raise Refusal("the compiler turns it into memcpy")


def leave_to_the_vectorizer(loop: Loop, recurrences: Sequence[object]) -> None:
    """Refuses loops that compilers vectorize as they stand, so that a pragma would only add a second guard."""
    every = accesses(loop)
    arrays = len({access.origin for access in every})
    moving = all(a.regular and a.guard is TRUE and 0 < abs(a.stride) <= 4 * a.type.size for a in every)
    totals = [r for r in recurrences if isinstance(r, Reduction) and r.op and r.carried[0].variable.type.is_integer]
    own = len(totals) < len(loop.carried) or any(result.to_memory for result in loop.results)
    aliased = not all(distinct_types(x.type, y.type, loop.region) for x, y, _ in loop.apart)
    guarded = loop.exits or loop.limits or loop.assumptions or aliased or loop.granule > 1
    hard = (
        node.op == "call" or is_division(node) or (node.op in ("select", "min", "max") and node.type.kind == "float")
        for node in walk(loop.roots())
    )
    plain = moving and arrays <= MOST_VERSIONED and not (own or guarded or any(hard))
    if plain and not any(d.distance and d.source.writes for d in dependences(every, loop.region).known):
        raise Refusal("with these flags the compiler vectorizes it as it is")


def original_cost(loop: Loop, machine: Machine) -> float:
    """Cycles per iteration of scalar code, in which only the arms that are taken run."""
    branch, mispredict = cost_of(machine, "branch").issue, cost_of(machine, "mispredict").issue
    loop = without_lookup_checks(loop)
    reached, chance_of = list(_reached(loop)), _chances(loop)
    issue = cost_of(machine, "loop").issue + sum(
        chance_of(context)[0] * operation_cost(node, machine).issue for node, context in reached
    )
    issue += sum(cost_of(machine, "store").issue * chance_of(store.guard)[0] for store in loop.stores)
    issue += branch * sum(leaving.kind != "special" for leaving in loop.exits)
    conditions = [context for _, context in reached] + [
        node for store in loop.stores for node in walk([store.guard], lambda n: n.op == "bundle") if node.op != "bundle"
    ]
    conditions += [node.args[0] for node, _ in reached if node.op == "select"]
    misses, staying = 0.0, set(atoms([leaving.condition for leaving in loop.exits if leaving.kind == "end"]))
    for test in filter(loop.varying(), atoms(conditions)):
        chance, known = chance_of(test)
        issue += branch
        misses += min(chance, 1 - chance) if known else UNKNOWN_MISSES * (test not in staying)
    return max(issue, _latency(loop, machine)) + mispredict * misses


def _latency(loop: Loop, machine: Machine) -> float:
    """The longest chain from a carried value to its own next value. A selection is a branch, which takes either arm."""
    longest = 0.0
    for carried in loop.carried:
        depth = {carried.variable: 0.0}
        for node in walk([carried.value]):
            if node.type != BOOL and (inputs := [depth[arg] for arg in node.args if arg in depth]):
                chained = (
                    sum(inputs) / 2 if node.op == "select" else max(inputs) + operation_cost(node, machine).latency
                )
                depth[node] = chained
        longest = max(longest, depth.get(carried.value, 0) / len(carried.initial))
    return longest
