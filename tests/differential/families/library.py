"""Functions of the C library, and floats that are promoted to double."""

import math

from .. import values as v
from ..expressions import ORDERINGS
from ..kernel import Kernel
from ..registry import family


def _real(k: Kernel, type: v.Type, special: bool = True) -> v.Value:
    return k.at(k.array(type, limits=None if special else (-16, 16)))


def _any_real(k: Kernel, type: v.Type) -> v.Value:
    return k.at(k.array(type, written=True, limits=(-math.inf, math.inf)))


@family(1.5)
def exact_functions(k: Kernel) -> None:
    type = k.rng.choice(v.REALS)
    x, f, form = _real(k, type), type.suffix, k.rng.randrange(6)
    if form < 2:
        scale = k.rng.choice(("", " * 0.125f", " * 1e6f", " * 4e14f"))  # Small, with ties, and already whole.
        k.add(f"{_any_real(k, type)} = {k.rng.choice(('round', 'rint', 'nearbyint', 'floor', 'ceil'))}{f}({x}{scale});")
    elif form == 2:
        k.add(f"{_any_real(k, type)} = copysign{f}({x}, {_real(k, type, False)});")
    elif form == 3:
        k.add(f"{_any_real(k, type)} = fma{f}({x}, {_real(k, type)}, {_real(k, type)});")
    elif form == 4:
        name = k.rng.choice(("lrint", "lround", "llrint"))
        k.add(k.assign(k.output(k.integer_type()), v.Value(f"{name}{f}({_real(k, type, False)})", v.I64, -16, 16)))
    else:
        k.add(f"{_any_real(k, type)} = {k.rng.choice(('isnan', 'isfinite'))}({x}) ? 1 : {x};")


@family(0.5)
def population(k: Kernel) -> None:
    word = k.load(k.integer_type())
    count = v.Value(f"__builtin_popcount{'l' * (word.type.bits == 64)}({word})", v.I32, 0, 64)
    k.add(k.assign(k.output(), k.expression(count, extra=k.rng.randint(0, 1))))


@family(6, needs="-fno-math-errno")
def inexact_functions(k: Kernel) -> None:
    """They run lane by lane, beside vector work."""
    type = k.rng.choice(v.REALS)
    x, name = _real(k, type), k.rng.choice(("exp", "log", "sin", "tanh", "pow", "fmod", "sqrt"))
    call = f"{name}{type.suffix}({x} * 0.3f{', 1.7f' * (name in ('pow', 'fmod'))})"
    k.add(f"{_any_real(k, type)} = {k.rng.choice((call, f'{x} > 12 ? {call} : {x} + 1'))};")


@family(1.5)
def promoted_floats(k: Kernel) -> None:
    x, y = _real(k, v.F32), _real(k, v.F32)
    constant, op = k.rng.choice(("0.5", "0.1", "2.0", "-8.0", "1e-40", "-8.0000001")), k.rng.choice("+-*/")
    forms = (
        f"{x} {op} {constant}",
        f"({x} {op} {constant}) + {y}",
        f"(double){x} {op} {y}",
        f"{x} {k.rng.choice((*ORDERINGS, '=='))} {constant} ? {y} : 0.25",
        f"{k.rng.choice(('fabs', 'floor', 'round'))}({x}) {op} {constant}",
        f"{x} * 0.0f + {constant}f {k.rng.choice(ORDERINGS)} {constant} ? {y} : 0.25",  # The nearest float.
        f"sqrt(fabs({x}))",
    )
    k.add(f"{_any_real(k, v.F32)} = {k.rng.choice(forms)};")
