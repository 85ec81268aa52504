"""How a program is rewritten, built and run, and which of those ways work here."""

import os
import platform
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .emulation import find_simde

_PEERS = Path(os.environ.get("POLYVEC_PEERS", Path.home() / ".cache/polyvec-peers"))
_COMPILERS = {
    "gcc": ["gcc"],
    "gcc16": [_PEERS / "gcc16/bin/gcc"],
    "clang": [_PEERS / "clang23/bin/clang", "clang"],
    "icx": [_PEERS / "icx/bin/icx", "icx"],
}
_MARCH = {"sse2": "x86-64", "sse4": "x86-64-v2", "avx2": "x86-64-v3", "avx512": "x86-64-v4", "neon": "armv8-a"}
_CPU_FLAGS = {
    "sse2": {"sse2"},
    "sse4": {"sse4_2", "popcnt"},
    "avx2": {"avx2", "fma", "bmi2"},
    "avx512": {"avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd"},
    "neon": {"asimd"},
}
_SANITIZERS = ("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
COMPILERS, ISAS, TARGETS = tuple(_COMPILERS), tuple(_MARCH), ("vector", "openmp")


@cache
def _cpu_has(isa: str) -> bool:
    info = Path("/proc/cpuinfo")
    return info.exists() and _CPU_FLAGS[isa] <= set(info.read_text().split())


@cache
def _can_run(compiler: str, header: str, *flags: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/probe"
        source = f"#include <{header}>\nint main(void) {{\n#pragma omp parallel\n;\nreturn 0; }}".encode()
        built = subprocess.run([compiler, *flags, "-xc", "-", "-o", program], input=source, capture_output=True)
        quiet = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
        return built.returncode == 0 and subprocess.run([program], capture_output=True, env=quiet).returncode == 0


@dataclass(frozen=True)
class Configuration:
    cc: str = "gcc"  # One of COMPILERS, or a path.
    isa: str = "sse2" if platform.machine() == "x86_64" else "neon"
    level: str = "-O2"
    target: str = "vector"
    options: tuple[str, ...] = ()  # For polyvec.
    sanitize: bool = False
    extra: tuple[str, ...] = ()  # Compiler flags, for the reference too.

    def __str__(self) -> str:
        words = [self.cc, self.isa + "-emulated" * self.emulated, self.level, self.target, *self.options]
        words += self.extra
        return " ".join(words + ["sanitized"] * self.sanitize)

    @property
    def cross(self) -> bool:
        return self.isa == "neon" and not _cpu_has("neon")

    @property
    def emulated(self) -> bool:
        return self.isa == "avx512" and not _cpu_has("avx512")

    @property
    def threads(self) -> bool:
        return "--parallel" in self.options

    @property
    def compiler(self) -> str:
        """The compiler's path, or "" if it is not installed."""
        names = ["aarch64-linux-gnu-gcc"] if self.cross else _COMPILERS.get(self.cc, [self.cc])
        return next(filter(None, map(shutil.which, names)), "")

    @property
    def base_flags(self) -> list[str]:
        """What every file of a program is compiled and linked with."""
        precise = ["-fp-model=precise", "-Wno-overriding-option"] * (Path(self.cc).name == "icx")
        sanitizers = _SANITIZERS if self.sanitize else ()
        return [*precise, "-ffp-contract=off", *["-fopenmp"] * self.threads, *sanitizers, *self.extra]

    @property
    def flags(self) -> list[str]:
        """What polyvec is told, and what its output is compiled with."""
        openmp = ["-fopenmp-simd"] * (self.target == "openmp")
        return [self.level, f"-march={_MARCH[self.isa]}", *self.base_flags, *openmp]

    def unavailable(self) -> str | None:
        """Why this configuration cannot run here, if it cannot."""
        if self.cross and (self.cc != "gcc" or self.sanitize or self.threads):
            return "NEON under qemu is built with GCC only, and without sanitizers or threads"
        if self.target == "cuda" and (self.cc != "gcc" or self.cross or self.sanitize or self.threads):
            return "the emulation of CUDA is built with the native GCC only, and without sanitizers or threads"
        if self.target == "cuda" and not shutil.which("g++"):
            return "g++ is not installed"
        if not self.compiler:
            return f"{'aarch64-linux-gnu-gcc' if self.cross else self.cc} is not installed"
        if self.cross:
            return None if shutil.which("qemu-aarch64") else "qemu-aarch64 (Debian's qemu-user) is not installed"
        if not _cpu_has("avx2" if self.emulated else self.isa):
            return f"this CPU cannot run {self.isa}"
        if self.emulated and not find_simde():
            return "this CPU lacks AVX-512, and SIMDe (Debian's libsimde-dev, or $SIMDE_INCLUDE) is not installed"
        if self.sanitize and not _can_run(self.compiler, "sanitizer/asan_interface.h", *_SANITIZERS):
            return f"{self.cc} has no working ASan and UBSan"
        if self.threads and not _can_run(self.compiler, "omp.h", "-fopenmp"):
            return f"{self.cc} has no working OpenMP library"
        return None
