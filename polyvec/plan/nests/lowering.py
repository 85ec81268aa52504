"""Lowers the tree of a nest to structured code, with explicit vectors for its groups of lanes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from math import gcd

from polyvec.ir.access import access_of
from polyvec.ir.affine import expression, extreme, number, plus, polynomial, slope
from polyvec.ir.build import (
    FALSE,
    TRUE,
    Rewriter,
    add,
    all_of,
    binary,
    bitcast,
    compare,
    const,
    convert,
    not_,
    select,
    serial,
    sub,
    temporary,
)
from polyvec.ir.expr import Expr, Search, walk
from polyvec.ir.logic import terms
from polyvec.ir.loop import Region, Store
from polyvec.ir.nest import Array, Body, Carry, DomainError, Item, Level, Stack, inputs
from polyvec.ir.nest_values import Divergence, in_some_lane
from polyvec.ir.polynomial import Polynomial
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Evaluate, For, If, Stmt, While, Write
from polyvec.ir.types import BOOL, BYTES, F64, I64
from polyvec.machine.targets import Machine
from polyvec.plan.nests.frame import Addresses, CodeInPlace, GroupFrame, GroupLanes
from polyvec.plan.nests.sizes import Sizes
from polyvec.plan.nests.transposes import in_blocks, load_block, store_block
from polyvec.plan.scalars import invariant
from polyvec.plan.vector.memory import Memory
from polyvec.plan.vector.registers import Wide
from polyvec.transform.counting import is_division
from polyvec.transform.idioms import idiom
from polyvec.transform.nests.masking import width_of
from polyvec.transform.schedule import interleave_key

MOST_UNROLLED = 64  # Statements.
_SETS_ERRNO = Evaluate(Expr("helper", F64, (), "DOMAIN_ERROR"))


class Lowering:
    """`fetched` holds the variables into which the guard has read parameters.

    Without `origins`, the code is only for its cost, and addresses are free: compilers reduce them to increments.
    """

    def __init__(
        self,
        region: Region,
        machine: Machine,
        sizes: Sizes,
        fetched: Mapping[Expr, Expr] | None = None,
        origins: Callable[[Array], Expr] | None = None,
    ) -> None:
        self.machine, self.sizes, self.code, self.frame = machine, sizes, CodeInPlace(), GroupFrame(region)
        self.origins, self._errno = origins, region.semantics.math_errno
        self._values: dict[Expr, Expr] = dict(fetched or {})  # What stands for loads, counters and carried values.
        self._new = Rewriter(self._values, self._resolved)
        self._shared: set[Expr] = set()  # Loads with several users.
        self._group: tuple[Level, GroupLanes, Divergence] | None = None

    def _define(self, node: Expr, value: Expr) -> None:
        self._values[node] = self._new.done[node] = value

    @contextmanager
    def _block(self) -> Iterator[list[Stmt]]:
        values = dict(self._values)
        self._new = Rewriter(values, self._resolved)
        with self.code.block() as block:
            yield block
        self._values, self._new = values, Rewriter(values, self._resolved)

    def _resolved(self, node: Expr) -> Expr | None:
        if node.op == "fitted":
            return convert(node.args[0], node.type)
        if node.op == "load":
            assert not self.origins, "a load is used before it is made"
            return temporary("outside", node.type)
        if node.op == "select" and node.type.kind != "pointer":
            return idiom(*node.args)
        if node.op == "any":
            return not_(self.lanes.uniformly(node.args[0], False))
        if node.op == "call" and node.data == "sqrt" and self._errno and not self.frame.varies(node):
            x = node.args[0]  # The printed call is kept from negative numbers, so their NaN is made here.
            return select(compare("lt", x, const(0, x.type)), binary("div", sub(x, x), sub(x, x)), node)
        return None

    @property
    def lanes(self) -> GroupLanes:
        assert self._group
        return self._group[1]

    def _varies(self, node: Expr) -> bool:
        return bool(self._group and self._group[2](node))

    def _in_some_lane(self, condition: Expr) -> Expr:
        return in_some_lane(condition, self._group[0]) if self._group and self._varies(condition) else condition

    def value(self, node: Expr) -> Expr:
        """In terms of the variables of the code. A counter that differs by lane counts in its own type."""
        if self._group:
            lane = self._group[0].counter
            for part in walk([node], lambda part: part not in self._new.done and self._varies(part)):
                counts = part.op in ("fitted", "convert") and part.args[0].type == I64 and part.type.is_integer
                if counts and part not in self._new.done and (step := slope(polynomial(part.args[0]), lane).number):
                    start = polynomial(part.args[0]) - Polynomial.of(lane) * step
                    if not any(map(self._varies, start.atoms)):
                        first = convert(self._new(expression(start)), part.type)
                        self._new.done[part] = Expr("induction", part.type, (first, number(step)), False)
        return self._new(node)

    def scalar(self, node: Expr) -> Expr:
        return invariant(self.code, self.value(node), True)

    def _pointer(self, element: Expr, subscripts: list[Polynomial]) -> Expr:
        if self.origins:
            return self.value(Addresses(self.origins).pointer(element, subscripts))
        return Expr("table", element.type, (), (element.data, *map(expression, subscripts)))

    def body(self, items: Body, stack: Stack) -> None:
        for _, batch in groupby(items, self._batch_key):
            first, *others = batch
            if isinstance(first, Level):
                self._level(first, stack)
            elif isinstance(first, DomainError):
                self.code.emit(If(self.scalar(self._in_some_lane(first.condition)), (_SETS_ERRNO,), (), 0, misses=0))
            else:
                members = [first, *(item for item in others if isinstance(item, Expr | Store))]
                self._in_lanes(members) if self._has_lanes(first) else self._one(first)

    def _has_lanes(self, item: Expr | Store) -> bool:
        return any(map(self._varies, inputs([item])))

    def _batch_key(self, item: Item) -> object:
        """Equal for accesses by lanes that are a constant apart, and can be made together."""
        if not isinstance(item, Expr | Store) or not self._has_lanes(item):
            return id(item)
        address, guard = item.args if isinstance(item, Expr) else (item.address, item.guard)
        last = expression(polynomial(address.args[-1]).without_constant())
        size = (item if isinstance(item, Expr) else item.value).type
        return type(item), address.data, address.args[:-1], last, guard, size

    def _one(self, item: Expr | Store) -> None:
        code = self.code
        element, guard = item.args if isinstance(item, Expr) else (item.address, item.guard)
        address, condition = self._pointer(element, list(map(polynomial, element.args))), self.scalar(guard)
        if isinstance(item, Store):
            write = Write(address, self.scalar(item.value))
            code.emit(write if condition is TRUE else If(condition, (write,), misses=0))
            code.memory = serial()
        else:
            read = select(condition, Expr("load", item.type, (address,)), const(0, item.type))
            self._define(item, temporary(element.data.name, item.type))
            self.frame.loaded.add(self._values[item])
            code.emit(Assign(self._values[item], read))

    def _form(self, element: Expr) -> Expr:
        """One of the forms of ir/access.py, with the lane for the iteration."""
        assert self._group
        array, lane = element.data, self._group[0].counter
        whole = [polynomial(subscript) for subscript in element.args]
        offset = whole[-1].constant * array.unit
        whole[-1] = whole[-1].without_constant()
        same, moving = map(list, zip(*(subscript.split(self._varies) for subscript in whole), strict=True))
        addresses = Addresses(self.origins or (lambda array: array.origin))
        if array.rows and moving[0].terms:
            position = self.value(convert(addresses.pointer(element, whole), I64))
            return Expr("indexed", element.type, (const(0, element.type), position), (offset, 1))
        distance, origin = addresses.offset(array, moving), self._pointer(element, same)
        if set(distance.terms) <= {(lane,)}:
            return Expr("strided", element.type, (origin,), (offset, distance.terms.get((lane,), 0)))
        (monomial, scale), *others = distance.terms.items()
        if len(monomial) == 1 and not others:
            return Expr("indexed", element.type, (origin, self.value(monomial[0])), (offset, scale))
        scale = gcd(*distance.terms.values())
        position = expression(Polynomial((monomial, c // scale) for monomial, c in distance.terms.items()))
        return Expr("indexed", element.type, (origin, self.value(position)), (offset, scale))

    def _in_lanes(self, items: Sequence[Expr | Store]) -> None:
        """The part of a guard that is the same for all lanes is a branch."""
        lanes, code, first = self.lanes, self.code, items[0]
        conditions = terms(first.args[1] if isinstance(first, Expr) else first.guard, "and")
        uniform = all_of(*(term for term in conditions if not self._varies(term)))
        by_lane = all_of(*filter(self._varies, conditions))
        element = first.args[0] if isinstance(first, Expr) else first.address
        if element.data.rows and by_lane is not TRUE:
            if self._varies(element.args[0]):
                raise Refusal("a lane that is masked off may have no row")
            uniform = all_of(uniform, self._in_some_lane(by_lane))  # Or the table may have no such row.
        branch, mask = self.scalar(uniform), self.value(by_lane)
        members: list[Expr | Store] = [
            Store(self._form(item.address), self.value(item.value), mask, item.site)
            if isinstance(item, Store)
            else Expr("load", item.type, (self._form(item.args[0]), mask), item.data)
            for item in items
        ]
        loads = {
            old: new for old, new in zip(items, members, strict=True) if isinstance(old, Expr) and isinstance(new, Expr)
        }
        if branch is TRUE:
            self._access(members)
            for load in (new for old, new in loads.items() if old in self._shared):
                lanes.bind(load, lanes.r.each(load.type, lanes.kept, lanes.wide(load)))
        else:
            results = {load: self._registers(load, lanes.r.splat(const(0, load.type))) for load in loads.values()}
            with code.block() as block:
                self._access(members)
                code.assign_together([pair for x, own in results.items() for pair in _paired(own, lanes.wide(x))])
            code.emit(If(branch, tuple(block), (), 0.9, misses=0))
            for load, own in results.items():
                lanes.bind(load, own)
        for old, new in loads.items():
            self._define(old, new)

    def _access(self, members: list[Expr | Store]) -> None:
        lanes, memory = self.lanes, Memory(self.lanes, False)
        blocks, others = in_blocks(lanes, members)
        for block in blocks:
            (store_block if block[0].writes else load_block)(lanes, block)
        apart = others and interleave_key(others[0]) and len({access_of(x).offset for x in others}) == len(others)
        for batch in [others] if apart else [[other] for other in others]:
            if stores := [item for item in batch if isinstance(item, Store)]:
                memory.store(stores)
            else:
                memory.load([item for item in batch if isinstance(item, Expr)])

    def _registers(self, like: Expr, start: Wide) -> Wide:
        """Variables that start with this value."""
        name = like.data.name if like.op == "var" else "t"
        parts = tuple(temporary(name, self.lanes.r.register(like.type)) for _ in start.parts)
        self.code.body += [Assign(own, part) for own, part in _paired(Wide(like.type, parts), start)]
        return Wide(like.type, parts)

    def _start(self, carry: Carry) -> None:
        if carry.variable.type == BOOL:
            raise Refusal("it carries a condition from one iteration to the next")
        variable = temporary(carry.variable.data.name, carry.variable.type)
        if self._varies(carry.variable):
            self.frame.vectors.add(variable)
            self.lanes.bind(variable, self._registers(variable, self.lanes.wide(self.value(carry.initial))))
        else:
            self.code.emit(Assign(variable, self.scalar(carry.initial)))
        self._define(carry.variable, variable)

    def _next(self, carry: Carry) -> list[tuple[Expr, Expr]]:
        variable = self._values[carry.variable]
        if variable in self.frame.vectors:
            return _paired(self.lanes.wide(variable), self.lanes.wide(self.value(carry.value)))
        return [(variable, self.scalar(carry.value))]

    def _level(self, level: Level, stack: Stack) -> None:
        code = self.code
        if level.kind == "lanes":
            self._group = level, GroupLanes(self.machine, code, self.frame, width_of(level)), Divergence(level)
            with self._block() as block:
                self._define(level.counter, Expr("induction", I64, (number(0), number(1)), True))
                self.body(level.body, (*stack, level))
            code.body += block
            self._group = None
            return
        for carry in level.carried:
            self._start(carry)
        if not level.resumes:
            self._define(level.counter, temporary(level.name, I64))
            self._new = Rewriter(self._values, self._resolved)
            if level.kind == "plain":
                code.emit(Assign(self._values[level.counter], self.value(level.start)))
        guard = self.scalar(level.guard)
        with self._block() as entered:
            self._hoist(level)
            entered += self._loop(level, stack)
        code.body += entered if guard is TRUE else [If(guard, tuple(entered), (), 0.9)]
        code.memory = serial()

    def _hoist(self, level: Level) -> None:
        """What an innermost loop does not change is computed in front of it."""
        if level.inner or level.kind != "plain":
            return
        varies = level.varying()
        values = [*(carry.value for carry in level.carried), *(x.value for x in level.body if isinstance(x, Store))]
        risky = Search(is_division)
        for node in walk(values, lambda node: node.op != "load" and varies(node)):
            if not varies(node) and node.args and node.type.kind != "pointer" and not risky(node):
                if not self._varies(node):
                    self.scalar(node)
                elif node.type != BOOL:
                    self.lanes.wide(self.value(node))

    def _loop(self, level: Level, stack: Stack) -> list[Stmt]:
        code, counter, trips = self.code, self._values[level.counter], self.sizes.trips(level, stack)
        tests, before = [], list[Stmt]()
        if level.upper:
            last = temporary("end", I64)
            before.append(
                Assign(last, self.value(extreme((polynomial(plus(b, 1 - level.step)) for b in level.upper), "min")))
            )
            tests.append(compare("lt", counter, last))
        if level.goes_on is not TRUE:
            goes_on = temporary("goes_on", BOOL)
            before.append(Assign(goes_on, TRUE))
            tests.append(goes_on)
        code.memory = serial()
        if self._group and not level.inner and self.machine.name != "neon":
            users = Counter(arg for node in walk(inputs([level])) for arg in node.args)
            self._shared = {item for item in level.body if isinstance(item, Expr) and users[item] > 2}
        with self._block() as body:
            self.body(level.body, (*stack, level))
            pairs = [pair for carry in level.carried for pair in self._next(carry)]
            if level.goes_on is not TRUE:
                pairs.append((goes_on, self.scalar(level.goes_on)))
            code.assign_together(pairs)
        if level.kind != "plain":
            threads = self.value(level.worthwhile) if level.kind == "threads" else FALSE
            return [For(counter, self.value(level.end), tuple(body), level.kind == "simd", threads=threads)]
        step = Assign(counter, add(counter, number(level.step)))
        if level.wavefront and self.origins:  # GCC would carry every element in a register, and run out of them.
            step = Assign(counter, convert(Expr("opaque", BYTES, (convert(step.value, BYTES),)), I64))
        small = bool(self._group) and not level.inner and level.is_counted and len(body) <= MOST_UNROLLED
        return [*before, While(all_of(*tests), (*body, step), trips, unrolled=small and bool(level.carried))]


def _paired(variables: Wide, value: Wide) -> list[tuple[Expr, Expr]]:
    return [(own, bitcast(part, own.type)) for own, part in zip(variables.parts, value.parts, strict=True)]
