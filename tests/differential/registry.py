"""The families of random code. Each belongs to one kind of kernel: loops, nests or intrinsics."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Builder = Callable[[Any], None]  # Adds code to a kernel of the family's kind.


@dataclass(frozen=True)
class Family:
    name: str
    kind: str
    build: Builder
    weight: float = 1
    needs: str = ""  # The option or compiler flag without which polyvec would refuse it.
    # For single loops:
    steps: tuple[int, ...] = (1,) * 12 + (2, 3, 4)
    upward: bool = False  # The counter must rise.
    alone: bool = False  # Shares a loop with no other family.


FAMILIES: dict[str, Family] = {}


def _decorator(kind: str, prefix: str) -> Callable[..., Callable[[Builder], Builder]]:
    def family(weight: float = 1, **details: Any) -> Callable[[Builder], Builder]:
        def register(build: Builder) -> Builder:
            name = prefix + build.__name__
            FAMILIES[name] = Family(name, kind, build, weight, **details)
            return build

        return register

    return family


family = _decorator("loops", "")
nest_family = _decorator("nests", "nest_")
intrinsics_family = _decorator("intrinsics", "intrinsics_")
