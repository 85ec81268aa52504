"""Runs polyvec, the compilers and the built programs."""

import io
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import traceback
from collections.abc import Sequence
from contextlib import redirect_stderr
from functools import cache
from pathlib import Path
from typing import Any

from polyvec.commands.main import main as polyvec

from .configuration import Configuration
from .emulation import emulate

ROOT = Path(__file__).resolve().parents[2]
_TIME_LIMIT = 300
_INTERRUPTED = 130


class Failure(AssertionError):
    """`kind` says which check failed, so that shrinking can keep to one fault."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


@cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    """For what is built once."""
    return tempfile.TemporaryDirectory(prefix="polyvec-built-")


def _run(command: Sequence[str | Path], **environment: str) -> subprocess.CompletedProcess[str]:
    settings = {**os.environ, "LC_ALL": "C", "ASAN_OPTIONS": "detect_leaks=0", **environment}
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", env=settings, timeout=_TIME_LIMIT
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 124, "", f"no end after {_TIME_LIMIT} s")


def _require(kind: str, command: Sequence[str | Path], **environment: str) -> str:
    done = _run(command, **environment)
    if done.returncode:
        errors = "\n".join([line for line in done.stderr.splitlines() if "error:" in line][:8])
        raise Failure(kind, f"{shlex.join(map(str, command))}\n{errors or done.stderr[-3000:]}")
    return done.stderr


def _give_up(*_: object) -> None:
    raise RuntimeError(f"no end after {_TIME_LIMIT} s")


def rewrite(source: Path, output: Path, config: Configuration, flags: Sequence[str] = ()) -> dict[str, Any]:
    """Returns polyvec's report. It runs in this process, since starting it takes as long as ten loops."""
    report, messages = output.with_suffix(".json"), io.StringIO()
    options = ["--cc", config.compiler, "--target", config.target, *config.options, "--report", report]
    words = list(map(str, [source, "-o", output, *options, "--", *config.flags, *flags]))
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_TIME_LIMIT)
    try:
        with redirect_stderr(messages):
            status = polyvec(words)
    except (Exception, SystemExit):
        status = 1
        traceback.print_exc(-10, messages)
    finally:
        signal.alarm(0)
    if status == _INTERRUPTED:
        raise KeyboardInterrupt
    if status:
        raise Failure("polyvec failed", f"polyvec {shlex.join(words)}\n{messages.getvalue()[-3000:]}")
    return json.loads(report.read_text())


def compile_plain(source: Path, output: Path, config: Configuration, flags: Sequence[str] = ("-O0",)) -> Path:
    """Compiles a reference or a part of the harness."""
    _require("invalid original", [config.compiler, *config.base_flags, *flags, "-w", "-c", source, "-o", output])
    return output


def compile_optimized(source: Path, config: Configuration, flags: Sequence[str] = ()) -> tuple[Path, dict[str, str]]:
    """Returns an object that can run here, and the first warning of each kind."""
    output = source.with_suffix(".o")
    command = [config.compiler, *config.flags, *flags, "-c", "-o", output]
    messages = _require("does not compile", [*command, "-Wall", "-Wextra", source])
    if config.emulated:
        copy, more = emulate(source, config.compiler)
        _require("does not compile against avx512_emulation.h", [*command, *more, copy])
    warnings: dict[str, str] = {}
    for found in re.finditer(r"(?m)^.*warning: (.*?)(?: \[(-W[^]]*)\])?$", messages):
        warnings.setdefault(found[2] or found[1], found[0])
    return output, warnings


def link_and_run(objects: Sequence[Path], config: Configuration, *arguments: str) -> subprocess.CompletedProcess[str]:
    program = objects[0].with_suffix(".exe")
    static = ["-static"] * config.cross
    linker = [config.compiler, *config.base_flags, *static]
    if (kernels := objects[0].with_suffix(".cu")).exists():
        linker = [ROOT / "tests/cuda/emulation/nvcc", *(f"-Xcompiler={flag}" for flag in config.base_flags), kernels]
    _require("does not link", [*linker, *objects, "-lm", "-o", program], EMULATED_CACHE=scratch().name)
    # Threads that spin while they wait would use up the driver's limit on processor time.
    settings = {"OMP_WAIT_POLICY": "passive", "POLYVEC_PROFILE": os.devnull}
    return _run([*["qemu-aarch64"] * config.cross, program, *arguments], **settings)
