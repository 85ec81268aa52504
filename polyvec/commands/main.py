"""Hands a call to its command. Status 0 is success, 1 is input or output that fails, and 2 is a wrong call.

A command is a module with `main(words) -> int`. Only the one that is called is imported, since `polyvec cc` runs for
every step of a build.
"""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from polyvec.commands.signals import unwinding_on_signals

# By name: the module under polyvec.commands, and a line for --help.
COMMANDS = {
    "explain": ("explain", "say what was done to each loop, or what stopped it"),
    "cc": ("cc.command", "stand in for the compiler in a build, as in: make CC='polyvec cc gcc'"),
    "verify": ("verify", "run each rewritten loop against its original, on made-up inputs"),
    "bench": ("bench", "time each rewritten loop before and after, under each compiler at hand"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(2_000_000, 10, 100)  # Planning makes millions of small objects, and few cycles.
    atexit.register(gc.freeze)  # Spares the last collection.
    words = list(sys.argv[1:] if arguments is None else arguments)
    module = COMMANDS[words.pop(0)][0] if words and words[0] in COMMANDS else "rewriting"
    # `polyvec cc` leaves signals to the compiler that it runs.
    with nullcontext() if module == "cc.command" else unwinding_on_signals():
        try:
            status: int = import_module(f"polyvec.commands.{module}").main(words)
            sys.stdout.flush()
        except KeyboardInterrupt:
            return 130
        except Exception as error:
            from polyvec.ir.source import cause_of

            try:
                sys.stdout.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python would try again at exit.
            print(f"polyvec: error: {cause_of(error)}", file=sys.stderr)
            return 1
    return status
