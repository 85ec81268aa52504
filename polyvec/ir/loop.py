"""A loop as one flat iteration: guarded stores, exits and new values of scalars, over a shared expression graph.

Generated code runs only iterations in which no exit fires, from the first on, and then hands the state back to the
original loop. So the original is the remainder, the fallback, and the only code that ever leaves the loop.
"""

import math
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from polyvec.ir.build import FALSE, Rewriter
from polyvec.ir.expr import Expr, Search, uses, walk
from polyvec.ir.polynomial import varying
from polyvec.ir.source import Site
from polyvec.ir.stmt import Block, ExitKind, operands, statements

if TYPE_CHECKING:
    from polyvec.ir.access import Access, Apart


@dataclass(frozen=True)
class Semantics:
    """What the compiler flags allow and require."""

    reassociate: bool = False
    math_errno: bool = True
    strict_aliasing: bool = True
    signed_wrap: bool = False
    vector_math: bool = False  # Whether calls may go to the C library's less exact vector functions.
    fast_math: bool = False  # Whether the build must define __FAST_MATH__, under which zeros have no sign.
    ordered_zeros: bool = False  # Whether the C library's fmin and fmax put -0.0 below 0.0.


@dataclass(frozen=True)
class Region:
    """What the front end knows of one loop. The body is one iteration, from the loop's test to its step."""

    body: Block
    semantics: Semantics
    name: str  # Tells it from the file's other loops.
    parameters: frozenset[Expr] = frozenset()  # Pointers that still derive from the function's arguments.
    restricted: frozenset[Expr] = frozenset()  # Those of them that are declared restrict.
    dead_after: frozenset[Expr] = frozenset()  # Variables that nothing outside the loop mentions.
    initial: Mapping[Expr, Expr] = field(default_factory=dict)  # Likely values at the loop's start; never trusted.
    outer_counters: frozenset[Expr] = frozenset()  # Variables that enclosing loops step.
    outcome: tuple[Expr, ...] = ()  # For a function's body, which runs once: a flag that it has run, then any result.

    @cached_property
    def vector_bytes(self) -> int:
        """The size of the widest vector in the source, or 0."""
        nodes = walk(operand for statement in statements(self.body) for operand in operands(statement))
        return max((node.type.bytes for node in nodes if node.type.lanes > 1), default=0)


@dataclass(frozen=True, eq=False)
class Store:
    address: Expr
    value: Expr
    guard: Expr
    site: Site


@dataclass(frozen=True, eq=False)
class Exit:
    """Where the condition holds, the iteration is left to the original loop."""

    condition: Expr
    site: Site
    kind: ExitKind
    reason: str = ""
    at_loop: bool = False  # Whether it stands for an inner loop that was not written out.
    first_guarded: float = math.inf  # The order of the first access that lost its guard because this test is made.

    @property
    def skips_from(self) -> float:
        """The order from which the original may not make an access, if this exit fires."""
        return min(self.site.order, self.first_guarded)


@dataclass(frozen=True, eq=False)
class Carried:
    """`variable` is what `value` was len(initial) iterations earlier; before that, the entries of `initial`."""

    variable: Expr
    value: Expr
    initial: tuple[Expr, ...]
    site: Site


@dataclass(frozen=True)
class Result:
    """An assignment, or a store if `to_memory`, that hands state back after the generated iterations.

    The expressions see ITERATION as the number of iterations done, and carried variables as the next would.
    """

    target: Expr
    value: Expr
    guard: Expr
    to_memory: bool = False


class Assumption(NamedTuple):
    condition: Expr
    passing: bool = False  # Whether a few iterations of the original may make it true.
    reads_ahead: bool = False  # Whether it allows a read that only the size of a page makes safe.


class Limit(NamedTuple):
    """At most `most` iterations may run, and none unless `condition` holds."""

    condition: Expr
    most: Expr
    passing: bool = False  # Whether the loop may go on past the limit, so that another stretch can follow.

    def rewritten(self, change: Callable[[Expr], Expr]) -> "Limit":
        return Limit(change(self.condition), change(self.most), self.passing)


Need: TypeAlias = Assumption | Limit | Exit  # Something that a rewrite is right only under.


