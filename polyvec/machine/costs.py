"""What operations cost, in cycles. scripts/measure-costs measures the same quantities on the CPU at hand."""

from typing import NamedTuple

from polyvec.machine.targets import Machine


class Cost(NamedTuple):
    issue: float  # Its share of a loop that is bound by throughput, where other units work at the same time.
    latency: float


COSTS = {
    "free": Cost(0, 0),
    "scalar": Cost(0.22, 1),
    "alu": Cost(0.25, 1),
    "float": Cost(0.3, 3),
    "multiply": Cost(0.5, 3),
    "load": Cost(0.35, 5),
    "store": Cost(0.6, 1),
    "blend": Cost(0.4, 1),
    "shuffle": Cost(0.5, 1),  # Within 128 bits.
    "permute": Cost(1.2, 4),  # Across them.
    "widen": Cost(0.5, 3),
    "convert": Cost(0.7, 4),
    "insert": Cost(0.6, 2),
    "extract": Cost(0.45, 4),
    "movemask": Cost(0.7, 4),
    "compare_to_mask": Cost(0.6, 4),
    "masked_load": Cost(0.7, 8),
    "masked_store": Cost(4, 1),
    "expand_load": Cost(2, 10),
    "divide": Cost(3.5, 11),  # Floats; doubles take half as long again.
    "sqrt": Cost(5, 15),
    "integer_divide": Cost(6, 14),
    "call": Cost(25, 40),
    "vector_call": Cost(30, 50),
    "branch": Cost(0.5, 0),
    "loop": Cost(1, 0),  # The counter, and a taken branch.
    "mispredict": Cost(16, 0),
    "spill": Cost(0.5, 0),
}
TUNINGS: dict[str, dict[str, Cost]] = {
    "generic": {},
    "zen3": {"masked_store": Cost(12, 1), "permute": Cost(1.5, 6)},
}
# 512-bit instructions issue on fewer ports, or in two halves.
WIDE_REGISTER_FACTOR = 1.6


def cost_of(machine: Machine, kind: str) -> Cost:
    return TUNINGS[machine.tuning].get(kind) or COSTS[kind]
