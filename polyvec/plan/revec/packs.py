"""Packs narrow values into wide ones, from a root up the use-def chains, taking the cheapest way at each step."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce

from polyvec.ir.build import binary, bitcast, const, convert, remake, select
from polyvec.ir.expr import Expr, walk
from polyvec.ir.types import U32, U64, Type
from polyvec.ir.vectors import bare, built
from polyvec.machine.meanings import is_associative
from polyvec.machine.targets import Machine
from polyvec.machine.twins import lane_size
from polyvec.plan.cost import operation_cost
from polyvec.plan.frame import varying_in_lanes
from polyvec.plan.revec.alike import are_alike, unified
from polyvec.plan.revec.blocks import Home, assembled, joined, piece, repeated, resized, viewed
from polyvec.plan.revec.calls import called, is_shared, name_of, sign_bits, twin_of
from polyvec.plan.revec.group import are_adjacent, chunks
from polyvec.plan.revec.shuffles import Members, lane_widened, merged
from polyvec.plan.revec.tracing import constant_bytes, traced

MAX_UNLIKE_PACKS = 400  # For one root. Past this, members that differ are computed apart.


class Packer:
    """Turns nodes of a Group into the expressions that compute them. Only `settle` makes a result count as there."""

    def __init__(self, machine: Machine, factor: int, packs_terms: bool) -> None:
        self.machine, self.factor, self.packs_terms = machine, factor, packs_terms
        self.varies = varying_in_lanes()
        self.covers: dict[Expr, tuple[Expr, int]] = {}  # From `covering_loads`.
        self._depths: dict[Expr, int] = {}
        self._around: set[Members] = set()
        self._homes: dict[Expr, Home] = {}
        self._settled: dict[Members, Expr] = {}
        self._computed: set[Expr] = set()
        self._tried: dict[Members, Expr] = {}
        self._unlike = 0

    def settle(self, *results: Expr) -> None:
        self._computed.update(walk(results, lambda node: node not in self._computed))
        for members, result in self._tried.items():
            if result in self._computed:
                self.place(members, result)
        self._tried, self._unlike = {}, 0

    def place(self, members: Members, register: Expr) -> None:
        self._settled[members] = register
        for number, member in enumerate(members if len(members) > 1 else ()):
            self._homes.setdefault(member, Home(register, number))

    def house(self, member: Expr, home: Home) -> None:
        self._homes[member] = home

    def seed_around_recurrence(self, nodes: Iterable[Expr]) -> None:
        """Where one member needs another, they stay narrow. What feeds them from the side is packed even so."""
        members = tuple(map(bare, nodes))
        if members in self._around or not are_alike(members) or not self._are_chained(members):
            return
        self._around.add(members)
        for _, rows in unified(members, self.varies):
            for column in (tuple(map(bare, column)) for column in zip(*rows, strict=True)):
                if self._are_chained(column):
                    self.seed_around_recurrence(column)
                elif are_alike(column) and not any(member in self._homes for member in column):
                    self.settle(self.pack(column))

    def _depth(self, node: Expr) -> int:
        if node not in self._depths:
            self._depths[node] = 1 + max(map(self._depth, node.args), default=0)
        return self._depths[node]

    def _are_chained(self, members: Members) -> bool:
        floor = min(map(self._depth, members))
        inputs = (arg for member in members if self._depth(member) > floor for arg in member.args)
        return any(node in members and node.op != "load" for node in walk(inputs, lambda x: self._depth(x) > floor))

    def narrow(self, node: Expr) -> Expr:
        if node.type.lanes > 1:
            return bitcast(self.pack([node]), node.type)
        if not self.varies(node):
            return node
        found = self._settled.get((node,)) or self._tried.get((node,))
        return found or self._tried.setdefault((node,), remake(node, tuple(map(self.narrow, node.args))))

    def pack(self, nodes: Iterable[Expr]) -> Expr:
        """The vectors side by side, in a register of any type."""
        members = tuple(map(bare, nodes))
        found = self._settled.get(members) or self._tried.get(members)
        if found is None:
            ways = list(dict.fromkeys(self._ways(members) if len(members) > 1 else self._narrow_ways(members[0])))
            found = self._tried[members] = bare(min(ways, key=self._cost) if len(ways) > 1 else ways[0])
        return found

    def _has_room_for_operands(self, members: Members) -> bool:
        """Those of an extract or of a conversion may be wider than its result."""
        widest = max((arg.type.bytes for member in members for arg in member.args), default=0)
        return widest * len(members) <= self.machine.register_bytes

    def bits(self, masks: Members) -> Expr:
        """Calls of one movemask, as one. Each of them is from now on a field of that."""
        name = name_of(masks[0])
        together = sign_bits(name, self.pack(mask.args[0] for mask in masks), len(masks))
        lanes = masks[0].args[0].type.bytes // lane_size(name)
        for number, mask in enumerate(masks):
            field = binary("and", binary("shr", together, const(number * lanes, U64)), const((1 << lanes) - 1, U64))
            self._settled.setdefault((mask,), convert(field, mask.type))
        return together

    def loaded(self, loads: Sequence[Expr]) -> Expr | None:
        """One load for all of them, if they are adjacent and in order."""
        size = sum(load.type.bytes for load in loads)
        if not loads or any(load.op != "load" for load in loads) or size.bit_count() > 1:
            return None
        references = tuple(reference for load in loads for reference in load.data)
        if not are_adjacent(references):
            return None
        type = resized(loads[0].type if loads[0].type.lanes > 1 else U64, size) if size > 8 else Type("uint", size)
        return Expr("load", type, tuple(map(self.narrow, loads[0].args)), references)

    def _cost(self, result: Expr) -> float:
        def is_new(node: Expr) -> bool:
            return node not in self._computed and self.varies(node)

        return sum(operation_cost(node, self.machine).issue for node in walk([result], is_new) if is_new(node))

    def _narrow_ways(self, node: Expr) -> Iterator[Expr]:
        if node.op != "load" and node in self._homes:
            yield piece(*self._homes[node], node.type.bytes)
        elif not self.varies(node):
            yield node
        elif node.op == "splat" and any(byte and byte[0].op != "load" for byte in traced(node, 0)):
            yield Expr("splat", node.type, (self.narrow(node.args[0]),), "computed")
        else:
            yield remake(node, tuple(map(self.narrow, node.args)))
            yield from self._reduced(node)

    def _terms(self, root: Expr) -> list[Expr]:
        """Of a tree of one associative operation, if there are enough of them to pack."""
        name = name_of(root)
        if not self.packs_terms or not is_associative(name):
            return []
        terms = operands_of(root, lambda node: (node,) not in self._settled and node not in self._homes)
        return terms if len(terms) >= 2 * self.factor else []

    def _reduced(self, root: Expr) -> Iterator[Expr]:
        name, count = name_of(root), self.factor
        if terms := self._terms(root):
            whole = len(terms) - len(terms) % count
            wide = reduce(lambda x, y: called(name, [x, y], count), map(self.pack, chunks(terms[:whole], count)))
            rest = map(self.narrow, terms[whole:])
            yield reduce(lambda x, y: called(name, [x, y], 1), rest, folded(name, wide, root.type.bytes))

    def _ways(self, members: Members) -> Iterator[Expr]:
        first, count = members[0], len(members)
        are_loads, is_one = all(member.op == "load" for member in members), len(set(members)) == 1
        if is_one and (are_loads or first not in self._homes):
            yield repeated(self.narrow(first), count)
            if self.varies(first) and are_alike(members) and twin_of(name_of(first), count):
                yield from self._computed_ways(members)
        elif not any(map(self.varies, members)):
            yield _side_by_side(members)
        elif are_loads and (whole := self.loaded(ascending := sorted(members, key=lambda x: x.data[0].offset))):
            yield assembled([Home(whole, ascending.index(member)) for member in members], first.type.bytes)
        elif all(member in self._homes for member in members):
            yield assembled([self._homes[member] for member in members], first.type.bytes)
        elif all(member.op == "select" and member.args[0] is first.args[0] for member in members):
            x, y = (viewed(self.pack(member.args[arm] for member in members)) for arm in (1, 2))
            yield select(self.narrow(first.args[0]), x, y)
        else:
            yield from self._computed_ways(members)

    def _computed_ways(self, members: Members) -> Iterator[Expr]:
        count = len(members)
        if are_alike(members) and self._are_chained(members):
            yield joined([self.narrow(member) for member in members])
            return
        has_room = self._has_room_for_operands(members)
        has_twin = has_room and are_alike(members) and twin_of(name_of(members[0]), count)
        self._unlike += not has_twin
        if has_twin or self._unlike < MAX_UNLIKE_PACKS:
            for name, rows in unified(members, self.varies) if has_room else ():
                columns = enumerate(zip(*rows, strict=True))
                yield called(
                    name, [self.narrow(c[0]) if is_shared(name, at) else self.pack(c) for at, c in columns], count
                )
            yield from merged(self, members)
            yield from filter(None, [has_room and not has_twin and lane_widened(self, members)])
        if not has_twin or self._terms(members[0]):
            yield joined([self.pack(half) for half in chunks(members, count // 2)])


def _side_by_side(members: Members) -> Expr:
    """For values that no iteration changes. Constants stay in sight of the compiler."""
    if len({member.type for member in members}) > 1 and all(known := list(map(constant_bytes, members))):
        words = chunks([byte for row in known for byte in row or ()], 4)
        return built([const(int.from_bytes(word, "little"), U32) for word in words], U32.times(len(words)))
    types = {member.type for member in members if member.op != "const"}
    if len(types) > 1 or any(member.op not in ("build", "splat", "const") for member in members):
        return joined(members)
    type = types.pop() if types else members[0].type
    rows = (member.args or (const(0, type.element),) for member in members)
    return built([x for row in rows for x in row * (type.lanes // len(row))], type.times(type.lanes * len(members)))


def operands_of(root: Expr, enter: Callable[[Expr], bool] = lambda _: True) -> list[Expr]:
    """The leaves, from left to right, of the tree of calls to the root's intrinsic."""
    terms, pending, seen = [], [root], set()
    while pending:
        node = bare(pending.pop())
        if name_of(node) == name_of(root) and node not in seen and enter(node):
            seen.add(node)
            pending += reversed(node.args)
        else:
            terms.append(node)
    return terms


def folded(name: str, wide: Expr, size: int) -> Expr:
    """Combines the halves of a register until `size` bytes are left. The intrinsic is for that many, or fewer."""
    while (half := wide.type.bytes // 2) >= size:
        wide = called(name, [piece(wide, 0, half), piece(wide, 1, half)], half // _size_of(name))
    return wide


def _size_of(name: str) -> int:
    return 32 if name.startswith("_mm256") else 16
