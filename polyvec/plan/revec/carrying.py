"""Recipes for the values that one iteration hands to the next."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from math import gcd
from typing import NamedTuple

from polyvec.ir.build import bitcast, const, temporary
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.loop import Carried, Loop, Semantics
from polyvec.ir.polynomial import Expander, Polynomial
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Stmt
from polyvec.ir.types import U64, Type
from polyvec.ir.vectors import bare, splat
from polyvec.machine.meanings import is_associative
from polyvec.machine.twins import VECTORS, intrinsics, stem
from polyvec.plan.revec.blocks import Home, joined, piece, repeated, resized
from polyvec.plan.revec.calls import called, name_of
from polyvec.plan.revec.group import Group, chunks, runs_backward
from polyvec.plan.revec.masks import movemask_in
from polyvec.plan.revec.packs import Packer, folded, operands_of
from polyvec.plan.vector.carrying import Updates
from polyvec.transform.updates import step_of


@dataclass
class Recipe:
    """As it stands, one narrow variable that every iteration of the group updates in turn."""

    carried: Sequence[Carried]
    factor: int
    across: bool = True  # Whether a pack holds one value of several iterations.
    before: list[Stmt] = field(default_factory=list)
    after: list[Stmt] = field(default_factory=list)
    known: dict[Expr, list[Expr]] = field(default_factory=dict)  # As for a Group.
    feature = ""

    def start(self, packer: Packer, loop: Loop, width: int) -> None:
        """Before anything is packed."""

    def prepare(self, packer: Packer, group: Group) -> None:
        """Before stores and exits are."""

    def updates(self, packer: Packer, group: Group) -> Updates:
        return [(c.variable, packer.narrow(group.at[-1](c.value))) for c in self.carried]

    def _register(self, start: Expr) -> Expr:
        register = temporary(self.carried[0].variable.data.name, resized(self._type, start.type.bytes))
        self.before.append(Assign(register, bitcast(start, register.type)))
        return register

    def _hand_back(self, register: Expr, numbers: Sequence[int]) -> None:
        for carried, number in zip(self.carried, numbers, strict=True):
            self.after.append(Assign(carried.variable, bitcast(piece(register, number, self._type.bytes), self._type)))

    @property
    def _type(self) -> Type:
        return self.carried[0].variable.type


class Recurrence(Recipe):
    """A vector that needs its own earlier value stays narrow, but what goes into it need not."""

    def prepare(self, packer: Packer, group: Group) -> None:
        for members in group.across(self.carried[0].value, self.factor):
            packer.seed_around_recurrence(members)


class SideBySide(Recipe):
    """Variables that are updated alike share a register. Nothing is reordered."""

    def start(self, packer: Packer, loop: Loop, width: int) -> None:
        variables = tuple(carried.variable for carried in self.carried)
        self.register = self._register(joined(variables))
        packer.place(variables, self.register)
        self._hand_back(self.register, range(self.factor))

    def updates(self, packer: Packer, group: Group) -> Updates:
        return [(self.register, packer.pack(group.at[-1](carried.value) for carried in self.carried))]


class Delay(Recipe):
    """A value of the iteration before is a piece of the register that the group before computed it in."""

    feature = "previous vector kept in a register"

    def start(self, packer: Packer, loop: Loop, width: int) -> None:
        last = 0 if runs_backward(loop) else self.factor - 1
        self.register = self._register(repeated(self.carried[0].variable, self.factor))
        packer.house(self.carried[0].variable, Home(self.register, last))
        self._hand_back(self.register, [last])

    def prepare(self, packer: Packer, group: Group) -> None:
        for members in group.across(self.carried[0].value, self.factor):
            self.latest = packer.pack(members)
            packer.settle(self.latest)

    def updates(self, packer: Packer, group: Group) -> Updates:
        return [(self.register, self.latest)]


class Induction(Recipe):
    """A vector of integers that grows by a fixed one."""

    def start(self, packer: Packer, loop: Loop, width: int) -> None:
        variable, value = self.carried[0].variable, bare(self.carried[0].value)
        self.name, step = name_of(value), next(arg for arg in value.args if bare(arg) is not variable)
        adding = self.name.replace("sub", "add")
        self.step = repeated(reduce(lambda x, y: called(adding, [x, y], 1), [step] * self.factor), self.factor)
        values = [variable]
        while len(values) < self.factor:
            values.append(called(self.name, [values[-1], step], 1))
        order = -1 if runs_backward(loop) else 1
        self.register = self.latest = self._register(joined(values[::order]))
        self.known[variable] = [temporary("t", variable.type) for _ in range(width)]
        for members in chunks(self.known[variable], self.factor):
            packer.place(members[::order], self.latest)
            self.latest = called(self.name, [self.latest, self.step], self.factor)
        self._hand_back(self.register, [range(self.factor)[::order][0]])

    def updates(self, packer: Packer, group: Group) -> Updates:
        return [(self.register, self.latest)]


class Step(NamedTuple):
    """One call on the way from an accumulator to its next value. None stands for the accumulator."""

    name: str
    operands: tuple[Expr | None, ...]


def _combining(name: str, position: int, semantics: Semantics) -> str | None:
    """The intrinsic that adds up partial results, if this one may take an accumulator at the position in any order."""
    operation = stem(name)
    if is_associative(name) and "mul" not in operation:
        return name
    if re.fullmatch(r"(min|max)_p[sd]", operation):
        return name if semantics.fast_math else None
    found = re.fullmatch(r"(add|sub|fn?madd)_(epi\d+|p[sd])", operation)
    if not found or (found[2][0] == "p" and not semantics.reassociate):
        return None
    in_place = found[1] == "add" or position == (0 if found[1] == "sub" else 2)
    return name.replace(found[1], "add") if in_place else None


def _accumulation(loop: Loop, carried: Carried) -> tuple[str, list[Step]] | None:
    depends, node = uses(carried.variable), bare(carried.value)
    steps: list[Step] = []
    combiners = set()
    while node is not carried.variable:
        name, places = name_of(node), [at for at, arg in enumerate(node.args) if depends(arg)]
        if not name or len(places) != 1:
            return None
        combiner = _combining(name, places[0], loop.region.semantics)
        combiners.add(combiner)
        if name == combiner:
            other = bare(node.args[1 - places[0]])
            terms = operands_of(other) if name_of(other) == name else [other]
            steps[:0] = [Step(name, (None, term)) for term in terms]
        else:
            steps.insert(0, Step(name, tuple(None if depends(arg) else arg for arg in node.args)))
        node = bare(node.args[places[0]])
    combiner = combiners.pop() if len(combiners) == 1 else None
    return (combiner, steps) if combiner and not loop.is_read(carried) else None


class Accumulation(Recipe):
    """Each piece of a register gathers its own share, and the pieces are combined after the loop."""

    feature = "accumulators combined after the loop"

    def start(self, packer: Packer, loop: Loop, width: int) -> None:
        found = [_accumulation(loop, carried) for carried in self.carried]
        self.combiner, self.steps = next(filter(None, found))[0], [entry[1] for entry in found if entry]
        self.known = {carried.variable: [carried.variable] * width for carried in self.carried}

    def updates(self, packer: Packer, group: Group) -> Updates:
        packs = list(self._packs(group))
        variables, kind = [c.variable for c in self.carried], VECTORS[intrinsics()[self.combiner].signature.result]
        is_float = kind.kind == "float" and not is_associative(self.combiner)
        nothing = splat(const(-0.0, kind.element), kind) if is_float else const(0, kind)
        idempotent = re.match(r"min|max|and|or", stem(self.combiner))  # These may take the start in twice.
        others = (variables if idempotent else [nothing] * len(variables)) * (self.factor // len(variables))
        starts = [[*variables, *others[len(variables) :]], *[others] * (min(len(packs), 4 if is_float else 2) - 1)]
        registers = [self._register(joined(start)) for start in starts]
        values = list(registers)
        for number, steps in enumerate(packs):
            columns = zip(*(step.operands for step in steps), strict=True)
            at = number % len(values)
            operands = [packer.pack(filter(None, column)) if column[0] else values[at] for column in columns]
            values[at] = called(steps[0].name, operands, self.factor)
            packer.settle(values[at])
        total = reduce(lambda x, y: called(self.combiner, [x, y], self.factor), registers)
        self._hand_back(folded(self.combiner, total, len(variables) * self._type.bytes), range(len(variables)))
        return list(zip(registers, values, strict=True))

    def _packs(self, group: Group) -> Iterator[Sequence[Step]]:
        order = range(group.width)[:: -1 if runs_backward(group.loop) else 1]
        numbers, share = range(len(self.steps[0])), self.factor // len(self.carried)
        uniform = len({(step.name, step.operands.index(None)) for step in self.steps[0]}) == 1
        places = [(k, n) for n in numbers for k in order]
        in_turn = uniform and not self.across
        if (len(places) if in_turn else group.width) % share:
            raise Refusal("its accumulator's steps do not fill a register")
        for chunk in chunks([(k, n) for k in order for n in numbers] if in_turn else places, share):
            steps = ((group.at[k], own[n]) for k, n in chunk for own in self.steps)
            yield [Step(step.name, tuple(x and instance(x) for x in step.operands)) for instance, step in steps]


class Counting(Recipe):
    """A sum of the numbers of bits in masks counts those of a wide mask at once."""

    def updates(self, packer: Packer, group: Group) -> Updates:
        (carried,) = self.carried
        # The user's own expression could overflow on the count of several masks.
        total = Polynomial.of(carried.variable) + Polynomial.of(group.width * _step(group.loop, carried).constant)
        for mask, weight in _counts_in(group.loop, carried):
            for masks in group.across(mask, self.factor):
                total += Polynomial.of(Expr("call", U64, (packer.bits(masks),), "popcountl")) * weight
        return [(carried.variable, total.expression(self._type))]


def _step(loop: Loop, carried: Carried) -> Polynomial:
    return step_of(carried.value, carried.variable, Expander(loop.varying()))


def _counts_in(loop: Loop, carried: Carried) -> list[tuple[Expr, int]]:
    """Masks and their weights, if the variable is nothing but a sum in which the bit count of each is a term."""
    if not carried.variable.type.is_integer or loop.is_read(carried):
        return []
    varies, counts = loop.varying(), []
    for monomial, weight in _step(loop, carried).without_constant().terms.items():
        count = monomial[0]
        while count.op == "convert" and count.type.is_integer:
            count = count.args[0]
        mask = count.op == "call" and count.data == "popcountl" and movemask_in(count.args[0])
        leaves = {node.op for node in walk([mask] if mask else []) if node.op in ("var", "load") and varies(node)}
        if not mask or len(monomial) > 1 or leaves != {"load"}:
            return []
        counts.append((mask, weight))
    return counts


def _shape(loop: Loop, carried: Carried) -> tuple[object, ...]:
    """Equal for variables that are updated alike."""
    nodes = walk([carried.value], lambda node: node.op != "load")
    combiner, steps = _accumulation(loop, carried) or ("", [])
    calls = tuple((node.op, name_of(node)) for node in nodes if node.args)
    return carried.variable.type, calls, combiner, *(step.name for step in steps)


def _is_induction(loop: Loop, carried: Carried) -> bool:
    value = bare(carried.value)
    found = re.fullmatch(r"(add|sub)_epi\d+", stem(name_of(value)))
    moving = [bare(arg) for arg in value.args if loop.varying()(arg)]
    return bool(found and moving == [carried.variable] and (found[1] == "add" or bare(value.args[0]) is moving[0]))


def _feeds_itself(loop: Loop, carried: Carried) -> bool:
    reached = set(walk([carried.value]))
    for _ in loop.carried:
        reached.update(walk(other.value for other in loop.carried if other.variable in reached))
    return carried.variable in reached


def recipes(loop: Loop, factor: int, width: int, across: bool) -> Iterator[Recipe]:
    """With `across`, a pack holds one value of consecutive iterations, and otherwise like values of the same one."""
    alike: dict[object, list[Carried]] = {}
    for carried in loop.carried:
        alone = across or carried.variable.type.lanes == 1
        alike.setdefault(carried if alone else _shape(loop, carried), []).append(carried)
    fills = factor > 1 and width % factor == 0
    for members in alike.values():
        first, share = members[0], gcd(len(members), factor)
        if factor == 1 or first.variable.type.lanes == 1:
            yield (Counting if fills and _counts_in(loop, first) else Recipe)(members, factor)
        elif all(_accumulation(loop, carried) for carried in members):
            yield from (Accumulation(chunk, factor, across) for chunk in chunks(members, share))
        elif share == factor:
            yield from (SideBySide(chunk, factor) for chunk in chunks(members, factor))
        else:
            for carried in members:
                kind: type[Recipe] = Recurrence if _feeds_itself(loop, carried) else Delay
                kind = Induction if _is_induction(loop, carried) else kind
                yield (kind if fills else Recipe)([carried], factor)
