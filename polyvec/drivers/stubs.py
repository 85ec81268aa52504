"""Defines what a file leaves undefined. Only harmless library functions stay real: made-up inputs must reach no I/O."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from polyvec.drivers.process import call
from polyvec.frontend.library import ENDS_PROGRAM, is_library_function
from polyvec.frontend.loops import Program
from polyvec.frontend.scope import Symbol
from polyvec.frontend.tokens import quoted

GAP = 256  # MARGIN in native/driver.h.
UNKNOWN_ARRAY, UNKNOWN_OBJECT = 1 << 22, 1 << 16  # Bytes.

_HARMLESS = re.compile(r"mem(cmp|chr)|strn?(len|cmp)|strr?chr|l?l?(abs|div)|ffsl?l?")
_HARMLESS_HEADER = re.compile(r"(math|mathcalls[\w-]*|complex|ctype|errno|intrin|omp)\.h$")
_MOVE = "void *@(void *to, void *from, unsigned long size)", "{ return __pv_move(to, from, size); }"
# In instrumented builds, these go through the driver. "@" stands for the name.
_WATCHED = {
    "memcpy": _MOVE,
    "memmove": _MOVE,
    "memset": ("void *@(void *to, int byte, unsigned long size)", "{ return __pv_set(to, byte, size); }"),
    "malloc": ("void *@(unsigned long size)", "{ return __pv_allocate(size, 0x55); }"),
    "calloc": ("void *@(unsigned long count, unsigned long size)", "{ return __pv_allocate(count * size, 0); }"),
    "free": ("void @(void *memory)", "{ __pv_release(memory); }"),
}
_HOOKS = re.compile(r"__pv_\w+|__[at]san_(unaligned_)?(read|write|load|store)\w+")


@dataclass(frozen=True)
class Entry:
    """A line of a symbol table."""

    name: str
    kind: str
    size: int
    section: str

    @property
    def is_undefined(self) -> bool:
        """A weak reference counts, since the C library may well define it."""
        return self.kind in ("U", "w", "v")


def symbol_table(path: Path) -> list[Entry]:
    lines = call("nm", "--format=sysv", path).decode("latin-1").splitlines()
    rows = ([cell.strip() for cell in line.split("|")] for line in lines if line.count("|") == 6)
    return [Entry(name, kind, int(size or "0", 16), section) for name, _, kind, _, size, _, section in rows]


def stub_text(program: Program, undefined: Sequence[str], instrumented: bool) -> str:
    """A function that is left out counts its calls and returns zero. A variable is zero until the driver sets it."""
    lines = ['#include "frame.h"', "struct zeros { long whole; double real; };"]
    for number, name in enumerate(undefined):
        if definition := _definition(program, name, instrumented):
            head, body = (part.replace("@", f"stub{number}") for part in definition)
            lines += [f"{head} __asm__({quoted(name)});", f"{head} {body}" * bool(body)]
    return "\n".join(lines)


def _definition(program: Program, name: str, instrumented: bool) -> tuple[str, str] | None:
    if watched := _WATCHED.get(re.sub(r"^__[at]san_", "", name)):
        return watched if instrumented else None
    if name.startswith("__ubsan_handle_"):
        kind = name.removeprefix("__ubsan_handle_").removesuffix("_abort").removesuffix("_v1")
        return "void @(void *data)", f'{{ __pv_undefined("{kind}", data); }}'
    if _HOOKS.fullmatch(name) or _HARMLESS.fullmatch(name) or is_library_function(name):
        return None
    if name.startswith(("__tsan_", "__asan_")):
        return "void @(void)", "{}"
    symbol = program.scope.lookup(name)
    if symbol and symbol.kind == "variable":
        return f"{'__thread ' * ('_Thread_local' in symbol.attributes)}_Alignas(64) char @[{_size(symbol)}]", ""
    if name in ENDS_PROGRAM or (symbol and "noreturn" in symbol.attributes):
        return "void @(void)", "{ __pv_never_returns(); }"
    if symbol and symbol.system and _HARMLESS_HEADER.search(program.unit.place(symbol.offset).file):
        return None
    if not symbol and not re.search(rf"\b{re.escape(name)}\b", program.unit.text) and name.startswith(_RUNTIMES):
        return None
    return "struct zeros @(void)", "{ __pv_frame.calls++; return (struct zeros){0, 0}; }"


# What compilers call of their own accord, and a math function that they make out of two.
_RUNTIMES = ("_", "GOMP_", "omp_", "sincos", "exp2", "exp10", "ldexp", "sqrt", "bcmp")


def _size(symbol: Symbol) -> int:
    return (symbol.type.layout or (UNKNOWN_ARRAY if symbol.type.kind == "array" else UNKNOWN_OBJECT,))[0] or 1


def gaps(entries: Sequence[Entry]) -> Iterator[str]:
    """Assembly that, with sections sorted by name, keeps objects apart, so that an overrun shows as one."""
    for section in dict.fromkeys(entry.section for entry in entries):
        if section.startswith((".bss.", ".data.", ".rodata.")) and not section.startswith(
            (".rodata.str", ".rodata.cst")
        ):
            yield f'.section "{section}"\n.zero {GAP}\n'
    yield '.section .note.GNU-stack,"",%progbits\n'
