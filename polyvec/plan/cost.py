"""The one cost model: cycles, as a sum over the IR that a plan lowers to."""

import itertools
from collections.abc import Iterator, Sequence
from functools import lru_cache

from polyvec.ir.expr import Expr, walk
from polyvec.ir.stmt import Assign, Block, Break, For, If, Stmt, While, Write, blocks, operands, statements
from polyvec.machine.costs import WIDE_REGISTER_FACTOR, Cost, cost_of
from polyvec.machine.targets import Machine

UNKNOWN_MISSES = 0.06  # The share of mispredictions, for a branch of which nothing is known.
_FREE = {
    "const",
    "var",
    "object",
    "table",
    "bitcast",
    "field",
    "decay",
    "index",
    "strided",
    "indexed",
    "packed",
    "bundle",
    "periodic",
    "opaque",
    "helper",
}
_CALLS = {"sqrt": "sqrt", "ctzl": "scalar", "popcountl": "scalar"}
_CALLS |= dict.fromkeys(["floor", "ceil", "trunc", "rint", "fmin", "fmax", "fma"], "convert")


def _shuffle_kinds(node: Expr, machine: Machine) -> list[str]:
    x, y = node.args
    lanes, size, indices = x.type.lanes, x.type.size, node.data
    block = 16 // size
    if (
        len(indices) < lanes
        and list(indices) == list(range(indices[0], indices[0] + len(indices)))
        and indices[0] % block == 0
    ):
        return ["shuffle"] * (indices[0] > 0)
    if all(index % lanes == at for at, index in enumerate(indices)):
        return ["blend" if size < 4 else "alu"] * (1 if machine.name != "sse2" else 3)
    steps = {b - a for a, b in itertools.pairwise(indices)}
    regular = len(steps) <= 2 or steps <= {1, 2, 1 - lanes, lanes}
    if machine.name == "sse2" and size < 4 and not regular:
        return ["extract", "insert"] * len(indices)
    sources = 1 if x is y else 2
    if all(index % lanes // block == at // block for at, index in enumerate(indices)):
        return ["shuffle"] if regular or sources == 1 else ["shuffle", "shuffle", "alu"]
    if machine.has_mask_registers and size > 1:
        return ["permute"]
    if steps == {1} or regular:
        return ["permute", *["shuffle"] * (sources - 1), *["alu"] * (size < 4 and steps != {1})]
    return ["permute", *["shuffle", "shuffle", "alu"] * (size < 4)] * sources + ["alu"] * (sources - 1)


def operation_kinds(node: Expr, machine: Machine) -> Sequence[str]:
    """The machine operations that a node is expected to become."""
    op, type = node.op, node.type
    vector = type.lanes > 1
    if op in _FREE:
        return ()
    if op == "intrinsic":
        return (node.data.cost,)
    if op in ("load", "fetch"):
        return ("load",)
    if op == "shuffle":
        return _shuffle_kinds(node, machine)
    if op == "build":
        return ("insert",) * sum(arg.op != "const" for arg in node.args)
    if op == "splat":
        return ("insert", "shuffle") if node.data == "computed" else ()  # Most in a loop are of a load.
    if op == "lane":
        return ("extract",)
    if op == "call" and node.data == "popcountl" and node.type.size == 4 and machine.name == "sse2":
        return ("scalar",) * 12  # The user's builtin, where the CPU may lack the instruction.
    if op == "call":
        return (_CALLS.get(node.data, "call"),)
    if op == "operation":
        return ("scalar",) * 4
    if op == "convert":
        kinds = {type.kind, node.args[0].type.kind}
        if "float" not in kinds:
            return ()
        emulated = vector and "uint" in kinds and machine.name not in ("avx512", "neon")
        by_lane = vector and type.size == 8 and len(kinds) > 1 and machine.name not in ("avx512", "neon")
        return ("extract", "convert", "insert") * type.lanes if by_lane else ("convert",) * (4 if emulated else 1)
    if type.kind == "float" or (op in ("eq", "lt", "le") and node.args[0].type.kind == "float" and not vector):
        return ("divide",) if op == "div" else ("float",) if op in ("add", "sub", "mul") else ("alu",)
    if op in ("div", "mod"):
        divisor = node.args[1].data if node.args[1].op == "const" else None
        if divisor and divisor & (divisor - 1) == 0:
            return ("scalar",)
        if vector and type.size == 8:
            return ("extract", "multiply", "scalar", "insert") * type.lanes
        return (
            ("multiply", "multiply", "shuffle", "alu", "alu")
            if vector
            else ("multiply", "scalar")
            if divisor
            else ("integer_divide",)
        )
    if op == "mul":
        native = type.size == 2 or (type.size == 4 and machine.name != "sse2") or not vector
        return ("multiply",) if native else ("multiply", "multiply", "shuffle", "shuffle", "alu")
    if vector and op in ("shl", "shr") and node.args[1].type.lanes > 1 and machine.name.startswith("sse"):
        return ("extract", "extract", "scalar", "insert") * type.lanes
    if vector and op in ("lt", "eq") and type.size == 8 and machine.name == "sse2" and node.args[0].type.is_integer:
        return ("extract", "extract", *["scalar"] * 4, "insert") * type.lanes  # Clear, compare, set and negate.
    return ("alu",) if vector else ("scalar",)


@lru_cache(maxsize=16384)
def operation_cost(node: Expr, machine: Machine) -> Cost:
    kinds = operation_kinds(node, machine)
    if not kinds:
        return Cost(0, 0)
    costs = [cost_of(machine, kind) for kind in kinds]
    factor = WIDE_REGISTER_FACTOR if node.type.bytes == 64 else 1
    factor *= 1.5 if kinds[0] in ("divide", "sqrt") and node.type.size == 8 else 1
    return Cost(factor * sum(cost.issue for cost in costs), max(cost.latency for cost in costs))


def block_cost(block: Block, machine: Machine) -> float:
    """Cycles for one execution, if throughput is the limit."""
    return sum(_statement_cost(statement, machine) for statement in block)


def _statement_cost(statement: Stmt, machine: Machine) -> float:
    own = sum([operation_cost(node, machine).issue for node in walk(operands(statement)) if node.op not in _FREE])
    if isinstance(statement, Assign):
        return own
    branch, mispredict = cost_of(machine, "branch").issue, cost_of(machine, "mispredict").issue
    match statement:
        case Write(_, value):
            own -= cost_of(machine, "extract").issue / 2 * (value.op == "lane")  # One instruction does both.
            return own + cost_of(machine, "store").issue * (WIDE_REGISTER_FACTOR if value.type.bytes == 64 else 1)
        case If(_, then, otherwise, chance):
            chance = 0.5 if chance is None else chance
            arms = chance * block_cost(then, machine) + (1 - chance) * block_cost(otherwise, machine)
            return own + branch + arms + mispredict * (UNKNOWN_MISSES if statement.misses is None else statement.misses)
        case While():
            return statement.trips * loop_cost(statement, machine) + mispredict * min(statement.trips, 0.5)
        case For(_, _, body):
            return own + _counted_cost(statement, machine, block_cost(body, machine) + branch)
    return own


def _counted_cost(loop: For, machine: Machine, each: float) -> float:
    """A compiler is expected to vectorize an `omp simd` loop over its widest type, and accesses it cannot, by lane."""
    if not loop.simd:
        return loop.trips * max(each, _carried_latency(loop.body, machine)) + 2
    nodes = [node for s in statements(loop.body) for node in walk(operands(s))]
    stored = [s for s in statements(loop.body) if isinstance(s, Write)]
    types = [node.type for node in nodes if node.op == "load" or node.type.kind == "float"] + [
        s.value.type for s in stored
    ]
    lanes = machine.register_bytes // max((type.size for type in types), default=4)
    addresses = [node.args[0] for node in nodes if node.op == "load"] + [s.address for s in stored]
    scattered = sum(
        any(part.op == "load" or (part.op == "var" and part.data.name == "t") for part in walk([a])) for a in addresses
    )
    if scattered == 0 and any(node.op == "select" and any(arg.op == "load" for arg in node.args) for node in nodes):
        lanes = max(1, lanes // 4)  # Compilers often give up on conditional loads.
    calls = sum(
        operation_cost(n, machine).issue
        for n in nodes
        if operation_kinds(n, machine) in (("call",), ("integer_divide",))
    )
    tests = sum(isinstance(s, If) for s in statements(loop.body)) * cost_of(machine, "masked_store").issue / 2
    return loop.trips * ((each + tests) / lanes + scattered * cost_of(machine, "insert").issue * 2 + calls) + 12


def loop_cost(loop: While, machine: Machine) -> float:
    """Cycles per trip: the larger of what throughput and what the longest carried chain allow."""
    issue = block_cost(loop.body, machine) + cost_of(machine, "loop").issue
    spills = max(0, _registers_needed(loop.body) - machine.registers) * cost_of(machine, "spill").issue
    return max(issue + spills, _carried_latency(loop.body, machine))


def _staying(body: Block) -> Iterator[Stmt]:
    """The statements of the paths that go on to another trip."""
    for statement in body:
        yield statement
        for inner in blocks(statement):
            yield from () if inner[-1:] == (Break(),) else _staying(inner)


def _carried_latency(body: Block, machine: Machine) -> float:
    depths: dict[Expr, dict[Expr, float]] = {}  # For each value, its distance from variables of the previous trip.
    assignments = [(s, walk([s.value])) for s in _staying(body) if isinstance(s, Assign)]
    read_first: set[Expr] = set()
    assigned: set[Expr] = set()
    for statement, nodes in assignments:
        read_first.update([node for node in nodes if node.op == "var" and node not in assigned])
        assigned.add(statement.target)
    sources = read_first & assigned
    depths.update({source: {source: 0} for source in sources})
    longest = 0.0
    for statement, nodes in assignments:
        for node in nodes:
            if node.args:
                latency = 0 if node.op in _FREE else operation_cost(node, machine).latency
                merged = depths[node] = {}
                for arg in node.args:
                    for source, depth in depths.get(arg, {}).items():
                        merged[source] = max(merged.get(source, 0), depth + latency)
        if statement.target in sources:
            longest = max(longest, depths.get(statement.value, {}).get(statement.target, 0))
        else:
            depths[statement.target] = depths.get(statement.value, {})
    return longest


def _registers_needed(body: Block) -> int:
    """The most vectors that are live at once. Those from outside the body are live throughout."""
    first: dict[Expr, int] = {}
    last: dict[Expr, int] = {}
    flat = list(statements(body))
    for at, statement in enumerate(flat):
        for node in walk(operands(statement)):
            if node.op == "var" and node.type.lanes > 1:
                last[node] = at if first.setdefault(node, -1) >= 0 else len(flat)
        if isinstance(statement, Assign) and statement.target.type.lanes > 1:
            first.setdefault(statement.target, at)
    changes = sorted([(first[node], 1) for node in last] + [(at, -1) for at in last.values()])
    live = most = 0
    for _, change in changes:
        live += change
        most = max(most, live)
    return most + 2
