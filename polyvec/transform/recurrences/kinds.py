"""How a recognized recurrence is described."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from polyvec.ir.expr import Expr
from polyvec.ir.loop import Carried, Need
from polyvec.ir.source import Site

Values: TypeAlias = tuple[Expr, ...]
# Joins the values of two lanes; the first is `distance` lanes before the second.
Combine: TypeAlias = Callable[[Values, Values, int], Values]

NAMES = {"add": "sum", "mul": "product", "min": "minimum", "max": "maximum", "and": "and", "or": "or", "xor": "xor"}


class Accumulator(NamedTuple):
    """Has one value in each lane. In `last` and `rest`, carried variables mean their values before the loop."""

    variable: Expr
    update: Expr
    last: Expr  # The starting value of the last lane.
    rest: Expr


@dataclass(frozen=True, eq=False)
class _Recurrence:
    name: str
    carried: tuple[Carried, ...]
    inputs: Values
    needs: Sequence[Need] = field(default=(), kw_only=True)  # For it to be exact.

    @property
    def site(self) -> Site:
        return max((carried.site for carried in self.carried), key=lambda site: site.order)


@dataclass(frozen=True, eq=False)
class Reduction(_Recurrence):
    """Only the final values matter. `finish` gets the accumulators, combined over all lanes, and the group's width."""

    accumulators: Callable[[int], Sequence[Accumulator]]
    combine: Combine
    finish: Callable[[Values, int], Values]
    op: str = ""  # Set if this is nothing but `op` over inputs[0], in any order.


@dataclass(frozen=True, eq=False)
class Scan(_Recurrence):
    """Every iteration's value matters. `apply` takes combined inputs and the value before them to the value after."""

    identity: Values
    combine: Combine
    apply: Callable[[Values, Expr], Expr]


@dataclass(frozen=True, eq=False)
class Cursor(_Recurrence):
    """Counts the inputs that are true, and is read only by packed addresses."""


Recurrence: TypeAlias = Reduction | Scan | Cursor
