"""polyvec's own CPU time and peak memory, on generated files of n and 10n loops, or on given files."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .harness.table import Column, print_table

# `@` stands for the loop's number, so that no two are the same.
LOOPS = [
    "for (i = 0; i < n; i++) a[i] += b[i] * @;",
    "for (i = 0; i < n; i++) total += k[i] ^ @;",
    "for (i = 1; i < n; i++) a[i] = a[i - 1] * b[i] + @;",
    "for (i = 0; i < n; i++) if (b[i] > @) a[i] = -b[i];",
    "for (i = 0; i < n; i++) total += external(i + @);",
    "for (i = 0; i < n; i++) k[i] = LEAST(k[i], @);",
    "for (i = 0; i < n && k[i] != @; i++) total++;",
    "for (i = 0; i < n; i++) { a[i] = b[i] + @; b[i] = a[i] + a[i + 1]; }",
    "for (i = 0; i < n; i++) a[i] = helper(b[i], @);",
    "for (i = 0; i < n; i++) for (j = 0; j < n; j++) a[i] += b[j * n + i + @];",
]
HEAD = """#define LEAST(x, y) ((x) < (y) ? (x) : (y))
int external(int);
static float helper(float x, float y) { return x * x + y; }
"""


class Run(NamedTuple):
    name: str
    loops: int
    seconds: float
    mebibytes: float


def program(loops: int, per_function: int) -> str:
    texts = [LOOPS[number % len(LOOPS)].replace("@", str(number + 2)) for number in range(loops)]
    return HEAD + "".join(
        f"int f{first}(float *a, float *b, int *k, int n) {{\nint i, j, total = 0;\n"
        + "\n".join(texts[first : first + per_function])
        + "\nreturn total;\n}\n"
        for first in range(0, loops, per_function)
    )


def measured(name: str, path: Path, options: Sequence[str], folder: Path) -> Run:
    """The compiler's time counts too."""
    report = folder / "report.json"
    command = [sys.executable, "-m", "polyvec", path, "-o", folder / "out.c", "--report", report, *options]
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"polyvec fails on {path}")
    loops = len(json.loads(report.read_text())["loops"])
    return Run(name, loops, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def generated(loops: int, options: Sequence[str], folder: Path) -> Iterator[Run]:
    path, counts = folder / "loops.c", (loops, 10 * loops)
    shapes = [("start-up", 1, 1), *(("a function each", n, 1) for n in counts)]
    for name, count, per_function in [*shapes, *(("one function", n, n) for n in counts)]:
        path.write_text(program(count, per_function))
        yield measured(name, path, options, folder)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.runtime", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE.c")
    parser.add_argument("--loops", type=int, default=100, metavar="N", help="default: 100")
    parser.add_argument("--force", action="store_true", help="passed to polyvec")
    parser.add_argument("--march", default="haswell", help="default: haswell")
    given = parser.parse_args()
    options = [*["--force"] * given.force, "--", "-O2", f"-march={given.march}"]
    columns: list[Column[Run]] = [
        Column("input", lambda run: run.name, width=24),
        Column("loops", lambda run: run.loops, "{}"),
        Column("CPU/s", lambda run: run.seconds, "{:.2f}"),
        Column("ms/loop", lambda run: 1000 * run.seconds / max(run.loops, 1), "{:.1f}"),
        Column("MiB", lambda run: run.mebibytes, "{:.0f}"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        if given.files:
            print_table(columns, (measured(path.name, path, options, Path(folder)) for path in given.files))
            return
        _, *runs = print_table(columns, generated(given.loops, options, Path(folder)))
    for few, many in zip(runs[::2], runs[1::2], strict=True):
        time, memory = many.seconds / few.seconds, many.mebibytes / few.mebibytes
        print(f"Ten times the loops, {few.name}: {time:.1f}x the time, {memory:.1f}x the memory")


if __name__ == "__main__":
    main()
