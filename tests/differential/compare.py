"""One C file, before and after polyvec."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any
from unittest import SkipTest

from . import tools
from .configuration import Configuration
from .tools import Failure


@dataclass(frozen=True)
class Rewrite:
    report: dict[str, Any]
    text: str

    @property
    def loops(self) -> list[dict[str, Any]]:
        return self.report["loops"]

    @property
    def internal_errors(self) -> list[dict[str, Any]]:
        return [loop for loop in self.loops if (loop.get("reason") or "").startswith("internal error")]


@dataclass(frozen=True)
class Comparison:
    """The steps of comparing `source` with its rewrite. `others` are the objects that complete the program."""

    source: Path
    config: Configuration
    others: Sequence[Path] = ()
    flags: Sequence[str] = ()
    arguments: Sequence[str] = ()

    @property
    def output(self) -> Path:
        return self.source.with_name("rewritten.c")

    def _run(self, built: Path) -> CompletedProcess[str]:
        return tools.link_and_run([built, *self.others], self.config, *self.arguments)

    def run_reference(self) -> str:
        output = self.source.with_name("reference.o")
        reference = tools.compile_plain(self.source, output, self.config, [*self.flags, "-O0"])
        done = self._run(reference)
        if done.returncode:
            raise Failure("invalid original", f"status {done.returncode}\n{done.stdout[-200:]}\n{done.stderr[:2000]}")
        return done.stdout

    def run_optimized_original(self) -> str:
        built, _ = tools.compile_optimized(self.source, self.config, self.flags)
        return self._run(built).stdout

    def rewrite(self) -> Rewrite:
        report = tools.rewrite(self.source, self.output, self.config, self.flags)
        return Rewrite(report, self.output.read_text(errors="surrogateescape"))

    def run_rewritten(self) -> tuple[CompletedProcess[str], list[str]]:
        """Also returns the warnings of kinds that the original does not draw."""
        built, warnings = tools.compile_optimized(self.output, self.config, self.flags)
        # Kinds, not counts: a copy of the original loop repeats that loop's own warnings.
        known = tools.compile_optimized(self.source, self.config, self.flags)[1] if warnings else {}
        added = [message for kind, message in warnings.items() if kind not in known]
        return self._run(built), added


def first_difference(expected: Sequence[str], got: Sequence[str]) -> str:
    pairs = zip_longest(expected, got, fillvalue="(nothing)")
    return next((f"\n  expected {a}\n  got      {b}" for a, b in pairs if a != b), "")


def check_program(
    source: str, options: Sequence[str] = (), config: Configuration | None = None, flags: Sequence[str] = ()
) -> Rewrite:
    """Rewrites a C program with polyvec's `options` and the extra compiler `flags`.

    Fails unless the result prints what the original prints at -O0, with no internal error and no new warning.
    Skips the calling test if the configuration cannot run here.
    """
    config = config or Configuration()
    config = replace(config, options=(*config.options, *options))
    if reason := config.unavailable():
        raise SkipTest(reason)
    with tempfile.TemporaryDirectory(prefix="polyvec-") as folder:
        path = Path(folder, "program.c")
        path.write_text(source, errors="surrogateescape")
        comparison = Comparison(path, config, flags=flags)
        expected = comparison.run_reference()
        rewrite = comparison.rewrite()
        if rewrite.internal_errors:
            raise Failure("internal error", str(rewrite.internal_errors[0]))
        done, warnings = comparison.run_rewritten()
    if done.returncode or done.stdout != expected:
        difference = first_difference(expected.splitlines(), done.stdout.splitlines())
        raise Failure("wrong result", f"{config}, status {done.returncode}{difference}\n{done.stderr[:2000]}")
    if warnings:
        raise Failure("new warning", "\n".join(warnings))
    return rewrite
