"""Flow, anti and output dependences between references, from isl."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import islpy as isl

from polyvec.ir.access import Access
from polyvec.ir.logic import exclusive
from polyvec.ir.loop import Region
from polyvec.polyhedral.aliasing import never_overlap
from polyvec.polyhedral.context import CONTEXT, within_budget


class Dependence(NamedTuple):
    source: Access
    sink: Access
    distance: int  # The least number of iterations from source to sink.
    uniform: bool  # The sink always touches the very bytes that the source did, at exactly this distance.

    @property
    def kind(self) -> str:
        return "anti" if not self.source.writes else "output" if self.sink.writes else "flow"


class Dependences(NamedTuple):
    known: list[Dependence]
    unchecked: list[tuple[Access, Access]]  # Pairs, in order of execution, that need a test at run time.


@lru_cache(maxsize=65536)
@within_budget()
def _least_distance(gap: int, source: tuple[int, int], sink: tuple[int, int], at_least: int) -> int | None:
    """Each reference is a stride and a size; the sink starts `gap` bytes after the source."""

    def touched(offset: int, stride: int, size: int) -> isl.Map:
        return isl.Map(f"{{ [k] -> [b] : k >= 0 and 0 <= b - ({offset}) - ({stride}k) < {size} }}", context=CONTEXT)

    meetings = touched(0, *source).apply_range(touched(gap, *sink).reverse())
    distances = meetings.deltas().intersect(isl.Set(f"{{ [d] : d >= {at_least} }}", context=CONTEXT))
    return None if distances.is_empty() else int(distances.dim_min_val(0).to_python())


def _from_isl(source: Access, sink: Access, may_coincide: bool) -> Iterator[Dependence]:
    gap = sink.offset - source.offset
    shapes = (source.stride, source.type.bytes), (sink.stride, sink.type.bytes)
    distance = _least_distance(gap, *shapes, 0 if may_coincide else 1)
    if distance is not None:
        uniform = shapes[0] == shapes[1] and abs(sink.stride) >= sink.type.bytes and gap + distance * sink.stride == 0
        yield Dependence(source, sink, distance, uniform)


def _between(first: Access, second: Access) -> list[Dependence] | None:
    """None if only a test at run time can tell."""
    may_coincide = not exclusive(first.guard, second.guard)
    if first.regular and second.regular:
        if first.origin is not second.origin:
            return None
        found = [*_from_isl(first, second, may_coincide), *_from_isl(second, first, False)]
        # References at different speeds that meet from both sides cross once, and the range can be split there.
        return None if first.stride != second.stride and len(found) == 2 else found
    compacts = {first.address.op, second.address.op} == {"strided", "packed"}
    if first.extent and second.extent and (first.base is not second.base or compacts):
        return None
    return [Dependence(first, second, 0 if may_coincide else 1, False), Dependence(second, first, 1, False)]


def dependences(accesses: Sequence[Access], region: Region) -> Dependences:
    """Between different references, which must be in order of execution."""
    result = Dependences([], [])
    for first, second in combinations(accesses, 2):
        if (first.writes or second.writes) and not never_overlap(first, second, region):
            found = _between(first, second)
            if found is None:
                result.unchecked.append((first, second))
            else:
                result.known.extend(found)
    return result
