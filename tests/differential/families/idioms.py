"""Held values, early exits, compaction and expansion."""

from .. import values as v
from ..expressions import threshold
from ..kernel import Kernel
from ..registry import family
from .control import condition, data_condition, flag


@family(1.5)
def last_value(k: Kernel) -> None:
    statement = k.assign(k.state(), k.counter if k.rng.random() < 0.3 else k.expression())
    k.add(f"if ({condition(k)}) {statement}" if k.rng.random() < 0.7 else statement)


@family()
def held_value(k: Kernel) -> None:
    held = k.state()
    update = f"if ({condition(k)}) {k.assign(held, k.expression())}"
    k.add(*k.rng.sample([update, k.assign(k.output(), k.expression(held))], 2))


def _exit(k: Kernel, test: str) -> None:
    """Leaves the loop when `test` holds, sometimes with stores before or after."""
    leave = k.rng.choice(("break;", "break;", "return (long)i + 1;", "goto done;"))
    k.counter_lives = True
    if k.rng.random() < 0.3 and not k.overshoot:
        k.add(k.assign(k.output(), k.expression()))
    if not k.loop.spelling.before or k.rng.random() < 0.3:
        k.add(f"if ({test}) {{", f"{k.state(v.I64, (-1, 0))} = i;", leave, "}")
    else:
        k.add(f"if ({test}) {leave}")
    if k.rng.random() < 0.4:
        k.add(k.assign(k.output(), k.expression()))


@family(2.5)
def early_exit(k: Kernel) -> None:
    draw = k.rng.random()
    _exit(k, flag(k) if draw < 0.5 else threshold(k.rng, k.load(), 0.02) if draw < 0.85 else condition(k))


@family(3.5, steps=(1,), upward=True, alone=True)
def sentinel_search(k: Kernel) -> None:
    """The stated bound lies beyond the data, which end in a zero."""
    k.overshoot = 0 if k.fixed_n else k.rng.choice((1, 100, 5000))
    element = k.at(k.array(fill="SENTINEL"))
    _exit(k, k.rng.choice((f"{element} == 0", f"!{element}")))


def _packed(k: Kernel) -> tuple[v.Value, tuple[str, ...]]:
    """A position that starts at zero, and the bounds of what it indexes."""
    position = k.state(k.rng.choice((v.I32, v.I32, v.U64, v.U32)), (0, 0), local=k.rng.random() < 0.8)
    return position, ("0", f"i - {k.loop.first}")


@family(2, upward=True)
def compaction(k: Kernel) -> None:
    position, spans = _packed(k)
    target = k.array(written=True)
    x = k.at(target) if k.rng.random() < 0.35 else k.load(target.type)
    test = threshold(k.rng, x) if k.rng.random() < 0.6 else flag(k)
    value = k.rng.choice((x, x, k.counter, k.expression(x)))
    if k.rng.random() < 0.5:
        place = k.index(target, f"{position}++", spans=spans)
        k.add(f"if ({test}) {k.assign(place, value)}")
    else:
        k.add(f"if ({test}) {{", k.assign(k.index(target, position.text, spans=spans), value), f"{position}++;", "}")


@family(upward=True)
def escaping(k: Kernel) -> None:
    """Compaction that stores up to two elements, or through a pointer that outlives the loop."""
    target, position = k.array(written=True), _packed(k)[0]
    x, test, last = k.load(target.type), data_condition(k), f"2 * (i - {k.loop.first}) + 1"
    place = k.index(target, f"{position}++", spans=("0", last))
    if k.rng.random() < 0.4:
        cursor = k.fresh("out")
        k.prologue.append(f"{target.type.name} *{cursor} = {target.text}; (void){cursor};")
        k.epilogue.append(f"{position} = {cursor} - {target.text};")
        place = target.value(f"(*{cursor}++)")
    forms = ("if ({0}) {1} = 1;\n{1} = {2};", "if ({0}) {1} = {2};", "if ({0}) {{ {1} = 1; {1} = {2}; }} else {1} = 0;")
    k.add(k.rng.choice(forms).format(test, place, x))


@family(upward=True)
def expansion(k: Kernel) -> None:
    position, spans = _packed(k)
    source = k.array()
    place = k.output(source.type)
    # With PREFIX flags the source ends before the loop does.
    test, when = (flag(k, "PREFIX"), "i < t") if k.rng.random() < 0.5 else (condition(k), "1")
    lines = [f"if ({test}) {place} = {k.index(source, f'{position}++', spans=spans, when=when)};"]
    k.add(*lines, *[f"else {place} = 0;"][: k.rng.randint(0, 1)])
