"""Turns structured code into the tree of a nest, by symbolic execution. No loop is counted yet."""

from dataclasses import replace

from polyvec.ir.access import base_of
from polyvec.ir.affine import new_counter, number
from polyvec.ir.build import FALSE, TRUE, compare, const, not_, temporary
from polyvec.ir.expr import Expr
from polyvec.ir.logic import both
from polyvec.ir.loop import Region
from polyvec.ir.nest import Carry, DomainError, Item, Level, Nest
from polyvec.ir.nest_rewriting import without_unused
from polyvec.ir.source import Refusal, Site
from polyvec.ir.stmt import Assign, Block, ExitKind, If, Leave, While, Write, statements
from polyvec.ir.types import BOOL, I32, Type
from polyvec.transform.flatten import Execution, Path
from polyvec.transform.liveness import read_before_assigned

MAX_UNROLLED_TRIPS = 5
MAX_DEPTH = 6
MAX_LOOPS = 24


def has_inner_loop(region: Region) -> bool:
    return any(isinstance(statement, While) for statement in statements(region.body))


def read_nest(region: Region, dead: frozenset[Expr]) -> Nest:
    unneeded = (dead | region.dead_after) - read_before_assigned(region.body)
    in_memory: set[Expr] = set()
    while True:
        reading = _Reading(region, in_memory)
        try:
            end = reading.follow(_whole_loop(region.body))
            break
        except _IndexedLocal as found:
            in_memory.add(found.args[0])
    results = {v: value for v, value in end.values.items() if not v.data.serial and v not in unneeded}
    body = without_unused(tuple(reading.items), results.values())
    if not body or not isinstance(body[-1], Level):
        raise Refusal("it has no effect, or never runs a second time")
    return Nest(region, body, results, locals={array: reading.depths[array] for array in in_memory})


def _whole_loop(iteration: Block) -> Block:
    """The original repeats the last test afterwards, so that must change nothing."""
    for at, statement in enumerate(iteration):
        match statement:
            case If(ends, (Leave(site, "", "end"),), ()) if site.statement == 1:
                goes_on = temporary("t", BOOL)
                test = (*iteration[:at], Assign(goes_on, not_(ends)))
                if not any(isinstance(s, Write) or (isinstance(s, Assign) and s.site) for s in statements(test)):
                    return (*test, While(goes_on, (*iteration[at + 1 :], *test), site=site))
    raise Refusal("it does not start with a plain test")


class _StaysALoop(Exception):
    pass


class _IndexedLocal(Exception):
    """The elements of this local array cannot be variables."""


