"""A suite is a folder with `kernels/*.c` and a `cases.c` that says how to call them (see native/case.h).

Every function that is not static is a kernel. Its helpers are static, and named KERNEL_something.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# Relies on the layout of the kernels: a function's own braces stand alone in the first column.
_FUNCTION = re.compile(
    r"^(?P<static>static )?\w[\w *]*?\b(?P<name>\w+)\([^;{}]*\)\n\{\n(?P<body>.*?)^\}$", re.MULTILINE | re.DOTALL
)
_LOOP = re.compile(r"\b(?:for|while) \(")


@dataclass(frozen=True)
class Kernel:
    name: str
    source: Path
    is_nest: bool

    def owns(self, function: str) -> bool:
        return function == self.name or function.startswith(f"{self.name}_")


class Suite:
    def __init__(self, folder: Path, groups: Mapping[str, Collection[str]]) -> None:
        """Besides `groups`, each file is a group, and so are `all`, `single` and `nests`."""
        self.cases = folder / "cases.c"
        self.kernels = [kernel for source in sorted(folder.glob("kernels/*.c")) for kernel in _kernels_in(source)]
        self.groups: dict[str, set[str]] = {name: set(members) for name, members in groups.items()}
        for kernel in self.kernels:
            for group in ("all", "nests" if kernel.is_nest else "single", kernel.source.stem):
                self.groups.setdefault(group, set()).add(kernel.name)

    def select(self, words: Sequence[str]) -> list[Kernel]:
        """The kernels that the words name, singly or by group. Raises KeyError for a word that names none."""
        known = {kernel.name: {kernel.name} for kernel in self.kernels} | self.groups
        wanted = {name for word in words for name in known[word]}
        return [kernel for kernel in self.kernels if kernel.name in wanted]


def _kernels_in(source: Path) -> list[Kernel]:
    functions = _FUNCTION.finditer(source.read_text())
    return [Kernel(f["name"], source, len(_LOOP.findall(f["body"])) > 1) for f in functions if not f["static"]]


def excerpt(kernels: Sequence[Kernel]) -> str:
    """The kernels' common file with its other functions blanked out, so that line numbers hold."""

    def keep_or_blank(function: re.Match[str]) -> str:
        wanted = any(kernel.owns(function["name"]) for kernel in kernels)
        return function[0] if wanted else "\n" * function[0].count("\n")

    return _FUNCTION.sub(keep_or_blank, kernels[0].source.read_text())
