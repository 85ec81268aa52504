"""A bug costs one loop and is reported. A signal or a full disk leaves every file whole, and no draft."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import pytest

from polyvec.commands.main import main
from tests.differential.tools import ROOT
from tests.support import Folder

SOURCE = """int printf(const char *, ...);
void before(float *a, int n) { for (int i = 0; i < n; i++) a[i] += 1; }
void victim(float *unlucky, int n) { for (int i = 0; i < n; i++) unlucky[i] *= 3; }
void after(float *a, int n) { for (int i = 0; i < n; i++) a[i] -= 2; }
int main(void) { static float a[99]; before(a, 99); victim(a, 99); after(a, 99); printf("%g\\n", a[50]); return 0; }
"""
LOOP = b"{ for (int i = 0; i < n; i++) unlucky[i] *= 3; }"


@pytest.fixture(autouse=True)
def _input(folder: Folder) -> None:
    folder.write("in.c", SOURCE)
    folder.write("tmp/.keep", "")


def _sabotage(monkeypatch: pytest.MonkeyPatch, name: str, hits) -> None:
    """Makes `module:Class.method` fail when `hits` holds for its arguments."""
    module, _, path = name.partition(":")
    owner, attribute = path.split(".")
    owner = getattr(import_module(f"polyvec.{module}"), owner)
    real = getattr(owner, attribute)

    def faulty(*arguments, **named):
        if hits(*arguments):
            raise KeyError("sabotage")
        return real(*arguments, **named)

    monkeypatch.setattr(owner, attribute, faulty)


@pytest.mark.parametrize(
    ("name", "hits", "target"),
    [
        ("frontend.syntax:Syntax._lex", lambda _, text: "unlucky[" in text, "vector"),
        ("frontend.scope:Scope.declare", lambda _, node: getattr(node, "name", "") == "unlucky", "vector"),
        ("frontend.places:Places.variable", lambda _, symbol: symbol.name == "unlucky", "vector"),
        ("pipeline:Pipeline.plans", lambda _, loop: loop.region.name.startswith("victim"), "vector"),
        ("emit.printer:Printer.name", lambda _, node: getattr(node.data, "name", "") == "unlucky", "openmp"),
        ("frontend.text:SourceText.line_start", lambda source, at: "unlucky" in source.text[at - 1 :][:9], "vector"),
        ("emit.printer:Printer.name", lambda _, node: getattr(node.data, "name", "") == "unlucky", "cuda"),
        ("emit.cuda:_Printer.__init__", lambda _, __, offload: "unlucky" in repr(offload.bases), "cuda"),
    ],
    ids=["lexing", "declaring", "reading", "planning", "printing", "splicing", "printing for CUDA", "offloading"],
)
def test_a_bug_costs_one_loop(folder: Folder, bug_log: Path, monkeypatch, capsys, name: str, hits, target: str) -> None:
    _sabotage(monkeypatch, name, hits)
    monkeypatch.chdir(folder.path)
    assert main(["in.c", "-o", "out.c", "--report", "r.json", "--cc", "gcc", "--force", "--target", target]) == 0
    statuses = [loop["status"] for loop in json.loads(folder.read("r.json"))["loops"]]
    assert statuses == ["rewritten", "unchanged", "rewritten"]
    assert "in.c:3:38: warning: internal error, please report it: KeyError: 'sabotage'" in capsys.readouterr().err
    assert LOOP in folder.read("out.c")
    if target != "cuda":
        assert folder.output_of("out.c") == b"1\n"
    assert "sabotage" in bug_log.read_text()
    bug_log.unlink()


def test_a_bug_in_one_explanation_leaves_the_others(folder: Folder, bug_log: Path, monkeypatch, capfd) -> None:
    _sabotage(monkeypatch, "commands.excerpts:Explainer.lines", lambda _, loop: loop.function == "victim")
    assert main(["explain", str(folder.path / "in.c"), "--cc", "gcc"]) == 0
    said = capfd.readouterr()
    assert "loop in before" in said.out and "loop in after" in said.out
    assert "in.c:3:38: internal error, please report it" in said.err
    bug_log.unlink()


def test_a_bug_outside_any_loop_keeps_the_old_output(folder: Folder, bug_log: Path, monkeypatch, capsys) -> None:
    _sabotage(monkeypatch, "frontend.unit:Unit.__init__", lambda *_: True)
    assert main([str(folder.path / "in.c"), "-o", str(folder.write("out.c", "earlier")), "--cc", "gcc"]) == 1
    assert capsys.readouterr().err.startswith("polyvec: error: internal error, please report it")
    assert folder.read("out.c") == b"earlier"
    bug_log.unlink()


def _contents(folder: Folder) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.path.rglob("*") if path.is_file()}


def _project(folder: Folder) -> None:
    folder.write("small.c", "int x;\n")
    entries = [
        {"directory": str(folder.path), "file": name, "arguments": ["gcc", name]} for name in ("small.c", "in.c")
    ]
    folder.write("compile_commands.json", json.dumps(entries))


def _full_after(size: int):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    ("arguments", "size", "failing"),
    [
        ("in.c", 100, "polyvec-input.c"),
        ("in.c -o out.c --target cuda --force", 2000, "out.cu"),
        ("-p . -o tree -j 1", 2000, "tree/in.c"),
        ("explain in.c --report out.c", 1500, "out.c"),
        ("explain in.c --html out.c", 2000, "out.c"),
    ],
)
def test_a_full_disk_changes_no_file(folder: Folder, arguments: str, size: int, failing: str) -> None:
    _project(folder)
    for name in ("out.c", "out.cu", "tree/small.c"):
        folder.write(name, "earlier")
    before, env = _contents(folder), {"TMPDIR": str(folder.path / "tmp"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = folder.polyvec(*arguments.split(), env=env, preexec_fn=_full_after(size))
    assert done.returncode == 1
    assert done.stderr.decode().endswith(f"{failing}: File too large\n")
    assert _contents(folder) == before


def test_a_source_that_cannot_be_written_keeps_its_old_kernels(folder: Folder) -> None:
    folder.write("out.cu", "earlier")
    (folder.path / "out.c").mkdir()
    assert folder.polyvec("in.c", "-o", "out.c", "--target", "cuda").returncode == 1
    assert (folder.read("out.cu"), folder.names()) == (b"earlier", {"in.c", "out.c", "out.cu", "tmp"})


def test_cc_builds_when_its_cache_and_its_log_are_full(folder: Folder) -> None:
    log = folder.write("log", "{}\n" * 1300)
    env = {"POLYVEC_CACHE": str(folder.path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    folder.write("plain.c", "int x;\n")
    for name, warning in {"in.c": b"in.c is compiled as it is", "plain.c": b"cannot write log"}.items():
        done = folder.polyvec("cc", "--log", "log", "gcc", "-c", name, env=env, preexec_fn=_full_after(4000))
        assert (done.returncode, warning in done.stderr) == (0, True), done.stderr
    assert {"in.o", "plain.o"} <= folder.names()
    assert log.read_text() == "{}\n" * 1300
    assert not any(path.is_file() for path in (folder.path / "cache").rglob("*"))


@pytest.mark.parametrize(
    ("number", "arguments"),
    [(signal.SIGINT, "in.c -o out.c"), (signal.SIGHUP, "in.c -o out.c"), (signal.SIGTERM, "-p . -o tree -j 1")],
)
def test_a_signal_during_the_work_leaves_nothing(folder: Folder, number: int, arguments: str) -> None:
    _project(folder)
    script = '#!/bin/sh\ncase "$*" in *-fsyntax-only*) echo $$ >pid.new; mv pid.new pid; exec sleep 60;; esac\n'
    folder.write("slow", script + 'exec gcc "$@"\n').chmod(0o755)
    before, noted = _contents(folder), folder.path / "pid"
    with subprocess.Popen(
        [sys.executable, "-m", "polyvec", *arguments.split(), "--cc", "./slow"],
        cwd=folder.path,
        env={**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": str(folder.path / "tmp")},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not noted.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        assert (process.communicate(timeout=40)[1], process.returncode) == (b"", -number)
    with pytest.raises(ProcessLookupError):
        os.kill(int(noted.read_text()), 0)
    noted.unlink()
    assert _contents(folder) == before


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_during_a_write_leaves_no_draft(folder: Folder, name: str) -> None:
    """All commands write through this function."""
    script = f"""
import pathlib, shutil, signal
from polyvec.commands.files import write_together
signal.signal(signal.{name}, signal.SIG_DFL)
shutil.copymode = lambda *_: signal.raise_signal(signal.{name})
write_together({{pathlib.Path("new.cu"): b"later", pathlib.Path("in.c"): b"later"}})
"""
    before = _contents(folder)
    assert folder.run(sys.executable, "-c", script).returncode == -getattr(signal, name)
    assert _contents(folder) == before
