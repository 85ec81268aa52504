"""Dependences between iterations, through memory and through scalars."""

from .. import values as v
from ..kernel import Kernel
from ..registry import family


@family(7)
def cycle(k: Kernel) -> None:
    """Statements over shared arrays, mostly with the anti and output dependences that renaming can break."""
    rng, type = k.rng, k.type()
    arrays = [k.array(type, written=True) for _ in range(rng.randint(1, 3))]
    stride = rng.choice((1,) * 7 + (2, 3, -1))
    forward = k.loop.direction * (1 if stride > 0 else -1)
    stores = [(rng.choice(arrays), rng.choice((0, 0, 0, 1, 1, 2))) for _ in range(rng.randint(2, 4))]
    for position, (target, offset) in enumerate(stores):
        reads = []
        for array in rng.choices(arrays, k=rng.randint(1, 2)):
            # Reading behind a later store is a flow dependence that points backward.
            later = [ahead for other, ahead in stores[position:] if other is array]
            least = max(later) if later and rng.random() < 0.9 else -1
            reads.append(k.at(array, forward * (least + rng.choice((0, 0, 1, 1, 2))), stride))
        k.add(k.assign(k.at(target, forward * offset, stride), k.expression(*reads, type=type)))


@family(2)
def carried_scalar(k: Kernel) -> None:
    chain = [k.state() for _ in range(k.rng.randint(1, 3))]
    line, now = k.temporary(k.expression())
    moves = [k.assign(older, newer) for older, newer in zip(chain, [*chain[1:], now], strict=True)]
    k.add(line, k.assign(k.output(), k.expression(now, *chain, extra=0)), *moves)


@family(1.5)
def overwritten_store(k: Kernel) -> None:
    array = k.array(written=True)
    for offset in k.rng.sample(range(4), k.rng.randint(2, 3)):
        guard = f"if ({k.at(k.array(v.U8, fill='FLAGS'))}) " if k.rng.random() < 0.3 else ""
        k.add(guard + k.assign(k.at(array, offset), k.expression()))
    if k.rng.random() < 0.5:
        k.add(k.assign(k.output(), k.expression(k.at(array, k.rng.randrange(4)))))


@family()
def recurrence(k: Kernel) -> None:
    array = k.array(written=True)
    distance = k.rng.choice((1, 1, 2, 3, 4, 8, 16, 17))
    behind, ahead = (0, distance)[:: k.loop.direction]
    k.add(k.assign(k.at(array, ahead), k.expression(k.at(array, behind), k.load(), extra=0)))
    k.add(k.assign(k.output(), k.expression(extra=3, rich=True)))


@family()
def mixed_strides(k: Kernel) -> None:
    """References to one array that move at different speeds, and so meet once or a few times."""
    array = k.array(written=True)

    def element(strides: tuple[int, ...]) -> v.Value:
        return k.at(array, k.rng.choice((-2, -1, -1, 0, 0, 1, 2, 20)), k.rng.choice(strides))

    pairs = [(k.at(array), element((1, 1, 2))), (element((2, 2, 3, -1)), k.rng.choice((k.load(), element((1, 2)))))]
    for place, read in k.rng.sample(pairs, 2):
        k.add(k.assign(place, k.expression(read)))


@family(1.5)
def runtime_distance(k: Kernel) -> None:
    array = k.array(written=True)
    place, read = k.rng.sample([k.index(array, "i"), k.index(array, "i + d")], 2)
    k.add(k.assign(place, k.expression(read)))


@family()
def runtime_stride(k: Kernel) -> None:
    place = k.index(k.array(written=True), k.rng.choice(("i", "i * inc")))
    read = k.index(k.source(), "i * inc")
    k.add(k.assign(place, k.expression(read, *[place][: k.rng.randint(0, 1)])))


@family(1.5)
def crossing(k: Kernel) -> None:
    array = k.array(written=True)
    other = k.rng.choice((f"{k.n} - 1 - i", f"{k.n} - i", f"{k.n} / 2", "t", "0"))
    place, read = k.index(array, "i"), k.index(array, other)
    if "i" in other.split() and k.rng.random() < 0.3:
        place, read = read, place
    k.add(k.assign(place, k.expression(read)))


@family(upward=True)
def wrap_around(k: Kernel) -> None:
    source = k.source()
    chain = [k.state(v.I32, (0, 2), local=True) for _ in range(k.rng.randint(1, 2))]
    reads = [k.index(source, index.text, spans=("0", "2", "i")) for index in chain]
    moves = [f"{older} = {newer};" for older, newer in zip(chain, [*chain[1:], "(int)i"], strict=True)]
    k.add(k.assign(k.output(), k.expression(k.at(source), *reads, extra=0)), *moves)


@family(1.5, steps=(1,), upward=True)
def induction(k: Kernel) -> None:
    """A second counter, stepped once or twice in each iteration."""
    index = k.state(k.rng.choice((v.I32, v.I64, v.U32)), (0, 3), local=True)
    steps = [k.rng.choice((1, 1, 2)) for _ in range(k.rng.randint(1, 2))]
    target, lines = k.array(written=True), []
    for step in steps:
        place = k.index(target, index.text, spans=("0", f"3 + {sum(steps)} * (i + 1 - {k.loop.first})"))
        given = [k.load(), v.Value(index.text, index.type, 0, 40000)][: k.rng.randint(1, 2)]
        pair = [k.assign(place, k.expression(*given)), f"{index} += {step};"]
        lines += pair[:: k.rng.choice((1, -1))]
    k.add(*lines)


def _indirect(k: Kernel, written: bool) -> v.Value:
    indices = k.array(k.rng.choice((v.I32, v.I32, v.U32, v.I64, v.U16)), fill="INDICES")
    return k.index(k.array(written=written), k.at(indices).bare, spans=("0", "n - 1"))


@family()
def gather(k: Kernel) -> None:
    guard = f"if ({k.at(k.array(v.I32, fill='FLAGS'))}) " if k.rng.random() < 0.3 else ""
    k.add(guard + k.assign(k.output(), k.expression(_indirect(k, False))))


@family(0.7)
def scatter(k: Kernel) -> None:
    place = _indirect(k, True)
    k.add(k.assign(place, k.expression(place) if k.rng.random() < 0.3 else k.expression()))
