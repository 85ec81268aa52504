"""From a seed to kernels."""

from collections.abc import Sequence
from random import Random

from .configuration import Configuration
from .kernel import Function
from .kinds import KINDS
from .registry import FAMILIES, Family

MOST_BUFFERS = 64  # As in driver.h.
# A large kernel takes fifty times as long as a small one. So each is drawn again, up to one of these numbers of times,
# until it is small. Its first family stays, so that the families keep their weights.
DRAWS = (1, 3, 3, *[12] * 17)


def _kernel(
    name: str, rng: Random, first: Family, others: Sequence[Family], config: Configuration, draws: int
) -> Function:
    kind, drawn = KINDS[first.kind], []
    while not drawn or (len(drawn) < draws and kind.bulk(drawn[-1]) > 1):
        kernel = kind.make(name, rng, first, others, config)
        drawn += [kernel] * (0 < len(kernel.data) <= MOST_BUFFERS)
    return min(drawn, key=kind.bulk)


def generate(
    seed: int, count: int, families: Sequence[str], config: Configuration, large: bool = False
) -> list[Function]:
    """Each kernel has one of `families`, which are of one kind."""
    kind = FAMILIES[families[0]].kind
    usable = [f for f in FAMILIES.values() if f.kind == kind and f.needs in ("", *config.options, *config.extra)]
    wanted = [family for family in usable if family.name in families]
    kernels = []
    for number in range(count):
        rng = Random(f"{seed} {number}")
        (first,) = rng.choices(wanted, [family.weight for family in wanted])
        kernels.append(_kernel(f"k{number}", rng, first, usable, config, 1 if large else rng.choice(DRAWS)))
    return kernels
