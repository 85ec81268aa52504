"""The less common parts of C, and the habits of everyday code."""

import math

from .. import values as v
from ..expressions import fit, threshold
from ..kernel import Kernel
from ..registry import family
from .control import condition, flag


@family(1.5)
def named_values(k: Kernel) -> None:
    x, name = k.load(k.integer_type()), k.fresh(f"{k.name}_name")
    form = k.rng.randrange(6)
    if form == 0:
        k.helpers.append(f"enum {{ {name}_first = {k.rng.randrange(9)}, {name}_second, {name} = {name}_second * 3 }};")
    elif form == 1:
        k.helpers.append(
            f"static inline int {name}(int j) {{ static const int w[] = {{7, 9}}; return j & 1 ? w[0] : w[1]; }}"
        )
    text = (
        name,
        f"{name}((int){x})",
        k.rng.choice(("'a'", r"'\n'", r"('\xf0' >> 4 & 31)")),
        f"(int)sizeof({x.type.name}[3])",
        f"_Generic({x}, int: 3, short: 5, unsigned long: 7, default: 9)",
        f"({{ int low = {x} & 7; low * low; }})",
    )[form]
    k.add(k.assign(k.output(), k.expression(x, v.Value(text, v.I32, 0, 99), extra=0)))


@family()
def local_aggregate(k: Kernel) -> None:
    type, name = k.type(), k.fresh("t")
    a, b = k.load(type), k.load(type)
    line, members = k.rng.choice(
        (
            (f"{type.name} {name}[3] = {{{a}, {b}}};", ("[0]", "[1]", "[2]")),
            (f"struct {{ {type.name} x, y, z; }} {name} = {{.z = {a}, .x = {b}}};", (".x", ".y", ".z")),
            (f"struct {{ {type.name} x, y[2]; }} {name} = {{{a}, {{{b}}}}};", (".x", ".y[0]", ".y[1]")),
        )
    )
    parts = [v.Value(name + member, type, a.low, a.high) for member in members]
    k.add(line, k.assign(k.output(), k.expression(*parts, extra=0)))


@family()
def punning(k: Kernel) -> None:
    """Words that memcpy takes from bytes or floats, or puts into bytes."""
    type, name, form = k.rng.choice((v.U16, v.U32, v.U32, v.U64)), k.fresh("t"), k.rng.randrange(3)
    if form == 0:
        source = k.array(v.F64 if type == v.U64 else v.F32, limits=(-16, 16))
        source.alone, type = True, v.U64 if type == v.U64 else v.U32  # The payload of a stored NaN would show.
        start, size = k.index(source, "i"), type.bits // 8
    else:
        size = type.bits // 8
        step, array = k.rng.choice((size, size, size, 1, size + 1)), k.array(v.U8, written=form == 2)
        start = k.index(array, f"{step} * i", spans=(f"{step} * i", f"{step} * i + {size - 1}"))
    word = v.Value(name, type, type.low, type.high)
    if form == 2:
        value = fit(k.rng, k.expression(type=k.integer_type()), word)
        k.add(f"{type.name} {name} = {value.bare};", f"memcpy(&{start}, &{name}, sizeof {name});")
    else:
        k.add(f"{type.name} {name};", f"memcpy(&{name}, &{start}, {size});", k.assign(k.output(), k.expression(word)))


@family()
def byte_order(k: Kernel) -> None:
    """Bytes of a word that change places, and now and then some bits that do not fill a byte."""
    type = k.rng.choice((v.U16, v.U32, v.U32, v.U64))
    x, count, terms = v.cast(k.load(type), v.U64 if type == v.U64 else v.U32), type.bits // 8, []
    order = range(count)[::-1] if k.rng.random() < 0.4 else [k.rng.randrange(count) for _ in range(count)]
    for to, source in list(enumerate(order))[: 4 if k.rng.random() < 0.5 else count]:
        mask, distance = k.rng.choice((255,) * 12 + (127, 511)), 8 * source + (k.rng.random() < 0.04)
        terms.append(f"(({x} >> {distance} & {mask}) << {8 * to})")
    terms = [f"__builtin_bswap{type.bits}({x})"] if type != v.U64 and k.rng.random() < 0.2 else terms
    k.add(f"{k.output(type)} = {k.rng.choice((' | ', ' | ', ' + ', ' ^ ')).join(terms)};")


@family(1.5)
def range_test(k: Kernel) -> None:
    type = k.rng.choice((v.U8, v.I8, v.I16, v.U16, k.integer_type()))
    x, place = k.load(type), k.output(type)
    low, high = sorted(k.rng.randint(int(x.low) + 1, int(x.high) - 1) for _ in range(2))
    low, high = (v.constant(end, type) for end in (low, high))
    other = k.rng.choice((low, k.parameter(v.I32, (-300, 300)))) if type.bits < 32 else low
    tests = (f"{x} >= {low} && {x} <= {high}", f"{x} > {other} && {high} > {x}", f"{x} < {low} || {x} > {high}")
    changed = fit(k.rng, v.arithmetic(x, k.rng.choice("+-"), v.constant(32)), place)
    if k.rng.random() < 0.2:
        k.add(
            f"switch ({x}) {{", f"case {low} ... {high}: {place} = {changed}; break;", f"default: {place} = {x};", "}"
        )
    else:
        k.add(f"{place} = {k.rng.choice((*tests, f'{x} == {other}'))} ? {v.cast(changed, type)} : {x};")


@family()
def sticky_flag(k: Kernel) -> None:
    seen, test = k.state(k.rng.choice((v.I32, v.BOOL, v.U8)), (0, 1)), threshold(k.rng, k.load(), 0.02)
    forms = (
        "if ({1}) {0} = 1;",
        "{0} = {0} || {1};",
        "{0} |= {1};",
        "{0} = {0} && !({1});",
        "if (!{0} && {1}) {0} = 1;",
    )
    k.add(k.rng.choice(forms).format(seen, test))


@family(0.7)
def chosen_pointer(k: Kernel) -> None:
    type, name = k.type(), k.fresh("p")
    a, b = (k.index(k.source(type), "i") for _ in range(2))
    if k.rng.random() < 0.5:
        lines = [f"const {type.name} *{name} = {flag(k)} ? &{a} : NULL;", f"if ({name})"]
    else:
        lines = [f"const {type.name} *{name} = {condition(k)} ? &{a} : &{b};"]
    k.add(*lines[:-1], f"{lines[-1]} {k.assign(k.output(), v.Value(f'(*{name})', type, a.low, a.high))}")


@family(0.7)
def rare_update(k: Kernel) -> None:
    """A true recurrence that moves only where a condition holds."""
    real = any(type.real for type in k.types)
    total = k.state(v.F64, (-math.inf, math.inf)) if real else k.state(v.U32)
    update = f"{total} += {k.load(v.F32)} * 0.3f;" if real else f"{total} = ({total} >> 3 ^ {total}) + {k.load(v.U16)};"
    k.add(f"if ({threshold(k.rng, k.load(), k.rng.choice((0.02, 0.5)))}) {update}")
