"""Finds the rewritten text for one C file of a call, in the cache if it is there."""

import codecs
import os
import re
import subprocess
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from polyvec.commands.cc.cache import Entry, contents, digest, own_identity, program_identity
from polyvec.commands.invocation import Invocation
from polyvec.frontend.flags import REPEATABLE, reading_flags
from polyvec.ir.errors import InputError

if TYPE_CHECKING:
    from polyvec.commands.options import Options

_USER_HEADER = re.compile(rb'\n# 1 "([^<].*)" 1(?=\n)')


class Record(TypedDict):
    text: str | None  # None if nothing was rewritten.
    loops: list[dict[str, object]]
    problems: list[str]


class Prepared(NamedTuple):
    entry: Entry
    record: Record
    copy: str | None  # The rewritten file. It has the original's name, from which outputs get theirs.


def prepare(name: str, call: Invocation, options: "Options | None", dependency_flags: Sequence[str]) -> Prepared:
    """With `dependency_flags`, it also writes the original's dependency file."""
    flags = list(reading_flags(call.flags))
    command = [call.compiler, *flags, *REPEATABLE, *dependency_flags, "-w", "-E", "-dD", "-x", "c", name]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        versions = own_identity(), program_identity(call.compiler)  # While the preprocessor runs.
        text, errors = running.communicate()
    if running.returncode:
        raise InputError(f"{call.compiler} -E fails: {errors.decode(errors='replace')}")
    # Comments and inactive groups are not in the output, yet they bear on warnings and on polyvec's checks.
    headers = (codecs.escape_decode(spelled)[0] for spelled in dict.fromkeys(_USER_HEADER.findall(text)))
    named = [name, *map(os.fsdecode, headers), options.profile if options else None]
    files = [file for file in named if file and os.path.isfile(file)]
    texts = list(map(contents, files))
    entry = Entry(digest(versions, options, flags, name, text, *texts))
    record: Record | None = None if options and options.dump else entry.record("result")
    if record is None:
        record = Record(text=None, loops=[], problems=[])
        if _has_work(text.decode("latin-1"), name):
            from polyvec.commands.cc.analysis import analysed

            os.makedirs(entry.folder, exist_ok=True)  # If the cache is unusable, fail before the work.
            record = analysed(name, texts[0], call.compiler, flags, options)
            if list(map(contents, files)) != texts:  # The result would be kept under the key of the old text.
                raise InputError("it or one of its headers changed while polyvec read it")
            entry.keep_record("result", record)
            entry.drop_stale_neighbours()
    if record["text"] is None:
        return Prepared(entry, record, None)
    return Prepared(entry, record, entry.keep_file(f"copy/{os.path.basename(name)}", record["text"].encode("latin-1")))


def _has_work(preprocessed: str, name: str) -> bool:
    from polyvec.frontend.unit import Unit
    from polyvec.frontend.usage import functions_with_work, without_system_headers

    return bool(functions_with_work(Unit(without_system_headers(preprocessed)), os.fsencode(name).decode("latin-1")))
