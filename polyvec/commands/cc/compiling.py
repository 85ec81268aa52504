"""One call of the compiler that has C files in it."""

import errno
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, NamedTuple

from polyvec.commands.cc import calls
from polyvec.commands.cc.cache import digest
from polyvec.commands.cc.sources import Prepared, prepare
from polyvec.commands.invocation import Invocation
from polyvec.ir.errors import InputError

if TYPE_CHECKING:
    from polyvec.commands.options import Options

_MESSAGE_VARIABLES = ("LANG", "LC_", "TERM", "COLUMNS", "GCC_", "NO_COLOR")


class Settings(NamedTuple):
    options: "Options | None" = None  # None for the defaults.
    verbose: bool = False
    log: str | None = None


class Compilation:
    def __init__(self, call: Invocation, settings: Settings) -> None:
        self.call, self.settings = call, settings
        self.prepared: dict[int, Prepared] = {}
        self.failures: dict[int, str] = {}
        self.dependency_flags = calls.dependency_flags(call)
        self.prints_output = call.value("-o") in calls.STANDARD_OUTPUT

    def run(self) -> int | None:
        """The exit status; or None if all that is left is to run the user's command."""
        options, dependency_flags = self.settings.options, self.dependency_flags or ()
        for at in self.call.sources:
            try:
                self.prepared[at] = prepare(self.call.words[at], self.call, options, dependency_flags)
            except Exception as error:  # Whatever goes wrong, the build must go on.
                self.failures[at] = _cause(error)
        copies = {at: prepared.copy for at, prepared in self.prepared.items() if prepared.copy}
        if not copies and not self.failures:
            self._tell()
            return None
        status = self._build(copies) if copies else self._original().returncode
        if status == 0:  # Otherwise the compiler has said what is wrong.
            self._tell()
        elif status < 0:
            with suppress(OSError):  # SIGKILL has no handler to reset.
                signal.signal(-status, signal.SIG_DFL)
            signal.raise_signal(-status)
        return status

    def _build(self, copies: dict[int, str]) -> int:
        entry = self.prepared[next(iter(copies))].entry
        setting = sorted(item for item in os.environ.items() if item[0].startswith(_MESSAGE_VARIABLES))
        record = "messages-" + digest(self.call.words, os.isatty(2), setting)
        messages = None if self.dependency_flags is None else entry.record(record)
        if is_first := messages is None:
            # Compilers colour their messages only for a terminal, and this one writes to a pipe.
            colours = ["-fdiagnostics-color=always"] * (os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb")
            first = self._original(*colours, errors=subprocess.PIPE, discards_output=self.prints_output)
            _say(first.stderr)
            if first.returncode:
                return first.returncode
            if not (first.stderr and calls.links(self.call)):  # The linker's messages depend on more than the key.
                with suppress(OSError, InputError):
                    entry.keep_record(record, first.stderr.decode("latin-1"))
        status, said = self._rewritten(copies)
        if status in (-signal.SIGINT, -signal.SIGTERM):
            return status
        if status:
            cause = next((line for line in said.decode(errors="replace").splitlines() if "error" in line), status)
            self.failures |= dict.fromkeys(copies, f"the rewritten file does not build: {cause}")
            return self._original(errors=subprocess.DEVNULL if is_first else None).returncode
        if messages is not None:
            _say(messages.encode("latin-1") or said * calls.links(self.call))
        return 0

    def _original(
        self, *flags: str, errors: int | None = None, discards_output: bool = False
    ) -> subprocess.CompletedProcess[bytes]:
        command = [*self.call.launchers, self.call.compiler, *flags, *self.call.arguments]
        output = subprocess.PIPE if discards_output else None
        try:
            return subprocess.run(command, stdout=output, stderr=errors, close_fds=False, check=False)
        except OSError as error:
            raise InputError(f"cannot run the compiler '{command[0]}': {error.strerror}") from error

    def _rewritten(self, copies: dict[int, str]) -> tuple[int, bytes]:
        """The status, and the messages of the last command."""
        output, environment = None if self.prints_output else subprocess.DEVNULL, calls.quiet_environment()
        try:
            with ExitStack() as scratch:
                for command in calls.rewritten_commands(self.call, copies, scratch):
                    done = subprocess.run(
                        command, stdout=output, stderr=subprocess.PIPE, env=environment, close_fds=False, check=False
                    )
                    if done.returncode:
                        break
        except OSError as error:
            return 1, f"error: {error}".encode()
        return done.returncode, done.stderr

    def _tell(self) -> None:
        for at in self.call.sources:
            name = self.call.words[at]
            if at in self.failures:
                print(f"polyvec: warning: {name} is compiled as it is: {self.failures[at]}", file=sys.stderr)
                continue
            record = self.prepared[at].record
            for line in record["problems"]:
                print(line, file=sys.stderr)
            if self.settings.verbose:
                from polyvec.commands.report import summary

                print(summary(name, [loop["status"] == "rewritten" for loop in record["loops"]]), file=sys.stderr)
            if self.settings.log:
                self._log(self.settings.log, name, record["loops"])

    def _log(self, path: str, name: str, loops: object) -> None:
        line = {"directory": os.getcwd(), "file": name, "arguments": [self.call.compiler, *self.call.words]}
        data = json.dumps({**line, "loops": loops}).encode() + b"\n"
        try:
            with open(path, "ab", buffering=0) as file:  # One write, so that the lines of parallel calls do not mix.
                written = file.write(data)
                if written < len(data):  # Half a line would spoil the next one too.
                    file.truncate(file.tell() - written)
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            print(f"polyvec: warning: cannot write {path}: {error.strerror}", file=sys.stderr)


def _cause(error: Exception) -> str:
    """On one line."""
    from polyvec.ir.source import cause_of

    return " ".join(cause_of(error).split())[:300]


def _say(data: bytes) -> None:
    sys.stderr.buffer.write(data)
    sys.stderr.flush()
