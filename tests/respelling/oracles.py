"""Each check takes a seed, and fails with an assertion."""

import re
import subprocess
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from random import Random

from polyvec import InputError, Options
from polyvec.commands.rewrite import Result, rewrite_file
from polyvec.frontend.compiler import Compiler
from polyvec.frontend.syntax import Syntax
from polyvec.frontend.text import END_MARK, LOOP_MARK, SourceText
from polyvec.frontend.unit import Unit
from polyvec.ir.source import INTERNAL_ERROR, Refusal

from .generate import program, soup

# What a random gap can do to a loop.
_FAIR_REASONS = re.compile("a directive|cannot be expanded outside it")


def check_any_bytes(seed: int) -> None:
    """Nothing but a refusal comes of them."""
    text = soup(Random(seed))
    source = SourceText(Path("soup.c"), text)
    assert all(a.start < a.end <= b.start for a, b in pairwise(source.tokens)), text
    assert all(token.end <= len(text) for token in source.tokens), text
    assert re.sub(rf" (?:{END_MARK}\d+|{LOOP_MARK}\d+ __LINE__) ", "", source.marked()) == source.with_insertions([])
    source.groups_around(len(text) // 2)
    unit = Unit(source.marked())
    for chunk in unit.chunks:
        syntax = Syntax(unit, chunk, lambda name: name == "x")
        with suppress(Refusal):
            _ = syntax.declarable, syntax.tree, syntax.address_taken


def _code(preprocessed: str) -> str:
    return re.sub(rf"(?m)^#.*|{END_MARK}\d+|{LOOP_MARK}\d+\s+(?:#.*\s+)*\d+|\s", "", preprocessed)


def _assert_marks_change_nothing(source: SourceText, plain: str, compiler: Compiler) -> None:
    assert _code(compiler.preprocess(source.marked(), source.path)) == _code(plain), source.text


def check_marks(seed: int, cc: str) -> bool:
    """False if the soup does not preprocess."""
    source, compiler = SourceText(Path("soup.c"), soup(Random(seed))), Compiler(cc)
    try:
        plain = compiler.preprocess(source.with_insertions([]), source.path)
    except InputError:
        return False
    _assert_marks_change_nothing(source, plain, compiler)
    return True


def _prints(path: Path, cc: str, *flags: str) -> bytes:
    subprocess.run([cc, "-w", *flags, path, "-o", path.with_suffix("")], check=True)
    return subprocess.run([path.with_suffix("")], capture_output=True, check=True, timeout=20).stdout


def _assert_only_loops_change(result: Result) -> None:
    """Outside them, there are only insertions that start a line or a directive."""
    extents = [planned.loop.extent for planned in result.planned.values()]
    for start, end, text in result.edits:
        if not any(extent.start <= start <= end <= extent.end for extent in extents):
            assert start == end and text.startswith(("#", "/*", "\r", "\n")), text


def check_program(seed: int, cc: str, folder: Path) -> int:
    """The number of loops that were rewritten."""
    random = Random(seed)
    text, loops = program(random)
    original, rewritten = folder / "in.c", folder / "out.c"
    original.write_text(text, "latin-1", newline="")
    if subprocess.run([cc, "-w", "-fsyntax-only", original], capture_output=True).returncode:
        return 0  # Compilers differ on a few spellings, such as a splice that a lone CR follows.
    source, compiler = SourceText.read(original), Compiler(cc)
    _assert_marks_change_nothing(source, compiler.preprocess(source.with_insertions([]), original), compiler)
    result = rewrite_file(original, Options(["-O2"], cc, force=True, expand=seed % 4 == 3))
    reasons = [loop.reason for loop in result.loops if not loop.rewritten]
    assert not any(INTERNAL_ERROR in reason for reason in reasons), reasons
    assert len(result.planned) + sum(bool(_FAIR_REASONS.search(reason)) for reason in reasons) >= loops, reasons
    _assert_only_loops_change(result)
    rewritten.write_bytes(result.output)
    flags = random.choice([[], ["-DSCALE=9"], ["-DGAIN=2"], ["-DABSENT"]]) if seed % 4 != 3 else []
    assert not result.planned or _prints(rewritten, cc, *flags) == _prints(original, cc, *flags)
    return len(result.planned)
