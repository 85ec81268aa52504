"""The value of a scalar expression in all lanes of a group: as vectors, as a mask, or one lane at a time."""

from collections.abc import Callable, Sequence
from functools import partial

from polyvec.ir.access import access_of
from polyvec.ir.build import (
    TRUE,
    add,
    all_of,
    binary,
    bitcast,
    compare,
    const,
    convert,
    mul,
    neg,
    not_,
    select,
    sub,
    temporary,
)
from polyvec.ir.expr import Expr, Search, walk
from polyvec.ir.logic import atoms, is_connective, simplified
from polyvec.ir.polynomial import ITERATION, at_iteration
from polyvec.ir.ranges import fits
from polyvec.ir.stmt import Write
from polyvec.ir.types import BOOL, U8, U64, Type
from polyvec.machine.targets import Machine
from polyvec.plan.code import Code, local_array
from polyvec.plan.frame import Frame
from polyvec.plan.original import demand, is_library_call, probability
from polyvec.plan.scalars import Scalars, invariant
from polyvec.plan.vector.arithmetic import has_instruction, spelled_out, widened
from polyvec.plan.vector.conversions import converted, saturated
from polyvec.plan.vector.lanewise import called_where
from polyvec.plan.vector.masks import masks_for
from polyvec.plan.vector.peepholes import as_byte_shuffle, as_masked_step, as_range_test
from polyvec.plan.vector.registers import Registers, Wide
from polyvec.transform.counting import is_division

MAX_SUNK_OPERATIONS = 4


