"""The meaning of C library functions and compiler builtins."""

import math
from functools import partial, reduce

from polyvec.frontend.ctype import DOUBLE, FLOAT, INT, LONG, CType, arithmetic
from polyvec.frontend.places import Value
from polyvec.ir.build import binary, bitcast, compare, const, convert, not_, select
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Semantics
from polyvec.ir.source import Refusal
from polyvec.ir.types import C_NAMES, U16, U32, U64

ENDS_PROGRAM = {"exit", "_Exit", "_exit", "abort", "longjmp", "trap", "unreachable", "__assert_fail"}

# By the number of arguments.
_EXACT = {
    "fabs": 1, "sqrt": 1, "floor": 1, "ceil": 1, "trunc": 1, "rint": 1, "nearbyint": 1, "round": 1, "fmin": 2,
    "fmax": 2, "copysign": 2, "fma": 3,
}  # fmt: skip
_SETS_ERRNO = {
    **dict.fromkeys(["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "erf", "cbrt"], 1),
    **dict.fromkeys(["exp", "exp2", "expm1", "log", "log2", "log10", "log1p"], 1),
    **dict.fromkeys(["pow", "atan2", "hypot", "fmod"], 2),
}
_ABSOLUTE = {"abs": INT, "labs": LONG, "llabs": arithmetic("long long")}
_POPULATION = {"popcount": U32, "popcountl": U64, "popcountll": U64}
_BYTE_SWAPS = {"bswap16": U16, "bswap32": U32, "__bswap_16": U16, "__bswap_32": U32}  # The last two are glibc's.
_CONSTANTS = {"inf": math.inf, "huge_val": math.inf, "nan": math.nan}
_TO_INTEGER = {"lrint": "rint", "llrint": "rint", "lround": "round", "llround": "round"}


def _family(name: str) -> tuple[str, CType]:
    stems = (*_EXACT, *_SETS_ERRNO, *_CONSTANTS, *_TO_INTEGER)
    return (name[:-1], FLOAT) if name.endswith("f") and name[:-1] in stems and name not in stems else (name, DOUBLE)


def library_constant(name: str) -> Value | None:
    stem, type = _family(name)
    return Value(const(_CONSTANTS[stem], type.scalar), type) if stem in _CONSTANTS else None


def is_library_function(name: str) -> bool:
    return _family(name)[0] in (
        *_EXACT,
        *_SETS_ERRNO,
        *_TO_INTEGER,
        *_ABSOLUTE,
        *_POPULATION,
        *_BYTE_SWAPS,
        "isnan",
        "isfinite",
    )


def library_call(name: str, arguments: list[Value], semantics: Semantics) -> tuple[Value, Expr | None]:
    """The result, and the condition under which the call sets errno, if it can."""
    stem, type = _family(name)
    if name in _ABSOLUTE:
        type = _ABSOLUTE[name]
        return Value(Expr("abs", type.scalar, (convert(arguments[0].expr, type.scalar),)), type), None
    if name in _POPULATION:
        word = convert(arguments[0].expr, _POPULATION[name])
        return Value(convert(Expr("call", word.type, (word,), "popcountl"), INT.scalar), INT), None
    if name in _BYTE_SWAPS:
        type = arithmetic(C_NAMES[_BYTE_SWAPS[name]])
        return Value(_byte_swapped(convert(arguments[0].expr, type.scalar)), type), None
    if name in ("isnan", "isfinite"):
        x = arguments[0].expr
        finite = compare("le", Expr("abs", x.type, (x,)), const(x.type.largest_finite, x.type))
        return Value(convert(_is_nan(x) if name == "isnan" else finite, INT.scalar), INT), None
    if stem in _SETS_ERRNO and semantics.math_errno:
        raise Refusal(f"it calls {name}, which may set errno (-fno-math-errno would allow it)")
    args = tuple(convert(argument.expr, type.scalar) for argument in arguments)
    if stem in _TO_INTEGER:
        return Value(convert(Expr("call", type.scalar, args, _TO_INTEGER[stem]), LONG.scalar), LONG), None
    failing = compare("lt", args[0], const(0, type.scalar)) if stem == "sqrt" and semantics.math_errno else None
    return Value(_meaning(stem, args, semantics), type), failing


def _byte_swapped(word: Expr) -> Expr:
    type, moved = word.type, []
    for start in range(0, type.bits, 8):
        end = type.bits - 8 - start
        shifted = binary("shl" if end > start else "shr", word, const(abs(end - start), type))
        moved.append(binary("and", shifted, const(255 << end, type)) if start and end else shifted)
    return reduce(partial(binary, "or"), moved)


def _is_nan(x: Expr) -> Expr:
    return compare("ne", x, x)


def _meaning(stem: str, args: tuple[Expr, ...], semantics: Semantics) -> Expr:
    type = args[0].type
    if stem == "fabs":
        return Expr("abs", type, args)
    if stem == "copysign":
        sign = const(1 << type.bits - 1, type.unsigned)
        magnitude, sign_source = (bitcast(arg, type.unsigned) for arg in args)
        return bitcast(binary("or", binary("and", magnitude, not_(sign)), binary("and", sign_source, sign)), type)
    if stem in ("fmin", "fmax") and not semantics.ordered_zeros:
        x, y = args
        return select(_is_nan(y), x, binary(stem[1:], x, y))
    return Expr("call", type, args, "rint" if stem == "nearbyint" else stem)
