"""Sets our dependence graphs and renamings beside the published ones."""

from collections.abc import Sequence
from typing import NamedTuple

from ..harness.build import Loop
from ..harness.runner import Runner
from ..harness.table import Column, print_table


class Counts(NamedTuple):
    statements: int
    dependences: int
    cycles: int
    SoVR: int
    SiVR: int


# Chatarasi, Shirako, Cohen and Sarkar, "A Unified Approach to Variable Renaming for Enhanced Vectorization".
PUBLISHED = {
    "s116": Counts(5, 5, 1, 1, 0),
    "s1244": Counts(2, 2, 1, 1, 0),
    "s241": Counts(2, 3, 1, 1, 0),
    "s243": Counts(3, 6, 2, 1, 0),
    "s244": Counts(3, 4, 1, 1, 0),
    "s2251": Counts(3, 4, 1, 0, 1),
    "s252": Counts(3, 5, 2, 0, 2),
    "s254": Counts(2, 2, 1, 0, 1),
    "s255": Counts(3, 6, 3, 0, 2),
    "s257": Counts(2, 3, 1, 0, 1),
    "s261": Counts(4, 9, 3, 0, 2),
}


def compare_counts(runner: Runner, polyvec_options: Sequence[str]) -> object:
    # Forced, because the count of renamings should not depend on whether they pay on this processor.
    build = runner.rewritten("forced", runner.options.builders[0], "--force", *polyvec_options)
    kernels = [kernel for kernel in runner.options.kernels if kernel.name in PUBLISHED]
    ours = {m.kernel: _counts(m.loops.get(build.name, [])) for m in runner.measure(kernels, [build], timed=False)}

    def column(at: int, title: str) -> Column[str]:
        return Column(title, lambda k: f"{mine[at] if (mine := ours[k]) else '-'} ({PUBLISHED[k][at]})", "{}")

    print("Ours, and in brackets the published figure:")
    columns: list[Column[str]] = [
        Column("kernel", str),
        *(column(at, title) for at, title in enumerate(Counts._fields)),
    ]
    print_table(columns, [kernel for kernel in PUBLISHED if kernel in ours])
    return {k: {"ours": mine and mine._asdict(), "published": PUBLISHED[k]._asdict()} for k, mine in ours.items()}


def _counts(loops: Sequence[Loop]) -> Counts | None:
    """Of the innermost loop that was rewritten, or else of the innermost."""
    if not loops:
        return None
    loop = max(loops, key=lambda loop: (loop["status"] == "rewritten", loop["line"]))
    kinds = [renaming["kind"] for renaming in loop["renamings"]]
    return Counts(loop["statements"], loop["dependences"], loop["cycles"], kinds.count("SoVR"), kinds.count("SiVR"))
