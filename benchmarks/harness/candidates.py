"""Judges the cost model: times every candidate plan beside the one that polyvec chooses."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby

from .build import Loop
from .measurement import Measurement
from .runner import Runner
from .table import RATIO, TIME, Column, print_table

CLOSE_ENOUGH = 1.10
CHOSEN = "chosen"


@dataclass(frozen=True)
class Verdict:
    """`slowdown` is the time of the chosen plan over that of the fastest candidate."""

    kernel: str
    candidates: int
    chosen: str
    microseconds: float | None
    fastest: str | None
    slowdown: float | None


COLUMNS: list[Column[Verdict]] = [
    Column("kernel", lambda v: v.kernel),
    Column("plans", lambda v: v.candidates, "{}", 5),
    Column("time/us", lambda v: v.microseconds, TIME, 9),
    Column("slowdown", lambda v: v.slowdown, RATIO),
    Column(" fastest", lambda v: f" {v.fastest or '-'}", width=32),
    Column("chosen", lambda v: v.chosen),
]


def compare_candidates(runner: Runner, polyvec_options: Sequence[str]) -> object:
    verdicts = print_table(COLUMNS, _verdicts(runner, polyvec_options))
    slowdowns = [v.slowdown for v in verdicts if v.slowdown is not None]
    close = sum(slowdown <= CLOSE_ENOUGH for slowdown in slowdowns)
    share = close / len(slowdowns) if slowdowns else None
    if share is not None:
        print(f"\nThe chosen plan is within 10% of the fastest for {close} of {len(slowdowns)} kernels ({share:.0%}).")
    if len(slowdowns) < len(verdicts):
        print(f"Not counted: {len(verdicts) - len(slowdowns)} with a single candidate or without times.")
    return {"share_within_10_percent": share, "kernels": [asdict(v) for v in verdicts]}


def _verdicts(runner: Runner, polyvec_options: Sequence[str]) -> Iterator[Verdict]:
    cc = runner.options.builders[0]
    chosen = runner.rewritten(CHOSEN, cc, *polyvec_options)
    for _, members in groupby(runner.options.kernels, lambda kernel: kernel.source):
        kernels = list(members)
        # Only the report can tell how many candidates there are.
        counts = {m.kernel: _count(m) for m in runner.measure(kernels, [chosen], timed=False)}
        forced = [
            runner.rewritten(_forced(n), cc, *polyvec_options, "--candidate", str(n))
            for n in range(max(counts.values()))
        ]
        yield from map(_verdict, runner.measure(kernels, [chosen, *forced]))


def _forced(number: int) -> str:
    return f"candidate{number}"


def _count(m: Measurement) -> int:
    return max((len(loop.get("candidates", [])) for loop in m.loops.get(CHOSEN, [])), default=0)


def _verdict(m: Measurement) -> Verdict:
    count = _count(m)
    gains = {n: gain for n in range(count) if (gain := m.speedup(_forced(n), [CHOSEN]))}
    fastest = max(gains, key=gains.__getitem__) if count > 1 and gains else None
    return Verdict(
        kernel=m.kernel,
        candidates=count,
        chosen=m.summary(CHOSEN),
        microseconds=m.microseconds(CHOSEN),
        fastest=None if fastest is None else f"{fastest}: {_name(m.loops[CHOSEN], fastest)}",
        slowdown=None if fastest is None else max(1.0, gains[fastest]),
    )


def _name(loops: Sequence[Loop], number: int) -> str:
    offers = [loop["candidates"] for loop in loops if loop.get("candidates")]
    return "; ".join(offer[min(number, len(offer) - 1)]["name"] for offer in offers)
