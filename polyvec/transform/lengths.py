"""Guesses from a loop's text how many iterations it can have at most. That only ever changes costs."""

from collections.abc import Iterator

from polyvec.ir.access import accesses
from polyvec.ir.build import TRUE, value_of
from polyvec.ir.expr import walk
from polyvec.ir.loop import Loop
from polyvec.ir.polynomial import Expander


def likely_most(loop: Loop) -> int | None:
    return min([*_by_arrays(loop), *_by_words(loop)], default=None)


def _by_arrays(loop: Loop) -> Iterator[int]:
    expander = Expander(loop.varying())
    for node in walk(access.address for access in accesses(loop) if access.guard is TRUE):
        # An array of one element usually stands for a longer one.
        if node.op == "index" and node.args[0].op == "decay" and (node.args[0].data or 0) > 1:
            line = expander.exact(node.args[1]).line(expander.varies)
            if line and line[1].number:
                yield node.args[0].data // abs(line[1].number)


def _by_words(loop: Loop) -> Iterator[int]:
    """A loop that shifts bytes into a word, from either end, stops when the word is full."""
    for node in walk(loop.roots(), lambda node: node.op != "select"):
        if node.op == "shl" and node.args[1].op == "and":  # `flatten` has masked the amount.
            amount = node.args[1].args[0]
            amount = amount.args[0] if amount.op == "convert" else amount
            if amount.op == "induction" and (step := abs(value_of(amount.args[1]) or 0)) >= 8:
                yield max(1, node.type.bits // step)
    for carried in loop.carried:
        for part in carried.value.args if carried.value.op == "or" else ():
            if part.op == "shl" and part.args[0] is carried.variable and (step := value_of(part.args[1]) or 0) >= 8:
                yield max(1, part.type.bits // step)
