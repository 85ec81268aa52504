"""Builds, checks and times kernels: the steps that every suite takes."""

import os
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from polyvec.drivers.compilers import EXACT
from polyvec.drivers.process import Fault

from .build import Build, Library, make_library
from .compare import difference
from .compilers import arithmetic_flags, machine_flags
from .driver import Driver
from .measurement import PEAK, STREAM, Measurement
from .options import Options
from .suite import Kernel, Suite

Libraries = dict[Build, Library | Fault]


class Runner:
    def __init__(self, suite: Suite, options: Options, work: Path) -> None:
        self.options = options
        self.measurements: list[Measurement] = []
        self._work = work
        self._flags = ("-O3", *machine_flags(options.march), *arithmetic_flags(options.fast_math), *options.flags)
        self._driver = Driver(suite.cases, options.host, machine_flags(options.march), work)
        self._reference = Build("reference", options.host, ("-O0", EXACT))
        self._traced = Build("traced", options.host, ("-O1", "-fno-builtin", "-fsanitize=thread"))

    def original(self, name: str, compiler: str, *flags: str) -> Build:
        return Build(name, self.options.found[compiler], (*self._flags, *flags))

    def rewritten(self, name: str, compiler: str, *polyvec_options: str, flags: Sequence[str] = ()) -> Build:
        cc = self.options.found[compiler]
        command = (*self.options.polyvec, *polyvec_options, *self.options.polyvec_options)
        needs_simd = any(word in ("openmp", "--target=openmp") for word in command)
        return Build(name, cc, (*self._flags, *flags, *[cc.simd_flag] * needs_simd), command)

    def measure(
        self,
        kernels: Sequence[Kernel],
        builds: Sequence[Build],
        parameters: Sequence[float] = (0,),
        timed: bool = True,
        peaks: Mapping[str, Path] | None = None,
    ) -> Iterator[Measurement]:
        """Goes file by file, so that results come early and nothing is being compiled while the clock runs.

        `peaks` has, for some kernels, a library that does only their arithmetic. It is timed, but not checked.
        """
        timed = timed and not self.options.check_only
        for _, members in groupby(kernels, lambda kernel: kernel.source):
            same_file = list(members)
            libraries = self._make([self._reference, *([self._traced] if timed else []), *builds], same_file)
            for kernel in same_file:
                for parameter in parameters:
                    measurement = Measurement(kernel.name, parameter)
                    right = self._check(measurement, kernel, builds, libraries)
                    if timed and right:
                        peak = {PEAK: peaks[kernel.name]} if peaks and kernel.name in peaks else {}
                        self._time(measurement, _required(libraries[self._traced]), right | peak)
                    self.measurements.append(measurement)
                    yield measurement

    def report_faults(self) -> bool:
        """Prints what went wrong, each message once, and says whether all builds were right."""
        places: dict[str, dict[str, None]] = {}
        for m in self.measurements:
            for label, messages in (("note", m.compiler_errors), ("error", m.faults)):
                for build, message in messages.items():
                    places.setdefault(f"{label}: {build}: {message}", {})[m.kernel] = None
        sys.stdout.flush()
        for message, kernels in places.items():
            print(f"{message} (in {textwrap.shorten(' '.join(kernels), 120)})", file=sys.stderr)
        return not any(m.faults for m in self.measurements)

    def record(self) -> dict[str, object]:
        return {
            "compilers": {name: compiler.path for name, compiler in self.options.found.items()},
            "flags": self._flags,
            "measurements": [asdict(m) for m in self.measurements],
        }

    def _make(self, builds: Sequence[Build], kernels: Sequence[Kernel]) -> Libraries:
        def attempt(build: Build) -> Library | Fault:
            try:
                return make_library(build, kernels, self._work)
            except Fault as fault:
                return fault

        # Rewrites take longest, so they start first.
        ordered = sorted(builds, key=lambda build: not build.rewrite)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return dict(zip(ordered, pool.map(attempt, ordered), strict=True))

    def _check(self, m: Measurement, kernel: Kernel, builds: Sequence[Build], libraries: Libraries) -> dict[str, Path]:
        """Fills in reports and faults, and returns the libraries that are fit for timing."""
        expected = self._driver.results(m.kernel, m.parameter, _required(libraries[self._reference]).path, True)
        right, wrong_originals = {}, []
        for build in sorted(builds, key=lambda build: bool(build.rewrite)):
            try:
                library = _required(libraries[build])
                if build.rewrite:
                    m.loops[build.name] = library.loops_of(kernel)
                actual = self._driver.results(m.kernel, m.parameter, library.path)
                if wrong := difference(expected, actual, self.options.fast_math):
                    if build.rewrite and (build.compiler, actual) not in wrong_originals:
                        raise Fault(f"wrong result: {wrong}")
                    wrong_originals.append((build.compiler, actual))
                    m.compiler_errors[build.name] = f"the compiler changes the original's result: {wrong}"
                right[build.name] = library.path
            except Fault as fault:
                m.faults[build.name] = str(fault)
        return right

    def _time(self, m: Measurement, traced: Library, libraries: dict[str, Path]) -> None:
        paths = list(libraries.values())
        timing = self._driver.time(
            m.kernel, m.parameter, traced.path, paths, self.options.rounds, self.options.round_ms
        )
        m.nanoseconds = {**dict(zip(libraries, timing.libraries, strict=True)), STREAM: timing.stream}
        m.bytes_moved = timing.bytes_moved


def _required(library: Library | Fault) -> Library:
    if isinstance(library, Fault):
        raise library
    return library
