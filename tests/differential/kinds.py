"""The three kinds of kernels, and what differs between them."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from random import Random
from typing import Any, NamedTuple

from . import calls, families, intrinsics, render  # noqa: F401 (importing families registers them)
from .configuration import Configuration
from .kernel import Function, Kernel
from .nests import calls as nest_calls
from .nests import render as nest_render
from .nests.nest import Nest
from .nests.reduce import reduce_nest
from .nests.tree import For, walk
from .registry import Family
from .spellings import choose_loop


class Kind(NamedTuple):
    share: float  # Of a campaign's files, which take about the same time each.
    per_file: int
    make: Callable[[str, Random, Family, Sequence[Family], Configuration], Any]  # Of a family, and perhaps others.
    bulk: Callable[[Any], float]  # Roughly the time to rewrite and compile it, where 1 is a small kernel's.
    definition: Callable[[Any], str]  # For the file that polyvec rewrites.
    description: Callable[[Any], tuple[list[str], str]]  # For the driver: definitions, and members of `struct kernel`.
    reduce: Callable[[Any, Callable[[Any], bool]], Any]  # Makes it smaller while it keeps its fault.
    header: str = "int opaque(int);\n"


def _draw(rng: Random, among: Sequence[Family], count: int) -> list[Family]:
    return rng.choices(among, [family.weight for family in among], k=count)


def _integers_only(config: Configuration) -> bool:
    """Under --reassociate, only the families made for it have exact floating-point results."""
    return "--reassociate" in config.options


def _make_loop(name: str, rng: Random, first: Family, others: Sequence[Family], config: Configuration) -> Kernel:
    count = 0 if first.alone else rng.choice((0, 0, 0, 0, 1, 1, 2))
    chosen = [first, *_draw(rng, [family for family in others if not family.alone], count)]
    rng.shuffle(chosen)
    steps = tuple(step for step in chosen[0].steps if all(step in family.steps for family in chosen))
    loop = choose_loop(rng, steps, any(family.upward for family in chosen))
    kernel = Kernel(name, rng, loop, [family.name for family in chosen], _integers_only(config))
    for family in chosen:
        family.build(kernel)
    return kernel


def _make_nest(name: str, rng: Random, first: Family, others: Sequence[Family], config: Configuration) -> Nest:
    """One family, or a sequence of two that may share arrays; sometimes in a time loop."""
    chosen = [first, *_draw(rng, others, rng.random() < 0.15)]
    nest = Nest(name, rng, [family.name for family in chosen], _integers_only(config))
    with nest.time_loop(0.3 if len(chosen) > 1 else 0.05):
        for family in chosen:
            family.build(nest)
    nest.choose_dimensions()
    return nest


def _make_intrinsics(name: str, rng: Random, first: Family, _: object, config: Configuration) -> Function:
    function = intrinsics.Vectors(name, rng, [first.name], config.isa == "avx512")
    first.build(function)
    return function


def _loop_bulk(kernel: Kernel) -> float:
    """The exponents are fitted to measured times."""
    text = "\n".join(kernel.statements + kernel.helpers)
    accesses = sum(len(data.touched) for data in kernel.data)
    tests = len(re.findall(r"\bif\b|\bcase\b|&&|\|\|", text)) + text.count("?") / 3
    lanes = 64 / min(data.type.bits for data in kernel.data)
    return (1 + accesses) ** 0.45 * (1 + tests) * lanes**0.25 * (1.25 if kernel.loop.step > 1 else 1) / 3


def _nest_bulk(nest: Nest) -> float:
    return len(nest.accesses) * sum(isinstance(node, For) for node in walk(nest.body)) / 20


def _drop_statements(kernel: Any, keeps_fault: Callable[[Any], bool]) -> Any:
    for position in reversed(range(len(kernel.statements))):
        smaller = copy(kernel)
        smaller.statements = kernel.statements[:position] + kernel.statements[position + 1 :]
        if smaller.statements and keeps_fault(smaller):
            kernel = smaller
    return kernel


KINDS = {
    "loops": Kind(0.76, 80, _make_loop, _loop_bulk, render.definition, calls.description, _drop_statements),
    "nests": Kind(0.15, 20, _make_nest, _nest_bulk, nest_render.definition, nest_calls.description, reduce_nest),
    "intrinsics": Kind(
        0.09,
        50,
        _make_intrinsics,
        lambda function: len(function.statements) * function.copies / 40,
        intrinsics.definition,
        intrinsics.description,
        _drop_statements,
        intrinsics.HEADER,
    ),
}
