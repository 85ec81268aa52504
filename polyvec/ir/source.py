"""Where things stand in the user's file, and why something was not done."""

import re
import traceback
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
        """Any other exception is a bug."""
        return error if isinstance(error, Refusal) else Refusal.internal(error)

    @staticmethod
    def internal(error: Exception) -> "Refusal":
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        return Refusal(f"{INTERNAL_ERROR}, please report it: {type(error).__name__}: {error} ({place})")
