"""Rewrites a file that is not in the cache, in a process of its own, so that a crash or a hang costs only the speed."""

import signal
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from polyvec.commands.cc.sources import Record
from polyvec.commands.options import Options
from polyvec.commands.report import FileReport
from polyvec.commands.signals import unwinding_on_signals
from polyvec.frontend.text import SourceText
from polyvec.ir.source import InputError, cause_of

MAX_SECONDS = 600  # Of CPU time for one file.


def analysed(name: str, content: bytes, cc: str, flags: list[str], given: Options | None) -> Record:
    options = replace(given or Options(), cc=cc, flags=flags, expand=True)
    try:
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            return pool.submit(_rewritten, name, content, options).result()
    except BrokenExecutor as error:
        raise InputError(f"its analysis crashed, ran out of memory, or took over {MAX_SECONDS} s") from error


def _rewritten(name: str, content: bytes, options: Options) -> Record:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
    try:
        from polyvec.commands.rewrite import rewrite_source

        with unwinding_on_signals():
            result = rewrite_source(SourceText(Path(name), content.decode("latin-1"), name), options)
    except (InputError, OSError):
        raise
    except Exception as error:  # Its traceback would not reach the other process.
        raise InputError(cause_of(error)) from error
    return Record(
        text=result.output.decode("latin-1") if any(loop.rewritten for loop in result.loops) else None,
        loops=[loop.as_json() for loop in result.loops],
        problems=list(FileReport(name, result.loops, result.warnings).problems()),
    )
