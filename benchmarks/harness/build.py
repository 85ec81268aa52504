"""Turns kernels into a shared library, through polyvec or as they are."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polyvec.drivers.compilers import Compiler
from polyvec.drivers.process import Fault, call
from polyvec.ir.source import INTERNAL_ERROR

from .suite import Kernel, excerpt

Loop = dict[str, Any]
"""An entry of polyvec's report."""


@dataclass(frozen=True)
class Build:
    """One way to compile kernels. `rewrite` is polyvec's command with its options, or empty for the original."""

    name: str
    compiler: Compiler
    flags: tuple[str, ...]
    rewrite: tuple[str, ...] = ()


@dataclass(frozen=True)
class Library:
    path: Path
    loops: list[Loop]

    def loops_of(self, kernel: Kernel) -> list[Loop]:
        return [loop for loop in self.loops if kernel.owns(loop["function"])]


def make_library(build: Build, kernels: Sequence[Kernel], work: Path) -> Library:
    """Builds kernels of one file, in a folder under `work` that is named after the build."""
    original = kernels[0].source
    source = work / build.name / original.name
    source.parent.mkdir(exist_ok=True)
    source.write_text(excerpt(kernels))
    flags = (*build.flags, f"-I{original.parent}")
    loops = []
    if build.rewrite:
        output, report = source.with_suffix(".out.c"), source.with_suffix(".json")
        call(*build.rewrite, source, "-o", output, "--cc", build.compiler.path, "--report", report, "--", *flags)
        source, loops = output, json.loads(report.read_text())["loops"]
        if bugs := [loop["reason"] for loop in loops if INTERNAL_ERROR in (loop.get("reason") or "")]:
            raise Fault(bugs[0])
    unit, library = source.with_suffix(".o"), source.with_suffix(".so")
    # Aligned, so that a kernel's speed does not depend on the size of the one before it.
    call(*build.compiler.command, *flags, "-fPIC", "-falign-functions=64", "-c", source, "-o", unit)
    # Linked without the flags: -ffast-math would switch denormals off for every build in the process.
    call(*build.compiler.command, "-shared", unit, *build.compiler.link_flags, "-o", library)
    return Library(library, loops)
