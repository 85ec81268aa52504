"""Values accumulated over the whole loop."""

from dataclasses import replace

from .. import values as v
from ..expressions import ORDERINGS, absolute, fit
from ..kernel import MOST_TRIPS, Kernel
from ..registry import family
from .control import condition


def _sometimes(k: Kernel, statement: str, chance: float = 0.3) -> str:
    return f"if ({condition(k)}) {statement}" if k.rng.random() < chance else statement


def _term(k: Kernel) -> v.Value:
    type = k.integer_type()
    a, form = k.load(type), k.rng.randrange(5)
    if form < 2:
        return a
    b = k.load(type)
    if form == 2:
        return v.arithmetic(a, "*", b)
    return absolute(v.arithmetic(a, "-", b)) if form == 3 else k.expression(a, b, extra=0, rich=True)


def _accumulate(k: Kernel) -> tuple[str, v.Value]:
    """A statement that adds to a new total without overflow, and the total."""
    type, term = k.rng.choice((v.I32, v.I32, v.I64, v.U32, v.U64, v.U8, v.U16, v.I16)), _term(k)
    if type in (v.I32, v.I64):
        total, most = k.state(type, (-1000, 1000)), int(type.high) // (2 * MOST_TRIPS)
        term = term if term.within(-most, most) else fit(k.rng, term, replace(total, low=-most, high=most))
        total = replace(total, low=-most * MOST_TRIPS, high=most * MOST_TRIPS)
    else:
        total = k.state(type)
        if v.common(type, term.type).signed and term.size > 2**30:
            term = v.cast(term, type)
    form = k.rng.choice(("{0} += {1};", "{0} += {1};", "{0} -= {1};", "{0} = {1} + {0};"))
    return form.format(total, term), total


@family(3)
def integer_sum(k: Kernel) -> None:
    k.add(_sometimes(k, _accumulate(k)[0]))


@family(0.7)
def count(k: Kernel) -> None:
    total = k.state(k.rng.choice((v.I32, v.U64, v.U8)), (0, 9))
    k.add(k.rng.choice(("if ({1}) {0}++;", "{0} += ({1}) ? 1 : 0;")).format(total, condition(k)))


@family(0.7)
def product(k: Kernel) -> None:
    factor = k.load(k.integer_type())
    total = k.state(v.U64 if factor.type == v.I64 else k.rng.choice((v.U32, v.U64)))
    # Odd factors keep the product from reaching zero.
    k.add(_sometimes(k, f"{total} *= {factor} | 1;"))


@family()
def bit_reduction(k: Kernel) -> None:
    type = k.integer_type()
    total = k.state(type, (type.low, type.high))
    k.add(_sometimes(k, f"{total} {k.rng.choice('&|^^')}= {k.load(type)};"))


@family(3)
def extremum(k: Kernel) -> None:
    type = k.type()
    best, op = k.state(type), k.rng.choice(ORDERINGS)
    x = absolute(k.load(type)) if type.real and k.rng.random() < 0.3 else k.load(type)
    forms = (
        f"if ({x} {op} {best}) {best} = {x};",
        f"if ({best} {op} {x}) {best} = {x};",
        f"if (!({x} {op} {best})) {best} = {x};",
        f"{best} = {x} {op} {best} ? {x} : {best};",
        f"{best} = {best} {op} {x} ? {best} : {x};",
    )
    k.add(_sometimes(k, k.rng.choice(forms), 0.15))


@family(0.5)
def libm_extremum(k: Kernel) -> None:
    type = k.type()
    if not type.real:
        return extremum(k)
    best = _whole_total(k, type)  # Its zero may have either sign, as that of fmax(0.0, -0.0) is open.
    k.add(f"{best} = {k.rng.choice(('fmin', 'fmax'))}{type.suffix}({best}, {k.load(type)});")


@family(2)
def extremum_index(k: Kernel) -> None:
    type = k.type()
    best, x = k.state(type), k.load(type)
    x = absolute(x) if type.real and k.rng.random() < 0.3 else x
    where = k.state(k.rng.choice((v.I32, v.I64, v.U64)), (0, 9))
    updates = k.rng.sample([f"{best} = {x};", f"{where} = i;"], 2)
    k.add(f"if ({x} {k.rng.choice(ORDERINGS)} {best}) {{", *updates, "}")