class Lanes:
    def __init__(self, machine: Machine, code: Code, frame: Frame, width: int, mirrored: bool = False) -> None:
        self.code, self.frame, self.width = code, frame, width
        self.r = Registers(machine, code, width)
        self.masks = masks_for(self.r)
        self.varies = frame.varies
        # The iteration, from the group's first, that each lane holds.
        self.offsets = range(width)[::-1] if mirrored else range(width)
        self.assumed = TRUE  # Holds in every active lane.
        self.active = TRUE  # Other lanes must have no effect.
        self.serial = Search(lambda _: False)  # What exists only lane by lane for now.
        self.steps: dict[Expr, tuple[Wide, Wide]] = {}  # For each induction, its registers and their increment.
        self._nothing: dict[Type, Expr] = {}

    def narrower(self, width: int, code: Code | None = None) -> "Lanes":
        return Lanes(self.r.machine, code or self.code, self.frame, width)

    def bind(self, node: Expr, value: Wide) -> Wide:
        self.code.known["wide", node, self.width] = value
        return value

    def bound(self, node: Expr) -> Wide | None:
        found: Wide | None = self.code.known.get(("wide", node, self.width))
        return found

    def has(self, node: Expr) -> bool:
        return bool(self.bound(node)) or self.scalars(0).key(node) in self.code.known

    def can_compute(self, node: Expr) -> bool:
        """Whether the loads and carried values that it needs are there yet."""
        leaves = walk([node], lambda part: part.op != "load")
        return all(self.has(leaf) for leaf in leaves if leaf.op in ("load", "var") and self.varies(leaf))

    def apply(self, function: Callable[..., Sequence[Expr]], *arguments: Sequence[Wide]) -> list[Wide]:
        """Widens a function on tuples of scalar expressions."""
        symbols = [tuple(temporary("t", value.type) for value in values) for values in arguments]
        for names, values in zip(symbols, arguments, strict=True):
            for name, value in zip(names, values, strict=True):
                self.bind(name, value)
        return list(map(self.wide, function(*symbols)))

    def invariant(self, node: Expr) -> Expr:
        return invariant(self.code, node, self.frame.speculates)

    def condition(self, node: Expr) -> Expr:
        return node if self.assumed is TRUE else simplified(node, self.assumed)

    def wide(self, node: Expr) -> Wide:
        if value := self.bound(node):
            return value
        value = self._widened(node)
        if name := self.frame.loop.names.get(node):
            for part in value.parts:
                self.code.named(part, name)
        return self.bind(node, value._replace(type=node.type))

    def _widened(self, node: Expr) -> Wide:
        r, op, args = self.r, node.op, node.args
        if not self.varies(node):
            return r.splat(self.invariant(node))
        if op in ("load", "var") or ("serial", node) in self.code.known:
            return r.build([self.lane(node, lane, extracting=False) for lane in range(self.width)])
        if op == "induction":
            return self._induction(node)
        if op == "periodic":  # The group is a whole number of periods.
            return r.build([self.invariant(args[offset % len(args)]) for offset in self.offsets])
        if op == "select":
            step = None if r.machine.has_mask_registers else as_masked_step(node)
            return self.wide(step) if step else self._selection(node)
        if r.machine.name != "sse2" and (moved := as_byte_shuffle(node)):
            return r.each(node.type, partial(self._bytes_picked, moved.picks), self.wide(moved.source))
        if op == "convert" and args[0].type == BOOL:
            return self.wide(select(args[0], const(1, node.type), const(0, node.type)))
        if (
            op == "convert"
            and node.type.is_integer
            and args[0].type.is_integer
            and args[0].type.size <= 4
            and node.type.size < args[0].type.size
            and fits(args[0], node.type)
        ):
            source = self.wide(args[0])
            return saturated(r, source._replace(type=source.type.signed), node.type) or converted(r, source, node.type)
        if op in ("convert", "decay"):
            return converted(r, self.wide(args[0]), node.type)
        if op == "bitcast":
            return r.each(node.type, lambda part: part, self.wide(args[0]))
        if op in ("index", "field"):
            offset = convert(args[1], U64) if op == "field" else mul(convert(args[1], U64), convert(args[2], U64))
            return self.wide(add(Expr("convert", U64, (args[0],)), offset))
        if op in ("shl", "shr") and not self.varies(args[1]):
            return widened(r, node, [self.wide(args[0])], self.invariant(args[1]))
        if is_division(node) and self.active is not TRUE and not self.code.known.get(("harmless", node)):
            safe = binary(op, args[0], Expr("select", node.type, (self.active, args[1], const(1, node.type)), "forced"))
            self.code.known["harmless", safe] = True
            return self.wide(safe)
        if has_instruction(r, node, self.frame.loop.region.semantics.vector_math):
            return widened(r, node, list(map(self.wide, args)))
        return self.wide(simpler) if (simpler := spelled_out(node)) else self._replicated(node)

    def _bytes_picked(self, picks: Sequence[int | None], part: Expr) -> Expr:
        data = bitcast(part, U8.times(part.type.bytes))
        indices = [start + (pick or 0) for start in range(0, part.type.bytes, len(picks)) for pick in picks]
        moved = self.r.shuffle(data, data, indices)
        kept = [0 if pick is None else 255 for pick in picks] * part.type.lanes
        return moved if all(kept) else self.r.op("and", moved, self.r.constants(kept, data.type))

    def _selection(self, node: Expr) -> Wide:
        condition = node.args[0] if node.data == "forced" else self.condition(node.args[0])
        x, y = node.args[1:]
        condition, negated = _without_negations(condition)
        x, y = (y, x) if negated else (x, y)
        if condition.op == "const":
            return self.wide(x if condition.data else y)
        return self.masks.select(self._mask(condition, node.type.size), self.wide(x), self.wide(y))

    def _induction(self, node: Expr) -> Wide:
        if node not in self.steps:
            r, lanes = self.r, self.r.lanes(node.type)
            step = self.code.fixed(convert(self.invariant(node.args[1]), node.type.unsigned))
            first = r.splat(self.code.fixed(at_iteration(node, ITERATION)))
            parts = []
            for at, part in enumerate(first.parts):
                numbers = r.constants(self.offsets[at * lanes : (at + 1) * lanes], part.type)
                distance = (
                    numbers if step is const(1, step.type) else r.op("mul", numbers, r.splat_register(step, part.type))
                )
                parts.append(self.code.variable(self.frame.loop.names.get(node, "index"), r.op("add", part, distance)))
            self.steps[node] = (
                Wide(node.type, tuple(parts)),
                r.splat(self.code.fixed(mul(step, const(self.width, step.type)))),
            )
        return self.steps[node][0]

    def _replicated(self, node: Expr) -> Wide:
        """The replicate recipe. A guarded division runs only in the lanes that need it, with its operands sunk."""
        divisor = node.args[-1]
        if is_division(node) and divisor.op == "select" and divisor.args[2] is const(1, node.type):
            plain = binary(node.op, node.args[0], divisor.args[1], node.data)
            return self.per_lane(divisor.args[0], node, lambda scalars: scalars.computed(plain))
        needed = self.guard(demand(self.frame.loop, node)) if is_library_call(node) else TRUE
        if needed.op != "const" and self.can_compute(needed):
            return called_where(self, node, needed, self.width * probability(self.frame.loop, needed)[0])
        return self.per_lane(TRUE, node, lambda scalars: scalars.computed(node))

    def prepare(self, node: Expr) -> None:
        """Computes the vector that lanes will be taken from, unless they are cheaper to compute as scalars."""
        if not self._is_cheap(node):
            self.wide(node)

    def per_lane(self, guard: Expr, like: Expr, compute: Callable[[Scalars], Expr]) -> Wide:
        """A value that is computed lane by lane where the guard holds, and is 0 elsewhere."""
        values = []
        for operand in like.args if like.op != "load" else like.args[0].args[1:]:
            self.prepare(operand)
        for lane in range(self.width):
            scalars = self.scalars(lane)
            if guard is TRUE:
                values.append(compute(scalars))
            else:
                values.append(
                    scalars.either(self.bit(guard, lane), like, partial(compute, scalars), lambda: const(0, like.type))
                )
        return self.r.build(values, loaded=like.op == "load" and guard is TRUE)

    def mask(self, node: Expr, size: int | None = None) -> Wide:
        """Lined up with lanes of this size, or of the size that costs least."""
        return self._mask(node, size or self._natural_size(node))

    def _natural_size(self, node: Expr) -> int:
        return min((test.args[0].type.size for test in atoms([node]) if self.varies(test)), default=4)

    def _mask(self, node: Expr, size: int) -> Wide:
        key = "mask", node, size, self.width
        if key not in self.code.known:
            sizes = {test.args[0].type.size for test in atoms([node]) if self.varies(test)}
            if not sizes:
                value = self.masks.splat(self.invariant(node), size)
            elif len(sizes) == 1 and size not in sizes:
                value = self.masks.resized(self._mask(node, min(sizes)), size)
            elif single := as_range_test(node):
                value = self._mask(single, size)
            elif is_connective(node):
                value = self.masks.logic(node.op, *(self._mask(arg, size) for arg in node.args))
            else:
                value = self.masks.compare(node.op, *map(self.wide, node.args))
            self.code.known[key] = value
        found: Wide = self.code.known[key]
        return found

    def uniformly(self, node: Expr, value: bool) -> Expr:
        """Whether the condition has this value in all lanes."""
        if not self.varies(node):
            return self.invariant(node if value else not_(node))
        node, negated = _without_negations(node)
        return self.masks.uniformly(self.mask(node), value != negated)

    def guard(self, node: Expr) -> Expr:
        """The lanes in which a guarded access happens."""
        return all_of(self.active, self.condition(node))

    def bit(self, node: Expr, lane: int) -> Expr:
        bits = self.masks.bits(self.mask(node))
        return compare("ne", binary("and", bits, const(1 << lane, U64)), const(0, U64))

    def read_if(self, condition: Expr, address: Expr, load: Expr) -> Expr:
        """A lane that is masked off reads a local instead, so that it needs no branch."""
        type = U64 if load.type.kind == "pointer" else load.type
        if type not in self._nothing:
            self._nothing[type] = local_array("nothing", type, 1)
            self.code.before.append(Write(self._nothing[type], const(0, type)))
        nothing = convert(self._nothing[type], U64)
        chosen = add(nothing, binary("and", sub(address, nothing), neg(convert(condition, U64))))
        return self.code.value(Expr("load", load.type, (convert(chosen, load.args[0].type),), "untyped"))

    def offset_of(self, lane: Expr) -> Expr:
        return sub(const(self.width - 1, U64), lane) if self.offsets[0] else lane

    def scalars(self, lane: int) -> Scalars:
        iteration = add(ITERATION, const(self.offsets[lane], U64))
        return Scalars(self.code, self.frame, iteration, lambda node: self._extracted(node, lane), self.assumed)

    def lane(self, node: Expr, lane: int, extracting: bool = True) -> Expr:
        scalars = self.scalars(lane)
        assert extracting or scalars.key(node) in self.code.known, "a value is used before it is computed"
        return scalars(node)

    def _extracted(self, node: Expr, lane: int) -> Expr | None:
        """One lane of the vector, unless it is better, or necessary, to compute the scalar."""
        if self.serial(node) or self._is_cheap(node):
            return None
        if node.type == BOOL:
            return self.code.value(self.bit(node, lane))
        return self.r.extract(*self.r.sources(self.wide(node))[lane], node.type)

    def _is_cheap(self, node: Expr) -> bool:
        nodes = [
            n for n in walk([node], lambda n: n.op not in ("load", "induction") and self.varies(n)) if self.varies(n)
        ]
        if len(nodes) > MAX_SUNK_OPERATIONS:
            return False
        return all(
            self._can_reload(n)
            if n.op == "load"
            else (n.op in _CHEAP or (n.op == "div" and n.args[1].op == "const")) and n.type.is_integer
            for n in nodes
        )

    def _can_reload(self, load: Expr) -> bool:
        unchanged = self.code.known.get(("loaded", load)) == self.code.memory
        return unchanged and load.args[1] is TRUE and access_of(load).regular


def _without_negations(node: Expr) -> tuple[Expr, bool]:
    """A condition that needs fewer instructions, and whether it is the opposite of the given one."""
    if node.op == "not":
        inner, negated = _without_negations(node.args[0])
        return inner, not negated
    if single := as_range_test(node):
        return _without_negations(single)
    if node.op in ("and", "or"):
        (x, x_negated), (y, y_negated) = map(_without_negations, node.args)
        if x_negated and y_negated:
            return binary("or" if node.op == "and" else "and", x, y), True
    return node, False


_CHEAP = ("induction", "convert", "add", "sub", "mul", "shl", "shr", "and", "neg")
