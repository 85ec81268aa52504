"""Runs a compiler that only reads, under limits that input which never ends or which explodes soon meets."""

import os
import resource
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from polyvec.frontend.unit import require_small
from polyvec.ir.errors import InputError

MAX_LINE_GROWTH = 8 << 20  # A macro that explodes meets this long before the limit on the whole output.
MAX_COMPILER_BYTES = 4 << 30
MAX_COMPILER_SECONDS = 120  # Of CPU time.

_MESSAGE_BYTES = 8000  # That are shown.
_LIMITS = {
    resource.RLIMIT_DATA: MAX_COMPILER_BYTES,
    resource.RLIMIT_CPU: MAX_COMPILER_SECONDS,
    resource.RLIMIT_FSIZE: 16 << 20,  # For its messages.
    resource.RLIMIT_CORE: 0,
}


class Rejected(InputError):
    """The compiler has failed."""


def _prepare_child(blocked: Iterable[int]) -> None:
    for kind, most in _LIMITS.items():
        soft, hard = resource.getrlimit(kind)
        resource.setrlimit(kind, (most if soft == resource.RLIM_INFINITY else min(most, soft), hard))
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def started(command: Sequence[str], input_size: int) -> Iterator[Callable[[], str]]:
    """Gives a function that waits for the output. Leaving the block stops the compiler and all that it started."""

    def output() -> str:
        assert process.stdout
        text, line_start = bytearray(), 0
        while block := process.stdout.read(1 << 20):
            text += block
            line_start = max(line_start, text.rfind(b"\n", -len(block)))
            require_small(len(text))
            if len(text) - line_start > input_size + MAX_LINE_GROWTH:
                raise InputError(f"its macros make one line grow by more than the limit of {MAX_LINE_GROWTH >> 20} MiB")
        if process.wait():
            messages.seek(0)
            said = messages.read(_MESSAGE_BYTES).decode(errors="replace").rstrip()
            raise Rejected(f"{command[0]} rejects the input:\n{said or f'its status is {process.returncode}'}")
        return text.decode("latin-1")

    with tempfile.TemporaryFile() as messages, ExitStack() as cleanup:
        # A signal must wait until there is a way to stop the child.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=messages,
                process_group=0,
                preexec_fn=partial(_prepare_child, blocked),
            )
            cleanup.callback(_stop, cleanup.enter_context(process))
        except OSError as error:
            raise InputError(f"cannot run the compiler '{command[0]}': {error.strerror}") from error
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        yield output
