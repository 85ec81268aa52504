"""The one isl context, and its limit on the work for a question."""

from collections.abc import Iterator
from contextlib import contextmanager

import islpy as isl

from polyvec.ir.source import Refusal

MAX_OPERATIONS = 100_000
TOO_LONG = "its dependences take too long to work out"
CONTEXT = isl.Context()
CONTEXT.set_max_operations(MAX_OPERATIONS)


@contextmanager
def within_budget() -> Iterator[None]:
    CONTEXT.reset_operations()
    try:
        yield
    except isl.Error as error:
        raise Refusal(TOO_LONG) from error
