"""The times of `polyvec bench` as a table for the terminal, and the axis of its page's charts."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from polyvec.commands.report import LoopReport

if TYPE_CHECKING:
    from polyvec.drivers.measuring import Measured, Timing


@dataclass(frozen=True)
class Timed:
    report: LoopReport
    measured: "Measured"

    @property
    def name(self) -> str:
        return f"{self.report.function}:{self.report.position.line}"

    @property
    def largest(self) -> list["Timing"]:
        """The timings of the input with the most iterations."""
        points = self.measured.points
        return max(points, key=lambda point: point.iterations).timings if points else []


@dataclass(frozen=True)
class Axis:
    """Of the charts. It is logarithmic, so that twice as fast and half as fast are equally long."""

    low: int  # Powers of two.
    high: int

    @property
    def ticks(self) -> list[float]:
        return [2.0**power for power in range(self.low, self.high + 1)]

    def percent(self, ratio: float) -> float:
        return round(100 * (math.log2(ratio) - self.low) / (self.high - self.low), 2)


def axis_for(loops: Sequence[Timed]) -> Axis:
    powers = [math.log2(t.speedup) for loop in loops for point in loop.measured.points for t in point.timings]
    return Axis(math.floor(min([0, *powers])), math.ceil(max([1, *powers])))


def print_table(loops: Sequence[Timed], means: dict[str, dict[str, float]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    if not means:
        return
    against = [f"vs {next(iter(means))} after"] * (len(means) > 1)
    numbers = ["iterations", "fast path", "before/ns", "after/ns", "speedup", *against]
    columns = [Column(title, justify="right") for title in numbers]
    table = Table(
        "loop", "input", *columns[:2], "compiler", *columns[2:], box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False
    )
    for loop in loops:
        for point in loop.measured.points:
            head = [loop.name, point.label, str(point.iterations), f"{point.fast_share:.0%}"]
            for t in point.timings:
                ratios = [f"{t.speedup:.2f}x", *(f"{t.against:.2f}x" for _ in against)]
                table.add_row(*head, t.compiler, f"{t.before_ns:.1f}", f"{t.after_ns:.1f}", *ratios)
                head = [""] * len(head)
    table.add_section()
    for number, (name, mean) in enumerate(means.items()):
        ratios = [f"{mean['speedup']:.2f}x", *(f"{mean['against']:.2f}x" for _ in against)]
        table.add_row(*(("", "") if number else ("geometric mean", "largest")), "", "", name, "", "", *ratios)
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 1000).print(table)
