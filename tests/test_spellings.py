"""Loops are accepted as people write them, and what cannot be modelled costs only its own loop."""

import pytest

from tests.differential import Configuration
from tests.kernels import BOTH_TARGETS, check_kernels, read


@pytest.mark.parametrize("config", BOTH_TARGETS, ids=str)
def test_spellings(config: Configuration) -> None:
    check_kernels(read("spellings"), config)


def test_refusals_give_reasons_and_spare_the_next_loop() -> None:
    source = read("refusals")
    rewrite = check_kernels(source, options=())
    assert sum(loop["status"] == "unchanged" for loop in rewrite.loops) == source.count("// stays")


def test_a_function_that_cannot_be_parsed_costs_only_itself() -> None:
    check_kernels("""
void nested_function(float *a, int n)
{
    float half(float x) { return x / 2; }
    for (int i = 0; i < n; i++) a[i] = half(a[i]); // stays: function
}

void plain(float *a, int n)
{
    for (int i = 0; i < n; i++) a[i] /= 2;
}
""")
