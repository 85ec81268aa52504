"""From a fault in a large file to a small kernel, kept in a folder of its own."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from .configuration import Configuration
from .kernel import Function
from .kinds import KINDS
from .trial import Fault, Outcome, run_folder, run_kernels, write_kernels


def _shows(kernels: list[Function], config: Configuration, fault: Fault) -> bool:
    return any(found.kind == fault.kind for found in run_kernels(kernels, config).faults)


def _isolate(kernels: list[Function], config: Configuration, fault: Fault) -> list[Function]:
    """The named kernel, or the fewest that halving finds."""
    named = [kernel for kernel in kernels if kernel.name == fault.kernel]
    if named and _shows(named, config, fault):
        return named
    while len(kernels) > 1:
        halves = kernels[: len(kernels) // 2], kernels[len(kernels) // 2 :]
        half = next((half for half in halves if _shows(half, config, fault)), None)
        if half is None:
            break
        kernels = half
    return kernels


def keep(kernels: list[Function], config: Configuration, fault: Fault) -> str:
    """Shrinks the fault, saves it for `replay`, and describes it."""
    kernels, kind = _isolate(kernels, config, fault), KINDS[kernels[0].kind]
    if len(kernels) == 1:
        kernels = [kind.reduce(kernels[0], lambda smaller: _shows([smaller], config, fault))]
    folder = Path(tempfile.mkdtemp(prefix="polyvec-fault-"))
    write_kernels(kernels, folder)
    (folder / "configuration.json").write_text(json.dumps(asdict(config)))
    fault = next((found for found in replay(folder).faults if found.kind == fault.kind), fault)
    text = kind.definition(kernels[0]) if len(kernels) == 1 else f"(it takes {len(kernels)} kernels together)\n"
    return f"{fault.message}\n{text}Rerun its kernels.c: scripts/differential --replay {folder}"


def replay(folder: Path) -> Outcome:
    """Tries a kept fault again, with any edits to its kernels.c."""
    settings = json.loads((folder / "configuration.json").read_text())
    return run_folder(
        folder, Configuration(**settings | {name: tuple(settings[name]) for name in ("options", "extra")})
    )
