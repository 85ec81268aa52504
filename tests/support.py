"""Runs polyvec and the compilers as a user would, in a folder of the test's own."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from tests.differential import Configuration, Rewrite
from tests.differential.tools import ROOT

Done = subprocess.CompletedProcess[bytes]
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a compiler for x86-64")


def compiler(name: str) -> str:
    """The path of one of COMPILERS. Skips the calling test if it is not installed."""
    return Configuration(name).compiler or pytest.skip(f"{name} is not installed")


def statuses(rewrite: Rewrite) -> dict[str, str]:
    """By function, for files that have one loop in each."""
    return {loop["function"]: loop["status"] for loop in rewrite.loops}


def assert_all_rewritten(rewrite: Rewrite) -> None:
    assert rewrite.loops
    assert [(loop["function"], loop["reason"]) for loop in rewrite.loops if loop["status"] != "rewritten"] == []


@dataclass(frozen=True)
class Folder:
    path: Path

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name: str) -> bytes:
        return (self.path / name).read_bytes()

    def names(self) -> set[str]:
        return {path.name for path in self.path.iterdir()}

    def run(self, *command: str | Path, env: dict[str, str] | None = None, **options: Any) -> Done:
        environment = {**os.environ, "LC_ALL": "C", "CC": "gcc", "PYTHONPATH": str(ROOT), **(env or {})}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(command, cwd=self.path, env=environment, timeout=300, check=False, **streams)

    def require(self, *command: str | Path, **options: Any) -> Done:
        done = self.run(*command, **options)
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[-3000:]
        return done

    def polyvec(self, *arguments: str, **options: Any) -> Done:
        done = self.run(sys.executable, "-m", "polyvec", *arguments, **options)
        assert b"Traceback" not in done.stderr, done.stderr.decode(errors="replace")
        return done

    def rewrite(self, source: str, *options: str, flags: Sequence[str] = (), output: str = "out.c") -> Rewrite:
        """The text is decoded as Latin-1, so that it has a character for each byte."""
        done = self.polyvec(source, "-o", output, "--report", "report.json", *options, "--", *flags)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        rewrite = Rewrite(json.loads(self.read("report.json")), self.read(output).decode("latin-1"))
        assert rewrite.internal_errors == []
        return rewrite

    def output_of(self, source: str, flags: Sequence[str] = (), cc: str = "gcc") -> bytes:
        """Builds and runs a program."""
        exact = Configuration(cc).base_flags
        self.require(compiler(cc), "-O2", *exact, *flags, source, "-o", "program", "-lm")
        return self.require("./program").stdout

    def check(self, source: str, *options: str, flags: Sequence[str] = (), cc: str = "gcc") -> Rewrite:
        """Rewrites a program to out.c, which must print what the original prints."""
        rewrite = self.rewrite(source, "--cc", compiler(cc), *options, flags=flags)
        expected = self.output_of(source, [*flags, "-O0"], cc)
        assert expected
        assert self.output_of("out.c", flags, cc) == expected
        return rewrite
