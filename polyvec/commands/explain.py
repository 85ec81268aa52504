"""`polyvec explain`: says what was done to each loop, or what stopped it and what would help."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from polyvec.commands.arguments import command_parser, parse, protect_inputs
from polyvec.commands.excerpts import Explainer
from polyvec.commands.jobs import Job, run_jobs
from polyvec.commands.pages import FileView, file_view, write_page
from polyvec.commands.patches import patch
from polyvec.commands.report import FileReport, conclude
from polyvec.ir.source import cause_of

_STYLES = {
    r"(?m)^\S.*?:\d+(:\d+)?:(?= (remark|note|hint):)": "bold",
    r"(?<=: )remark:": "bold green",
    r"(?<=: )note:": "bold cyan",
    r"(?<=: )hint:": "bold yellow",
    r"(?m)(?<=^      \| )[ ^~]+$": "bold red",
}


class _Explained(NamedTuple):
    report: FileReport
    text: str
    view: FileView | None
    before: bytes
    after: bytes


def main(words: Sequence[str]) -> int:
    parser = command_parser("explain", "Says what was done to each loop, or what stopped it and what would help.")
    add = parser.add_argument
    add("--plan", action="store_true", help="show each loop's candidate plans and their costs")
    add("--diff", action="store_true", help="print the rewrite as a patch, instead of the notes")
    add("--html", type=Path, metavar="FILE.html", help="also write one self-contained page")
    add("--report", type=Path, metavar="FILE.json", help="write what happened to each loop")
    given, jobs = parse(parser, words)
    protect_inputs(parser, jobs, "--report", given.report, given.html)
    protect_inputs(parser, jobs, "--html", given.html)
    if given.diff and (given.expand or given.target == "cuda"):
        parser.error("--diff goes with neither --expand nor --target cuda, whose rewrites are not edits of one file")
    results = run_jobs(partial(_explain, given), jobs, given.jobs)
    if given.diff:
        sys.stdout.buffer.writelines(patch(job.location, done.before, done.after) for job, done in results.items())
    else:
        _show("".join(done.text for done in results.values()))
    if given.html:
        write_page(given.html, "explain.html", [done.view for done in results.values() if done.view])
    conclude([done.report for done in results.values()], given.report)
    return int(len(results) < len(jobs))


def _explain(given: Namespace, job: Job) -> _Explained:
    from polyvec.commands.remedies import add_hints  # Keeps isl and networkx out of --help and wrong calls.
    from polyvec.commands.rewrite import rewrite_file

    result, explainer = rewrite_file(job.path, job.options), Explainer(given.plan)
    if not given.diff or given.html or given.report:
        add_hints(result, job.options)
    lines = []
    for loop in result.loops:
        try:
            lines += list(explainer.lines(loop))
        except Exception as error:  # A bug must cost only this loop.
            result.warnings.append(f"{loop.position}: {cause_of(error)}")
    return _Explained(
        FileReport(str(job.path), result.loops, result.warnings),
        "".join(f"{line}\n" for line in lines),
        file_view(result) if given.html else None,
        result.program.source.text.encode("latin-1"),
        result.output,
    )


def _show(text: str) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        return
    from rich.console import Console
    from rich.text import Text

    styled = Text(text.encode(errors="replace").decode())
    for pattern, style in _STYLES.items():
        styled.highlight_regex(pattern, style)
    Console(soft_wrap=True).print(styled, end="")
