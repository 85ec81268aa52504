"""The options that commands share, and the files that a call names."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from polyvec.commands.database import read_database
from polyvec.commands.invocation import named_compiler
from polyvec.commands.jobs import Job
from polyvec.commands.options import Options, default_compiler


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0 up")
    return int(text)


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 up")
    return int(text)


def command_parser(name: str, description: str, usage: str = "", **more: Any) -> argparse.ArgumentParser:
    """For a command that reads C files. It adds its own options, and calls `parse`."""
    parser = argparse.ArgumentParser(
        prog=f"polyvec {name}".strip(),
        usage=f"%(prog)s FILE.c {usage}[options] [-- compiler flags]\n"
        "       %(prog)s -p BUILD [FILE.c or folder ...] [options] [-- more flags]",
        description=description,
        allow_abbrev=False,
        **more,
    )
    add = parser.add_argument_group("input").add_argument
    add("files", type=Path, nargs="*", metavar="FILE.c", help="ordinary C source; with -p, any files and folders")
    add(
        "-p",
        "--project",
        type=Path,
        metavar="BUILD",
        help="take flags from this compile_commands.json, or the one in this folder; with no FILE.c, do all its files",
    )
    add("-j", "--jobs", type=natural, default=0, metavar="N", help="files at a time (default: one for each CPU)")
    add("--cc", metavar="PATH", help="the compiler that preprocesses (default: the project's, $CC, cc)")
    if name:  # A file that is written out must stay right under other flags, which an expanded one does not.
        add("--expand", action="store_true", help="also take the loops in headers and macros, as `polyvec cc` does")
    add_rewriting_options(parser)
    return parser


def add_rewriting_options(parser: argparse.ArgumentParser) -> None:
    """Each sets the field of Options that has its name."""
    add = parser.add_argument_group("how loops are rewritten").add_argument
    add(
        "--target",
        choices=["vector", "openmp", "cuda"],
        default="vector",
        help="explicit vectors (default), omp simd, or GPU kernels in OUT.cu",
    )
    add("--cuda-single-block", action="store_true", help="run each loop in one block of GPU threads, for comparison")
    add("--reassociate", action="store_true", help="allow floating-point sums to be reordered")
    add("--renaming", choices=["optimal", "calland", "chu"], default="optimal", help="how dependence cycles are broken")
    add(
        "--branches",
        choices=["auto", "masked", "boscc", "wccv"],
        default="auto",
        help="force a way to handle conditions",
    )
    add("--profile", type=Path, metavar="FILE", help="use what an instrumented version recorded")
    add("--force", action="store_true", help="take the best legal plan even where the original is cheaper")
    add("--parallel", action="store_true", help="add omp parallel for to outer loops of nests, where that pays")
    add("--candidate", type=natural, metavar="N", help="take each loop's N-th cheapest plan, from 0")
    add("--dump", action="store_true", help="print the IR after each pass on standard error")


def options_from(parser: argparse.ArgumentParser, given: argparse.Namespace) -> Options:
    """Without the compiler and its flags."""
    if vars(given).get("instrument") and (given.target != "vector" or given.profile):
        parser.error("--instrument goes with neither --target openmp nor --profile; its record serves both targets")
    if given.cuda_single_block and given.target != "cuda":
        parser.error("--cuda-single-block needs --target cuda")
    return Options(**{f.name: getattr(given, f.name) for f in fields(Options) if f.name in given and f.name != "cc"})


def parse(parser: argparse.ArgumentParser, words: Sequence[str]) -> tuple[argparse.Namespace, list[Job]]:
    """The values of the options, and a job for each file. There is at least one; without -p, exactly one."""
    cut = words.index("--") if "--" in words else len(words)
    given, flags = parser.parse_intermixed_args(words[:cut]), words[cut + 1 :]
    options = options_from(parser, given)
    if given.project:
        jobs = _project_jobs(given, options, flags)
    elif len(given.files) == 1:
        named = named_compiler(given.cc or default_compiler())
        jobs = [Job(given.files[0], replace(options, cc=named.compiler, flags=(*named.flags, *flags)))]
    else:
        parser.error("several files need -p" if given.files else "name a C file, or a project with -p")
    return given, jobs


def protect_inputs(parser: argparse.ArgumentParser, jobs: Sequence[Job], option: str, *paths: Path | None) -> None:
    """The first path is that of a side output, which must differ from the inputs and from the other paths."""
    taken = (*(job.location for job in jobs), jobs[0].options.profile, *paths[1:])
    if paths[0] and paths[0].resolve() in {path.resolve() for path in taken if path}:
        parser.error(f"{option} names the input or the output")


def _project_jobs(given: argparse.Namespace, options: Options, flags: Sequence[str]) -> list[Job]:
    # Each job runs in its own folder.
    options = replace(options, profile=options.profile and options.profile.absolute())
    named = named_compiler(given.cc) if given.cc else None
    jobs = []
    for directory, file, call in read_database(given.project, given.files):
        cc = call.compiler
        if named:
            cc = os.path.abspath(named.compiler) if os.sep in named.compiler else named.compiler
        all_flags = (*(named.flags if named else ()), *call.flags, *flags)
        jobs.append(Job(file, replace(options, cc=cc, flags=all_flags), directory))
    return jobs