@dataclass(frozen=True)
class Loop:
    region: Region
    stores: tuple[Store, ...] = ()
    exits: tuple[Exit, ...] = ()
    carried: tuple[Carried, ...] = ()
    results: tuple[Result, ...] = ()
    bounds: tuple[Limit, ...] = ()  # From the loop's own tests, in their order.
    limits: tuple[Limit, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    cells: tuple["Access", ...] = ()  # Memory that is read once, before the iterations, or written once, after.
    apart: tuple["Apart", ...] = ()
    stretches: tuple[Expr, ...] = ()  # Conditions that change at most once, and must hold in every iteration.
    likely_most: int | None = None  # Iterations, going by the declared lengths of arrays.
    granule: int = 1  # The number of iterations run must be a multiple of this.
    names: Mapping[Expr, str] = field(default_factory=dict)  # Values that the user gave a name.
    odds: Mapping[Expr, float] = field(default_factory=dict)  # Probabilities of conditions, where known.
    coherence: Mapping[Expr, float] = field(default_factory=dict)  # How much more than by chance neighbours agree.
    tests: Mapping[Expr, Site] = field(default_factory=dict)  # Where conditions are written.

    def roots(self) -> Iterator[Expr]:
        """The expressions that an iteration computes."""
        for leaving in self.exits:
            yield leaving.condition
        for store in self.stores:
            yield from (store.guard, store.address, store.value)
        for carried in self.carried:
            yield carried.value

    def everything(self) -> list[Expr]:
        """The roots, and what is computed before and after the iterations, but for the loop's own bounds."""
        around = [e for c in self.carried for e in c.initial] + [e for r in self.results for e in (r.target, r.value)]
        around += [cell.address for cell in self.cells] + [e for limit in self.limits for e in limit[:2]]
        return [*self.roots(), *around]

    def loads(self) -> list[Expr]:
        return [item for item in self._references if isinstance(item, Expr)]

    @property
    def period(self) -> int:
        """A group must be a multiple of this."""
        return self.granule if any(node.op == "periodic" for node in walk(self.roots())) else 1

    def references(self) -> list["Expr | Store"]:
        """The loads and stores, in the order of execution."""
        return list(self._references)

    @cached_property
    def _references(self) -> list["Expr | Store"]:
        both: list[Expr | Store] = [*(node for node in walk(self.roots()) if node.op == "load"), *self.stores]
        return sorted(both, key=lambda item: (item.data if isinstance(item, Expr) else item.site).order)

    @property
    def fewest_iterations(self) -> int:
        """That generated code may run: stores that are put off until after it are those of its last iterations."""
        return max(self.granule, min(2, max((len(carried.initial) for carried in self.carried), default=1)))

    @property
    def has_run_once(self) -> bool:
        """Whether the original has made each unguarded access before generated code starts.

        A loop that may end on data begins in the original. If nothing else diverts those iterations, they are whole.
        """
        kinds = {leaving.kind for leaving in self.exits} - {"special"}
        return kinds == {"end"} and not any(bound.passing for bound in self.bounds)

    @property
    def first_uncertain(self) -> float:
        """The order from which an unguarded access may not happen even in the first iteration."""
        exits = [leaving for leaving in self.exits if leaving.kind != "special"]
        return min((e.site.order if self.has_run_once else e.skips_from for e in exits), default=math.inf)

    def requiring(self, *needs: Need) -> "Loop":
        return replace(
            self,
            assumptions=(*self.assumptions, *(need for need in needs if isinstance(need, Assumption))),
            limits=tuple(dict.fromkeys([*self.limits, *(need for need in needs if isinstance(need, Limit))])),
            exits=(*self.exits, *(need for need in needs if isinstance(need, Exit))),
        )

    def without_unused(self) -> "Loop":
        """Drops the carried values that reach no store, exit or result."""
        by_variable = {carried.variable: carried for carried in self.carried}
        pending = [*replace(self, carried=()).roots(), *(e for r in self.results for e in (r.value, r.guard))]
        used: set[Expr] = set()
        while pending:
            found = [node for node in walk(pending) if node in by_variable and node not in used]
            used.update(found)
            pending = [by_variable[variable].value for variable in found]
        return replace(self, carried=tuple(carried for carried in self.carried if carried.variable in used))

    def is_read(self, carried: Carried, ignoring: Container[Carried] = ()) -> bool:
        """Whether an iteration uses the variable for anything but its own next value."""
        others = tuple(other for other in self.carried if other is not carried and other not in ignoring)
        return any(map(uses(carried.variable), replace(self, carried=others).roots()))

    def varying(self) -> Search:
        return self._varying

    @cached_property
    def _varying(self) -> Search:
        return varying(carried.variable for carried in self.carried)

    def rewritten(
        self, replacements: Mapping[Expr, Expr] | None = None, rule: Callable[[Expr], Expr | None] | None = None
    ) -> "Loop":
        """The iteration with its expressions rewritten, less the stores and exits that can no longer happen."""
        new = Rewriter(replacements, rule)
        stores = [Store(new(s.address), new(s.value), new(s.guard), s.site) for s in self.stores]
        exits = [replace(leaving, condition=new(leaving.condition)) for leaving in self.exits]
        carried = tuple(replace(c, value=new(c.value)) for c in self.carried)
        return replace(
            self,
            stores=tuple(store for store in stores if store.guard is not FALSE),
            exits=tuple(leaving for leaving in exits if leaving.condition is not FALSE),
            carried=carried,
            results=tuple(
                replace(r, target=new(r.target) if r.to_memory else r.target, value=new(r.value), guard=new(r.guard))
                for r in self.results
            ),
            names={new.done[node]: name for node, name in self.names.items() if node in new.done},
            odds={new.done[node]: odds for node, odds in self.odds.items() if node in new.done},
            coherence={new.done[node]: share for node, share in self.coherence.items() if node in new.done},
            tests={new.done[node]: site for node, site in self.tests.items() if node in new.done},
        )
