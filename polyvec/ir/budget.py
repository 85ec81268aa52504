"""The last line of defence against a loop on which polyvec would not end. Limits on its size normally come first."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from polyvec.ir.source import Refusal

MAX_LOOP_SECONDS = 60  # Of CPU time.
MAX_LOOP_OBJECTS = 10_000_000  # About 1 GiB.

_TICK = 0.25


class _Spent(BaseException):
    """Passes the handlers that would try another plan."""


@contextmanager
def budgeted() -> Iterator[None]:
    """Raises Refusal once the block has used up the budget. Only the main thread can be interrupted, so has one."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGPROF) != signal.SIG_DFL:
        yield
        return
    start, objects = time.process_time(), 0

    def check(*_: object) -> None:
        nonlocal objects
        objects = objects or sys.getallocatedblocks()  # Counting is too slow to do for each quick loop.
        if time.process_time() - start > MAX_LOOP_SECONDS:
            raise _Spent(f"polyvec would need more than {MAX_LOOP_SECONDS} s for it")
        if sys.getallocatedblocks() - objects > MAX_LOOP_OBJECTS:
            raise _Spent("polyvec would need too much memory for it")

    signal.signal(signal.SIGPROF, check)
    try:
        try:
            signal.setitimer(signal.ITIMER_PROF, _TICK, _TICK)
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except _Spent as spent:
        raise Refusal(str(spent)) from None
    finally:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
