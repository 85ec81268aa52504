"""One call of the compiler that has C files in it."""

import errno
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, NamedTuple, TextIO

from polyvec.commands.cc import calls
from polyvec.commands.cc.cache import digest
from polyvec.commands.cc.sources import Prepared, prepare
from polyvec.commands.invocation import Invocation
from polyvec.ir.errors import InputError

if TYPE_CHECKING:
    from polyvec.commands.options import Options

_MESSAGE_VARIABLES = ("LANG", "LC_", "TERM", "COLUMNS", "GCC_", "NO_COLOR")
_Done = subprocess.CompletedProcess[bytes]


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
        # A listing or a linker's map must describe the outputs that stay, and so come from the last command.
        last_prints = len(calls.compiled_inputs(self.call)) == 1
        if is_first := messages is None:
            # Compilers colour their messages only for a terminal, and this one writes to a pipe.
            colours = ["-fdiagnostics-color=always"] * (os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb")
            first = self._original(*colours, output=subprocess.PIPE if last_prints else None, errors=subprocess.PIPE)
            _say(sys.stderr, first.stderr)
            if first.returncode:
                _say(sys.stdout, first.stdout)
                return first.returncode
            if not (first.stderr and calls.links(self.call)):  # The linker's messages depend on more than the key.
                with suppress(OSError, InputError):
                    entry.keep_record(record, first.stderr.decode("latin-1"))
        last = self._rewritten(copies)
        if last.returncode in (-signal.SIGINT, -signal.SIGTERM):
            return last.returncode
        if last.returncode:
            errors = (line for line in last.stderr.decode(errors="replace").splitlines() if "error" in line)
            self.failures |= dict.fromkeys(
                copies, f"the rewritten file does not build: {next(errors, last.returncode)}"
            )
            output = None if last_prints else subprocess.DEVNULL
            return self._original(output=output, errors=subprocess.DEVNULL if is_first else None).returncode
        _say(sys.stdout, last.stdout * last_prints)
        if messages is not None:
            _say(sys.stderr, messages.encode("latin-1") or last.stderr * calls.links(self.call))
        return 0

    def _original(self, *flags: str, output: int | None = None, errors: int | None = None) -> _Done:
        command = [*self.call.launchers, self.call.compiler, *flags, *self.call.arguments]
        try:
            return subprocess.run(command, stdout=output, stderr=errors, close_fds=False, check=False)
        except OSError as error:
            raise InputError(f"cannot run the compiler '{command[0]}': {error.strerror}") from error

    def _rewritten(self, copies: dict[int, str]) -> _Done:
        """The last command that ran."""
        environment = calls.quiet_environment()
        try:
            with ExitStack() as scratch:
                for command in calls.rewritten_commands(self.call, copies, scratch):
                    done = subprocess.run(command, capture_output=True, env=environment, close_fds=False, check=False)
                    if done.returncode:
                        break
        except OSError as error:
            return _Done((), 1, b"", f"error: {error}".encode())
        return done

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


def _say(stream: TextIO, data: bytes | None) -> None:
    if data:
        stream.buffer.write(data)
        stream.flush()
