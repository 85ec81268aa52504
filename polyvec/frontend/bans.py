"""What forbids polyvec to touch any loop of a file."""

import re
from collections.abc import Iterable
from pathlib import Path

from polyvec.frontend.compiler import Compiler
from polyvec.frontend.text import SourceText, system_name
from polyvec.frontend.unit import Chunk, Unit

_FILE_PRAGMAS = re.compile(r"FENV_ACCESS +ON|FENV_ROUND|GCC +(?:target|optimize)|clang +attribute|float_control")
_FILE_FLAGS = ("-fsingle-precision-constant", "-frounding-math", "-fsignaling-nans", "-ftrapv", "-fpack-struct")
_TESTS_EXCEPTIONS = re.compile(r"\bfe(?:testexcept|enableexcept|getexceptflag)\b")


def file_ban(source: SourceText, unit: Unit, compiler: Compiler, functions: Iterable[Chunk]) -> str:
    """The reason, or an empty string."""
    if found := next(filter(None, map(_FILE_PRAGMAS.search, unit.pragmas)), None):
        return f"the file uses #pragma {found[0]}"
    if flag := next((flag for flag in compiler.flags if flag.startswith(_FILE_FLAGS)), None):
        return f"{flag} changes C in a way that polyvec does not model"
    if any(_TESTS_EXCEPTIONS.search(unit.text, c.body or 0, c.end) for c in functions):
        return "the file tests floating-point exception flags, which vector code can raise differently"
    if source.has_trigraphs:
        return "the file uses trigraphs"
    own = source.path.resolve()
    if any(
        Path(system_name(name)).name == own.name and Path(system_name(name)).resolve() == own for name in unit.includes
    ):
        return "the file includes itself"
    if header := _misread_header(source, unit, compiler):
        return f"{header} hides a header of the same name from polyvec; `polyvec cc` reads the right one"
    return ""


def _misread_header(source: SourceText, unit: Unit, compiler: Compiler) -> str:
    """The copy that is read finds the file's folder by -iquote, which its headers' own includes search too."""
    path = source.path
    nested = {system_name(place.file) for place in unit.places if place.depth > 1 and not place.system}
    suspects = sorted(name for name in nested if name.startswith(f"{path.parent}/"))
    if not suspects or source.unexpanded or not path.is_file():
        return ""
    truth = Unit(compiler.run([], ["-E", str(path.absolute())]))
    real = {Path(system_name(name)).resolve() for name in truth.includes}
    return next((name for name in suspects if Path(name).resolve() not in real), "")
