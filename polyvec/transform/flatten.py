"""Turns structured code into one flat iteration, by executing it symbolically along all paths at once."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from math import inf

from polyvec.ir.access import accesses, base_of
from polyvec.ir.build import (
    FALSE,
    TRUE,
    Rewriter,
    all_of,
    any_of,
    binary,
    bitcast,
    const,
    convert,
    not_,
    select,
    temporary,
)
from polyvec.ir.expr import Expr, Variable, walk
from polyvec.ir.logic import assuming, atoms, both, implies, simplified, terms
from polyvec.ir.loop import Carried, Exit, Loop, Region, Result, Store
from polyvec.ir.polynomial import Expander, Polynomial
from polyvec.ir.ranges import value_range
from polyvec.ir.source import Refusal, Site
from polyvec.ir.stmt import Assign, Block, ExitKind, Goto, If, Label, Leave, While, Write, statements
from polyvec.ir.types import Type
from polyvec.ir.vectors import built, lane
from polyvec.transform.liveness import feeding, read_before_assigned

MAX_UNROLLED_TRIPS = 16
MAX_REFERENCES = 256
MAX_BRANCHES = 128
MAX_STEPS = 50_000  # Statements of the IR that are executed.
MAX_CHAIN = 1500  # Passes follow a chain of operations by recursion.


def flatten(region: Region) -> Loop:
    return Execution(region).run()


@dataclass
class Path:
    guard: Expr
    values: dict[Expr, Expr]
    memory: int  # Changes with each store on the path.

    def under(self, condition: Expr) -> "Path | None":
        guard = both(self.guard, condition)
        return None if guard is FALSE else Path(guard, dict(self.values), self.memory)


class Execution:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.stores: list[Store] = []
        self.exits: list[Exit] = []
        self.names: dict[Expr, str] = {}
        self.odds: dict[Expr, float] = {}
        self.tests: dict[Expr, Site] = {}
        self.assigned_at: dict[Expr, Site] = {}
        self.jumps: dict[str, list[tuple[Path, Site]]] = {}
        self.loads: dict[tuple[Expr, Type, int], list[Expr]] = {}
        self.slots: dict[Expr, dict[int, Type]] = {}
        self.clock = count(1)
        self.branches = self.steps = 0
        self.statement = (-1, 0)  # The last number in the source, and the number of its execution.

    def run(self) -> Loop:
        changed = (s.target for s in statements(self.region.body) if isinstance(s, Assign))
        current = {v: temporary(v.data.name, v.type) for v in dict.fromkeys(changed) if not v.data.serial}
        end = self._whole(self.region.body, Path(TRUE, dict(current), 0))
        for pending in list(self.jumps.values()):
            for path, site in pending:
                self._leave(path, site, "it jumps into code that cannot be modelled", "opaque")
        if end is None:
            opaque = next((leaving for leaving in self.exits[::-1] if leaving.kind == "opaque"), None)
            raise Refusal(opaque.reason, opaque.site.position) if opaque else Refusal("it never runs a second time")
        unchanged = {now: v for v, now in current.items() if end.values[v] is now}
        carried = tuple(
            Carried(now, end.values[v], (v,), self.assigned_at[v]) for v, now in current.items() if now not in unchanged
        )
        loop = Loop(self.region, tuple(self.stores), tuple(self.exits), carried)
        loop = replace(loop, names=self.names, odds=self.odds, tests=self.tests).rewritten(unchanged)
        loop = _given_no_exit(loop)
        unneeded = self.region.dead_after - read_before_assigned(self.region.body)
        needed = (carried for carried in loop.carried if carried.initial[0] not in unneeded)
        return replace(loop, results=tuple(Result(c.initial[0], c.variable, TRUE) for c in needed)).without_unused()

    def _stamp(self, site: Site) -> Site:
        if site.statement != self.statement[0]:
            self.statement = site.statement, self.statement[1] + 1
        return replace(site, statement=self.statement[1], order=next(self.clock))

    def _whole(self, block: Block, start: Path) -> Path | None:
        with suppress(RecursionError):
            end, depths = self._block(block, start), dict[Expr, int]()
            roots = [x for store in self.stores for x in (store.address, store.value, store.guard)]
            for node in walk([*roots, *(leaving.condition for leaving in self.exits), *(end or start).values.values()]):
                depths[node] = 1 + max(map(depths.__getitem__, node.args), default=0)
            if max(depths.values(), default=0) <= MAX_CHAIN:
                return end
        raise Refusal(f"a value in it comes from a chain of more than {MAX_CHAIN:,} operations")

    def _block(self, block: Block, path: Path | None) -> Path | None:
        self.steps += len(block)
        if self.steps > MAX_STEPS:
            raise Refusal("it is too long once its short inner loops are written out")
        for statement in block:
            match statement:
                case Label(name):
                    for other, _ in reversed(self.jumps.pop(name, [])):
                        path = self._merged(other, path)
                case If():
                    path = self._if(statement, path)
                case _ if path is None:
                    pass
                case Assign(target, value, site):
                    self._assign(path, target, self._value(value, path), site)
                case Write(address, value, site):
                    assert site
                    self._write(path, self._value(address, path), self._value(value, path), site)
                case While():
                    path = self._unrolled(statement, path)
                case Goto(label, site):
                    self.jumps.setdefault(label, []).append((path, site))
                    path = None
                case Leave(site, reason, kind):
                    self._leave(path, site, reason, kind)
                    path = None
        return path

    def _leave(self, path: Path, site: Site, reason: str, kind: ExitKind) -> None:
        self.exits.append(Exit(path.guard, self._stamp(site), kind, reason))

    def _assign(self, path: Path, target: Expr, value: Expr, site: Site | None) -> None:
        path.values[target] = value
        if site:
            self.assigned_at[target] = self._stamp(site)
            self.names.setdefault(value, target.data.name)

    def _if(self, statement: If, path: Path | None) -> Path | None:
        if path is None:  # A jump may still land inside.
            return self._merged(self._block(statement.then, None), self._block(statement.otherwise, None))
        condition = simplified(self._value(statement.condition, path), path.guard)
        self.branches += condition.op != "const"
        if self.branches > MAX_BRANCHES:
            raise Refusal(f"it has more than {MAX_BRANCHES} branches, counting its helpers and inner loops")
        if statement.site:
            for test in atoms([condition]):
                self.tests.setdefault(test, statement.site)
        if statement.probability is not None:
            self.odds[condition] = statement.probability
        waiting = {label: list(paths) for label, paths in self.jumps.items()}
        then = self._block(statement.then, path.under(condition))
        jumped = self.jumps != waiting
        otherwise = self._block(statement.otherwise, path.under(not_(condition)))
        if jumped or self.jumps != waiting:
            return self._merged(then, otherwise)
        # Paths that left the loop do not count, since generated code never takes them.
        joined = self._merged(then, otherwise, condition)
        return joined and replace(joined, guard=path.guard)

    def _merged(self, first: Path | None, second: Path | None, condition: Expr | None = None) -> Path | None:
        if first is None or second is None:
            return first or second
        guard = any_of(first.guard, second.guard)
        if condition is None:
            condition = simplified(first.guard, guard)
            tests = set(atoms([guard]))
            stays = [not_(e.condition) for e in self.exits if tests.issuperset(atoms([e.condition]))]
            guard = simplified(guard, all_of(*stays))
        values = first.values | second.values
        for variable, value in first.values.items():
            if values[variable] is not value:
                values[variable] = select(condition, value, values[variable])
        return Path(guard, values, first.memory if first.memory == second.memory else next(self.clock))

    def _unrolled(self, loop: While, entry: Path) -> Path | None:
        assert loop.site
        stores, exits = len(self.stores), len(self.exits)
        waiting = {label: list(paths) for label, paths in self.jumps.items()}
        path = entry.under(TRUE)
        for _ in range(0 if self._is_too_long(loop, entry) else MAX_UNROLLED_TRIPS + 1):
            goes_on = self._value(loop.condition, path) if path else FALSE
            if goes_on is FALSE:
                return path
            if goes_on is not TRUE or len(self.stores) + len(self.loads) > MAX_REFERENCES:
                break
            path = self._block(loop.body, path)
        del self.stores[stores:], self.exits[exits:]
        self.jumps = waiting
        self.loads.clear()
        self.exits.append(Exit(entry.guard, self._stamp(loop.site), "opaque", "it contains another loop", at_loop=True))
        return None

    def _is_too_long(self, loop: While, entry: Path) -> bool:
        """Whether the assignments that lead to its test show, by themselves, that it cannot be written out."""
        counting = feeding(loop.condition, loop.body)
        if counting is None:
            return False
        path = replace(entry, values=dict(entry.values))
        for _ in range(MAX_UNROLLED_TRIPS + 1):
            if self._value(loop.condition, path) is not TRUE:
                return False
            for statement in counting:
                path.values[statement.target] = self._value(statement.value, path)
        return True

    def _value(self, node: Expr, path: Path) -> Expr:
        def evaluated(part: Expr) -> Expr | None:
            if part.op == "var" and (part.data.serial or part in path.values):
                return self._variable(part, path)
            if part.op == "load":
                return self._load(path, part)
            return _harmless(part, path.guard)

        return Rewriter(rule=evaluated)(node)

    @staticmethod
    def _variable(variable: Expr, path: Path) -> Expr:
        return assuming(path.values.get(variable) or const(0, variable.type), path.guard)

    def _slot(self, address: Expr, type: Type) -> Expr | None:
        """The variable that stands for a place in an object that is private to the iteration."""
        base = base_of(address)
        if base.op != "object" or not base.data.serial:
            return None
        offset = (Expander(lambda _: False).exact(address) - Polynomial.of(base)).number
        slots = self.slots.setdefault(base, {})
        if offset is None or any(
            at < offset + type.bytes and offset < at + other.bytes and (at, other.bytes) != (offset, type.bytes)
            for at, other in slots.items()
        ):
            raise Refusal(f"it indexes the local '{base.data.name}' by a variable, or in pieces of different sizes")
        return _slot_variable(base, offset, slots.setdefault(offset, type))

    def _punned(self, path: Path, address: Expr, type: Type) -> Expr | None:
        """A lane of a vector that was stored to a private object, or a vector of the scalars that were."""
        base = base_of(address)
        slots = self.slots.get(base, {})
        offset = (Expander(lambda _: False).exact(address) - Polynomial.of(base)).number if slots else None
        if offset is None or type.kind == "pointer":
            return None

        def held(at: int) -> Expr:
            return self._variable(_slot_variable(base, at, slots[at]), path)

        for at, other in slots.items() if type.lanes == 1 else ():
            if other.lanes > 1 and offset - at in range(0, other.bytes, type.size):
                view = (type if type.kind == "float" else type.unsigned).times(other.bytes // type.size)
                return bitcast(lane(bitcast(held(at), view), (offset - at) // type.size), type)
        first = slots.get(offset)
        if type.lanes == 1 or first is None or first.lanes > 1 or first.kind == "pointer":
            return None
        places = range(offset, offset + type.bytes, first.size)
        element = first if first.kind == "float" else first.unsigned
        if any(slots.get(at) != first for at in places):
            return None
        return bitcast(built([bitcast(held(at), element) for at in places], element.times(len(places))), type)

    def _load(self, path: Path, load: Expr) -> Expr:
        address = load.args[0]
        if self.region.vector_bytes and (punned := self._punned(path, address, load.type)):
            return punned
        if slot := self._slot(address, load.type):
            return bitcast(self._variable(slot, path), load.type)
        earlier = self.loads.setdefault((address, load.type, path.memory), [])
        found = next((other for other in earlier if implies(path.guard, other.args[1])), None)
        if found is None:
            found = Expr("load", load.type, (address, path.guard), self._stamp(load.data))
            earlier.append(found)
            if len(self.stores) + len(self.loads) > 2 * MAX_REFERENCES:
                raise Refusal(f"it has more than {2 * MAX_REFERENCES} memory references")
        return found

    def _write(self, path: Path, address: Expr, value: Expr, site: Site) -> None:
        if slot := self._slot(address, value.type):
            path.values[slot] = bitcast(value, slot.type)
        else:
            self.stores.append(Store(address, value, path.guard, self._stamp(site)))
            path.memory = next(self.clock)


def _slot_variable(base: Expr, offset: int, type: Type) -> Expr:
    return Expr("var", type, (), Variable(f"{base.data.name}+{offset}", base.data.serial))


def _harmless(node: Expr, guard: Expr) -> Expr | None:
    """The operation in a form that is defined also where the guard is false, and for shifts, past an exit."""
    if not node.type.is_integer:
        return None
    if node.op == "convert" and node.args[0].type.kind == "float":
        return convert(select(guard, node.args[0], const(0, node.args[0].type)), node.type)
    if len(node.args) != 2:
        return None
    x, y = node.args
    if node.op in ("div", "mod") and (y.op != "const" or y.data in (0, -1)):
        return binary(node.op, x, select(guard, y, const(1, y.type)), node.data)
    if node.op in ("shl", "shr") and not 0 <= value_range(y)[0] <= value_range(y)[1] < node.type.bits:
        return binary(node.op, x, binary("and", y, const(node.type.bits - 1, y.type)))
    return None


def _given_no_exit(loop: Loop) -> Loop:
    """Splits exits into single tests. Each may assume that those before it failed, and the rest that all did."""
    known: dict[Expr, Expr] = {}
    exits = []
    guarded = [access for access in accesses(loop) if access.guard is not TRUE] if loop.exits else []
    for leaving in loop.exits:
        for term in terms(leaving.condition, "or"):
            before = Rewriter(known)
            condition = simplified(before(term))
            if condition is TRUE:
                raise Refusal(leaving.reason or "it never runs a second time", leaving.site.position)
            if condition is not FALSE:
                for form in (term, condition):
                    known.update({form.args[0]: TRUE} if form.op == "not" else {form: FALSE})
                after, earlier = Rewriter(known), (a for a in guarded if a.site.order < leaving.site.order)
                first = next((a.site.order for a in earlier if after(a.guard) is not before(a.guard)), inf)
                exits.append(replace(leaving, condition=condition, first_guarded=first))
    rest = loop.rewritten(known)
    same = loop.rewritten()
    return replace(rest, exits=tuple(exits), tests={**same.tests, **rest.tests}, odds={**same.odds, **rest.odds})
