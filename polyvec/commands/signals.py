"""Lets a process remove its drafts and temporary folders before a signal ends it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """In the block, a signal raises KeyboardInterrupt. After it, the process dies of that signal, as shells expect."""
    caught: list[int] = []

    def unwind(number: int, _: object) -> None:
        caught.append(number)
        if len(caught) == 1:  # A second signal must not cut the cleanup short.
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
