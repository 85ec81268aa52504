"""Which of a build's flags are given to a run of the compiler that only reads."""

from collections.abc import Iterable, Iterator, Sequence

# With these, two runs of the preprocessor give the same text, also for a copy of the file.
REPEATABLE = tuple(f"-D{name}={name}" for name in ("__DATE__", "__TIME__", "__TIMESTAMP__", "__BASE_FILE__"))

_DEPENDENCY = ("-M", "-MM", "-MD", "-MMD", "-MP", "-MG")
_DEPENDENCY_WITH_VALUE = ("-MF", "-MT", "-MQ", "-MJ")
_OUTPUT_FORM = ("-c", "-S", "-E", "-P", "-C", "-CC", "--coverage")
_SIDE_FILES = (
    "-save-temps", "-fdump-", "-fstack-usage", "-fcallgraph-info", "-ftime-trace", "-fopt-info", "-ftest-coverage",
    "-fsave-optimization-record", "-gsplit-dwarf",
)  # fmt: skip


def _without(flags: Iterable[str], plain: Sequence[str], valued: Sequence[str], *prefixes: str) -> Iterator[str]:
    words = iter(flags)
    for word in words:
        if word in ("-Xlinker", "-Xassembler", "-mllvm"):
            yield from (word, next(words, ""))
        elif word in valued:
            next(words, None)
        elif word not in plain and not word.startswith((*valued, *prefixes)):
            yield word


def without_dependency_flags(flags: Iterable[str]) -> Iterator[str]:
    return _without(flags, _DEPENDENCY, _DEPENDENCY_WITH_VALUE, "-Wp,-M")


def reading_flags(flags: Iterable[str]) -> Iterator[str]:
    """Without those that would write files, change the form of the preprocessor's output or make warnings fatal."""
    rest = without_dependency_flags(flags)
    return _without(rest, _OUTPUT_FORM, ["-o", "--output"], *_SIDE_FILES, "-Werror", "-pedantic-errors")
