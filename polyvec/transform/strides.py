"""Versioning: guesses the run-time values that steps, strides and distances depend on, under a test."""

from polyvec.ir.access import accesses
from polyvec.ir.build import Rewriter, compare, const, value_of
from polyvec.ir.expr import Expr, Search, walk
from polyvec.ir.loop import Assumption, Loop
from polyvec.ir.polynomial import Expander
from polyvec.transform.counting import is_division


def guess_strides(loop: Loop) -> Loop:
    """Variables in addresses get their likely values, and a lone unknown stride is taken to be 1."""
    addresses = [access.address for access in accesses(loop)]
    starts = {node.args[0] for node in walk(loop.roots()) if node.op == "induction"}
    likely = loop.region.initial
    guesses = {node: likely[node] for node in walk(addresses) if node in likely and node not in starts}
    loop = _assuming(loop, guesses)
    expander = Expander(loop.varying())
    outer = Search(loop.region.outer_counters.__contains__)
    guesses = {}
    for access in accesses(loop):
        line = expander.exact(access.address).line(expander.varies)
        # Where an outer loop moves the start, this is a walk down a column, whose pitch is not 1.
        if line and not any(map(outer, line[0].atoms)):
            unknown = [atom for atom in line[1].atoms if atom.type.is_integer and atom.op in ("var", "fetch")]
            guesses |= {atom: const(1, atom.type) for atom in unknown if not _is_size(atom)}
    return _assuming(loop, guesses)


def _is_size(atom: Expr) -> bool:
    """Whether it stands for a `sizeof` or an offset that only the compiler knows."""
    return atom.op == "var" and not atom.data.name.isidentifier()


def _assuming(loop: Loop, guesses: dict[Expr, Expr]) -> Loop:
    if not guesses:
        return loop
    tests = (Assumption(compare("eq", name, value)) for name, value in guesses.items())
    # Bounds and limits are computed ahead of the tests, so a wrong guess must not make them fault.
    guessed = Rewriter(guesses)
    risky = (
        node
        for node in walk(loop.roots())
        if node.op == "fetch" or (is_division(node) and value_of(guessed(node.args[1])) in (None, 0, -1))
    )
    kept = {node: node for node in risky if not loop.varying()(node)}
    return loop.rewritten(kept | guesses).requiring(*tests)
