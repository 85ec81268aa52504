"""Writes output so that a failure or a signal leaves no partial file."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from polyvec.commands.signals import unwinding_on_signals
from polyvec.ir.errors import InputError


def write_atomically(path: Path, data: bytes) -> None:
    write_together({path: data})


def write_together(files: Mapping[Path, bytes]) -> None:
    """No file is replaced until all have been written in full."""
    drafts = {}
    try:
        with unwinding_on_signals(), ExitStack() as cleanup:
            for path, data in files.items():
                if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
                    path.write_bytes(data)
                    continue
                draft = drafts[path] = path.resolve().with_name(f".polyvec-{os.urandom(8).hex()}.tmp")
                cleanup.callback(draft.unlink, missing_ok=True)
                draft.write_bytes(data)
                if path.exists():
                    path.open("ab").close()  # Replacing a file must need the same permission as writing it.
                    shutil.copymode(path, draft)
            for path, draft in drafts.items():
                draft.replace(path.resolve())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
