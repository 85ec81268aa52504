"""The Python API, which the package exports."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from polyvec.commands.invocation import Invocation, named_compiler
from polyvec.commands.options import Options
from polyvec.commands.report import LoopReport
from polyvec.commands.rewrite import rewrite_source
from polyvec.frontend.text import SourceText

Source = TypeVar("Source", str, bytes)


@dataclass(frozen=True)
class Vectorized(Generic[Source]):
    source: Source  # Equal to the input if no loop was rewritten.
    loops: list[LoopReport]
    warnings: list[str]
    kernels: str  # The CUDA file that goes with the source, for the target "cuda".

    @property
    def report(self) -> dict[str, list[dict[str, object]]]:
        """What --report writes."""
        return {"loops": [loop.as_json() for loop in self.loops]}


def vectorize(
    source: Source,
    flags: Sequence[str] = (),
    *,
    path: str | os.PathLike[str] = "source.c",
    options: Options | None = None,
) -> Vectorized[Source]:
    """Rewrites the loops of C source for a build with these compiler flags.

    The source is taken to be the file at `path`, which need not exist: that gives __FILE__, the positions in the
    report, and the folder of quoted includes. Raises InputError if the compiler is missing or rejects the source.
    """
    if isinstance(flags, str):
        raise TypeError("flags must be a sequence of words, such as ['-O2', '-march=native']")
    given: Options = options or Options()
    data = source.encode(errors="surrogateescape") if isinstance(source, str) else source
    text = SourceText(Path(path), data.decode("latin-1"), os.fspath(path))
    named: Invocation = named_compiler(given.cc)
    result = rewrite_source(text, replace(given, cc=named.compiler, flags=(*named.flags, *given.flags, *flags)))
    output = result.output.decode(errors="surrogateescape") if isinstance(source, str) else result.output
    return Vectorized(output, result.loops, result.warnings, result.kernels.decode(errors="surrogateescape"))
