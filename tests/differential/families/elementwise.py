"""Independent iterations: operators, conversions, and the ways that a body can be spelled."""

from dataclasses import replace
from random import Random

from .. import values as v
from ..expressions import absolute, combine, fit, threshold
from ..kernel import Kernel
from ..registry import family


@family(4)
def arithmetic(k: Kernel) -> None:
    place = k.output()
    given = [place] if k.rng.random() < 0.3 else []
    k.add(k.assign(place, k.expression(*given, extra=3, rich=True)))


@family(2)
def conversion(k: Kernel) -> None:
    types = (*v.INTEGERS, v.CHAR, v.BOOL, *(v.REALS * 3 if any(type.real for type in k.types) else ()))
    value = v.cast(k.load(k.rng.choice(types)), k.rng.choice(types))
    k.add(k.assign(k.output(k.rng.choice(types)), k.expression(value, extra=k.rng.randint(0, 1))))


@family(3)
def narrow(k: Kernel) -> None:
    """The shapes that have saturating, averaging and multiply-add instructions."""
    type = k.rng.choice((v.U8, v.U8, v.I8, v.I16, v.I16, v.U16))
    a, b = k.load(type), k.load(type)
    form = k.rng.choice((0, 0, 0, 1, 2, 3, 3, 4))
    if form == 0:
        line, total = k.temporary(v.arithmetic(a, k.rng.choice("++--*"), b))
        # Sometimes the limits are one off those of the instruction.
        low, high = type.low + (k.rng.random() < 0.1), type.high - (k.rng.random() < 0.1)
        clamped = f"{total} < {low} ? {low} : {total} > {high} ? {high} : {total}"
        clamped = clamped if total.type.signed else f"{total} > {high} ? {high} : {total}"
        k.add(line, f"{k.output(type)} = {clamped};")
    elif form == 1:
        k.add(f"{k.output(type)} = ({a} + {b} + 1) >> 1;")
    elif form == 2:
        k.add(k.assign(k.output(type), absolute(v.arithmetic(a, "-", b))))
    elif form == 3:
        k.add(k.assign(k.output(type), v.shift_right(v.arithmetic(a, "*", b), k.rng.choice((type.bits, 16, 7)))))
    else:
        x, y = k.source(type), k.source(type)
        even, odd = (v.arithmetic(k.at(x, j, 2), "*", k.at(y, j, 2)) for j in (0, 1))
        k.add(k.assign(k.output(v.U32), v.arithmetic(even, "+", odd)))


@family()
def temporaries(k: Kernel) -> None:
    line, shared = k.temporary(k.expression(rich=True))
    k.add(line, *(k.assign(k.output(), k.expression(shared)) for _ in range(2)))


def _formals(actuals: list[v.Value], pattern: str) -> list[v.Value]:
    return [replace(actual, text=pattern.format(name)) for actual, name in zip(actuals, "xy", strict=True)]


@family()
def macro(k: Kernel) -> None:
    actuals = [k.load(), k.operand()]
    name, scale = (k.fresh(f"{k.name.upper()}_{stem}") for stem in ("MIX", "SCALE"))
    factor = v.constant(k.rng.randint(2, 9))
    x, y = _formals(actuals, "({})")
    body = combine(k.rng, [combine(k.rng, [x, y], rich=True), v.arithmetic(x, "*", replace(factor, text=scale)), y])
    k.helpers += [f"#define {scale} {factor}", f"#define {name}(x, y) {body}"]
    k.add(k.assign(k.output(), replace(body, text=f"{name}({actuals[0].bare}, {actuals[1].bare})")))


@family(1.5)
def helper(k: Kernel) -> None:
    a, b = actuals = [k.load(), k.load()]
    name, place = k.fresh(f"{k.name}_helper"), k.output()
    if k.rng.random() < 0.3:
        k.helpers.append(f"struct {name} {{ {a.type.name} x; {b.type.name} y; }};")
        formals, signature = _formals(actuals, "p.{}"), f"struct {name} p"
        call = f"{name}((struct {name}){{{a}, {b}}})"
    else:
        formals, signature = _formals(actuals, "{}"), f"{a.type.name} x, {b.type.name} y"
        call = f"{name}({a.bare}, {b.bare})"
    lines = [
        f"    if ({threshold(k.rng, formal)}) return {fit(k.rng, combine(k.rng, formals), place).bare};"
        for formal in formals[: k.rng.randint(0, 2)]
    ]
    last = combine(k.rng, [combine(k.rng, formals, rich=True), *formals])
    lines.append(f"    return {fit(k.rng, last, place).bare};")
    k.helpers.append("\n".join([f"static inline {place.type.name} {name}({signature})", "{", *lines, "}"]))
    k.add(f"{place.bare} = {call};")


@family(1.5)
def struct_members(k: Kernel) -> None:
    def members(written: bool) -> list[v.Value]:
        count = k.rng.randint(2, 4)
        array = k.array(written=written, fields=count)
        k.index(array, "i", spans=(f"{count} * i", f"{count} * i + {count - 1}"))
        return [array.value(f"{array.text}[i].f{j}") for j in k.rng.sample(range(count), k.rng.randint(1, count))]

    read = members(False)
    for place in members(True) if k.rng.random() < 0.6 else [k.output()]:
        k.add(k.assign(place, k.expression(*k.rng.sample(read, min(len(read), 2)))))


@family(1.5)
def interleaved(k: Kernel) -> None:
    source, target = k.source(), k.array(written=True)
    reads, writes = k.rng.choice((1, 2, 3, 4, -1)), k.rng.choice((1, 2, 3, 4, -1))
    for offset in k.rng.sample(range(abs(writes)), k.rng.choice((abs(writes), k.rng.randint(1, abs(writes))))):
        given = [k.at(source, k.rng.randrange(abs(reads)), reads) for _ in range(k.rng.randint(1, 2))]
        k.add(k.assign(k.at(target, offset, writes), k.expression(*given)))


@family(steps=(2, 3, 4, 5), upward=True, alone=True)
def unrolled(k: Kernel) -> None:
    target, source, seed = k.array(written=True), k.source(), k.rng.random()
    ahead, counts = k.rng.choice((0, 1)), k.rng.random() < 0.3
    for j in range(k.loop.step):
        rng = Random(seed)  # The same choices for each copy.
        place = k.at(target, j)
        value = combine(
            rng, [k.at(target, j + ahead), k.at(source, j), *[v.arithmetic(k.counter, "+", v.constant(j))] * counts]
        )
        k.add(f"{place.bare} = {fit(rng, value, place).bare};")


@family()
def tiny_inner_loop(k: Kernel) -> None:
    count, source = k.rng.randint(2, 4), k.source()
    base = k.rng.choice(("i", f"{count} * i"))
    element = k.index(source, f"{base} + j", spans=(base, f"{base} + {count - 1}"))
    head = f"for (int j = 0; j < {count}; j++)"
    if k.rng.random() < 0.5:
        spans = (f"{count} * i", f"{count} * i + {count - 1}")
        place = k.index(k.array(written=True), f"{count} * i + j", spans=spans)
        k.add(f"{head} {k.assign(place, k.expression(element))}")
        return
    type = source.type if source.type.real else v.U64 if source.type.bits == 64 else v.U32
    total = v.result(k.fresh("t"), type, count * min(source.low, 0), count * source.high)
    summing = f"{head} {total} += {element};"
    if k.rng.random() < 0.2:
        summing = f"{{ int j = 0; do {total} += {element}; while (++j < {count}); }}"
    k.add(f"{type.name} {total} = 0;", summing, k.assign(k.output(), total))
