"""Outputs, messages and exit statuses."""

import json
import os
import re
import resource

import pytest

from tests.kernels import FOLDER
from tests.support import Folder

SOURCE = b"""\
int getchar(void);

void scale(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = b[i] * b[i] + 1;
}

void load(int *a, int n)
{
    for (int i = 0; i < n; i++)
        a[i] = getchar();
}
"""
SUMMARY = b"polyvec: in.c: 1 of 2 loops rewritten\n"


@pytest.fixture(autouse=True)
def _input(folder: Folder) -> None:
    folder.write("in.c", SOURCE)


def test_standard_output_and_a_file_get_the_same(folder: Folder) -> None:
    printed, written = folder.polyvec("in.c"), folder.polyvec("in.c", "-o", "out.c")
    assert (printed.returncode, printed.stderr) == (0, SUMMARY)
    assert (written.returncode, written.stderr, written.stdout) == (0, SUMMARY, b"")
    assert printed.stdout == folder.read("out.c") != SOURCE
    assert folder.read("in.c") == SOURCE
    assert folder.names() == {"in.c", "out.c"}


def test_the_input_is_replaced_when_named(folder: Folder) -> None:
    (folder.path / "in.c").chmod(0o640)
    expected = folder.polyvec("in.c").stdout
    assert folder.polyvec("in.c", "-o", "in.c").returncode == 0
    assert folder.read("in.c") == expected
    assert (folder.path / "in.c").stat().st_mode & 0o777 == 0o640


def test_output_through_a_link_keeps_the_link(folder: Folder) -> None:
    (folder.path / "link.c").symlink_to(folder.write("real.c", "old"))
    assert folder.polyvec("in.c", "-o", "link.c").returncode == 0
    assert (folder.path / "link.c").is_symlink()
    assert b"/* polyvec:" in folder.read("real.c")


def test_report(folder: Folder) -> None:
    scale, load = folder.rewrite("in.c").loops
    assert (scale["function"], scale["line"], scale["status"], scale["renamings"]) == ("scale", 5, "rewritten", [])
    assert (load["function"], load["line"], load["status"], load["renamings"]) == ("load", 10, "unchanged", [])
    assert "getchar" in load["reason"]


def test_dump_shows_the_passes_and_changes_nothing(folder: Folder) -> None:
    done = folder.polyvec("in.c", "--dump")
    passes = re.findall(r"(?m)^--- after (.+)\n(?!---)", done.stderr.decode())
    assert passes[0] == "front end"
    assert "lowering" in passes
    assert len(set(passes)) > 5
    assert done.stderr.endswith(SUMMARY)
    assert done.stdout == folder.polyvec("in.c").stdout


def test_explain(folder: Folder) -> None:
    done = folder.polyvec("explain", "in.c")
    scale, load, culprit, line, marks, hint = done.stdout.decode().splitlines()
    assert done.returncode == 0
    assert re.fullmatch(r"in\.c:5:5: remark: loop in scale rewritten: \d+ lanes.*", scale)
    assert re.fullmatch(r"in\.c:10:5: note: loop in load unchanged: .*getchar.*", load)
    assert re.fullmatch(r"in\.c:11(:\d+)?: note: .+", culprit)
    assert (line, marks) == ("   11 |         a[i] = getchar();", "      |                ^~~~~~~")
    assert hint.startswith("in.c:10:5: hint: define getchar in this file")
    assert folder.names() == {"in.c"}


def test_explain_shows_the_plans(folder: Folder) -> None:
    text = folder.polyvec("explain", "in.c", "--plan").stdout.decode()
    plans = {name: float(cost) for cost, name in re.findall(r"(?m)^ +(\d+\.\d+)  (.+)$", text)}
    assert len(plans) > 2
    assert "original" in plans
    assert [name for name in plans if name.endswith("<- chosen")] == [min(plans, key=plans.__getitem__)]


def test_force_overrides_the_cost_model(folder: Folder) -> None:
    folder.write("in.c", "void f(long *restrict a, const long *b, int n) { while (n--) a[9 * n] = b[7 * n] / b[n]; }\n")
    (chosen,), (forced,) = folder.rewrite("in.c").loops, folder.rewrite("in.c", "--force").loops
    assert (chosen["status"], forced["status"]) == ("unchanged", "rewritten")
    assert "the original" in chosen["reason"]


def test_compiler_flags_are_used_but_write_nothing(folder: Folder) -> None:
    folder.write("include/sample.h", "typedef SAMPLE sample;\n")
    folder.write("in.c", '#include "sample.h"\nvoid f(sample *a, int n) { while (n--) *a++ *= 3; }\n')
    flags = ["-Iinclude", "-DSAMPLE=double", "-c", "-o", "in.o", "-MD", "-MF", "in.d", "-Wall", "-Werror"]
    flags += ["-fstack-usage", "-fdump-tree-original", "-ftest-coverage", "--output", "a.o", "--output=b.o"]
    assert [loop["status"] for loop in folder.rewrite("in.c", flags=flags).loops] == ["rewritten"]
    assert folder.names() == {"in.c", "include", "out.c", "report.json"}


