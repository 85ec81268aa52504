"""Runs jobs, and counts what came of them."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from itertools import islice

from .files import kernels_file
from .generate import generate
from .jobs import Job
from .nests.render import OUTER
from .shrink import keep
from .tally import TOTAL, Row, Tally
from .trial import kernel_of, run_kernels


def _rows(job: Job, kind: str) -> list[Row]:
    config = job.config
    options = [word for word in (*config.options, *config.extra) if word.startswith(("--", "-f"))]
    options += ["without --force"] * ("--force" not in options)
    named = {"kind": kind, "target": config.target, "isa": config.isa, "compiler": config.cc, "level": config.level}
    named["sanitizers"] = "on" if config.sanitize else "off"
    return [TOTAL, *named.items(), *(("option", word) for word in dict.fromkeys(options))]


def run_job(job: Job, shrink: int = 2) -> Tally:
    """Tries one file. Shrinking is slow, so only the first `shrink` faults get it."""
    config, start = job.config, sum(os.times()[:4])
    kernels = generate(job.seed, job.count, job.families, config, job.large)
    outcome, tally = run_kernels(kernels, config), Tally()
    lines, shared = kernels_file(kernels).splitlines(), _rows(job, kernels[0].kind)
    for kernel in kernels:
        loops = [loop for loop in outcome.loops if kernel_of(loop) == kernel.name]
        rewritten = [loop for loop in loops if loop["status"] == "rewritten"]
        right = rewritten if kernel.name in outcome.right else []
        for row in (*shared, *{("family", name) for name in kernel.families}):
            tally.generated[row] += 1
            tally.rewritten[row] += bool(rewritten)
            tally.loops[row] += len(right)
        tally.marks["around other loops"] += sum(OUTER in lines[loop["line"] - 1] for loop in right)
        tally.marks["on the emulated GPU"] += sum(loop["reason"].startswith("GPU") for loop in right)
        if loops and not rewritten:
            # Without the generated names and numbers, equal reasons fall together.
            tally.reasons[re.sub(r"\b[a-z]{0,2}\d\w*", "_", loops[0]["reason"])] += 1
    tally.seconds.update(dict.fromkeys(shared, sum(os.times()[:4]) - start))
    for position, fault in enumerate(outcome.faults):
        detail = keep(kernels, config, fault) if position < shrink else fault.message
        tally.failures.append(f"FAILED seed {job.seed}, {fault.kernel or 'file'}, {config}\n{detail}")
    for name in outcome.miscompiled:
        tally.notes.append(f"note: seed {job.seed}, {name}, {config}: the optimized original differs from -O0 too")
    return tally


def run_jobs(jobs: Iterator[Job], processes: int, shrink: int) -> Iterator[tuple[Job, Tally]]:
    """Takes a job only when a process is free for it, so that `jobs` can end on the results so far."""
    with ProcessPoolExecutor(processes) as pool:
        running = {}
        while True:
            running |= {pool.submit(run_job, job, shrink): job for job in islice(jobs, processes - len(running))}
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
