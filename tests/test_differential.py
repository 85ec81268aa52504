"""A seeded minute of random code, before and after polyvec. scripts/differential runs more."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.differential import Configuration, Failure, check_program, intrinsics, tools
from tests.differential.campaign import run_job
from tests.differential.faults import FAULTS, search
from tests.differential.generate import generate
from tests.differential.jobs import Job, Scope, families_of
from tests.differential.tally import TOTAL
from tests.differential.trial import comparison_in, write_kernels

FORCE = ("--force",)
WIDE = tuple(intrinsics.FLAGS)
KERNELS = {"loops": 24, "nests": 5, "intrinsics": 10}
FILES = [
    ("loops", Configuration("gcc", "sse2", options=FORCE, extra=("-fno-math-errno",))),
    ("loops", Configuration("gcc", "sse4", "-O1", options=(*FORCE, "--renaming", "chu", "--branches", "boscc"))),
    ("loops", Configuration("gcc", "avx2", options=FORCE)),
    ("loops", Configuration("gcc", "avx2", "-O3", options=(*FORCE, "--reassociate"))),
    ("loops", Configuration("gcc", "avx2", "-O1", options=(*FORCE, "--candidate", "2"), sanitize=True)),
    ("loops", Configuration("gcc", "avx2", target="openmp", options=FORCE)),
    ("loops", Configuration("gcc", "sse2", "-O0", target="cuda", options=FORCE)),
    ("loops", Configuration("gcc", "avx512", "-O0", options=FORCE)),
    ("loops", Configuration("gcc", "neon", options=FORCE)),
    ("loops", Configuration("clang", "avx2", options=(*FORCE, "--renaming", "calland", "--branches", "wccv"))),
    ("loops", Configuration("icx", "avx2")),
    ("nests", Configuration("gcc", "avx2", options=FORCE)),
    ("nests", Configuration("gcc", "avx2", "-O1", options=(*FORCE, "--candidate", "1"), sanitize=True)),
    ("nests", Configuration("gcc", "sse2", options=(*FORCE, "--parallel"))),
    ("nests", Configuration("clang", "avx2", target="openmp", options=FORCE)),
    ("intrinsics", Configuration("gcc", "avx2", "-O1", options=FORCE, extra=WIDE)),
    ("intrinsics", Configuration("gcc", "avx512", "-O0", options=FORCE, extra=WIDE)),
]
SUM = """
#include <stdio.h>
int main(void)
{
    int a[50], sum = 0;
    for (int i = 0; i < 50; i++) a[i] = i * i;
    for (int i = 0; i < 50; i++) sum += a[i];
    printf("%d\\n", sum);
    return 0;
}
"""


def _require(config: Configuration) -> Configuration:
    return pytest.skip(reason) if (reason := config.unavailable()) else config


@pytest.mark.parametrize(("kind", "config"), FILES, ids=str)
def test_generated_code(kind: str, config: Configuration) -> None:
    tally = run_job(Job(FILES.index((kind, config)), _require(config), families_of(kind), KERNELS[kind]), shrink=1)
    assert not tally.failures, "\n\n".join(tally.failures)
    assert 3 * tally.loops[TOTAL] >= tally.generated[TOTAL], tally.summary()


@pytest.mark.parametrize("kind", KERNELS)
def test_the_cases_reach_the_generated_code(kind: str, tmp_path: Path) -> None:
    """Generated code hands short loops and overlapping arrays to the original, where no fault could show."""
    config = _require(Configuration("gcc", "avx2", "-O0", options=FORCE, extra=("--coverage", *WIDE)))
    write_kernels(generate(0, KERNELS[kind], families_of(kind), config), tmp_path)
    comparison = comparison_in(tmp_path, config)
    comparison.output.write_text(re.sub(r"(?m)^#line.*", "", comparison.rewrite().text))
    comparison.run_rewritten()
    listing = subprocess.check_output(["gcov", "--stdout", "rewritten.c"], cwd=tmp_path, text=True)
    counts = re.findall(r"(?m)^ *(#####|\d+)\*?: *\d+:.*PV_AT\(", listing)  # Of the loads and stores of vectors.
    assert counts.count("#####") < len(counts) / 4


def test_a_campaign_draws_every_compiler_isa_and_target() -> None:
    scope = Scope()
    jobs = [scope.job(seed) for seed in range(200)]
    usable = [base for base in scope.bases() if not base.unavailable()]
    assert {family for job in jobs for family in job.families} >= {*families_of("loops"), *families_of("nests")}
    for name in ("cc", "isa", "target"):
        assert {getattr(job.config, name) for job in jobs} == {getattr(base, name) for base in usable}


@pytest.mark.parametrize("name", FAULTS)
def test_a_seeded_fault_still_applies(name: str) -> None:
    compile(FAULTS[name].applied(), name, "exec")


@pytest.mark.parametrize("name", ["dependence-reversed", "overlap-test-dropped"])
def test_a_seeded_fault_is_found(name: str) -> None:
    _require(Configuration("gcc", "avx2"))
    assert search(FAULTS[name], 200)[1] in ("wrong result", "abort")


def _replace_polyvec(monkeypatch: pytest.MonkeyPatch, old: str, new: str) -> None:
    def rewrite(source: Path, output: Path, *_: object) -> dict[str, list[object]]:
        output.write_text(source.read_text().replace(old, new))
        return {"loops": []}

    monkeypatch.setattr(tools, "rewrite", rewrite)


def test_a_fault_in_a_kernel_is_isolated(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    config = _require(Configuration())
    _replace_polyvec(monkeypatch, "i < ", "i <= ")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    failures = run_job(Job(0, config, ["cycle"], 6), shrink=1).failures
    assert "wrong result" in failures[0]
    (kept,) = tmp_path.glob("polyvec-fault-*/kernels.c")
    assert kept.read_text().count("\nlong k") == 1


def test_an_illegal_interchange_is_found_and_isolated(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    config = _require(Configuration())

    def interchange(source: Path, output: Path, *_: object) -> dict[str, list[object]]:
        perfect_pair = r"(for \(.*\{)(\s*)(for \(.*\{)(?=[^{}]*\}\s*\})"
        output.write_text(re.sub(perfect_pair, r"\3\2\1", source.read_text()))
        return {"loops": []}

    monkeypatch.setattr(tools, "rewrite", interchange)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    failures = run_job(Job(2, config, ["nest_distances"], 8), shrink=1).failures
    assert 0 < len(failures) < 8, "some interchanges are legal, and some are not"
    assert "wrong result" in failures[0]
    (kept,) = tmp_path.glob("polyvec-fault-*/kernels.c")
    assert len(re.findall(r"\] [-+]?= ", kept.read_text())) == 1


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [("sum = 0", "sum = 1", "wrong result"), ("sum = 0", "sum = 0, spare", "new warning")],
)
def test_a_fault_in_a_program_is_found(monkeypatch: pytest.MonkeyPatch, old: str, new: str, kind: str) -> None:
    _replace_polyvec(monkeypatch, old, new)
    with pytest.raises(Failure, match=kind):
        check_program(SUM)
