"""Lets a process remove its drafts and temporary folders before a signal ends it."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """In the block, a signal raises KeyboardInterrupt. After it, the process dies of that signal, as shells expect."""
    caught: list[int] = []

    def unwind(number: int, _: object) -> None:
        caught.append(number)
        # Python drops an exception that is raised in a finalizer, so the alarm repeats this until it gets through.
        signal.signal(signal.SIGALRM, unwind)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        if sys.exception() is None:  # Otherwise it could cut a cleanup short.
            raise KeyboardInterrupt

    # One that is ignored, as under nohup, stays so; and one that has a handler is left to it.
    free = [number for number in _ENDING if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)]
    before = {number: signal.signal(number, unwind) for number in free}
    try:
        yield
    finally:
        if caught:
            signal.signal(caught[0], signal.SIG_DFL)
            signal.raise_signal(caught[0])
        for number, handler in before.items():
            signal.signal(number, handler)
