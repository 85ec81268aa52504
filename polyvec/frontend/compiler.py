"""Runs the user's compiler to check and to preprocess a file, and reads the meaning of their flags."""

import tempfile
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from polyvec.frontend.flags import reading_flags
from polyvec.frontend.processes import Rejected, started
from polyvec.frontend.text import MAX_FILE_BYTES, SourceText
from polyvec.frontend.wrappers import write_wrappers
from polyvec.ir.loop import Semantics


@dataclass(frozen=True)
class Compiler:
    command: str
    flags: Sequence[str] = ()

    def reading_flags(self) -> Iterator[str]:
        return reading_flags(self.flags)

    def _command(self, before: Sequence[str], after: Sequence[str]) -> list[str]:
        return [self.command, *before, *self.reading_flags(), "-w", "-x", "c", *after]

    def run(self, before: Sequence[str], after: Sequence[str]) -> str:
        with started(self._command(before, after), MAX_FILE_BYTES) as output:
            return output()

    @contextmanager
    def _started_on(self, text: str, path: Path, *action: str) -> Iterator[Callable[[], str]]:
        with tempfile.TemporaryDirectory(prefix="polyvec") as folder:
            copy = Path(folder, "polyvec-input.c")
            try:
                copy.write_bytes(text.encode("latin-1"))
            except OSError as error:
                raise OSError(error.errno, error.strerror, copy) from error  # A full disk's error names no file.
            with started(self._command(["-iquote", str(path.parent)], [*action, str(copy)]), len(text)) as output:
                yield output

    def preprocess(self, text: str, path: Path, *flags: str) -> str:
        """The output, with macro definitions, for `text` standing in for the file at `path`."""
        with self._started_on(text, path, *flags, "-E", "-dD") as output:
            return output()

    def with_intrinsics_named(self, text: str, path: Path) -> str:
        output = self.preprocess(text, path)
        with tempfile.TemporaryDirectory(prefix="polyvec") as folder:
            wrapped = write_wrappers(output, Path(folder))
            return self.preprocess(text, path, "-isystem", folder) if wrapped else output

    def check_and_preprocess(self, source: SourceText) -> str:
        """The output for the marked text; but if the source is not valid C, the compiler's message is the error."""
        with self._started_on(source.with_insertions([]), source.path, "-fsyntax-only") as check:
            try:
                preprocessed = self.with_intrinsics_named(source.marked(), source.path)
            except Rejected:
                check()  # Its message quotes the text without the marks.
                raise
            check()
        return preprocessed

    def switch(self, on: Container[str], off: Container[str], default: bool = False) -> bool:
        """The setting that the last relevant flag gives."""
        return next((flag in on for flag in reversed(self.flags) if flag in on or flag in off), default)

    def semantics(self, macros: Container[str], reassociate: bool) -> Semantics:
        # icx defines __FAST_MATH__ by default, so only a flag counts as consent.
        fast = ("-ffast-math", "-Ofast")
        associative = (*fast, "-fassociative-math", "-funsafe-math-optimizations")
        strict = ("-fno-fast-math", "-fno-associative-math", "-fno-unsafe-math-optimizations")
        return Semantics(
            reassociate=reassociate or self.switch(associative, strict),
            math_errno="__NO_MATH_ERRNO__" not in macros,
            strict_aliasing=self.switch(["-fstrict-aliasing"], ["-fno-strict-aliasing"], True),
            signed_wrap=self.switch(["-fwrapv", "-fno-strict-overflow"], ["-fno-wrapv", "-fstrict-overflow"]),
            vector_math=self.switch(fast, strict) and "__GLIBC__" in macros,
            fast_math=self.switch(fast, strict) and "__FAST_MATH__" in macros,
            ordered_zeros="__x86_64__" not in macros,
        )
