"""`polyvec FILE.c`: writes the rewritten file, or a tree of them for a project."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from polyvec.commands.arguments import command_parser, parse, protect_inputs
from polyvec.commands.files import write_together
from polyvec.commands.jobs import Job, run_jobs
from polyvec.commands.main import COMMANDS
from polyvec.commands.report import FileReport, conclude


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"polyvec {version('polyvec')}")
        parser.exit()


class _Written(NamedTuple):
    output: bytes
    kernels: bytes
    report: FileReport


def main(words: Sequence[str]) -> int:
    parser = command_parser(
        "",
        "Rewrites the loops of a C file as vector code that gives the same bits.",
        "[-o OUT.c] ",
        epilog="other commands, each with its own --help:\n"
        + "\n".join(f"  polyvec {name:10} {line}" for name, (_, line) in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="OUT.c", help="default: standard output; for a project, a folder")
    add("--instrument", action="store_true", help="write a version that records how its branches go")
    add("--report", type=Path, metavar="FILE.json", help="write what happened to each loop")
    add("--version", action=_Version, nargs=0, help="print the version")
    given, jobs = parse(parser, words)
    protect_inputs(parser, jobs, "--report", given.report, given.output)
    as_tree = given.project and (len(given.files) != 1 or given.files[0].is_dir())
    if as_tree and not given.output:
        parser.error("a project needs -o FOLDER")
    if given.target == "cuda" and not as_tree and (not given.output or given.output.suffix in ("", ".cu")):
        parser.error("--target cuda needs -o OUT.c, and writes OUT.cu beside it")
    outputs = _tree(jobs, given.output) if as_tree else {jobs[0]: given.output}
    results = run_jobs(_rewrite, jobs, given.jobs)
    files = {}
    for job, written in results.items():
        if path := outputs[job]:
            if as_tree:
                path.parent.mkdir(parents=True, exist_ok=True)
            if given.target == "cuda":
                files[path.with_suffix(".cu")] = written.kernels
            files[path] = written.output
        else:
            sys.stdout.buffer.write(written.output)
    write_together(files)
    conclude([written.report for written in results.values()], given.report)
    return int(len(results) < len(jobs))


def _tree(jobs: Sequence[Job], folder: Path) -> dict[Job, Path]:
    """Each file keeps its place below the deepest folder that holds them all."""
    root = os.path.commonpath([job.location.resolve().parent for job in jobs])
    return {job: folder / job.location.resolve().relative_to(root) for job in jobs}


def _rewrite(job: Job) -> _Written:
    from polyvec.commands.rewrite import rewrite_file  # Keeps isl and networkx out of --help and wrong calls.

    result = rewrite_file(job.path, job.options)
    return _Written(result.output, result.kernels, FileReport(str(job.path), result.loops, result.warnings))
