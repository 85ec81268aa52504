"""Weighted set cover, as an integer linear program."""

from collections.abc import Sequence

# Up to this many candidates, ties are broken by powers of two, which makes the optimum unique.
_EXACT_TIES = 20


def cheapest_cover(weights: Sequence[int], rows: Sequence[frozenset[int]]) -> set[int]:
    """The lightest set of candidates that has a member in every row. Ties go to earlier candidates."""
    chosen = {candidate for row in rows if len(row) == 1 for candidate in row}
    open_rows = [row for row in dict.fromkeys(rows) if not row & chosen]
    if len(open_rows) == 1:
        return chosen | {min(open_rows[0], key=lambda candidate: (weights[candidate], candidate))}
    return chosen | _solve(weights, open_rows) if open_rows else chosen


def _solve(weights: Sequence[int], rows: list[frozenset[int]]) -> set[int]:
    import pulp  # Takes a quarter of a second, and most files never need it.

    candidates = sorted(frozenset().union(*rows))
    ties = [1 << rank if len(candidates) <= _EXACT_TIES else rank + 1 for rank in range(len(candidates))]
    problem = pulp.LpProblem("renaming", pulp.LpMinimize)
    taken = {candidate: problem.add_variable(f"x{candidate:04}", cat="Binary") for candidate in candidates}
    problem += pulp.lpSum(
        (weights[c] * (sum(ties) + 1) + tie) * taken[c] for c, tie in zip(candidates, ties, strict=True)
    )
    for row in rows:
        problem += pulp.lpSum(taken[candidate] for candidate in sorted(row)) >= 1
    problem.solve(pulp.HiGHS(msg=False, gapRel=0, threads=1))
    return {candidate for candidate, variable in taken.items() if variable.value() > 0.5}
