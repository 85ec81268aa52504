"""Runs a command on one file, or on the files of a project in parallel."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from signal import SIG_DFL, SIGINT, signal
from typing import TypeVar

from polyvec.commands.options import Options
from polyvec.commands.signals import unwinding_on_signals

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Job:
    path: Path  # This and the flags are relative to the directory.
    options: Options
    directory: Path = Path()

    @property
    def location(self) -> Path:
        """The file, from the folder in which polyvec was called."""
        return self.directory / self.path


def run_jobs(work: Callable[[Job], T], jobs: Sequence[Job], workers: int = 0) -> dict[Job, T]:
    """The results, in the order of the jobs. `work` runs in the job's directory; it and its result must pickle.

    A single job's InputError is raised. Among several, a job that fails is reported and left out.
    """
    if len(jobs) == 1:
        return {jobs[0]: _in_directory(work, jobs[0])}
    # `polyvec cc` loads this module for its options, and must start quickly.
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import active_children, get_context

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from polyvec.ir.source import cause_of

    results, console = {}, Console(stderr=True)
    progress = Progress(
        *Progress.get_default_columns()[:2],
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    count = min(workers or os.cpu_count() or 1, len(jobs))
    # Ctrl-C ends an idle worker at once and in silence.
    pool = ProcessPoolExecutor(count, get_context("spawn"), signal, (SIGINT, SIG_DFL))
    try:
        futures = {pool.submit(_in_directory, work, job): job for job in jobs}
        with progress:
            for future in progress.track(as_completed(futures), len(jobs), description="polyvec"):
                try:
                    results[futures[future]] = future.result()
                except Exception as error:  # One file must not cost the others.
                    killed = isinstance(error, BrokenExecutor)
                    cause = "a worker was killed, perhaps for lack of memory" if killed else cause_of(error)
                    print(f"polyvec: error: {futures[future].path}: {cause}", file=sys.stderr)
    except KeyboardInterrupt:
        for worker in active_children():  # The signal may have come to this process alone.
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    return {job: results[job] for job in jobs if job in results}


def _in_directory(work: Callable[[Job], T], job: Job) -> T:
    with unwinding_on_signals(), chdir(job.directory):
        return work(job)
