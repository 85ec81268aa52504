"""The kernels of benchmarks/lengths keep their results at each length, and plain loops are left to a vectorizer."""

import json
import sys

import pytest

from tests.differential.tools import ROOT
from tests.support import Folder, needs_x86, statuses

pytestmark = needs_x86


def test_each_length_is_checked_and_timed(folder: Folder) -> None:
    words = ["streams", "totals", "--levels", "O2", "--trips", "3,17,1700", "--rounds", "1", "--json", "out.json"]
    folder.require(sys.executable, "-m", "benchmarks.lengths", *words)
    record = json.loads(folder.read("out.json"))
    assert len(record["summary"]) == len(record["measurements"]) > 80
    assert {cell["trips"] for cell in record["summary"] if cell["ratio"] > 0} == {3, 17, 1700}


@pytest.mark.parametrize(
    ("flags", "status"), [("-O2", "rewritten"), ("-O3", "unchanged"), ("-O3 -fno-tree-vectorize", "rewritten")]
)
def test_openmp_leaves_what_the_compiler_vectorizes(folder: Folder, flags: str, status: str) -> None:
    source = ROOT / "benchmarks/lengths/kernels/choices.c"
    found = statuses(folder.rewrite(str(source), "--target", "openmp", flags=[*flags.split(), "-mavx2"]))
    assert (found["upper_case"], found["leapfrog"]) == (status, "rewritten")
