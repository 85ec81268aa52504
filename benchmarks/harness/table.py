"""Text tables that print each row as soon as it is measured."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Generic, TypeVar

Row = TypeVar("Row")
Cell = str | float | None


@dataclass(frozen=True)
class Column(Generic[Row]):
    """`style` formats a number; a column without one holds text. None shows as a dash."""

    title: str
    cell: Callable[[Row], Cell]
    style: str = ""
    width: int = 8

    def pad(self, text: str) -> str:
        width = max(self.width, len(self.title))
        return text.rjust(width) if self.style else text.ljust(width)

    def show(self, row: Row) -> str:
        value = self.cell(row)
        return self.pad("-" if value is None else value if isinstance(value, str) else self.style.format(value))


RATIO = "{:.2f}x"
TIME = "{:.3f}"


def print_table(columns: Sequence[Column[Row]], rows: Iterable[Row]) -> list[Row]:
    print(" ".join(column.pad(column.title) for column in columns).rstrip(), flush=True)
    printed = []
    for row in rows:
        print(" ".join(column.show(row) for column in columns).rstrip(), flush=True)
        printed.append(row)
    return printed


def mean(ratios: Iterable[float | None]) -> float | None:
    """The geometric mean of the ratios that were measured."""
    known = [ratio for ratio in ratios if ratio is not None]
    return geometric_mean(known) if known else None
