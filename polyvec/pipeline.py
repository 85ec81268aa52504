"""The passes, in order, from a loop's region to its ranked plans."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from polyvec.ir.dump import block_lines, loop_lines
from polyvec.ir.loop import Loop, Region
from polyvec.ir.source import Refusal
from polyvec.ir.verify import verify_expressions
from polyvec.plan.candidate import Settings
from polyvec.plan.original import guess_odds, leave_to_the_compiler, leave_to_the_vectorizer, original_cost
from polyvec.plan.plans import Piece, Plan, ranked
from polyvec.plan.profile import has_conditions, informed
from polyvec.plan.revec.choice import require_widenable, widened
from polyvec.transform.addresses import classify_addresses, separate_cells
from polyvec.transform.cells import promote_cells, require_readable_cells
from polyvec.transform.chains import reroll_chains
from polyvec.transform.counting import count_iterations
from polyvec.transform.extrema import carry_best_values, unchain_extrema
from polyvec.transform.flags import find_flags
from polyvec.transform.flatten import flatten
from polyvec.transform.forwarding import forward_values
from polyvec.transform.idioms import find_idioms
from polyvec.transform.inductions import find_inductions
from polyvec.transform.lookups import check_lookups
from polyvec.transform.narrowing import narrow
from polyvec.transform.packing import find_packing
from polyvec.transform.recurrences import Scan, find_recurrences
from polyvec.transform.renaming import Renamed, Strategy, rename
from polyvec.transform.repeats import find_repeats
from polyvec.transform.reroll import require_few_stores, reroll
from polyvec.transform.schedule import schedules
from polyvec.transform.singles import keep_singles
from polyvec.transform.slopes import level_slopes
from polyvec.transform.splitting import split_range
from polyvec.transform.strides import guess_strides
from polyvec.transform.unguarding import unguard_loads
from polyvec.transform.vectors import divide_steps, guess_zeros, run_once

Pass = Callable[[Loop], Loop]

# These run again on each piece of a split range, where fewer conditions stand in their way.
COUNTING: list[Pass] = [promote_cells, find_inductions, guess_strides, count_iterations]
ADDRESSING: list[Pass] = [
    require_readable_cells,
    find_flags,
    carry_best_values,
    classify_addresses,
    unguard_loads,
    reroll,
    reroll_chains,
    require_few_stores,
    find_repeats,
    check_lookups,
    separate_cells,
]
NARROWING: list[Pass] = [keep_singles, unchain_extrema, find_idioms, narrow, find_idioms]
# For a region whose values already have lanes.
VECTOR_COUNTING: list[Pass] = [promote_cells, find_inductions, count_iterations]
VECTOR_ADDRESSING: list[Pass] = [
    guess_zeros,
    divide_steps,
    require_readable_cells,
    classify_addresses,
    unguard_loads,
    separate_cells,
]


@dataclass(frozen=True)
class Pipeline:
    settings: Settings
    renaming: Strategy = "optimal"
    dump: Callable[[str, Iterable[str]], None] | None = field(default=None, compare=False)

    def counted(self, region: Region) -> Loop:
        self._show("front end", block_lines(region.body))
        if region.vector_bytes:
            require_widenable(region, self.settings)
        loop = flatten(region)
        self._show("flatten", loop_lines(loop))
        return self._run([run_once] if region.outcome else VECTOR_COUNTING if region.vector_bytes else COUNTING, loop)

    def plans(self, loop: Loop) -> tuple[list[Plan], list[Piece]]:
        """Cheapest first, the original included; and what was found for the whole loop, then for each piece."""
        if loop.region.vector_bytes:
            piece = widened(self._run(VECTOR_ADDRESSING, loop), self.settings)
            return ranked(piece, [], self.settings), [piece]
        parts = split_range(loop) if self.settings.branches in ("auto", "wccv") else None
        pieces = [self._piece(loop, whole=True), *(self._piece(part, whole=False) for part in parts or ())]
        return ranked(pieces[0], pieces[1:], self.settings), pieces

    def prepared(self, loop: Loop) -> tuple[Loop, Renamed]:
        """A counted loop, made ready to be scheduled for any target."""
        loop = self._run([*[find_packing] * (self.settings.target == "vector"), *ADDRESSING], loop)
        renamed = rename(loop, self.renaming)
        return informed(self._run([forward_values, *NARROWING, guess_odds], loop), self.settings.record), renamed

    def _piece(self, loop: Loop, whole: bool) -> Piece:
        piece, vector = Piece(), self.settings.target == "vector"
        try:
            loop, piece.renamed = self.prepared(self._run(COUNTING * (not whole), loop))
            piece.original = original_cost(loop, self.settings.machine)
            if self.settings.recorder and not has_conditions(loop):
                raise Refusal("it has no condition to count")
            if whole and not self.settings.force:
                leave_to_the_compiler(loop)
            loop, recurrences = find_recurrences(self._run([level_slopes] * vector, loop))
            if (
                whole
                and self.settings.machine.vectorizes
                and not (vector or self.settings.force or piece.renamed.cycles)
            ):
                leave_to_the_vectorizer(loop, recurrences)
            # Compilers do not vectorize OpenMP's scan directive well, so there a scan is an ordinary recurrence.
            recurrences = [r for r in recurrences if vector or not isinstance(r, Scan)]
            for schedule in schedules(loop, recurrences, piece.renamed.ranks):
                piece.consider(schedule, self.settings)
        except Refusal as refusal:
            piece.refusal = piece.refusal or refusal
        return piece

    def _run(self, passes: Iterable[Pass], loop: Loop) -> Loop:
        for step in passes:
            loop = step(loop)
            self._show(step.__name__, loop_lines(loop))
        verify_expressions(loop.roots())
        return loop

    def _show(self, name: str, lines: Iterable[str]) -> None:
        if self.dump:
            self.dump(name, lines)
