"""Counts the groups of iterations that run under a mask, from the profile of an instrumented build."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..harness.runner import Runner
from ..harness.suite import Kernel
from ..harness.table import Column


@dataclass(frozen=True)
class Groups:
    """Masked code masks every group of a call; WCCV only those whose lanes disagree.

    A profile counts each condition by itself, so these are the counts of the one that disagrees most often.
    """

    kernel: str
    percent: float | None
    condition: str
    lanes: int
    masked: int
    wccv: int


COLUMNS: list[Column[Groups]] = [
    Column("kernel", lambda row: row.kernel, width=9),
    Column("likely", lambda row: row.percent, "{:g}%", 6),
    Column("lanes", lambda row: row.lanes, "{}", 5),
    Column("masked", lambda row: row.masked, "{}"),
    Column("wccv", lambda row: row.wccv, "{}"),
    Column("share", lambda row: row.wccv / row.masked if row.masked else None, "{:.1%}"),
    Column(" condition", lambda row: f" {row.condition}"),
]


def count_groups(runner: Runner, kernel: Kernel, percents: Sequence[float | None]) -> list[Groups]:
    """A percentage of None is for a kernel whose data has no likely arm."""
    # Without the user's options, some of which do not go with --instrument.
    plain = runner.original("instrumented", runner.options.builders[0])
    build = replace(plain, rewrite=(*runner.options.polyvec, "--instrument"))
    rows = []
    with _new_profile() as profile:
        runs = runner.measure([kernel], [build], [(percent or 0) / 100 for percent in percents], timed=False)
        for percent, _ in zip(percents, runs, strict=True):
            if entries := [json.loads(line) for line in profile.read_text().splitlines()]:
                worst = max(entries, key=_disagreeing)
                rows.append(
                    Groups(kernel.name, percent, worst["text"], worst["lanes"], worst["groups"], _disagreeing(worst))
                )
            profile.write_text("")
    return rows


def _disagreeing(entry: dict[str, int]) -> int:
    return entry["groups"] - entry["agreeing"]


@contextmanager
def _new_profile() -> Iterator[Path]:
    """An empty file, to which the programs that start meanwhile append their counts."""
    earlier = os.environ.get("POLYVEC_PROFILE")
    with tempfile.NamedTemporaryFile() as file:
        os.environ["POLYVEC_PROFILE"] = file.name
        try:
            yield Path(file.name)
        finally:
            del os.environ["POLYVEC_PROFILE"]
            if earlier is not None:
                os.environ["POLYVEC_PROFILE"] = earlier
