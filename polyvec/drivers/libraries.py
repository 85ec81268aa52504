"""Builds the driver, and shared libraries that hold a file's loops in one version each."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock

from polyvec.drivers.compilers import EXACT, Compiler
from polyvec.drivers.process import Fault, call
from polyvec.drivers.stubs import gaps, stub_text, symbol_table
from polyvec.drivers.units import NATIVE, isolated, marked
from polyvec.drivers.wrapper import Wrapper
from polyvec.emit.original import Edit
from polyvec.frontend import compiler as reading
from polyvec.frontend.loops import Program
from polyvec.ir.source import InputError, Refusal

_UNDEFINED = ("-fsanitize=undefined,float-cast-overflow", "-fno-sanitize=object-size", "-fno-openmp")
# AddressSanitizer with a call for every check, and no shadow memory.
_OUTLINED = ("asan-instrumentation-with-call-threshold=0", "asan-stack=0", "asan-globals=0")
_CLANG_ADDRESS = ("-fsanitize=kernel-address", *(w for o in (*_OUTLINED, "asan-opt=0") for w in ("-mllvm", f"-{o}")))
_GCC_ADDRESS = ("-fsanitize=kernel-address", *(f"--param={option}" for option in _OUTLINED))
# GCC's would omit some accesses even at -O0. Its thread sanitizer omits only those of these builtins.
_UNREPORTED = {
    "lddqu(p)": "16,0", "lddqu256(p)": "32,0", "loadlps(x,p)": "8,0", "loadhps(x,p)": "8,0", "loadlpd(x,p)": "8,0",
    "loadhpd(x,p)": "8,0", "storelps(p,x)": "8,1", "storehps(p,x)": "8,1",
}  # fmt: skip
_GCC_TRACING = (
    "-fsanitize=thread",
    *(
        f"-D__builtin_ia32_{use}=__builtin_ia32_{re.sub(r'(?<=[(,])p', f'__pv_access(p,{access})', use)}"
        for use, access in _UNREPORTED.items()
    ),
)
_LIBRARY = ("-fPIC", "-fvisibility=hidden", "-fno-common", "-fno-lto", "-g0", "-w", "-falign-functions=64")
_UNWANTED = (
    "-fsanitize",
    "-fno-sanitize",
    "-fprofile",
    "-ftest-coverage",
    "-pg",
    "-finstrument",
    "-static",
    "-l",
    "-Wl,",
    "-fPIE",
    "-fpie",
)


@dataclass(frozen=True)
class Version:
    """One way to build the loops."""

    compiler: Compiler
    flags: tuple[str, ...]
    rewritten: bool = False
    counted: bool = True  # Whether the original loops count their iterations.

    @property
    def instrumented(self) -> bool:
        return _UNDEFINED[0] in self.flags

    @property
    def original(self) -> "Version":
        return replace(self, rewritten=False)


@dataclass
class Library:
    path: Path
    lock: Lock = field(default_factory=Lock)
    built: bool = False
    left_out: dict[Wrapper, str] = field(default_factory=dict)  # With the compiler's complaint.
    sizes: dict[str, int] = field(default_factory=dict)  # Of the file's objects.
    stubbed: set[str] = field(default_factory=set)


class Workshop:
    """For one file. Libraries are built on first use, from any thread."""

    def __init__(self, program: Program, edits: Sequence[Edit], wrappers: Sequence[Wrapper], folder: Path) -> None:
        self.program, self.wrappers, self.driver = program, wrappers, folder / "driver"
        self._edits, self._folder = edits, folder
        self._libraries: dict[Version, Library] = {}
        self._front_end = Lock()
        self.compiler = Compiler.at(program.compiler.command, program.unit.predefined)
        self.flags = tuple(flag for flag in program.compiler.reading_flags() if not flag.startswith(_UNWANTED))
        clang = "__clang__" in program.unit.predefined
        tracing, self._checking = (_CLANG_ADDRESS, _CLANG_ADDRESS) if clang else (_GCC_TRACING, _GCC_ADDRESS)
        self.traced = Version(self.compiler, (*self.flags, EXACT, "-O0", *tracing, *_UNDEFINED, "-fdata-sections"))

    def exact(self, extra: Sequence[str]) -> Version:
        """The rewritten loops as the user builds them, but with no multiply and add fused."""
        return Version(self.compiler, ("-O2", *self.flags, *extra, EXACT), True)

    def sanitized(self, extra: Sequence[str]) -> Version:
        return Version(self.compiler, (*self.flags, *extra, EXACT, "-O1", *self._checking, *_UNDEFINED), True)

    def for_timing(self, others: Sequence[Compiler], simd: bool) -> list[Version]:
        """The rewritten loops under the user's compiler, and under each other one."""
        by_program: dict[str, Compiler] = {}
        for compiler in (self.compiler, *others):
            program = os.path.realpath(shutil.which(compiler.path) or compiler.path)
            if compiler in others or program not in by_program:  # One that was named keeps that name.
                by_program[program] = compiler
        compilers = list(by_program.values())
        if compilers[0].name in (other.name for other in compilers[1:]):
            compilers[0] = replace(compilers[0], name="cc")
        return [Version(c, ("-O3", *self.flags, *[c.simd_flag] * simd), True, counted=False) for c in compilers]

    def build_driver(self) -> None:
        sources = sorted(NATIVE.glob("*.c"))
        linking = ("-rdynamic", "-ldl", *self.compiler.link_flags)
        call(*self.compiler.command, "-O2", "-std=gnu11", *sources, *linking, "-o", self.driver)

    def place_of(self, version: Version) -> Library:
        """The library, which may not have been built yet."""
        with self._front_end:
            return self._libraries.setdefault(version, Library(self._folder / f"loops{len(self._libraries)}.so"))

    def library(self, version: Version) -> Library:
        library = self.place_of(version)
        with library.lock:
            if not library.built:
                try:
                    self._build(version, library)
                except (Fault, InputError) as error:
                    library.left_out = dict.fromkeys(self.wrappers, _complaint(error))
                library.built = True
        return library

    def _build(self, version: Version, library: Library) -> None:
        source, unit = self.program.source, library.path.with_suffix(".o")
        command, *standard = version.compiler.command
        flags = (*standard, *version.flags, *_LIBRARY)
        text = marked(self.program, self._edits if version.rewritten else (), self.wrappers, version.counted)
        preprocessed = reading.Compiler(command, flags).preprocess(text, source.path)

        def compile_(wrappers: Sequence[Wrapper]) -> None:
            unit.with_suffix(".i").write_bytes(isolated(preprocessed, wrappers).encode("latin-1"))
            call(command, *flags, "-c", unit.with_suffix(".i"), "-o", unit)

        if failures := _failures(compile_, self.wrappers):
            library.left_out = failures
            compile_([wrapper for wrapper in self.wrappers if wrapper not in failures])
        self._link(version, library, unit)

    def _link(self, version: Version, library: Library, unit: Path) -> None:
        """Without the user's flags: -ffast-math would switch denormals off for every library in the process."""
        command, entries = version.compiler.command, symbol_table(unit)
        undefined = [entry.name for entry in entries if entry.is_undefined]
        stubs, spacing = unit.with_suffix(".stubs.c"), unit.with_suffix(".s")
        with self._front_end:
            stubs.write_text(stub_text(self.program, undefined, version.instrumented), "latin-1")
        objects = stubs.with_suffix(".o")
        call(*command, *_LIBRARY, "-std=gnu11", "-fdata-sections", f"-I{NATIVE}", "-c", stubs, "-o", objects)
        added = [entry for entry in symbol_table(objects) if not entry.is_undefined]
        spacing.write_text("".join(gaps([*entries, *added])), "latin-1")
        threads = ["-fopenmp", "-Wl,-z,nodelete"] * any(name.startswith(("GOMP_", "__kmpc_")) for name in undefined)
        linking = ("-shared", "-Wl,--sort-section=name,-Bsymbolic", *threads, *version.compiler.link_flags)
        call(*command, unit, objects, spacing, *linking, "-o", library.path)
        library.sizes = {entry.name: entry.size for entry in (*entries, *added)}
        library.stubbed = {entry.name for entry in added}


def _failures(compile_: Callable[[Sequence[Wrapper]], None], wrappers: Sequence[Wrapper]) -> dict[Wrapper, str]:
    """Bisects, so that a loop that does not compile costs no other."""
    try:
        compile_(wrappers)
        return {}
    except (Fault, Refusal) as error:
        if len(wrappers) == 1:
            compile_([])
            return {wrappers[0]: _complaint(error)}
    half = len(wrappers) // 2
    return _failures(compile_, wrappers[:half]) | _failures(compile_, wrappers[half:])


def _complaint(error: Exception) -> str:
    lines = str(error).splitlines()
    return next((line.partition("error: ")[2] for line in lines if "error: " in line), lines[-1])
