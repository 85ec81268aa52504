"""Subscripts that wrap, repeat or come from tables, and whole records."""

from .. import values as v
from ..expressions import ORDERINGS
from ..kernel import Kernel
from ..registry import family


@family(1.5, steps=(1,))
def wrapping_index(k: Kernel) -> None:
    """A narrow subscript, which is a line only until it wraps."""
    type, written = k.rng.choice((v.U8, v.U8, v.I8)), k.rng.random() < 0.3
    array, middle = k.array(written=written), " + 128" * type.signed
    if k.rng.random() < 0.5:
        position = k.state(type, local=True)
        index, last = f"{position}{middle}", f"{position}{k.rng.choice(('++', '++', '--', ' += 2'))};"
    else:
        index, last = f"({type.name})({k.parameter(v.U8)} {k.rng.choice('++-')} i){middle}", ""
    element = k.index(array, index, spans=("0", "255"))
    k.add(k.assign(element, k.expression()) if written else k.assign(k.output(), k.expression(element)), last)


@family()
def wrapping_counter(k: Kernel) -> None:
    """A second counter that passes the end of its type, as a value or in a condition."""
    type, wide = k.rng.choice(((v.U32, v.U64), (v.U32, v.I64), (v.U32, v.F64), (v.U16, v.I32), (v.I16, v.I32)))
    start = f"({type.name})({int(type.high)}u - {k.parameter(v.U8)})"
    counter = v.result(f"({type.name})({start} + (unsigned)i * {k.rng.choice((1, 1, 3))})", type, type.low, type.high)
    if k.rng.random() < 0.5:
        k.add(f"{k.at(k.array(wide, written=True, limits=(wide.low, wide.high)))} = {counter};")
    else:
        test = v.compare(counter, k.rng.choice(ORDERINGS), v.cast(k.parameter(v.U8), type))
        k.add(f"if ({test}) {k.assign(k.output(), k.expression())}")


@family(0.7, steps=(1,))
def repeated_load(k: Kernel) -> None:
    index = k.rng.choice(("i / 2", "i >> 1", "i / 4", "(i + 1) / 2", "i >> 3", "i / 3"))
    k.add(k.assign(k.output(), k.expression(k.index(k.source(), index))))


@family()
def lookup(k: Kernel) -> None:
    """The stores may reach the table."""
    place, mask = k.output(), k.rng.choice((255, 255, 15, 1023))
    key = k.load(v.U8 if mask == 255 else k.integer_type())
    index = key.bare if mask == 255 else f"{key} & {mask}"
    k.add(k.assign(place, k.index(k.source(place.type), index, spans=("0", str(mask)))))


@family(0.5)
def constant_table(k: Kernel) -> None:
    type, name, length = k.integer_type(), k.fresh(f"{k.name}_table"), k.rng.choice((2, 4, 16, 64))
    entries = ", ".join(str(k.rng.randrange(100)) for _ in range(length))
    k.helpers.append(f"static const {type.name} {name}[] = {{{entries}}};")
    mask = k.rng.choice((str(length - 1), f"(sizeof {name} / sizeof *{name} - 1)"))
    key = k.rng.choice((k.load(k.integer_type()), k.counter, v.constant(1)))
    k.add(k.assign(k.output(), k.expression(v.Value(f"{name}[{key} & {mask}]", type, 0, 99))))


@family(alone=True)
def records(k: Kernel) -> None:
    """Members that are updated alike, each with its own invariant."""
    count, type = k.rng.randint(2, 4), k.type()
    array = k.array(type, written=True, fields=count)
    k.index(array, "i", spans=(f"{count} * i", f"{count} * i + {count - 1}"))
    whole, seed = k.rng.random() < 0.3, k.rng.random()
    record = k.fresh("r") if whole else f"{array.text}[i]"
    op, lines = k.rng.choice("+-*"), []
    for j, invariant in enumerate([k.parameter(type) for _ in range(count)]):
        k.rng.seed(seed)  # The same choices for each member.
        member = array.value(f"{record}.f{j}")
        lines.append(k.assign(member, v.arithmetic(member, op, invariant)))
    if whole:
        lines = [f"struct {k.name}_{array.name} {record} = {array.text}[i];", *lines, f"{array.text}[i] = {record};"]
    k.add(*lines)
