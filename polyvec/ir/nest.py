"""A loop nest as a tree. A body lists its loads, stores and inner loops in order, over one expression graph.

Scalars have no places: a value is the expression that computes it, and only what crosses iterations is a `Carry`.

op        args                data
element   subscripts          Array; the address of an element
fitted    x                   the `long` x, which is known to fit the narrower type
any       condition           the counter of an enclosing group; whether the condition holds in some of its lanes
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from polyvec.ir.affine import canonical, extreme, is_affine, number, polynomial
from polyvec.ir.build import TRUE, mul, temporary
from polyvec.ir.expr import Expr, Search, walk
from polyvec.ir.loop import Region, Store
from polyvec.ir.polynomial import Polynomial
from polyvec.ir.source import Site
from polyvec.ir.types import C_NAMES, Type, pointer_to


@dataclass(frozen=True, eq=False)
class Array:
    """An element is at the origin plus each subscript times its pitch in bytes. The last pitch is a constant.

    If the nest writes the array, the guard makes sure that different subscripts mean different bytes.
    """

    name: str
    origin: Expr
    pitches: tuple[Expr, ...]
    rows: bool = False  # Whether the first subscript leads to a pointer, from which the others count.
    scratch: Expr | None = None  # For memory of our own, its size in bytes.
    declared: bool = False  # Whether it is scratch memory in place of a local array.
    private_to: frozenset[Expr] = frozenset()  # Counters of the loops in whose iterations it is declared anew.

    @property
    def unit(self) -> int:
        return int(self.pitches[-1].data)

    @property
    def is_local(self) -> bool:
        """Whether it is scratch memory that is small enough to be a variable."""
        return bool(self.scratch and self.scratch.op == "const" and 0 < self.scratch.data <= 1024)


@dataclass(frozen=True, eq=False)
class Carry:
    """The variable starts as `initial`, is `value` after each iteration, and can be read after the loop."""

    variable: Expr
    initial: Expr
    value: Expr


@dataclass(frozen=True, eq=False)
class DomainError:
    """Where the condition holds, a square root sets errno. Nothing can tell in which order these happen."""

    condition: Expr


@dataclass(frozen=True, eq=False)
class Level:
    """One loop. If `guard` holds, the counter goes from the greatest of `lower` for as long as a whole step fits
    below each of `upper`, and `goes_on` holds after each iteration."""

    counter: Expr
    lower: tuple[Expr, ...]
    upper: tuple[Expr, ...]
    body: "Body"
    site: Site
    carried: tuple[Carry, ...] = ()
    guard: Expr = TRUE
    goes_on: Expr = TRUE
    step: int = 1
    resumes: bool = False  # Whether the counter goes on from where the loop before this one left it.
    # lanes: each item runs for all iterations before the next item. simd, threads: iterations are independent.
    kind: Literal["plain", "lanes", "simd", "threads"] = "plain"
    wavefront: bool = False  # Whether its body is several rows, each a little behind the one before.
    worthwhile: Expr = TRUE  # Whether to start the threads.

    @property
    def name(self) -> str:
        return str(self.counter.data.name)

    @property
    def inner(self) -> list["Level"]:
        return [item for item in self.body if isinstance(item, Level)]

    @property
    def height(self) -> int:
        """1 for an innermost loop."""
        return 1 + max((level.height for level in self.inner), default=0)

    @property
    def is_counted(self) -> bool:
        return self.goes_on is TRUE and bool(self.upper)

    @cached_property
    def is_affine(self) -> bool:
        return self.is_counted and all(is_affine(polynomial(bound)) for bound in (*self.lower, *self.upper))

    @property
    def start(self) -> Expr:
        return extreme(map(polynomial, self.lower), "max")

    @property
    def end(self) -> Expr:
        return extreme(map(polynomial, self.upper), "min")

    def varying(self) -> Search:
        """Whether a value may differ between iterations."""
        own: set[Expr] = set()
        for item, _ in descend([self]):
            if isinstance(item, Level):
                own |= {item.counter, *(carry.variable for carry in item.carried)}
            elif isinstance(item, Expr):
                own.add(item)
        return Search(own.__contains__)


Item: TypeAlias = Expr | Store | DomainError | Level  # An expression here is a load.
Body: TypeAlias = tuple[Item, ...]
Stack: TypeAlias = tuple[Level, ...]  # The loops around something, outermost first.


class Reference(NamedTuple):
    """A load or a store, where it stands."""

    item: Expr | Store
    stack: Stack
    run: int  # Numbers the stretches of straight-line code, in order.

    @property
    def writes(self) -> bool:
        return isinstance(self.item, Store)

    @property
    def address(self) -> Expr:
        return self.item.address if isinstance(self.item, Store) else self.item.args[0]

    @property
    def guard(self) -> Expr:
        return self.item.guard if isinstance(self.item, Store) else self.item.args[1]

    @property
    def type(self) -> Type:
        return self.item.value.type if isinstance(self.item, Store) else self.item.type

    @property
    def site(self) -> Site:
        site: Site = self.item.site if isinstance(self.item, Store) else self.item.data
        return site

    @property
    def array(self) -> Array:
        array: Array = self.address.data
        return array


class Cell(NamedTuple):
    """A parameter in memory. It may be read up front if one of the original's reads is sure to happen."""

    fetch: Expr
    reads: tuple[Reference, ...]