def test_the_option_beats_the_environment(folder: Folder) -> None:
    missing = {"CC": "./absent-cc"}
    assert b"absent-cc" in folder.polyvec("in.c", env=missing).stderr
    assert folder.polyvec("in.c", "--cc", "gcc", env=missing).stderr == SUMMARY


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.c -o out.c", "absent.c: No such file"),
        ("explain absent.c", "absent.c: No such file"),
        ("sub -o out.c", "sub: Is a directory"),
        ("sub/header.c -o out.c", "sub/header.c:1:10: fatal error: absent.h"),
        ("sub/syntax.c -o out.c", "sub/syntax.c:2:"),
        ("sub/undeclared.c -o out.c", "nowhere"),
        ("sub/binary.c -o out.c", "sub/binary.c"),
        ("in.c -o out.c --cc ./absent-cc", "absent-cc"),
        ("in.c -o out.c --cc ./in.c", "Permission denied"),
        ("in.c -o out.c -- -fno-such-flag", "-fno-such-flag"),
        ("in.c -o absent/out.c", "absent/out.c: No such file"),
        ("in.c -o sub", "sub: Is a directory"),
        ("in.c --report absent/report.json", "absent/report.json: No such file"),
    ],
)
def test_bad_input_names_its_cause_and_damages_nothing(folder: Folder, arguments: str, cause: str) -> None:
    folder.write("sub/header.c", '#include "absent.h"\n')
    folder.write("sub/syntax.c", "void f(int *a) {\n    for (int i = 0; i < 9; i++ a[i] = 0;\n}\n")
    folder.write("sub/undeclared.c", "int f(void) { return nowhere; }\n")
    folder.write("sub/binary.c", bytes(range(256)))
    folder.write("out.c", "earlier")
    done = folder.polyvec(*arguments.split())
    assert done.returncode == 1
    assert done.stderr.startswith(b"polyvec: error: ")
    assert cause in done.stderr.decode(errors="replace")
    assert (folder.read("in.c"), folder.read("out.c")) == (SOURCE, b"earlier")
    assert folder.names() == {"in.c", "out.c", "sub"}


def test_a_write_that_fails_midway_keeps_the_old_output(folder: Folder) -> None:
    folder.write("out.c", "earlier")
    limit = len(folder.polyvec("in.c").stdout) // 2
    done = folder.polyvec(
        "in.c",
        "-o",
        "out.c",
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert (done.returncode, done.stderr) == (1, b"polyvec: error: cannot write out.c: File too large\n")
    assert folder.read("out.c") == b"earlier"
    assert folder.names() == {"in.c", "out.c"}


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_output_is_not_replaced(folder: Folder) -> None:
    folder.write("out.c", "earlier").chmod(0o444)
    done = folder.polyvec("in.c", "-o", "out.c")
    assert (done.returncode, folder.read("out.c")) == (1, b"earlier")
    assert b"out.c: Permission denied" in done.stderr


def test_a_closed_pipe_gets_one_message(folder: Folder) -> None:
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = folder.polyvec("in.c", stdout=pipe)
    assert (done.returncode, done.stderr) == (1, b"polyvec: error: standard output: Broken pipe\n")


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "explain",
        "in.c other.c",
        "in.c -o",
        "in.c -O2",
        "in.c --plan",
        "in.c --target fortran",
        "in.c --renaming best",
        "in.c --branches some",
        "in.c --candidate -1",
        "in.c --report in.c",
        "in.c -o out.c --report ./out.c",
        "explain in.c -o out.c",
    ],
)
def test_a_wrong_call_has_status_2(folder: Folder, arguments: str) -> None:
    done = folder.polyvec(*arguments.split())
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.startswith(b"usage: polyvec")
    assert (folder.names(), folder.read("in.c")) == ({"in.c"}, SOURCE)


@pytest.mark.parametrize(("option", "pattern"), [("--help", r"usage: polyvec"), ("--version", r"polyvec \d+\.\d+")])
def test_information(folder: Folder, option: str, pattern: str) -> None:
    done = folder.polyvec(option)
    assert done.returncode == 0
    assert re.match(pattern, done.stdout.decode())


@pytest.mark.parametrize("target", ["vector", "openmp"])
def test_output_is_deterministic(folder: Folder, target: str) -> None:
    kernels = [FOLDER / f"{name}.c" for name in ("cycles", "branches", "reductions")]
    folder.write("in.c", b"".join(path.read_bytes() for path in kernels))

    def result(seed: str) -> tuple[bytes, object]:
        done = folder.polyvec("in.c", "--force", "--target", target, "--report", "r.json", env={"PYTHONHASHSEED": seed})
        return done.stdout, json.loads(folder.read("r.json"))

    assert result("1") == result("2")
