"""An instrumented program records its branches, and a later rewrite uses the record."""

import hashlib
import json
from typing import Any

import pytest

from tests.differential import TARGETS, Configuration
from tests.kernels import BOTH_TARGETS, check_kernels, read
from tests.support import Folder

COUNT, PROFILE = 1024, "polyvec.profile"
# The condition fails in one element of every $PERIOD.
PROGRAM = f"""\
#include <stdio.h>
#include <stdlib.h>

void scale(float *restrict a, const float *restrict b, int n)
{{
    for (int i = 0; i < n; i++) {{
        if (b[i] > 0) a[i] = b[i] * 2;
        else a[i] = 1 / (b[i] - 1) / (b[i] - 2) / (b[i] - 3);
    }}
}}

int main(void)
{{
    static float a[{COUNT}], b[{COUNT}];
    int period = getenv("PERIOD") ? atoi(getenv("PERIOD")) : 7;
#pragma polyvec off
    for (int i = 0; i < {COUNT}; i++) b[i] = i % period ? i : -i;
    scale(a, b, {COUNT});
    for (int i = 0; i < {COUNT}; i++) printf("%a\\n", a[i]);
    return 0;
}}
"""
RARELY, HALF_THE_TIME = 256, 2

# As version 1 wrote it for PROGRAM. Users keep such files, so this line must go on working.
VERSION_1 = (
    '{"version": 1, "file": "in.c", "source": "94e387c62fda1de656282e3a58e64559", '
    '"condition": "scale:6:5:f6b99618d484", "text": "b[i] > 0", '
    '"lanes": 4, "groups": 256, "taken": 512, "agreeing": 0}\n'
)


@pytest.fixture(scope="module")
def instrumented(tmp_path_factory: pytest.TempPathFactory) -> Folder:
    """Holds the instrumented ./program, which has printed what the original prints."""
    folder = Folder(tmp_path_factory.mktemp("instrumented"))
    folder.write("in.c", PROGRAM)
    folder.check("in.c", "--instrument")
    return folder


@pytest.fixture(autouse=True)
def source(folder: Folder) -> None:
    folder.write("in.c", PROGRAM)


def _record(folder: Folder, instrumented: Folder, period: int, **env: str) -> None:
    folder.require(instrumented.path / "program", env={"PERIOD": str(period), **env})


def _entries(folder: Folder, name: str = PROFILE) -> list[dict[str, Any]]:
    return [json.loads(line) for line in folder.read(name).splitlines()]


def _planned(folder: Folder, *options: str) -> dict[str, Any]:
    return folder.rewrite("in.c", *options).loops[0]


@pytest.mark.parametrize("period", [1, HALF_THE_TIME, 7, RARELY])
def test_counts(folder: Folder, instrumented: Folder, period: int) -> None:
    _record(folder, instrumented, period)
    (entry,) = _entries(folder)
    holds, lanes = [i % period != 0 for i in range(COUNT)], entry["lanes"]
    assert (entry["version"], entry["file"], entry["text"]) == (1, "in.c", "b[i] > 0")
    assert (entry["groups"], entry["taken"]) == (COUNT // lanes, sum(holds))
    assert entry["agreeing"] == sum(len(set(holds[at : at + lanes])) == 1 for at in range(0, COUNT, lanes))


def test_the_environment_names_the_file(folder: Folder, instrumented: Folder) -> None:
    _record(folder, instrumented, RARELY, POLYVEC_PROFILE="other")
    assert folder.names() == {"in.c", "other"}
    assert len(_entries(folder, "other")) == 1


def test_an_unwritable_profile_does_not_fail_the_program(folder: Folder, instrumented: Folder) -> None:
    done = folder.require(instrumented.path / "program", env={"POLYVEC_PROFILE": "absent/profile"})
    assert b"absent/profile: No such file or directory" in done.stderr


def test_runs_add_up(folder: Folder, instrumented: Folder) -> None:
    for period in (RARELY, HALF_THE_TIME):
        _record(folder, instrumented, period)
    first, second = _entries(folder)
    total = {**first, **{name: first[name] + second[name] for name in ("groups", "taken", "agreeing")}}
    costs = {}
    for name, entry in {"first": first, "second": second, "total": total}.items():
        folder.write(name, json.dumps(entry))
        costs[name] = _planned(folder, "--profile", name)["candidates"]
    assert _planned(folder, "--profile", PROFILE)["candidates"] == costs["total"]
    assert costs["total"] not in (costs["first"], costs["second"])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("period", "masked"), [(RARELY, False), (HALF_THE_TIME, True)])
