"""The types and macros that generated code uses, written once in front of the first rewritten function."""

from dataclasses import dataclass, field
from textwrap import wrap

from polyvec.emit.functions import FUNCTIONS
from polyvec.ir.types import C_NAMES, Type
from polyvec.machine.targets import Machine

# Vector code for a small array is dead, and may copy a variable that has no value yet; compilers cannot tell.
_SILENCED = (
    "pragmas", "unknown-warning-option", "unknown-pragmas", "uninitialized", "maybe-uninitialized", "array-bounds",
    "stringop-overflow", "stringop-overread", "aggressive-loop-optimizations", "type-limits", "tautological-compare",
    "address", "cast-qual", "cast-align", "float-equal", "conversion", "sign-conversion", "strict-aliasing",
    "declaration-after-statement", "static-in-inline", "sign-compare",
)  # fmt: skip

# "@" stands for the prefix. A pair is a definition for GNU C and one for ISO C11.
_MACROS: dict[str, str | tuple[str, str]] = {
    "IS": (
        "(x, T) __extension__ _Generic((x), T: 1, default: 0)",
        "(x, T) _Generic((x), T: 1, default: 0)",
    ),
    "OFFSET": ("(s, m) ((long)__builtin_offsetof(__typeof__(s), m))", "(s, m) ((char *)&(s).m - (char *)&(s))"),
    "QUOTE": "(x) #x",
    "EXPANDS": ("(x, text) (__builtin_strcmp(@QUOTE(x), text) == 0)", "(x, text) ((strcmp)(@QUOTE(x), text) == 0)"),
    "BEGIN": (
        " \\\n    ".join(
            [
                ' _Pragma("GCC diagnostic push")',
                *wrap(" ".join(f'@QUIET("-W{w}")' for w in _SILENCED), 110, break_on_hyphens=False),
            ]
        ),
        "",
    ),
    "QUIET": "(warning) @PRAGMA(GCC diagnostic ignored warning)",
    "PRAGMA": "(x) _Pragma(#x)",
    "END": (' _Pragma("GCC diagnostic pop")', ""),
    "LIKELY": ("(x) __builtin_expect(!!(x), 1)", "(x) (x)"),
    "UNLIKELY": ("(x) __builtin_expect(!!(x), 0)", "(x) (x)"),
    "MIN": "(x, y) ((x) < (y) ? (x) : (y))",
    "MAX": "(x, y) ((x) > (y) ? (x) : (y))",
    "ABS": "(T, U, x) ((T)((x) < 0 ? 0 - (U)(x) : (U)(x)))",
    "MATH": ("(f) __builtin_##f", "(f) f"),
    "INFINITY": (" __builtin_inf()", " (1e300 * 1e300)"),
    "NAN": (' __builtin_nan("")', " (1e300 * 1e300 * 0)"),
    "BITS": (
        "(To, From, x) (__extension__ (union { From @from; To @to; }){x}.@to)",
        "(To, From, x) ((union { From @from; To @to; }){x}.@to)",
    ),
    "AT": "(T, address) (*(T##_unaligned *)(address))",
    "OPAQUE": (
        '(address) __extension__ ({ void *@p = address; __asm__("" : "+r"(@p)); @p; })',
        "(address) (void *volatile){address}",
    ),
    "KEEP": '(x) __extension__ ({ __typeof__(x) @p = x; __asm__("" : "+v"(@p)); @p; })',
    "IN_ORDER": '() __asm__("" ::: "memory")',
    "DOMAIN_ERROR": (
        "() __extension__ ({ volatile double @p = -1; @p = __builtin_sqrt(@p); })",
        "() (void)sqrt((volatile double){-1})",
    ),
    **{name: f" @@{name.lower()}" for name in FUNCTIONS},
    **{f"ALL{lanes}": f"(T, x) (__extension__ (T){{{', '.join('x' * lanes)}}})" for lanes in (2, 4, 8, 16, 32, 64)},
}
_NEEDS = {"EXPANDS": ["QUOTE"], "BEGIN": ["QUIET", "PRAGMA"]}
_SANITIZERS = """\
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__ || defined __SANITIZE_HWADDRESS__
#define @SANITIZED
#elif defined __has_feature
#if __has_feature(address_sanitizer) || __has_feature(memory_sanitizer) || __has_feature(thread_sanitizer) || \\
    __has_feature(hwaddress_sanitizer)
#define @SANITIZED
#endif
#endif"""
# The x86 headers would otherwise bring in <stdlib.h>, whose names the file may use for itself.
_ALLOCATOR_GUARDS = ("_MM_MALLOC_H_INCLUDED", "__MM_MALLOC_H")


