"""Decides whether two runs left the same results."""

from collections.abc import Sequence

from .driver import Buffer

# Of a buffer's largest magnitude. Rounding errors pile up over the 32,000 terms of a product.
TOLERANCE = {"f": 1e-3, "d": 1e-10}


def difference(expected: Sequence[Buffer], actual: Sequence[Buffer], fast_math: bool) -> str | None:
    """The first element that differs, in words."""
    if len(actual) != len(expected):
        return "the results are incomplete"
    for want, got in zip(expected, actual, strict=True):
        if want.data != got.data and (found := _first_difference(want, got, fast_math)):
            return found
    return None


def _first_difference(want: Buffer, got: Buffer, fast_math: bool) -> str | None:
    if want.type not in TOLERANCE:
        at = next(i for i, (w, g) in enumerate(zip(want.data, got.data, strict=True)) if w != g)
        return f"{want.name} differs at byte {at}"
    wanted, gotten = _numbers(want), _numbers(got)
    slack = TOLERANCE[want.type] * max(map(abs, wanted))
    for at, (w, g) in enumerate(zip(wanted, gotten, strict=True)):
        # The hexadecimal forms tell the two zeros apart, and take all NaNs as one.
        if not (fast_math and abs(w - g) <= slack) and w.hex() != g.hex():
            return f"{want.name}[{at}] is {g!r}, not {w!r}"
    return None


def _numbers(buffer: Buffer) -> list[float]:
    view = memoryview(buffer.data)
    return list(view.cast("f") if buffer.type == "f" else view.cast("d"))