@dataclass(frozen=True)
class Nest:
    region: Region
    body: Body  # The loop, after the loads of its first test.
    results: Mapping[Expr, Expr] = field(default_factory=dict)  # The user's variables, and their values afterwards.
    facts: tuple[Polynomial, ...] = ()  # Of parameters. The guard makes sure that none is negative.
    cells: tuple[Cell, ...] = ()
    locals: Mapping[Expr, int] = field(default_factory=dict)  # Arrays declared in it, and inside how many loops.

    @property
    def root(self) -> Level:
        assert isinstance(self.body[-1], Level)
        return self.body[-1]


def descend(body: Iterable[Item], stack: Stack = ()) -> Iterator[tuple[Item, Stack]]:
    for item in body:
        yield item, stack
        if isinstance(item, Level):
            yield from descend(item.body, (*stack, item))


def levels(body: Iterable[Item], stack: Stack = ()) -> Iterator[tuple[Level, Stack]]:
    return ((item, around) for item, around in descend(body, stack) if isinstance(item, Level))


def references(body: Iterable[Item], stack: Stack = ()) -> list[Reference]:
    """In the order of the text."""
    found, run, previous = [], 0, stack
    for item, around in descend(body, stack):
        run += isinstance(item, Level) or len(around) != len(previous)
        previous = around
        if isinstance(item, Expr | Store):
            found.append(Reference(item, around, run))
    return found


def private_arrays(level: Level) -> list[Array]:
    arrays = dict.fromkeys(ref.array for ref in references([level]))
    return [array for array in arrays if level.counter in array.private_to]


def inputs(body: Iterable[Item]) -> Iterator[Expr]:
    """Every expression that the items compute."""
    for item, _ in descend(body):
        match item:
            case Expr():
                yield from item.args
            case Store():
                yield from (item.address, item.value, item.guard)
            case DomainError():
                yield item.condition
            case Level():
                yield from (*item.lower, *item.upper, item.guard, item.goes_on)
                yield from (value for carry in item.carried for value in (carry.initial, carry.value))


def leaves(values: Iterable[Expr]) -> list[Expr]:
    """The loads and variables that the values are computed from."""
    return [node for node in walk(values, lambda node: node.op != "load") if node.op in ("load", "var")]


def defined_by(item: Item) -> list[Expr]:
    """The values that later items can use."""
    if isinstance(item, Level):
        return [carry.variable for carry in item.carried]
    return [item] if isinstance(item, Expr) else []


def element(array: Array, subscripts: Iterable[Expr], type: Type) -> Expr:
    return Expr("element", type, tuple(map(canonical, subscripts)), array)


def scratch_array(name: str, type: Type, length: Expr) -> Array:
    size = canonical(mul(length, number(type.size)))
    return Array(name, temporary(name, pointer_to(C_NAMES[type])), (number(type.size),), scratch=size)
