"""Writes output so that a failure leaves no partial file."""

import os
import shutil
from pathlib import Path

from polyvec.ir.source import InputError


def write_atomically(path: Path, data: bytes) -> None:
    try:
        if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            path.write_bytes(data)
            return
        target = path.resolve()
        draft = target.with_name(f".polyvec-{os.getpid()}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                target.open("ab").close()  # Replacing a file must need the same permission as writing it.
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
