"""The compiler's command lines that `polyvec cc` derives from the user's."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack

from polyvec.commands.invocation import Invocation
from polyvec.frontend.flags import reading_flags, without_dependency_flags

_STANDARD_OUTPUT = ("-", "/dev/stdout")
_MAKES_NO_CODE = ("-E", "-M", "-MM", "-fsyntax-only", "-###", "--version", "--help", "--analyze", "-emit-ast")
# Counts and profiles must be those of the source as it is written.
_COUNTS_LINES = re.compile(
    r"-?-coverage|-ftest-coverage|-fcoverage-mapping|-f(cs-)?profile-(arcs|(instr-)?(generate|use))|-fbranch-prob"
)
# These send messages to a file, which only the user's own command may write.
_MESSAGE_FILE = re.compile(
    r"--serialize-diagnostics|-fopt-info.*=.*|-fdiagnostics-(format=.*-file|(add|set)-output=.*)"
)
_LINKED = re.compile(r".*\.(o|lo|obj|a|so(\.\d+)*|dylib)")
_DEPENDENCY_VARIABLES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES")
_PLAIN_DEPENDENCY_FLAG = re.compile(r"-Wp,(?:-M(?:M?D|[FTQ]),[^,]*,?|-MP,?)+")


def links(call: Invocation) -> bool:
    return not call.has("-c", "-S")


def compiled_inputs(call: Invocation) -> list[int]:
    return [at for at in call.inputs if at in call.sources or not _LINKED.fullmatch(call.words[at])]


def is_passed_through(call: Invocation) -> bool:
    flags = call.flags
    return (
        not call.sources
        or call.has(*_MAKES_NO_CODE)
        or any(_COUNTS_LINES.match(flag) for flag in flags)
        # A pipe can be read only once.
        or not all(os.path.isfile(call.words[at]) for at in call.inputs)
        or _writes_to_a_stream(call)
        or any(flag.startswith("-Wp,-M") and not _PLAIN_DEPENDENCY_FLAG.fullmatch(flag) for flag in flags)
        # The objects that stand in for sources here are temporary, and their .dwo files would go with them.
        or (links(call) and len(compiled_inputs(call)) > 1 and call.value("-gsplit-dwarf") is not None)
    )


def _writes_to_a_stream(call: Invocation) -> bool:
    """Such output cannot be made twice. Assembly for the standard output is held back instead."""
    output = call.value("-o") or ""
    if output in _STANDARD_OUTPUT:
        return not call.has("-S")
    return os.path.exists(output) and stat.S_ISFIFO(os.stat(output).st_mode)


def dependency_flags(call: Invocation) -> list[str] | None:
    """Flags with which a run of the preprocessor writes the call's side files. None if only the call itself can."""
    flags = [word for option in call.options if option[0].startswith(("-M", "-Wp,-M")) for word in option]
    if len(compiled_inputs(call)) > 1 or any(name in os.environ for name in _DEPENDENCY_VARIABLES):
        return None
    if any(map(_MESSAGE_FILE.fullmatch, call.flags)):
        return None
    if not flags:
        return []
    if not call.has("-c") or any(word.startswith(("-MJ", "-Wp,-M", "-Xpreprocessor")) for word in call.flags):
        return None
    output = call.value("-o")
    if call.value("-MF") is None:
        flags += ["-MF", os.path.splitext(output or os.path.basename(call.words[call.sources[0]]))[0] + ".d"]
    if output and call.value("-MT") is None and call.value("-MQ") is None:
        flags += ["-MQ", output]
    return flags if call.has("-MD", "-MMD") and call.value("-MF") not in _STANDARD_OUTPUT else None


def quiet_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _DEPENDENCY_VARIABLES}


def _without_side_files(flags: Iterable[str]) -> Iterator[str]:
    words = without_dependency_flags(flags)
    for word in words:
        if word == "--serialize-diagnostics":
            next(words, None)
        elif not _MESSAGE_FILE.fullmatch(word):
            yield word


def rewritten_commands(call: Invocation, copies: Mapping[int, str], scratch: ExitStack) -> Iterator[list[str]]:
    """They make the call's outputs from the copies, with no messages and no dependency files.

    Each copy gets a command of its own, since the folder that is searched for its headers must not serve another.
    """
    start, flags = [*call.launchers, call.compiler, "-w"], list(_without_side_files(call.flags))
    replacements: dict[int, list[str]] = {}
    for at, copy in copies.items():
        name, (folder, base) = call.words[at], os.path.split(copy)
        placing = f"-iquote{os.path.dirname(name) or '.'}"
        # This maps the folder, since distcc would take a flag that ends in .c for the source.
        naming = f"-ffile-prefix-map={folder}/={_mapped(name, call).removesuffix(base)}"
        source = ["-x", "c"] * (call.inputs[at] == "c") + [copy]
        if not links(call):
            yield [*start, placing, *flags, naming, *source]
        elif len(compiled_inputs(call)) == 1:
            start, replacements[at] = [*start, placing], [naming, copy]
        else:
            from tempfile import TemporaryDirectory  # Too slow to import for every call.

            made = os.path.join(scratch.enter_context(TemporaryDirectory(prefix="polyvec")), f"{base}.o")
            yield [*start, placing, *reading_flags(flags), naming, "-c", *source, "-o", made]
            replacements[at] = ["-x", "none", made, "-x", "c"] if call.inputs[at] == "c" else [made]
    if links(call):
        words = (word for at, given in enumerate(call.words) for word in replacements.get(at, [given]))
        yield [*start, *_without_side_files(words)]


def _mapped(name: str, call: Invocation) -> str:
    """The name that the user's own maps give the file in debug information."""
    for flag in reversed(call.flags):
        if (found := re.fullmatch(r"-f(?:file|debug)-prefix-map=(.*)=(.*)", flag)) and name.startswith(found[1]):
            return found[2] + name.removeprefix(found[1])
    return name
