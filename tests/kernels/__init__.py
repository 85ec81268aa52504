"""Files of small C functions, and a driver that calls them on many inputs.

The driver calls each function that is not static and whose header is on one line. It passes the trip count for `n`,
3 for other scalars, valid subscripts for a pointer named `index`, and data for other pointers, with room for
subscripts from -32 to 4n + 32. Pointers of one type also overlap, unless the function says `restrict`.

Each loop must be rewritten, unless a comment on its line says otherwise:

    // plan: TEXT       the plan's description contains TEXT
    // stays: TEXT      it is unchanged, for a reason that contains TEXT
    // either way       it may be unchanged, with a reason
    // openmp may stay  --target openmp may leave it unchanged, with a reason
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.differential import Configuration, Rewrite, check_program

FOLDER = Path(__file__).parent
INCLUDE = f"-I{FOLDER}"
BOTH_TARGETS = [Configuration(), Configuration(isa="avx2"), Configuration(isa="avx2", target="openmp")]
EVERY_MACHINE = [
    *BOTH_TARGETS,
    Configuration(isa="avx512", level="-O1"),
    Configuration(isa="neon"),
    Configuration("clang", "avx2"),
]
_HEADER = re.compile(r"(?m)^(?!static|typedef)(\w[\w ]*) (\w+)\((.*)\)$")


def read(name: str) -> str:
    return (FOLDER / f"{name}.c").read_text()


def with_driver(source: str) -> str:
    callers, table = [], []
    for result, name, parameters in _HEADER.findall(source):
        arguments = ", ".join(_argument(parameter) for parameter in parameters.split(", "))
        call = f"{name}({arguments});" if result == "void" else f"RESULT({result}, {name}({arguments}));"
        callers.append(f"static void call_{name}(int n) {{ (void)n; {call} }}")
        table.append(f'run("{name}", call_{name}, {int("restrict" not in parameters)});')
    assert table
    return "\n".join([source, '#include "driver.h"', *callers, "int main(void) {", *table, "return 0; }", ""])


def _argument(parameter: str) -> str:
    name = parameter.replace("*", " ").split()[-1]
    if "*" not in parameter:
        return "n" if name == "n" else "3"
    return "subscripts()" if name == "index" else f"DATA({parameter.partition('*')[0].replace('const ', '')})"


def check_kernels(
    source: str, config: Configuration | None = None, options: Sequence[str] = ("--force",), flags: Sequence[str] = ()
) -> Rewrite:
    """Fails unless the results stay the same and each loop meets its comment."""
    rewrite = check_program(with_driver(source), options, config, [INCLUDE, *flags])
    assert rewrite.loops
    surprises = list(_surprises(source, rewrite, config is not None and config.target == "openmp"))
    assert not surprises, "\n".join(surprises)
    return rewrite


def _surprises(source: str, rewrite: Rewrite, openmp: bool) -> Iterator[str]:
    lines = source.splitlines()
    for loop in rewrite.loops:
        comment = lines[loop["line"] - 1].partition("//")[2]
        if "either way" in comment or (openmp and "openmp may stay" in comment):
            met = bool(loop["reason"])
        else:
            kind, text = next(iter(re.findall(r"(plan|stays): ([^;]*)", comment)), ("plan", ""))
            met = loop["status"] == ("rewritten" if kind == "plan" else "unchanged") and text in loop["reason"]
        if not met:
            yield f"{loop['function']} is {loop['status']}: {loop['reason']}"
