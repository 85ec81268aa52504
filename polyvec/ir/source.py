"""Where things stand in the user's file, and why something was not done."""

import os
import re
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from polyvec.ir.errors import InputError as InputError

INTERNAL_ERROR = "internal error"


class Position(NamedTuple):
    file: str
    line: int
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")


@dataclass(frozen=True, eq=False)
class Site:
    """One reference or test in the source. Sites compare by identity."""

    position: Position
    text: str
    statement: int = 0
    order: float = 0  # Within one iteration, sites execute in this order.


def name_in(text: str) -> str:
    """Of the array or the member that a reference is to, for naming a temporary."""
    words = re.findall(r"[A-Za-z_]\w*", text.partition("[")[0], re.ASCII)
    return str(words[-1]) if words else "p"


class Refusal(Exception):
    """A loop, or one way to run it, is given up. The reason is in the user's terms."""

    def __init__(self, reason: str, position: Position | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.position = position

    @staticmethod
    def of(error: Exception) -> "Refusal":
        """What an exception means for the loop that it came from."""
        if isinstance(error, Refusal):
            return error
        return Refusal("polyvec ran out of memory") if isinstance(error, MemoryError) else Refusal.internal(error)

    @staticmethod
    def internal(error: Exception) -> "Refusal":
        """A bug. Its traceback is appended to the file that $POLYVEC_BUG_LOG names."""
        if log := os.environ.get("POLYVEC_BUG_LOG"):
            with suppress(OSError), open(log, "a", errors="replace") as file:
                file.writelines(traceback.format_exception(error, limit=-40))
        frame = traceback.extract_tb(error.__traceback__, -1)[0]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        return Refusal(f"{INTERNAL_ERROR}, please report it: {type(error).__name__}: {error} ({place})")


def cause_of(error: Exception) -> str:
    """For the message about an error that costs a whole file."""
    if isinstance(error, OSError):
        unnamed = "standard output" if isinstance(error, BrokenPipeError) else "standard output or a temporary file"
        return f"{error.filename or unnamed}: {error.strerror}"
    return str(error) if isinstance(error, InputError) else Refusal.of(error).reason
