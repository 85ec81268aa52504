"""The ways to write a loop whose counter `i` runs over `first <= i < n`."""

from dataclasses import dataclass
from random import Random

from .values import I16, I32, I64, SIZE, U32, Type


@dataclass(frozen=True)
class Spelling:
    """Templates over {type}, {first}, {n}, {next} (which steps `i`) and {bumps} (which step the pointers)."""

    head: str
    before: str = ""
    last: str = ""  # Ends the body, so `continue` would skip it.
    tail: str = "}"
    weight: int = 1
    down: bool = False
    bumps: bool = False
    unit_step: bool = False
    signed: bool = False
    needs_trips: bool = False  # Undefined for n < first.


_FROM_FIRST = "{type} i = {first};"
_COUNT = _FROM_FIRST + "\n{type} left = {n}{less_first};"
SPELLINGS = (
    Spelling("for ({type} i = {first}; i < {n}; {next}) {{", weight=8),
    Spelling("for (i = {first}; i < {n}; {next}) {{", "{type} i;", weight=6),
    Spelling("for (i = {first}; {n} > i; {next}) {{", "{type} i;"),
    Spelling("for (i = {first}; i <= {n} - 1; {next}) {{", "{type} i;", signed=True),
    Spelling("for (i = {first}; i + 1 <= {n}; {next}) {{", "{type} i;"),
    Spelling("for (i = {first}; i != {n}; {next}) {{", "{type} i;", weight=2, unit_step=True, needs_trips=True),
    Spelling("while (i < {n}) {{", _FROM_FIRST, "{next};", weight=2),
    Spelling("if (i < {n}) do {{", _FROM_FIRST, "{next};", "}} while (i < {n});"),
    Spelling("do {{", _FROM_FIRST + "\nif (i >= {n}) return -1;", "", "}} while (++i < {n});", unit_step=True),
    Spelling("for (i = {n} - 1; i >= {first}; {next}) {{", "{type} i;", weight=2, down=True, signed=True),
    Spelling("for (i = {n}; i-- > {first};) {{", "{type} i;", down=True, unit_step=True),
    Spelling("for (i = {first}; i < {n}; {next}{bumps}) {{", "{type} i;", weight=2, bumps=True),
    Spelling("while (left--) {{", _COUNT, "{next}{bumps};", weight=2, bumps=True, unit_step=True, needs_trips=True),
    Spelling("for (; left > 0; left--, {next}{bumps}) {{", _COUNT, bumps=True, unit_step=True, needs_trips=True),
    Spelling("while ({cursor} != end) {{", _FROM_FIRST, "{next}{bumps};", bumps=True, unit_step=True, needs_trips=True),
)


@dataclass(frozen=True)
class Loop:
    spelling: Spelling
    type: Type
    first: int
    step: int

    @property
    def direction(self) -> int:
        return -1 if self.spelling.down else 1

    @property
    def bound_type(self) -> Type:
        return I32 if self.type == I16 else self.type

    @property
    def next(self) -> str:
        sign = "-" if self.spelling.down else "+"
        return f"i{sign}{sign}" if self.step == 1 else f"i {sign}= {self.step}"

    @property
    def plain_head(self) -> str:
        """A header for the same iterations, in `long`."""
        if self.spelling.down:
            return f"for (long i = n - 1; i >= {self.first}; {self.next})"
        return f"for (long i = {self.first}; i < n; {self.next})"


def choose_loop(rng: Random, steps: tuple[int, ...], upward: bool) -> Loop:
    type = rng.choice((I32, I32, I32, I32, I32, I64, U32, U32, SIZE, SIZE, I16))
    step = rng.choice(steps)
    allowed = [
        s
        for s in SPELLINGS
        if not (s.down and upward) and (type.signed or not s.signed) and (step == 1 or not s.unit_step)
    ]
    (spelling,) = rng.choices(allowed, [s.weight for s in allowed])
    return Loop(spelling, type, rng.choice((0, 0, 0, 1, 2, 3)), step)
