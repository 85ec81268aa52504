"""What `polyvec verify` and `polyvec bench` share: a rewritten file, with its loops ready to be run."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path

from polyvec.commands.options import Options
from polyvec.commands.report import LoopReport
from polyvec.commands.rewrite import Result
from polyvec.drivers.libraries import Version, Workshop
from polyvec.drivers.process import Fault
from polyvec.drivers.wrapper import Wrapper
from polyvec.ir.source import InputError, Refusal


@dataclass(frozen=True)
class Subjects:
    shop: Workshop
    loops: list[tuple[LoopReport, Wrapper | str]]  # Each rewritten loop, or why it cannot be run.
    flags: tuple[str, ...]  # What the rewritten loops need beyond the user's flags.

    def build(self, versions: Sequence[Version]) -> None:
        """With the driver and the traced original, side by side."""
        if self.shop.wrappers:
            with ThreadPoolExecutor(cpu_count()) as pool:
                built = pool.map(self.shop.library, [*versions, self.shop.traced])
                try:
                    pool.submit(self.shop.build_driver).result()
                except Fault as fault:
                    raise InputError(f"cannot build the driver: {fault}") from fault
                list(built)


@contextmanager
def subjects(result: Result, options: Options) -> Iterator[Subjects]:
    reports = [report for report in result.loops if report.rewritten]
    loops: list[tuple[LoopReport, Wrapper | str]] = []
    for number, (found, report) in enumerate(zip(result.planned, reports, strict=True)):
        try:
            loops.append((report, Wrapper(number, result.program, found)))
        except Exception as error:  # A bug must cost only this loop.
            loops.append((report, Refusal.of(error).reason))
    wrappers = [wrapper for _, wrapper in loops if isinstance(wrapper, Wrapper)]
    with tempfile.TemporaryDirectory(prefix="polyvec") as folder:
        shop = Workshop(result.program, result.edits, wrappers, Path(folder))
        yield Subjects(shop, loops, (shop.compiler.simd_flag,) * (options.target == "openmp"))