def test_the_record_chooses_the_strategy(
    folder: Folder, instrumented: Folder, target: str, period: int, masked: bool
) -> None:
    _record(folder, instrumented, period)
    # The results are compared on other data than was recorded.
    (condition,) = folder.check("in.c", "--profile", PROFILE, "--target", target).loops[0]["conditions"]
    assert (condition["strategy"] == "masked") == masked
    assert condition["class"] == ("data-dependent" if masked else "high-probability")


def test_a_version_1_profile_still_opens(folder: Folder) -> None:
    assert hashlib.sha256(PROGRAM.encode()).hexdigest()[:32] in VERSION_1, "PROGRAM must stay as it was recorded"
    folder.write(PROFILE, VERSION_1)
    done = folder.polyvec("explain", "in.c", "--plan", "--profile", PROFILE)
    assert (done.returncode, b"warning" in done.stderr) == (0, False)
    assert done.stdout != folder.polyvec("explain", "in.c", "--plan").stdout


@pytest.mark.parametrize(("name", "message"), [("in.c", "is stale"), ("other.c", "has no record of other.c")])
def test_a_profile_of_other_source_is_not_used(folder: Folder, name: str, message: str) -> None:
    folder.write(PROFILE, VERSION_1)
    folder.write(name, PROGRAM.replace("* 2", "* 3"))
    done = folder.polyvec(name, "--profile", PROFILE)
    assert done.returncode == 0
    assert f"warning: the profile {PROFILE} {message}" in done.stderr.decode()
    assert b"--instrument" in done.stderr
    assert done.stdout == folder.polyvec(name).stdout


DAMAGED = f"{PROFILE}:2: the profile is damaged"
UNUSABLE = {
    "missing": (None, f"cannot read the profile {PROFILE}: No such file or directory"),
    "cut short": (VERSION_1[:100].encode(), DAMAGED),
    "binary": (b"\xff\xfe\x00\x01", DAMAGED),
    "not an object": (b"[1, 2]", DAMAGED),
    "field missing": (VERSION_1.replace('"taken": 512, ', "").encode(), DAMAGED),
    "impossible counts": (VERSION_1.replace('"taken": 512', '"taken": 5120').encode(), DAMAGED),
    "version 2": (b'{"version": 2}', f"{PROFILE}:2: the profile has format version 2, and this polyvec reads 1"),
}


@pytest.mark.parametrize(("line", "message"), UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_profile_is_an_error(folder: Folder, line: bytes | None, message: str) -> None:
    if line is not None:
        folder.write(PROFILE, VERSION_1.encode() + line)
    done = folder.polyvec("in.c", "-o", "out.c", "--profile", PROFILE)
    assert done.returncode == 1
    assert f"polyvec: error: {message}" in done.stderr.decode()
    assert "out.c" not in folder.names()


@pytest.mark.parametrize("options", [("--target", "openmp"), ("--profile", PROFILE)])
def test_options_that_do_not_go_with_instrument(folder: Folder, options: tuple[str, ...]) -> None:
    done = folder.polyvec("in.c", "--instrument", *options)
    assert done.returncode == 2
    assert b"--instrument goes with neither" in done.stderr


@pytest.mark.parametrize("config", BOTH_TARGETS, ids=str)
def test_without_a_profile_a_library_call_is_taken_to_be_rare(config: Configuration) -> None:
    (loop,) = check_kernels(read("rare_calls"), config, options=(), flags=["-fno-math-errno"]).loops
    assert "masked" not in [condition["strategy"] for condition in loop["conditions"]]


def test_a_test_of_a_running_value_is_not_counted() -> None:
    source = """\
#include <stdint.h>
long least_at(const uint16_t *a, uint16_t *least, int n)
{
    uint16_t value = *least;
    uint64_t at = 0;
    for (int i = 2; i != n + 2; i++)
        if (a[i + 1] < value) value = a[i + 1], at = i;
    *least = value;
    return at;
}
"""
    check_kernels(source, options=["--instrument"])
