"""Sets polyvec's branch strategies beside scalar code and the compiler's own."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from ..harness.measurement import Measurement
from ..harness.runner import Runner
from ..harness.table import RATIO, TIME, Column, mean, print_table
from . import groups

# The kernels whose condition depends on the data. The others test the counter.
RANDOM = ("flux", "kmeans", "particles", "rays")

SCALAR_FLAGS = ("-fno-tree-vectorize", "-fno-tree-slp-vectorize")

# A named strategy is forced, so that its column never shows the original loop instead.
STRATEGIES = {
    "masked": ("--branches", "masked", "--force"),
    "boscc": ("--branches", "boscc", "--force"),
    "wccv": ("--branches", "wccv", "--force"),
    "auto": ("--branches", "auto"),
}

# Each column of speedups: the build, and the build that it is compared with.
RATIOS = {
    **{name: (name, "scalar") for name in ("compiler", *STRATEGIES)},
    "auto/masked": ("auto", "masked"),
    "auto/compiler": ("auto", "compiler"),
}


@dataclass(frozen=True)
class Row:
    kernel: str
    percent: float | None
    scalar_microseconds: float | None
    ratios: dict[str, float | None]
    plan: str


def _ratio_column(title: str) -> Column[Row]:
    return Column(title, lambda row: row.ratios[title], RATIO)


COLUMNS: list[Column[Row]] = [
    Column("kernel", lambda row: row.kernel, width=9),
    Column("likely", lambda row: row.percent, "{:g}%", 6),
    Column("scalar/us", lambda row: row.scalar_microseconds, TIME),
    *map(_ratio_column, RATIOS),
    Column(" what auto did", lambda row: f" {row.plan}"),
]


def compare_strategies(runner: Runner, percent: float, sweep: Sequence[float]) -> object:
    cc = runner.options.builders[0]
    builds = [
        runner.original("scalar", cc, *SCALAR_FLAGS),
        runner.original("compiler", cc),
        *(runner.rewritten(name, cc, *options) for name, options in STRATEGIES.items()),
    ]
    rows: list[Row] = []
    counts: list[groups.Groups] = []
    for kernel in runner.options.kernels:
        percents = sorted({percent, *sweep}) if kernel.name in RANDOM else [percent]
        rows += map(_row, runner.measure([kernel], builds, [p / 100 for p in percents]))
        counts += groups.count_groups(runner, kernel, percents if kernel.name in RANDOM else [None])

    print(f"Speedups over scalar code, all built by {cc}:")
    main = [row for row in rows if row.percent in (None, percent)]
    print_table(COLUMNS, [*main, overall := _mean_row(main, None)])
    means = [_mean_row(same, p) for p in sorted(sweep) if (same := [row for row in rows if row.percent == p])]
    if means:
        print("\nBy the probability of the likely arm:")
        print_table(COLUMNS, [*(row for row in rows if row.percent in sweep), *means])
    print("\nGroups that run under a mask: all of them in masked code, and under WCCV those whose lanes disagree:")
    print_table(groups.COLUMNS, counts)
    return {
        "mean": asdict(overall),
        "sweep": [asdict(row) for row in means],
        "rows": [asdict(row) for row in rows],
        "masked_groups": [asdict(row) for row in counts],
    }


def _row(m: Measurement) -> Row:
    ratios = {title: m.speedup(build, [over]) for title, (build, over) in RATIOS.items()}
    percent = round(m.parameter * 100, 9) if m.kernel in RANDOM else None
    return Row(m.kernel, percent, m.microseconds("scalar"), ratios, m.summary("auto"))


def _mean_row(rows: Sequence[Row], percent: float | None) -> Row:
    return Row("geomean", percent, None, {title: mean(row.ratios[title] for row in rows) for title in RATIOS}, "")
