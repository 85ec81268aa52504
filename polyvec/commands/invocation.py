"""Takes apart a command line for GCC, Clang or a compiler that follows them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from polyvec.ir.errors import InputError

MAX_RESPONSE_DEPTH = 16

_LAUNCHERS = {"ccache", "sccache", "buildcache", "distcc", "pump", "icecc"}
# Options whose value is the next word.
_SEPARATE = frozenset(
    """-o -x -D -U -I -L -l -B -A -F -T -u -z -e -MF -MT -MQ -MJ -include -imacros -iquote -isystem -idirafter -iprefix
    -iwithprefix -iwithprefixbefore -isysroot -imultilib -imultiarch -iframework -include-pch -ivfsoverlay -Xclang
    -Xpreprocessor -Xassembler -Xlinker -Xanalyzer -mllvm -target -arch -framework -rpath -specs -wrapper -aux-info
    -dumpbase -dumpbase-ext -dumpdir -resource-dir -gcc-toolchain -install_name -compatibility_version -current_version
    --param --sysroot --specs --config --include --serialize-diagnostics""".split()  # noqa: SIM905
)
# The long spellings of options that decide which files are written.
_SHORT = {
    "--output": "-o", "--language": "-x", "--compile": "-c", "--assemble": "-S", "--preprocess": "-E",
    "--dependencies": "-M", "--user-dependencies": "-MM", "--write-dependencies": "-MD",
    "--write-user-dependencies": "-MMD",
}  # fmt: skip
_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s\\"'])+""", re.DOTALL | re.ASCII)
_QUOTING = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'""", re.DOTALL)


class Invocation:
    def __init__(self, command: Sequence[str], directory: str | os.PathLike[str] = "") -> None:
        command = _without_polyvec(command)
        start = next((at for at, word in enumerate(command) if os.path.basename(word) not in _LAUNCHERS), len(command))
        implied = start > 0 and (start == len(command) or command[start].startswith("-"))  # As in `distcc -c a.c`.
        self.launchers, self.compiler = list(command[:start]), "cc" if implied else command[start]
        self.arguments = command[start + (not implied) :]
        self.words = list(_shortened(_expanded(self.arguments, directory)))
        self.sources: list[int] = []  # Where in `words` the C files are.
        self.inputs: dict[int, str] = {}  # Likewise for files of any kind, with the language that -x gives each.
        self.options: list[tuple[str, ...]] = []  # Each with its value, if that is a word of its own.
        language, words = "none", enumerate(self.words)
        for at, word in words:
            if word.startswith("-") and word != "-":
                option = (word, next(words, (0, ""))[1]) if word in _SEPARATE else (word,)
                if word == "-x" or re.fullmatch(r"-x(c|none|c[-+].*|assembler.*|objective-.*|cpp-output)", word):
                    language = "".join(option)[2:]
                else:
                    self.options.append(option)
                continue
            self.inputs[at] = language
            by_name = language == "none" and word.endswith(".c") and not self._compiles_cxx
            if (by_name or language == "c") and word != "-":
                self.sources.append(at)

    @property
    def _compiles_cxx(self) -> bool:
        return bool(re.search(r"\+\+|^icp[cx]", os.path.basename(self.compiler)))

    @property
    def flags(self) -> list[str]:
        """All but the input files and their languages."""
        return [word for option in self.options for word in option]

    def has(self, *names: str) -> bool:
        return any(option[0] in names for option in self.options)

    def value(self, name: str) -> str | None:
        """Of the last such option, whether it is written as one word or two."""
        values = ("".join(option)[len(name) :] for option in reversed(self.options) if option[0].startswith(name))
        return next(values, None)


def named_compiler(text: str) -> Invocation:
    """As make reads $CC: it may have a launcher in front and flags behind."""
    import shlex  # `polyvec cc` needs neither, and must start quickly.
    import shutil

    try:
        return Invocation([text] if shutil.which(text) else shlex.split(text) or [text])
    except ValueError as error:
        raise InputError(f"cannot read the compiler's name '{text}': {error}") from error


def _without_polyvec(command: Sequence[str]) -> Sequence[str]:
    """A compilation database and $CC can start with `polyvec cc` and its options."""
    if os.path.basename(command[0]) != "polyvec" or list(command[1:2]) != ["cc"]:
        return command
    from polyvec.commands.cc.settings import read_settings

    return read_settings(command[2:])[1]


def _expanded(words: Iterable[str], directory: str | os.PathLike[str], depth: int = 0) -> Iterator[str]:
    """With the contents of response files in their place. One that cannot be read stays, as it does for GCC."""
    for word in words:
        path = os.path.join(directory, word[1:])
        if word.startswith("@") and depth < MAX_RESPONSE_DEPTH and os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                inner = _WORD.findall(os.fsdecode(file.read()))
            yield from _expanded((_QUOTING.sub(_unquoted, text) for text in inner), directory, depth + 1)
        else:
            yield word


def _shortened(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        name, _, value = word.partition("=")
        if word in _SEPARATE:
            yield from (word, *islice(words, 1))
        else:
            yield _SHORT[name] + value if name in _SHORT else word


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or re.sub(r"(?s)\\(.)", r"\1", found[2] or found[3] or "")
