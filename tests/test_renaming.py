"""Breaking dependence cycles, and the choice of renamings."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import pytest

from polyvec.ir.source import Position, Refusal, Site
from polyvec.transform import cover
from polyvec.transform.renaming import Renaming, choose
from tests.differential import TARGETS, Configuration
from tests.kernels import EVERY_MACHINE, FOLDER, check_kernels, read
from tests.support import Folder

# The original loop stays in the output, so a counter can be put in it afterwards.
COUNTED = """
#include <stdio.h>
static int scalar;

void scale(float *to, const float *from, int n)
{
    for (int i = 0; i < n; i++) { /* count */ to[i] = from[i] * 2 + 1; }
}

static void try(const char *name, int to, int from)
{
    static float data[4000];
    scalar = 0;
    scale(data + to, data + from, 1000);
    printf("%s %d\\n", name, scalar);
}

int main(void)
{
    try("apart", 0, 2000);
    try("in_place", 0, 0);
    try("recurrence", 1, 0);
    return 0;
}
"""


def _cycles(folder: Folder, *options: str) -> dict[str, tuple[int, list[str]]]:
    """By function, the number of cycles and the kinds of renaming."""
    loops = folder.rewrite(str(FOLDER / "cycles.c"), "--force", *options).loops
    return {loop["function"]: (loop["cycles"], sorted(r["kind"] for r in loop["renamings"])) for loop in loops}


@pytest.mark.parametrize("config", EVERY_MACHINE, ids=str)
def test_cycles(config: Configuration) -> None:
    check_kernels(read("cycles"), config)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("strategy", ["calland", "chu"])
def test_cycles_under_the_baselines(strategy: str, target: str) -> None:
    check_kernels(read("cycles"), Configuration(target=target), ["--force", "--renaming", strategy])


def test_the_example_of_the_talk_has_two_cycles_and_one_sink_renaming(folder: Folder) -> None:
    assert _cycles(folder)["talk"] == (2, ["SiVR"])


def test_the_optimum_mixes_both_kinds(folder: Folder) -> None:
    found = _cycles(folder)
    assert found["both_kinds"][1] == ["SiVR", "SoVR"]
    assert found["reads_ahead"][1] == ["SoVR"]
    assert found["reordering_suffices"] == (0, [])


def test_calland_renames_only_sinks(folder: Folder) -> None:
    found = _cycles(folder, "--renaming", "calland")
    assert {kind for _, kinds in found.values() for kind in kinds} == {"SiVR"}


def test_chu_renames_cycle_by_cycle(folder: Folder) -> None:
    assert len(_cycles(folder, "--renaming", "chu")["talk"][1]) == 2


def test_an_overwritten_store_leaves_the_loop(folder: Folder) -> None:
    source = re.search(r"(?ms)^void talk.*?^}\n", read("cycles"))
    assert source
    folder.write("in.c", source[0])
    text = folder.rewrite("in.c", "--target", "openmp").text
    assert len(re.findall(r"(?m)^\s*pv_a\[.*lane.*\] = ", text)) == 1


@pytest.mark.parametrize("target", TARGETS)
def test_an_in_place_call_takes_the_fast_path(folder: Folder, target: str) -> None:
    folder.write("in.c", COUNTED)
    folder.write("counted.c", folder.rewrite("in.c", "--target", target).text.replace("/* count */", "scalar++;"))
    scalar = {name: int(count) for name, count in map(str.split, folder.output_of("counted.c").decode().splitlines())}
    assert scalar["apart"] < 16
    assert scalar["in_place"] < 16
    assert scalar["recurrence"] == 1000


def _problems(seed: int) -> Iterator[tuple[list[int], list[frozenset[int]]]]:
    """Weights of candidates, and for each cycle the candidates that break it."""
    generator = random.Random(seed)
    for _ in range(60):
        size = generator.randint(3, 9)
        rows = [
            generator.sample(range(size), generator.choice([1, 2, 2, 3, 3])) for _ in range(generator.randint(0, 8))
        ]
        yield [generator.randint(1, 5) for _ in range(size)], list(map(frozenset, rows))


def _least_weight(weights: Sequence[int], rows: Sequence[frozenset[int]], allowed: Sequence[int]) -> int | None:
    subsets = (subset for size in range(len(allowed) + 1) for subset in combinations(allowed, size))
    covers = (subset for subset in subsets if all(row.intersection(subset) for row in rows))
    return min((sum(weights[c] for c in subset) for subset in covers), default=None)


def test_cheapest_cover_against_brute_force(monkeypatch: pytest.MonkeyPatch) -> None:
    solved, solve = [], cover._solve
    monkeypatch.setattr(cover, "_solve", lambda *problem: solved.append(problem) or solve(*problem))
    for weights, rows in _problems(1):
        chosen = cover.cheapest_cover(weights, rows)
        assert all(row & chosen for row in rows)
        assert sum(weights[c] for c in chosen) == _least_weight(weights, rows, range(len(weights)))
        assert cover.cheapest_cover(weights, rows[::-1]) == chosen
    assert len(solved) >= 20


def test_a_cover_of_many_candidates() -> None:
    ring = [frozenset([c, (c + 1) % 30]) for c in range(30)]
    assert cover.cheapest_cover([3, 2] * 15, ring) == set(range(1, 30, 2))


def test_ties_go_to_earlier_candidates() -> None:
    assert cover.cheapest_cover([1] * 4, [frozenset([0, 1]), frozenset([2, 3])]) == {0, 2}


def test_strategies_against_brute_force() -> None:
    chu_is_worse = calland_refuses = 0
    for weights, rows in _problems(2):
        numbers = range(len(weights))
        sites = [Site(Position("in.c", 1), f"a[i + {c}]", c, c) for c in numbers]
        renamings = [Renaming("SiVR" if c % 3 else "SoVR", sites[c]) for c in numbers]
        cycles = [frozenset(renamings[c] for c in row) for row in rows]
        cost = dict(zip(renamings, weights, strict=True))
        best, best_of_sinks = (
            _least_weight(weights, rows, numbers),
            _least_weight(weights, rows, [c for c in numbers if c % 3]),
        )

        chosen = {strategy: choose(cycles, cost, strategy) for strategy in ("optimal", "chu")}
        if best_of_sinks is None:
            calland_refuses += 1
            with pytest.raises(Refusal, match="calland"):
                choose(cycles, cost, "calland")
        else:
            chosen["calland"] = choose(cycles, cost, "calland")
            assert all(renaming.kind == "SiVR" for renaming in chosen["calland"])
        assert all(cycle & choice for cycle in cycles for choice in chosen.values())
        totals = {strategy: sum(map(cost.__getitem__, choice)) for strategy, choice in chosen.items()}
        assert (totals["optimal"], totals.get("calland")) == (best, best_of_sinks)
        chu_is_worse += totals["chu"] > totals["optimal"]
    assert chu_is_worse
    assert calland_refuses
