"""The totals of a campaign."""

from collections import Counter
from dataclasses import dataclass, field

Row = tuple[str, str]  # Such as ("compiler", "clang").
TOTAL = ("total", "")
_ORDER = ("family", "kind", "target", "isa", "compiler", "level", "sanitizers", "option", "total")


@dataclass
class Tally:
    generated: Counter[Row] = field(default_factory=Counter)  # Kernels.
    rewritten: Counter[Row] = field(default_factory=Counter)  # Kernels with a rewritten loop.
    loops: Counter[Row] = field(default_factory=Counter)  # Loops that were rewritten, run, and found right.
    seconds: Counter[Row] = field(default_factory=Counter)  # Of processor time, the tools' included.
    marks: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value

    def _line(self, row: Row) -> str:
        kernels, loops, seconds = self.generated[row], self.loops[row], self.seconds[row]
        times = f" {seconds:7.0f} {seconds / max(loops, 1):8.3f}" if seconds else ""
        return f"{row[0]:11}{row[1]:24}{kernels:8} {self.rewritten[row] / kernels:9.0%} {loops:7}{times}"

    def summary(self) -> str:
        rows = sorted(self.generated, key=lambda row: (_ORDER.index(row[0]), row[1]))
        lines = ["Most common refusals:", *(f"{count:6} {why}" for why, count in self.reasons.most_common(12)), ""]
        lines += [f"{'kernels':>43} rewritten   loops   CPU s per loop", *map(self._line, rows), ""]
        marks = "".join(f", {count} {mark}" for mark, count in sorted(self.marks.items()))
        return "\n".join(
            [*lines, f"{self.loops[TOTAL]} loops rewritten and right{marks}; {len(self.failures)} failures"]
        )