@dataclass
class Prelude:
    """Collects what the printer uses."""

    prefix: str
    machine: Machine
    portable: bool
    macros: set[str] = field(default_factory=set)
    types: dict[Type, bool] = field(default_factory=dict)  # Whether memory is accessed through the type.
    declarations: dict[str, None] = field(default_factory=dict)
    counters: list[str] = field(default_factory=list)
    uses_header: bool = False
    tests_sanitizers: bool = False

    def macro(self, name: str) -> str:
        self.macros |= {name, *_NEEDS.get(name, ())}
        return self.prefix.upper() + name

    def type_name(self, type: Type, in_memory: bool = False) -> str:
        self.types[type] = self.types.get(type, False) or in_memory
        return f"{self.prefix}{type}"

    def lines(self, file_has_allocator: bool) -> list[str]:
        if self.portable:
            ready = "defined __LP64__ && (defined __GNUC__ || __STDC_VERSION__ >= 201112L)"
        else:
            needed = ("__LP64__", *self.machine.macros, *["__FMA__"] * self.machine.fma)
            ready = " && ".join(["(defined __clang__ || __GNUC__ >= 12)", *(f"defined {macro}" for macro in needed)])
        lines = ["/* polyvec: without these features, the original loops run. */", f"#if {ready}", "#define @READY"]
        if self.uses_header:
            guards = () if file_has_allocator or self.machine.name == "neon" else _ALLOCATOR_GUARDS
            lines += [*(f"#define {guard}" for guard in guards), f"#include <{self.machine.header}>"]
            # The test is for -Wunused-macros.
            lines += [line for guard in guards for line in (f"#ifdef {guard}", f"#undef {guard}", "#endif")]
        if self.portable:  # Clang places this warning at the function's name, outside the loop's own pragmas.
            lines += ["#ifdef __clang__", '#pragma clang diagnostic ignored "-Wpass-failed"', "#endif"]
        lines += self._typedefs() + self._definitions() + [_SANITIZERS] * self.tests_sanitizers
        lines += [text for name, text in FUNCTIONS.items() if name in self.macros]
        text = (
            "\n".join(lines)
            .replace("@@", self.prefix)
            .replace("@from", self.prefix + "from")
            .replace("@to", self.prefix + "to")
            .replace("@p", self.prefix + "p")
        )
        return [*text.replace("@", self.prefix.upper()).split("\n"), *self.declarations, *self.counters, "#endif"]

    def _typedefs(self) -> list[str]:
        lines = []
        for type, in_memory in sorted(self.types.items()):
            name, element = f"{self.prefix}{type}", C_NAMES[type.element]
            size = [f"__vector_size__({type.bytes})"] * (type.lanes > 1)
            lines += [f"typedef {element} {name} __attribute__(({size[0]}));"] if size else []
            if in_memory:
                attributes = ", ".join([*size, "__aligned__(1)", "__may_alias__"])
                lines.append(f"typedef {element} {name}_unaligned __attribute__(({attributes}));")
        return lines

    def _definitions(self) -> list[str]:
        used = {name: body for name, body in _MACROS.items() if name in self.macros}
        common = [f"#define @{name}{body}" for name, body in used.items() if isinstance(body, str)]
        gnu, iso = (
            [f"#define @{name}{body[at]}" for name, body in used.items() if isinstance(body, tuple)] for at in (0, 1)
        )
        if not self.portable:
            return common + gnu
        iso += ["int (strcmp)(const char *, const char *);"] * ("EXPANDS" in used)
        return [*common, "#ifdef __GNUC__", *gnu, "#else", *iso, "#endif"]
