"""A few seeds of what `python -m tests.respelling` and scripts/csmith run at length."""

from collections import Counter
from pathlib import Path

import pytest

from tests import csmith
from tests.differential import Configuration
from tests.respelling.oracles import check_any_bytes, check_marks, check_program
from tests.support import compiler


def test_any_bytes_are_read_without_a_crash() -> None:
    for seed in range(2000):
        check_any_bytes(seed)


def test_marks_leave_the_compilers_tokens_as_they_are() -> None:
    assert sum(check_marks(seed, "gcc") for seed in range(60)) > 10


@pytest.mark.parametrize(("cc", "seeds"), [("gcc", range(8)), ("clang", range(8, 12))])
def test_oddly_spelled_programs(tmp_path: Path, cc: str, seeds: range) -> None:
    assert sum(check_program(seed, compiler(cc), tmp_path) for seed in seeds) >= len(seeds)


@pytest.mark.skipif(not csmith.is_installed(), reason="csmith and libcsmith-dev are not installed")
def test_programs_from_csmith(tmp_path: Path) -> None:
    totals = sum((csmith.check(seed, Configuration(), tmp_path) for seed in range(1, 5)), Counter())
    assert totals["rewritten loops"] >= 2