class _Reading(Execution):
    def __init__(self, region: Region, in_memory: set[Expr]) -> None:
        super().__init__(region)
        self.depths: dict[Expr, int] = {}  # Inside how many loops each local array is declared.
        self._in_memory = in_memory
        self.items: list[Item] = []
        self._listed: set[Expr] = set()
        self._depth = self._loops = self._unrolling = 0

    def follow(self, block: Block) -> Path:
        end = self._whole(block, Path(TRUE, {}, 0))
        if end is None or self.jumps:
            raise Refusal("it jumps out of the nest")
        return end

    def _assign(self, path: Path, target: Expr, value: Expr, site: Site | None) -> None:
        if site and value.op == "mul" and value.type.kind == "float" and not value.data:
            value = Expr("mul", value.type, value.args, target.data.name)  # It stays a statement of its own.
        if value.op == "object" and value.data.serial:
            self.depths.setdefault(value, self._depth)
        super()._assign(path, target, value, site)

    def _slot(self, address: Expr, type: Type) -> Expr | None:
        base = base_of(address)
        try:
            return None if base in self._in_memory else super()._slot(address, type)
        except Refusal:
            if base in self.depths:
                raise _IndexedLocal(base) from None
            raise

    def _load(self, path: Path, load: Expr) -> Expr:
        value = super()._load(path, load)
        if value.op == "load" and value not in self._listed:
            self._listed.add(value)
            self.items.append(value)
        return value

    def _write(self, path: Path, address: Expr, value: Expr, site: Site) -> None:
        before = len(self.stores)
        super()._write(path, address, value, site)
        if self.stores[before:] and value.type.kind == "pointer":
            raise Refusal("it stores pointers", site.position)
        self.items += self.stores[before:]

    def _if(self, statement: If, path: Path | None) -> Path | None:
        match statement:
            case If(condition, (Leave(kind="special"),), ()) if path:  # The path goes on, with errno set.
                fails = both(path.guard, self._value(condition, path))
                self.items += [DomainError(fails)] * (fails is not FALSE)
                return path
        return super()._if(statement, path)

    def _leave(self, path: Path, site: Site, reason: str, kind: ExitKind) -> None:
        raise Refusal(reason or "it can leave the whole nest early", site.position)

    def _unrolled(self, loop: While, entry: Path) -> Path | None:
        """A loop of a few iterations is written out, unless it holds one that is not."""
        items, stores, depths = len(self.items), len(self.stores), dict(self.depths)
        waiting = {label: list(paths) for label, paths in self.jumps.items()}
        path = entry.under(TRUE)
        self._unrolling += 1
        try:
            for _ in range(MAX_UNROLLED_TRIPS + 1 if self._depth else 0):
                goes_on = self._value(loop.condition, path) if path else FALSE
                if goes_on is FALSE:
                    return path
                if goes_on is not TRUE:
                    break
                path = self._block(loop.body, path)
        except _StaysALoop:
            pass
        finally:
            self._unrolling -= 1
        if self._unrolling:
            raise _StaysALoop
        del self.items[items:], self.stores[stores:]
        self.jumps, self.depths = waiting, depths
        self.loads.clear()
        return self._level(loop, entry)

    def _level(self, loop: While, entry: Path) -> Path | None:
        assert loop.site
        self._loops += 1
        if self._depth >= MAX_DEPTH or self._loops > MAX_LOOPS:
            raise Refusal(f"it has more than {MAX_LOOPS} loops, or more than {MAX_DEPTH} in one another")
        guard = both(entry.guard, self._value(loop.condition, entry))
        assigned = [s.target for s in statements(loop.body) if isinstance(s, Assign)]
        changing = dict.fromkeys([*assigned, *(v for v in entry.values if "+" in v.data.name)])
        outer, waiting = self.items, self.jumps
        self._depth += 1
        while True:  # Parts of local aggregates turn up only as they are assigned.
            current = {v: temporary(v.data.name, v.type) for v in changing}
            self.items, self.jumps = [], {}
            end = self._block(loop.body, Path(TRUE, entry.values | current, next(self.clock)))
            exits = [(label, path, site) for label, paths in self.jumps.items() for path, site in paths]
            paths = [*filter(None, [end]), *(path for _, path, _ in exits)]
            parts = [v for path in paths for v in path.values if "+" in v.data.name and v not in changing]
            if not parts:
                break
            changing.update(dict.fromkeys(parts))
        self._depth -= 1
        goes_on = both(end.guard, self._value(loop.condition, end)) if end else FALSE
        flags = {label: temporary("left", I32) for label, _, _ in exits}
        for path in paths:
            path.values |= dict.fromkeys(flags.values(), const(0, I32))
        for label, path, _ in reversed(exits):
            path.values[flags[label]] = const(1, I32)
            end = self._merged(path, end)
        assert end
        starts = {v: entry.values.get(v) or (const(0, v.type) if v.data.serial else v) for v in current}
        carried = [Carry(now, starts[v], end.values[v]) for v, now in current.items()]
        carried += [Carry(flag, const(0, I32), end.values[flag]) for flag in flags.values()]
        level = Level(new_counter("t"), (number(0),), (), tuple(self.items), loop.site, tuple(carried), guard, goes_on)
        self.items, self.jumps = [*outer, level], waiting
        after: Path | None = replace(entry, values=entry.values | current, memory=next(self.clock))
        for label, flag in flags.items():
            taken = compare("ne", flag, const(0, I32))
            if after and (jumping := after.under(taken)):
                self.jumps.setdefault(label, []).append((jumping, loop.site))
            after = after and after.under(not_(taken))
        return after
