from collections.abc import Callable
from dataclasses import dataclass

from ..kernel import Kernel

Builder = Callable[[Kernel], None]
ANY_STEP = (1,) * 12 + (2, 3, 4)


@dataclass(frozen=True)
class Family:
    name: str
    build: Builder
    weight: float
    steps: tuple[int, ...]
    upward: bool  # The counter must rise.
    alone: bool  # Shares a loop with no other family.
    reassociate: bool  # Meant for --reassociate, and exact in any order.


FAMILIES: dict[str, Family] = {}


def family(
    weight: float = 1,
    *,
    steps: tuple[int, ...] = ANY_STEP,
    upward: bool = False,
    alone: bool = False,
    reassociate: bool = False,
) -> Callable[[Builder], Builder]:
    """Registers a function that adds statements to a kernel."""

    def register(build: Builder) -> Builder:
        FAMILIES[build.__name__] = Family(build.__name__, build, weight, steps, upward, alone, reassociate)
        return build

    return register
