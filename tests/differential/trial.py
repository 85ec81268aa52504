"""One file of kernels under one configuration: what went wrong, and in which kernel."""

import os
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from . import tools
from .compare import Comparison, first_difference
from .configuration import Configuration
from .files import calls_file, kernels_file
from .kernel import Function
from .tools import Failure

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Fault:
    kind: str
    message: str
    kernel: str | None = None


@dataclass
class Outcome:
    loops: list[dict[str, Any]] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    right: list[str] = field(default_factory=list)  # Kernels that gave the same results in all cases.
    miscompiled: list[str] = field(default_factory=list)  # Kernels that the compiler gets wrong without polyvec.


@cache
def _driver(isa: str) -> list[Path]:
    """GCC builds it for all compilers. Its own accesses need no sanitizer, and they would take most of the time."""
    folder = Path(tempfile.mkdtemp(dir=tools.scratch().name))
    return [
        tools.compile_plain(_HERE / f"{part}.c", folder / f"{part}.o", Configuration(isa=isa), ["-O2", "-fPIC"])
        for part in ("driver", "fill", "shapes")
    ]


def comparison_in(folder: Path, config: Configuration) -> Comparison:
    """Of the kernels.c there, which the driver calls through calls.c."""
    flags = ["-O0", f"-I{_HERE}", "-fno-sanitize=all"]
    calls = tools.compile_plain(folder / "calls.c", folder / "calls.o", config, flags)
    driver = _driver("neon" if config.cross else Configuration().isa)
    # The other cases try the tests for overlap, which are the same for all instruction sets.
    share = ["--few"] * (config.cross or config.target == "cuda")
    return Comparison(folder / "kernels.c", config, [calls, *driver], arguments=share)


def kernel_of(loop: dict[str, Any]) -> str:
    """For an entry of the report. A helper's name starts with that of its kernel."""
    return loop["function"].partition("_")[0]


def _by_kernel(output: str) -> dict[str, list[str]]:
    lines = defaultdict(list)
    for line in output.splitlines():
        lines[line.partition(" ")[0]].append(line)
    return lines


def _compare(folder: Path, config: Configuration, outcome: Outcome) -> None:
    comparison = comparison_in(folder, config)
    reference = comparison.run_reference()
    if crashes := [line for line in reference.splitlines() if "signal:" in line]:
        raise Failure("invalid original", crashes[0])
    log = folder / "bugs.log"
    log.unlink(missing_ok=True)
    with patch.dict(os.environ, POLYVEC_BUG_LOG=str(log)):
        rewrite = comparison.rewrite()
    if log.exists():  # Also for one that only cost a plan, which the report does not show.
        kernel = next(map(kernel_of, rewrite.internal_errors), None)
        outcome.faults.append(Fault("internal error", f"internal error\n{log.read_text()[-2000:]}", kernel))
    outcome.loops = rewrite.loops
    done, warnings = comparison.run_rewritten()
    outcome.faults += [Fault("new warning", f"new warning: {warning}") for warning in warnings[:1]]
    expected, got = _by_kernel(reference), _by_kernel(done.stdout)
    outcome.right = [name for name, lines in expected.items() if got.get(name) == lines]
    if got == expected and not done.returncode:
        return
    unaided = _by_kernel(comparison.run_optimized_original())
    if done.returncode:
        # The kernels after the one that ended the program never ran.
        last = next(reversed(got), None)
        case = got.pop(last)[-1] if last else ""
        outcome.faults.append(Fault("abort", f"abort: status {done.returncode} in {case}\n{done.stderr[:2000]}", last))
    for name, lines in expected.items():
        if got.get(name) == lines or (done.returncode and name not in got):
            continue
        if unaided.get(name, lines) != lines:
            outcome.miscompiled.append(name)
        else:
            outcome.faults.append(Fault("wrong result", f"wrong result{first_difference(lines, got[name])}", name))


def run_folder(folder: Path, config: Configuration) -> Outcome:
    """Tries the kernels.c and calls.c in `folder`."""
    outcome = Outcome()
    try:
        _compare(folder, config, outcome)
    except Failure as failure:
        outcome.faults.append(Fault(failure.kind, str(failure)))
    return outcome


def write_kernels(kernels: list[Function], folder: Path) -> None:
    (folder / "kernels.c").write_text(kernels_file(kernels))
    (folder / "calls.c").write_text(calls_file(kernels))


def run_kernels(kernels: list[Function], config: Configuration) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="polyvec-") as folder:
        write_kernels(kernels, Path(folder))
        return run_folder(Path(folder), config)
