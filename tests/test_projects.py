"""-p with compile_commands.json, and the Python API."""

import json
import os
import pty
import sys

import pytest

import polyvec
from tests.support import Folder

SOURCE = '#include "sample.h"\nvoid f(sample *a, int n) { while (n--) *a++ *= FACTOR; }\n'


@pytest.fixture(autouse=True)
def _project(folder: Folder) -> None:
    folder.write("my include/sample.h", "typedef float sample;\n")
    for name in ("src/a.c", "src/sub/a.c", "src/other.cpp"):
        folder.write(name, SOURCE)
    build = str(folder.path / "build")
    arguments = ["ccache", "gcc", "-I", "../my include", "-DFACTOR=3", "-MD", "-c", "../src/sub/a.c", "-o", "a.o"]
    entries = [
        {"directory": build, "file": "../src/a.c", "command": "gcc @flags -DFACTOR=2 -o a.o -c ../src/a.c"},
        {"directory": build, "file": "../src/a.c", "command": "gcc -DSECOND -c ../src/a.c"},
        {"directory": build, "file": str(folder.path / "src/sub/a.c"), "arguments": arguments},
        {"directory": build, "file": "../src/other.cpp", "command": "g++ -c ../src/other.cpp"},
        {"directory": build, "file": "deleted.c", "command": "gcc -c deleted.c"},
    ]
    folder.write("build/flags", "'-I../my include'")
    folder.write("build/compile_commands.json", json.dumps(entries))


def test_one_file_gets_its_flags(folder: Folder) -> None:
    done = folder.polyvec("src/a.c", "-p", "build/compile_commands.json", "-o", "out.c", env={"CC": "absent"})
    assert done.stderr == b"polyvec: ../src/a.c: 1 of 1 loop rewritten\n"
    assert b'"(2)"' in folder.read("out.c")
    assert b'"(5)"' in folder.polyvec("-p", "build", "src/a.c", "--", "-DFACTOR=5").stdout


def test_a_project_is_written_as_a_tree(folder: Folder) -> None:
    done = folder.polyvec("-p", "build", "-o", "out", "--report", "report.json")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, b"polyvec: 2 files: 2 of 2 loops rewritten")
    assert b'"(2)"' in folder.read("out/a.c")
    assert b'"(3)"' in folder.read("out/sub/a.c")
    assert [loop["file"] for loop in json.loads(folder.read("report.json"))["loops"]] == [
        "../src/a.c",
        "../src/sub/a.c",
    ]
    assert {path.name for path in (folder.path / "build").iterdir()} == {"flags", "compile_commands.json"}


def test_a_bad_file_costs_only_itself(folder: Folder) -> None:
    folder.write("src/a.c", "syntax error")
    done = folder.polyvec("explain", "-p", "build", "src", "--html", "page.html")
    assert done.returncode == 1
    assert done.stderr.startswith(b"polyvec: error: ../src/a.c: gcc rejects the input")
    assert done.stdout.startswith(b"../src/sub/a.c:2:28: remark: ")
    assert b"sample" in folder.read("page.html")


def test_a_terminal_shows_progress(folder: Folder) -> None:
    ours, theirs = pty.openpty()
    done = folder.run(
        *(sys.executable, "-m", "polyvec", "explain", "-p", "build", "--diff"), stderr=theirs, env={"TERM": "xterm"}
    )
    assert done.stdout.startswith(b"--- a/src/a.c\n")
    assert b"0/2" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("arguments", "database", "status", "cause"),
    [
        ("-p build", None, 2, "needs -o FOLDER"),
        ("explain -p src", None, 1, "src/compile_commands.json: No such file"),
        ("explain -p build src/other.cpp", None, 1, "no command that compiles src/other.cpp as C"),
        ("explain -p build", "[{", 1, "is not a compilation database"),
        ("explain -p build", '[{"file": "a.c"}]', 1, "an entry has no 'directory'"),
        ("explain -p build", '[{"file": "a.c", "directory": ".", "command": ""}]', 1, "not a compilation database"),
        ("explain -p build", "[]", 1, "lists no C file"),
    ],
)
def test_errors_name_their_cause(folder: Folder, arguments: str, database: str, status: int, cause: str) -> None:
    if database:
        folder.write("build/compile_commands.json", database)
    done = folder.polyvec(*arguments.split())
    assert done.returncode == status
    assert cause in done.stderr.decode()


def test_the_variable_cc_may_have_several_words(folder: Folder) -> None:
    done = folder.polyvec("src/a.c", "--", "-Imy include", env={"CC": "polyvec cc --verbose ccache gcc -DFACTOR=9"})
    assert b'"(9)"' in done.stdout


def test_the_api_gives_what_the_command_gives(folder: Folder, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(folder.path)
    text, flags = SOURCE + "/* café */\n", ["-Imy include", "-DFACTOR=2"]
    folder.write("src/a.c", text)
    expected = folder.rewrite("src/a.c", "--target", "openmp", flags=flags)
    (folder.path / "src/a.c").unlink()
    options = polyvec.Options(cc="gcc -pipe", target="openmp")
    result = polyvec.vectorize(text, flags, path="src/a.c", options=options)
    assert result.source == folder.read("out.c").decode()
    assert result.report == {"loops": expected.loops}
    assert [loop.rewritten for loop in result.loops] == [True]
    assert polyvec.vectorize(b"char c = '\xe9';").source == b"char c = '\xe9';"
    with pytest.raises(polyvec.InputError, match=r"source\.c:1.*sample\.h"):
        polyvec.vectorize(text)
    with pytest.raises(TypeError, match="sequence of words"):
        polyvec.vectorize(text, "-O2")
