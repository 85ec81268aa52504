"""What `polyvec verify` and `polyvec bench` share in their calls and their output. It loads nothing large."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from polyvec.commands.arguments import parse, protect_inputs
from polyvec.commands.files import write_atomically
from polyvec.commands.jobs import Job
from polyvec.commands.report import FileReport, LoopReport, counted

STANDARD_OUTPUT = Path("-")


def parse_run(parser: ArgumentParser, words: Sequence[str]) -> tuple[Namespace, list[Job]]:
    given, jobs = parse(parser, words)
    protect_inputs(parser, jobs, "--json", given.json, vars(given).get("html"))
    if given.target == "cuda":
        parser.error("--target cuda is not supported here: the loops are run in a process of their own, with no GPU")
    return given, jobs


def place_json(report: LoopReport) -> dict[str, object]:
    file, line, column = report.position
    return {"file": file, "function": report.function, "line": line, "column": column, "plan": report.plan}


def write_json(path: Path | None, record: object) -> None:
    text = json.dumps(record, indent=2) + "\n"
    if path == STANDARD_OUTPUT:
        sys.stdout.write(text)
    elif path:
        write_atomically(path, text.encode())


def sum_up(files: Sequence[FileReport], remarks: Iterable[str], done: int, verb: str) -> None:
    """On standard error: the rewrite's warnings, the remarks, and for how many loops the verb holds."""
    sys.stdout.flush()
    rewritten = sum(loop.rewritten for file in files for loop in file.loops)
    name = files[0].name if len(files) == 1 else counted(len(files), "file")
    total = f"{done} of {counted(rewritten, 'rewritten loop')} {verb}" if rewritten else "no loop was rewritten"
    problems = (line for file in files for line in file.problems())
    print(*problems, *remarks, f"polyvec: {name}: {total}", sep="\n", file=sys.stderr)
