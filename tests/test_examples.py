"""The README's example is rewritten by default, and gives the same bits."""

import pytest

from tests.differential import TARGETS, Configuration
from tests.differential.tools import ROOT
from tests.kernels import check_kernels


@pytest.mark.parametrize("target", TARGETS)
def test_the_example_has_its_cycle_broken(target: str) -> None:
    source = (ROOT / "examples/chain.c").read_text()
    (loop,) = check_kernels(source, Configuration(target=target), options=()).loops
    assert loop["cycles"]
    assert [(found["kind"], found["reference"]) for found in loop["renamings"]] == [("SoVR", "position[i + 1]")]
    assert "overlap checked at run time" in loop["plan"]
