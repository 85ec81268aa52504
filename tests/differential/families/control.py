"""Branches in the body."""

from .. import values as v
from ..expressions import ORDERINGS, quotient, threshold
from ..kernel import Kernel
from ..registry import family


def flag(k: Kernel, fill: str = "FLAGS") -> str:
    return k.at(k.array(k.rng.choice((v.I32, v.U8, v.BOOL, v.I16, v.I64)), limits=(0, 1), fill=fill)).text


def data_condition(k: Kernel) -> str:
    draw = k.rng.random()
    if draw < 0.3:
        return k.rng.choice(("{}", "{}", "!{}", "__builtin_expect({} != 0, 0)")).format(flag(k))
    if draw < 0.5:
        return v.compare(k.load(), k.rng.choice((*ORDERINGS, "==", "!=")), k.at(k.array()))
    return threshold(k.rng, k.load() if draw < 0.92 else k.parameter())


def counter_condition(k: Kernel) -> str:
    op = k.rng.choice(ORDERINGS)
    real = k.rng.choice(("0.5", "0.1", "0.3f", "1.7f"))
    forms = (
        f"i {op} t",
        f"i {op} {k.n} / 2",
        f"i + t {op} {k.n} - 1",
        f"2 * i + 1 {op} 3 * t",
        f"i {op} {k.rng.choice((1, 5, 16, 37))}",
        f"i {k.rng.choice(('==', '!='))} {k.rng.choice(('t', '0', f'{k.n} - 1'))}",
        f"{real} * i {op} t",
        f"t - {real} * i {op} 2.5f",
        f"i / {real} {op} t",
        f"i % {k.rng.randint(2, 4)} == 0",
    )
    return k.rng.choice(forms)


def condition(k: Kernel, on_counter: float = 0.2) -> str:
    def simple() -> str:
        return counter_condition(k) if k.rng.random() < on_counter else data_condition(k)

    form = k.rng.choice(("{}",) * 6 + ("{} && {}", "{} || {}", "!({})", "({} || {}) && {}"))
    return form.format(*(simple() for _ in range(form.count("{}"))))


def _update(k: Kernel, places: list[v.Value]) -> str:
    place = k.rng.choice(places)
    given = [k.rng.choice(places)] if k.rng.random() < 0.4 else []
    return k.assign(place, k.expression(*given, rich=k.rng.random() < 0.2))


def _branch(k: Kernel, places: list[v.Value], depth: int, on_counter: float) -> list[str]:
    def arm() -> list[str]:
        inner = _branch(k, places, depth - 1, on_counter) if depth and k.rng.random() < 0.3 else []
        return [_update(k, places), *inner] if k.rng.random() < 0.5 else [*inner, _update(k, places)]

    lines = [f"if ({condition(k, on_counter)}) {{", *arm()]
    if k.rng.random() < 0.3:
        lines += [f"}} else if ({condition(k, on_counter)}) {{", *arm()]
    if k.rng.random() < 0.5:
        lines += ["} else {", *arm()]
    return [*lines, "}"]


def _places(k: Kernel) -> list[v.Value]:
    return [k.output() for _ in range(k.rng.randint(1, 2))]


@family(4)
def branches(k: Kernel) -> None:
    k.add(*_branch(k, _places(k), 2, 0.15))


@family(3)
def counter_branches(k: Kernel) -> None:
    k.add(*_branch(k, _places(k), 1, 0.9))


@family(1.5)
def ternary(k: Kernel) -> None:
    k.add(k.assign(k.output(), v.select(f"({condition(k, 0.4)})", k.expression(), k.operand())))


@family()
def skip(k: Kernel) -> None:
    places = _places(k)
    k.add(_update(k, places))
    if k.loop.spelling.last or k.rng.random() < 0.4:
        label = k.fresh("over")
        k.add(f"if ({condition(k)}) goto {label};", _update(k, places), f"{label}:;")
    else:
        k.add(f"if ({condition(k)}) continue;")
    k.add(_update(k, places))


@family(0.7)
def goto_diamond(k: Kernel) -> None:
    places, other, join = _places(k), k.fresh("other"), k.fresh("join")
    first, second, last = (_update(k, places) for _ in range(3))
    k.add(f"if ({condition(k)}) goto {other};", first, f"goto {join};", f"{other}:", second, f"{join}:", last)


@family()
def switch(k: Kernel) -> None:
    places = _places(k)
    labels = [f"case {j}:" for j in k.rng.sample(range(4), k.rng.randint(2, 3))] + ["default:"][: k.rng.randint(0, 1)]
    k.rng.shuffle(labels)
    lines = [f"switch ({k.load(k.integer_type())} & 3) {{"]
    for label in labels:
        falls = label != labels[-1] and k.rng.random() < 0.25
        lines += [label, _update(k, places), "/* fall through */" if falls else "break;"]
    k.add(*lines, "}")


@family(4)
def guarded_access(k: Kernel) -> None:
    """Arrays that exist only where the condition holds."""
    test, when = k.rng.choice((("i < t", "i < t"), ("i >= t", "i >= t"), *[(None, "i < t")] * 4))
    test = test or flag(k, "PREFIX")
    read = k.at(k.array(), when=when)
    if k.rng.random() < 0.7:
        k.add(f"if ({test}) {k.assign(k.at(k.array(written=True), when=when), k.expression(read))}")
    else:
        k.add(k.assign(k.output(), v.select(test, read, k.operand())))


@family(2.5)
def guarded_cell(k: Kernel) -> None:
    """A fixed address that exists only if the condition ever holds."""
    written, members = k.rng.random() < 0.3, k.rng.choice((0, 0, 3))
    array = k.array(written=written, fields=members)
    cell = k.index(array, "0", spans=("0", str(max(members - 1, 0))), when="i < t")
    cell = array.value(f"{array.text}->f{k.rng.randrange(members)}") if members else cell
    place = k.output()
    lines = [f"if ({'i < t' if k.rng.random() < 0.25 else flag(k, 'PREFIX')}) {{"]
    lines.append(k.assign(cell, k.expression(cell)) if written else k.assign(place, k.expression(cell)))
    if k.rng.random() < 0.6:
        lines += ["} else {", k.assign(place, k.rng.choice((v.Value("opaque((int)i)", v.I32, 0, 99), k.operand())))]
    k.add(*lines, "}")


@family()
def guarded_division(k: Kernel) -> None:
    guard, value = quotient(k.rng, k.load(k.integer_type()), k.load(k.integer_type()))
    k.add(f"if ({guard}) {k.assign(k.output(), value)}")


@family()
def rare_arm(k: Kernel) -> None:
    place = k.output()
    test = flag(k) if k.rng.random() < 0.5 else threshold(k.rng, k.load(), 0.02)
    if k.rng.random() < 0.5:
        arm = [k.assign(place, v.Value("opaque((int)i)", v.I32, 0, 99))]
    else:
        arm = [f"for (int j = 0; j < ({k.load(v.U8)} & 7); j++) {{", _update(k, [place]), "}"]
    k.add(k.assign(place, k.expression(extra=2)))
    k.add(f"if ({test}) {{", *arm, "}")
