"""Classes of conditions, and each way to handle them."""

import pytest

from tests.differential import TARGETS, Configuration, Rewrite
from tests.kernels import BOTH_TARGETS, EVERY_MACHINE, FOLDER, check_kernels, read
from tests.support import Folder


def _described(rewrite: Rewrite, key: str) -> dict[str, set[str]]:
    return {loop["function"]: {condition[key] for condition in loop["conditions"]} for loop in rewrite.loops}


@pytest.mark.parametrize("config", BOTH_TARGETS, ids=str)
def test_boolean_steps_split_the_range(config: Configuration) -> None:
    rewrite = check_kernels(read("steps"), config, ["--force", "--branches", "wccv"])
    classes = _described(rewrite, "class")
    assert classes == {name: {"boolean-step"} for name in classes}
    assert _described(rewrite, "strategy") == {name: {"the range is split where it changes"} for name in classes}
    assert [loop["function"] for loop in rewrite.loops if "masked" in loop["plan"]] == []


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("strategy", ["auto", "masked", "boscc"])
def test_boolean_steps_under_other_strategies(strategy: str, target: str) -> None:
    rewrite = check_kernels(read("steps"), Configuration(target=target), ["--force", "--branches", strategy])
    assert any("range split" in loop["plan"] for loop in rewrite.loops) == (strategy == "auto")


@pytest.mark.parametrize("config", EVERY_MACHINE, ids=str)
def test_classes_of_conditions_on_data(config: Configuration) -> None:
    classes = _described(check_kernels(read("branches"), config), "class")
    assert classes["unknown_odds"] == {"data-dependent"}
    assert classes["expected"] == {"high-probability"}
    assert classes["uniform"] == {"uniform"}
    assert classes["step_and_data"] == {"boolean-step", "data-dependent"}


@pytest.mark.parametrize("config", BOTH_TARGETS, ids=str)
@pytest.mark.parametrize(("strategy", "word"), [("masked", "masked"), ("boscc", "(BOSCC)"), ("wccv", "(WCCV)")])
def test_a_forced_strategy_is_used(strategy: str, word: str, config: Configuration) -> None:
    strategies = _described(check_kernels(read("branches"), config, ["--force", "--branches", strategy]), "strategy")
    for name in ("unknown_odds", "expected", "chain", "nested"):
        assert any(text.endswith(word) for text in strategies[name]), strategies
        assert all(text.endswith((word, "masked")) for text in strategies[name]), strategies


@pytest.mark.parametrize("config", BOTH_TARGETS, ids=str)
def test_a_rare_arm_may_hold_scalar_code(config: Configuration) -> None:
    check_kernels(read("rare"), config)


def test_explain_names_class_and_strategy(folder: Folder) -> None:
    text = folder.polyvec("explain", str(FOLDER / "steps.c"), "--branches", "wccv").stdout.decode()
    line = next(number for number, code in enumerate(read("steps").splitlines(), 1) if "n - 1 - t" in code)
    assert f"steps.c:{line}: note: 'i < n - 1 - t' is boolean-step: the range is split" in text