@family(0.7, upward=True, alone=True)
def best_position(k: Kernel) -> None:
    source, best = k.array(), k.state(k.loop.type, (0, 0), local=True)
    held = k.index(source, best.text, spans=("0", "i"))
    k.add(f"if ({k.index(source, 'i')} {k.rng.choice(ORDERINGS)} {held}) {best} = i;")


@family(0.7)
def both_extrema(k: Kernel) -> None:
    type = k.type()
    x, low, high = k.load(type), k.state(type), k.state(type)
    k.add(" else ".join(k.rng.sample([f"if ({x} < {low}) {low} = {x};", f"if ({x} > {high}) {high} = {x};"], 2)))


@family()
def running_extremum(k: Kernel) -> None:
    """For int, also with a slope, as in dynamic programs."""
    type, op = k.rng.choice((k.type(), v.I32)), k.rng.choice("<>")
    sloped = type == v.I32 and k.rng.random() < 0.7
    limits = (-(2**30) - 2**26, 2**30 + 2**26) if sloped and k.rng.random() < 0.3 else (-1000, 1000) if sloped else None
    best, x = k.state(type, limits), k.at(k.array(type, limits=limits))
    slope = k.rng.choice((v.constant(1), k.parameter(v.I32, (-20000, 20000)))) if sloped else None
    earlier = f"({best} {k.rng.choice('+-')} {slope})" if slope else best
    place = k.at(k.array(type, written=True, limits=(type.low, type.high)))
    k.add(f"{best} = {x} {op} {earlier} ? {x} : {earlier};", f"{place.bare} = {best};")


@family(0.7, steps=(2, 4, 8), upward=True, alone=True)
def unrolled_checksum(k: Kernel) -> None:
    source, low, high = k.array(k.rng.choice((v.U8, v.U16, v.U32))), k.state(v.U32), k.state(v.U32)
    form = k.rng.choice(("{0} += {2}; {1} += {0};", "{0} = {0} * 33 + {2};", "{0} += {2};", "{0} ^= {2}; {1} += {2};"))
    order = list(range(k.loop.step))
    if k.rng.random() < 0.15:
        k.rng.shuffle(order)
    k.add(*(form.format(low, high, k.at(source, j)) for j in order))


@family(1.5)
def scan(k: Kernel) -> None:
    statement, total = _accumulate(k)
    k.add(*k.rng.sample([_sometimes(k, statement, 0.15), k.assign(k.output(total.type), total)], 2))


@family()
def linear_recurrence(k: Kernel) -> None:
    type = k.rng.choice((v.U32, v.U32, v.U64))
    x = k.state(type)
    factor = k.rng.choice((v.constant(31), v.constant(1664525), k.parameter(type), k.load(type)))
    k.add(f"{x} = {v.arithmetic(v.arithmetic(x, '*', factor), '+', k.load(k.integer_type())).bare};")
    if k.rng.random() < 0.6:
        k.add(k.assign(k.output(type), x))


@family(0.7)
def sum_of_sums(k: Kernel) -> None:
    type = k.rng.choice((v.U32, v.U32, v.U64, v.U16))
    low, high = k.state(type), k.state(type)
    k.add(*k.rng.sample([f"{low} += {k.load(k.rng.choice((v.U8, v.U16, type)))};", f"{high} += {low};"], 2))


def _whole(k: Kernel, type: v.Type, most: int, written: bool = False) -> v.Value:
    return k.at(k.array(type, written=written, limits=(-most, most), fill="WHOLE"))


def _whole_total(k: Kernel, type: v.Type) -> v.Value:
    total = k.state(type, (-9, 9))
    k.data[-1].fill = "WHOLE"
    return total


@family(12, needs="--reassociate")
def real_sum(k: Kernel) -> None:
    type = k.rng.choice(v.REALS)
    term = " * ".join(_whole(k, k.rng.choice((type, v.F32)), 20).text for _ in range(k.rng.randint(1, 2)))
    k.add(_sometimes(k, f"{_whole_total(k, type)} {k.rng.choice('++-')}= {term};"))


@family(12, needs="--reassociate")
def real_scan(k: Kernel) -> None:
    type = k.rng.choice(v.REALS)
    x = _whole_total(k, type)
    carried = k.rng.choice((f"{x}", f"{x}", f"-1.0{type.suffix} * {x}", f"{_whole(k, type, 1)} * {x}"))
    k.add(*k.rng.sample([f"{x} = {carried} + {_whole(k, type, 50)};", f"{_whole(k, type, 9, True)} = {x};"], 2))
