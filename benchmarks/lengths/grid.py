"""A row for each kernel and build, and a column for each trip count."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from statistics import median

from ..harness.measurement import Measurement
from ..harness.runner import Runner
from ..harness.table import RATIO, Column, mean, print_table

# The goal: no ratio below the least from this many iterations on, and no more time lost per call below that.
LONG, LEAST_RATIO, MOST_LOST_NS = 100, 0.95, 5


@dataclass(frozen=True)
class Cell:
    kernel: str
    build: str
    trips: int
    ratio: float
    lost_ns: float

    @property
    def misses_goal(self) -> bool:
        return self.ratio < LEAST_RATIO if self.trips >= LONG else self.lost_ns > MOST_LOST_NS

    def __str__(self) -> str:
        return f"{self.ratio:.2f}x" + f" {self.lost_ns:+5.1f}" * (self.trips < LONG) + " !"[self.misses_goal]


Row = tuple[list[Cell], str]


def compare_lengths(runner: Runner, trips: Sequence[int], levels: Sequence[str], target: str) -> object:
    settings = {f"{cc}-{level}": (cc, f"-{level}") for cc in runner.options.builders for level in levels}
    builds = [runner.original(f"{name}-original", cc, level) for name, (cc, level) in settings.items()]
    builds += [runner.rewritten(name, cc, "--target", target, flags=[level]) for name, (cc, level) in settings.items()]

    def rows() -> Iterator[Row]:
        for _, group in groupby(runner.measure(runner.options.kernels, builds, trips), lambda m: m.kernel):
            measured = list(group)
            for name in settings:
                if all(name in m.nanoseconds for m in measured):
                    yield [_cell(m, name) for m in measured], measured[0].summary(name)

    def column(at: int) -> Column[Row]:
        return Column(f"{trips[at]:,} ", lambda row: str(row[0][at]), "{}", 13 if trips[at] < LONG else 8)

    print(f"Speedups by trip count, and below {LONG} the nanoseconds lost per call. A ! marks a loss past the goal.")
    names: list[Column[Row]] = [
        Column("kernel", lambda row: row[0][0].kernel, width=15),
        Column("build", lambda row: row[0][0].build),
    ]
    printed = print_table(
        [*names, *map(column, range(len(trips))), Column("what was done", lambda row: row[1])], rows()
    )
    cells = [cell for row in printed for cell in row[0]]
    groups = [[c for c in cells if (c.build, c.trips) == (name, count)] for name in settings for count in trips]
    print()
    print_table(_TOTALS, filter(None, groups))
    return [asdict(cell) for cell in cells]


def _cell(m: Measurement, build: str) -> Cell:
    original = f"{build}-original"
    lost = median(new - old for old, new in zip(m.nanoseconds[original], m.nanoseconds[build], strict=True))
    return Cell(m.kernel, build, int(m.parameter), m.speedup(build, [original]) or 0, lost)


_TOTALS: list[Column[list[Cell]]] = [
    Column("build", lambda cells: cells[0].build),
    Column("trips", lambda cells: cells[0].trips, "{:,}", 10),
    Column("mean", lambda cells: mean(cell.ratio for cell in cells), RATIO),
    Column("least", lambda cells: min(cell.ratio for cell in cells), RATIO),
    Column("most lost/ns", lambda cells: max(c.lost_ns for c in cells) if cells[0].trips < LONG else None, "{:.1f}"),
    Column("past the goal", lambda cells: " ".join(cell.kernel for cell in cells if cell.misses_goal)),
]
