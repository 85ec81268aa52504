"""Times a loop before and after, on ordinary inputs of several sizes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

from polyvec.drivers import wording
from polyvec.drivers.checking import Judge
from polyvec.drivers.driver import Case, Driver, Layout, Trace, started
from polyvec.drivers.libraries import Version, Workshop
from polyvec.drivers.recipes import Choice, exactly, is_structural
from polyvec.drivers.search import Search
from polyvec.drivers.shapes import Field
from polyvec.drivers.timing import read_rounds, speedup
from polyvec.drivers.wrapper import Wrapper
from polyvec.ir.source import Refusal

# By how many sizes multiply to give the number of iterations: a small size, and a large one.
SIZES = {1: (100, 32_000), 2: (20, 500), 3: (12, 120), 4: (6, 36)}
PINNED_BUDGET = 1 << 33  # Steps, where the user has chosen the size.
USUAL_BUDGET = 1 << 27
BATCH_STEPS, MAX_BATCH = 40_000, 64  # Short loops run several times between two readings of the clock.

Sizes = Mapping[str, int]  # By variable; the empty name stands for all that were not named.


@dataclass(frozen=True)
class Turns:
    rounds: int
    milliseconds: float


@dataclass(frozen=True)
class Timing:
    """Under one compiler. `against` sets its original against the rewrite as the first compiler builds it."""

    compiler: str
    before_ns: float
    after_ns: float
    speedup: float
    against: float


@dataclass(frozen=True)
class Point:
    """One input."""

    sizes: dict[str, int]
    iterations: int
    fast_share: float  # Of the iterations, those that generated code ran.
    timings: list[Timing]

    @property
    def label(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.sizes.items()) or "fixed"


@dataclass
class Measured:
    points: list[Point] = field(default_factory=list)
    wrong: str = ""  # How the results differ, in which case nothing more is timed.
    notes: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # The variables that --size can set.
    absent: list[str] = field(default_factory=list)  # The compilers that cannot build it.


def measure(
    shop: Workshop, wrapper: Wrapper, exact: Version, rivals: Sequence[Version], sizes: Sequence[Sizes], turns: Turns
) -> Measured:
    """`rivals` has a rewritten version for each compiler. Raises Refusal if the loop cannot be run."""
    versions = [twin for version in (exact, *rivals) for twin in (version.original, version)]
    with started(shop, wrapper, versions) as driver:
        if complaint := driver.has(exact):
            raise Refusal(f"it does not compile: {complaint}")
        return _Bench(driver, exact, rivals, turns).run(sizes)


class _Bench:
    def __init__(self, driver: Driver, exact: Version, rivals: Sequence[Version], turns: Turns) -> None:
        self.driver, self.exact, self.turns = driver, exact, turns
        self.scalars = {i.name: i for i in driver.menu.inputs if not i.dimensions and i.type.is_integer}
        self.result = Measured(names=list(self.scalars))
        complaints = {version: driver.has(version.original) or driver.has(version) for version in rivals}
        if complaints[rivals[0]]:
            raise Refusal(f"it does not compile: {complaints[rivals[0]]}")
        self.rivals = [version for version in rivals if not complaints[version]]
        self.result.absent = [version.compiler.name for version in rivals if complaints[version]]
        self.result.notes = [f"{v.compiler.name} cannot build it: {text}" for v, text in complaints.items() if text]

    def run(self, wanted: Sequence[Sizes]) -> Measured:
        search = Search(self.driver, {})
        ordinary, _ = search.ordinary_case()
        ordinary = self._with_fast_path(search, ordinary)
        usual = SIZES[min(max(search.depth(ordinary), 1), max(SIZES))]
        seen: set[tuple[int, ...]] = set()
        for sizes, default in [(sizes, usual[1]) for sizes in wanted] or [({}, size) for size in usual]:
            pinned = {self.scalars[name]: exactly(value) for name, value in sizes.items() if name in self.scalars}
            size = sizes.get("", max((value for name, value in sizes.items() if name in self.scalars), default=default))
            case, trace = self._input(ordinary, pinned, size, bool(pinned) or "" in sizes)
            if trace.invalid:
                self.result.notes.append(f"at {_label(sizes, size)}, the original {trace.invalid}")
            elif (key := (trace.trips, *self._sizes(case, pinned).values())) not in seen:
                seen.add(key)
                self._point(case, trace, pinned)
            if self.result.wrong:
                break
        return self.result

    def _with_fast_path(self, search: Search, ordinary: Case) -> Case:
        """Where the plan is for a certain stride, the input gets that one."""
        size = ordinary.size * (1 + 4 * (search.depth(ordinary) < 2))
        trips = search.trace(ordinary.recipe, size).trips
        for recipe in (ordinary.recipe, *search.variations(ordinary.recipe)) if trips else ():
            if (trace := search.trace(recipe, size)).trips == trips:
                comparison = Judge(self.driver).compare(trace, self.exact, Layout.AS_TRACED)
                if comparison.fast:
                    return Case(recipe, ordinary.size)
        return ordinary

    def _input(self, ordinary: Case, pinned: Mapping[Field, Choice], size: int, chosen: bool) -> tuple[Case, Trace]:
        """A size that the user has not chosen shrinks until it fits the loop's arrays."""
        search = Search(self.driver, pinned)
        search.budget = PINNED_BUDGET if chosen else max(USUAL_BUDGET, 2 * self.driver.last_valid_steps)
        recipe = {**ordinary.recipe, **pinned}
        trace = search.trace(recipe, size)
        while not chosen and trace.invalid.startswith(_TOO_LARGE) and size > ordinary.size:
            size = max(1 << (size - 1).bit_length() - 1, ordinary.size)
            trace = search.trace(recipe, size)
        if trace.invalid or trace.raised or trace.trips < size // 2:
            better = search.improved(recipe, size, keep_sizes=not pinned)[0]
            return Case(better, size), search.trace(better, size)
        return Case(recipe, size), trace

    def _sizes(self, case: Case, pinned: Mapping[Field, Choice]) -> dict[str, int]:
        values = {
            i: int(case.recipe[i].low.at(case.size)) for i in self.scalars.values() if is_structural(i) or i in pinned
        }
        named = {item.name: value for item, value in values.items() if value or item in pinned}
        sized = any(choice.low.times or choice.high.times or choice.chance for choice in case.recipe.values())
        return named | ({"size": case.size} if sized and case.size not in named.values() else {})

    def _point(self, case: Case, trace: Trace, pinned: Mapping[Field, Choice]) -> None:
        batch = self._batch(case, trace)
        comparison = Judge(self.driver).compare(trace, self.exact, Layout.AS_TRACED)
        sizes = self._sizes(case, pinned)
        if comparison.problem:
            self.result.wrong = wording.fault(self.driver.shape, comparison.problem)
            return
        if not comparison.counts:
            self.result.notes.append(
                f"at {_label(sizes, case.size)}, its results cannot be checked, so it is not timed"
            )
            return
        if trace.raised:
            self.result.notes.append(f"at {_label(sizes, case.size)}, its data leads to denormals, infinities or NaNs")
        builds = [twin for version in self.rivals for twin in (version.original, version)]
        rounds = (self.driver.time_round(builds, batch, self.turns.milliseconds) for _ in range(self.turns.rounds))
        share = 1 - comparison.trips / trace.trips if trace.trips else 0
        self.result.points.append(Point(sizes, trace.trips, share, list(self._timings(read_rounds(rounds)))))

    def _timings(self, times: Sequence[Sequence[float]]) -> Iterator[Timing]:
        for version, before, after in zip(self.rivals, times[::2], times[1::2], strict=True):
            name = version.compiler.name
            yield Timing(name, median(before), median(after), speedup(before, after), speedup(before, times[1]))

    def _batch(self, case: Case, once: Trace) -> int:
        """Calls follow each other with no fresh data in between, so the later ones must do what the first does."""
        batch = min(BATCH_STEPS // (once.steps + 1), MAX_BATCH)
        if batch < 2:
            return 1
        while batch > 1:
            repeated = self.driver.trace(case, USUAL_BUDGET, batch)
            if (repeated.trips, repeated.extent, repeated.raised) == (batch * once.trips, once.extent, once.raised):
                break
            batch //= 4
        self.driver.trace(case, USUAL_BUDGET)
        return max(batch, 1)


_TOO_LARGE = ("goes outside", "runs too long", "reaches too far", "has undefined behaviour (out of bounds")


def _label(sizes: Sizes, size: int) -> str:
    return " ".join(f"{name or 'size'}={value}" for name, value in sizes.items()) or f"size={size}"
