"""Recipes for values that pass from one iteration to later ones: delays, reductions, scans and true recurrences."""

from collections.abc import Sequence
from dataclasses import dataclass

from polyvec.ir.build import TRUE, add, bitcast, const, convert, mul, select
from polyvec.ir.expr import Expr, uses, walk
from polyvec.ir.logic import atoms
from polyvec.ir.loop import Carried, Loop
from polyvec.ir.polynomial import ITERATION
from polyvec.ir.ranges import fits
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign
from polyvec.ir.types import BOOL, I16, I32, U8, U32, U64, Type
from polyvec.plan.code import Code
from polyvec.plan.frame import varying_in_lanes
from polyvec.plan.original import probability
from polyvec.plan.scalars import Scalars
from polyvec.plan.vector.lanes import Lanes
from polyvec.plan.vector.lanewise import for_each_lane, spilled
from polyvec.plan.vector.registers import Source, Wide
from polyvec.transform.recurrences import Reduction, Scan
from polyvec.transform.schedule import Schedule, Serial, inputs_of
from polyvec.transform.updates import as_choice

Updates = list[tuple[Expr, Expr]]  # Assignments that happen together at the end of a group.


def _variables(code: Code, name: str, start: Wide) -> Wide:
    return Wide(start.type, tuple(code.variable(name, part) for part in start.parts))


def _paired(variables: Wide, value: Wide) -> Updates:
    return [
        (variable, bitcast(part, variable.type)) for variable, part in zip(variables.parts, value.parts, strict=True)
    ]


class Delay:
    """The value of some iterations ago is a shuffle of the previous registers and the current ones."""

    def __init__(self, lanes: Lanes, carried: Carried) -> None:
        r, type = lanes.r, carried.variable.type
        self.carried, self.state = carried, lanes.frame.state[carried]
        count = r.lanes(type)
        known = [lanes.code.fixed(variable) for variable in self.state]
        known = [known[0]] * (-len(known) % count) + known
        self.direction = -1 if lanes.offsets[0] else 1  # From the order of lanes to that of iterations.
        self.previous = _variables(lanes.code, carried.variable.data.name, r.build(known[:: self.direction]))
        if len(self.state) >= lanes.width:
            self._bind(lanes, self._recent(lanes))

    def _recent(self, lanes: Lanes) -> list[Source]:
        return lanes.r.sources(self.previous)[:: self.direction][-len(self.state) :]

    def _bind(self, lanes: Lanes, sequence: list[Source]) -> None:
        variable = self.carried.variable
        lanes.bind(variable, lanes.r.arranged(variable.type, sequence[: lanes.width][:: self.direction]))

    def step(self, lanes: Lanes) -> Updates:
        current, way = lanes.wide(self.carried.value), self.direction
        self._bind(lanes, self._recent(lanes) + lanes.r.sources(current)[::way])
        latest = (self.previous.parts[::way] + current.parts[::way])[-len(self.previous.parts) :]
        return _paired(self.previous, Wide(current.type, latest[::way]))

    def finish(self, lanes: Lanes) -> None:
        for variable, source in zip(self.state, self._recent(lanes), strict=True):
            lanes.code.emit(Assign(variable, lanes.r.extract(*source, variable.type)))


class Accumulation:
    def __init__(self, lanes: Lanes, reduction: Reduction, condense: bool) -> None:
        self.reduction = reduction
        self.accumulators = reduction.accumulators(lanes.width)
        self.condensing = _condensing(lanes, reduction) if condense else None
        self.registers = []
        for variable, _, last, rest in self.accumulators:
            first = [lanes.code.fixed(rest)] * (lanes.width - 1) + [lanes.code.fixed(last)]
            start = lanes.r.build(first)
            if self.condensing:
                start = Wide(start.type, start.parts[: lanes.r.count(self.condensing.operands[0].type)])
            self.registers.append(lanes.bind(variable, _variables(lanes.code, variable.data.name, start)))

    def step(self, lanes: Lanes) -> Updates:
        if self.condensing:
            return _paired(self.registers[0], self.condensing.added(lanes, self.registers[0]))
        updates = []
        for (variable, update, _, _), registers in zip(self.accumulators, self.registers, strict=True):
            if lanes.active is not TRUE:
                update = Expr("select", update.type, (lanes.active, update, variable), "forced")
            updates += _paired(registers, lanes.wide(update))
        return updates

    def finish(self, lanes: Lanes) -> None:
        """Halves the group until one lane is left."""
        values, width = self.registers, len(lanes.r.sources(self.registers[0]))
        while width > 2:
            whole, half = lanes.narrower(width).r, lanes.narrower(width // 2)
            width //= 2
            sides = ([half.r.arranged(v.type, whole.sources(v)[at : at + width]) for v in values] for at in (0, width))
            values = half.apply(lambda x, y, distance=width: self.reduction.combine(x, y, distance), *sides)
        last = lanes.narrower(2).r
        x, y = (tuple(last.extract(*last.sources(value)[lane], value.type) for value in values) for lane in (0, 1))
        scalars = Scalars(lanes.code, lanes.frame, ITERATION)
        finals = self.reduction.finish(tuple(map(scalars, self.reduction.combine(x, y, 1))), lanes.width)
        lanes.code.assign_together(
            [(c.variable, scalars(final)) for c, final in zip(self.reduction.carried, finals, strict=True)]
        )


@dataclass
class _Condensing:
    """In a sum, lanes need not stay apart: one instruction adds neighbouring products, or bytes."""

    operation: str
    operands: tuple[Expr, ...]

    def added(self, lanes: Lanes, totals: Wide) -> Wide:
        r, found = lanes.r, lanes.r.find(self.operation, self.operands[0].type)
        assert found
        return r.each(
            totals.type,
            lambda t, x, y: r.op("add", t, r.call(found, t.type, x, y)),
            totals,
            *map(lanes.wide, self.operands),
        )


def _narrowed(item: Expr, type: Type, exact_in: Type) -> Expr | None:
    """The item in a narrow type, if it comes from data and conditions no wider. It is summed modulo `exact_in`."""
    if item.op == "const":
        return const(item.data, type) if fits(item, type) else None
    if item.type.size <= type.size:
        return convert(item, type) if fits(item, type) else None
    if item.op == "select" or (item.op == "convert" and item.args[0].type == BOOL):
        if any(test.args[0].type.size > type.size for test in atoms(item.args[:1]) if varying_in_lanes()(test)):
            return None
        x, y = (_narrowed(arm, type, exact_in) for arm in item.args[1:] or (const(1, item.type), const(0, item.type)))
        return x and y and select(item.args[0], x, y)
    return _narrowed(item.args[0], type, exact_in) if _passes_through(item, exact_in) else None


def _passes_through(item: Expr, exact_in: Type) -> bool:
    if item.op != "convert" or not item.args[0].type.is_integer:
        return False
    return item.type.size >= exact_in.size or fits(item.args[0], item.type)


def _condensing(lanes: Lanes, reduction: Reduction) -> _Condensing | None:
    item = reduction.inputs[0]
    total, found = item.type, None
    if reduction.op != "add" or total not in (U32, U64, Type) or not lanes.varies(item):
        return None
    if byte := _narrowed(item, U8, total):
        match byte:
            case Expr("sub", (Expr("max", pair), Expr("min", same))) if pair == same:
                found = _Condensing("sum_differences", pair)
            case _:
                found = _Condensing("sum_differences", (byte, const(0, U8)))
    elif total == U32 and (short := _narrowed(item, I16, total)):
        found = _Condensing("multiply_add_pairs", (short, const(1, I16)))
    elif total == U32:
        while _passes_through(item, total):
            item = item.args[0]
        factors = tuple(filter(None, (_narrowed(arg, I16, item.type) for arg in item.args))) if item.op == "mul" else ()
        if len(factors) == 2 and (item.type.size >= 4 or fits(mul(*(convert(x, I32) for x in factors)), item.type)):
            found = _Condensing("multiply_add_pairs", factors)
    if not found or lanes.width * found.operands[0].type.size < lanes.r.register(total).bytes:
        return None
    return found if lanes.r.find(found.operation, found.operands[0].type) else None


class Scanning:
    """A prefix within each register in logarithmic steps, and one carried register between them."""

    def __init__(self, lanes: Lanes, scan: Scan) -> None:
        self.scan, self.variable = scan, scan.carried[0].variable
        self.state = lanes.frame.state[scan.carried[0]]  # Several, if that many recurrences take turns.
        if len(self.state) > min(lanes.width, 16 // self.variable.type.size):
            raise Refusal("the distance of its recurrence is wider than a scan's steps")
        start = lanes.r.build(
            [lanes.code.fixed(variable) for variable in self.state] * (lanes.width // len(self.state))
        )
        self.carry = Wide(start.type, (lanes.code.variable(self.variable.data.name, start.parts[0]),))

    def step(self, lanes: Lanes) -> Updates:
        scan, type, turns = self.scan, self.variable.type, len(self.state)
        one = lanes.narrower(lanes.r.lanes(type))
        inputs, carry = list(map(lanes.wide, scan.inputs)), self.carry
        afters: list[Expr] = []

        def applied(prefix: Sequence[Wide], before: Wide) -> Wide:
            return one.apply(lambda p, b: (scan.apply(p, b[0]),), prefix, [before])[0]

        for at in range(lanes.r.count(type)):
            prefix = self._prefix(one, [Wide(value.type, (value.parts[at],)) for value in inputs])
            afters += applied(prefix, carry).parts
            carry = applied(
                [one.r.arranged(v.type, one.r.sources(v)[-turns:] * (one.width // turns)) for v in prefix], carry
            )
        after = Wide(type, tuple(afters))
        if scan.name == "running sum" and type.is_integer:
            before = lanes.r.each(type, lambda x, y: lanes.r.op("sub", x, y), after, inputs[0])
        else:
            before = lanes.r.arranged(type, one.r.sources(self.carry)[-turns:] + lanes.r.sources(after)[:-turns])
        lanes.bind(self.variable, before)
        lanes.bind(scan.carried[0].value, after)
        return _paired(self.carry, carry)

    def _prefix(self, one: Lanes, values: list[Wide]) -> list[Wide]:
        turns = len(self.state)
        block = min(one.width, 16 // values[0].type.size)  # Shuffles are cheap within 128 bits.
        for distance in (1 << step for step in range(turns.bit_length() - 1, one.width.bit_length() - 1)):
            earlier = []
            for value, neutral in zip(values, self.scan.identity, strict=True):
                own, none = value.parts[0], one.wide(neutral).parts[0]
                if distance < block:
                    wanted = [
                        (own, at - distance) if at % block >= distance else (none, at + block - distance)
                        for at in range(one.width)
                    ]
                else:
                    wanted = [
                        (own, (at & -distance) - turns + at % turns) if at & distance else (none, at | block - turns)
                        for at in range(one.width)
                    ]
                earlier.append(one.r.arranged(value.type, wanted))
            values = one.apply(lambda x, y, d=distance: self.scan.combine(x, y, d), earlier, values)
        return values

    def finish(self, lanes: Lanes) -> None:
        for lane, variable in enumerate(self.state):
            lanes.code.emit(Assign(variable, lanes.r.extract(self.carry.parts[0], lane, variable.type)))


def sparse_updates(loop: Loop, step: Serial) -> tuple[Expr, dict[Carried, Expr]] | None:
    """If a recurrence moves only where a condition holds, and nothing else reads it: that, and its new values."""
    carried = [task for task in step.tasks if isinstance(task, Carried) and len(task.initial) == 1]
    choices = {
        c: choice for c in carried if (choice := as_choice(c.value, c.variable)) and not loop.is_read(c, carried)
    }
    conditions = {condition for condition, _ in choices.values()}
    if (
        len(choices) < len(step.tasks)
        or len(conditions) > 1
        or any(map(uses(*(c.variable for c in carried)), conditions))
    ):
        return None
    return conditions.pop(), {c: value for c, (_, value) in choices.items()}


def runs_lane_by_lane(schedule: Schedule) -> bool:
    """Whether a recurrence takes a step for every lane."""
    return any(isinstance(step, Serial) and not sparse_updates(schedule.loop, step) for step in schedule.steps)


def _run_sparsely(lanes: Lanes, condition: Expr, values: dict[Carried, Expr]) -> None:
    own = uses(*(carried.variable for carried in values))
    inputs = [node for node in walk(values.values(), own) if not own(node) and lanes.varies(node)]
    readers = {node: spilled(lanes, lanes.wide(convert(node, I32) if node.type == BOOL else node)) for node in inputs}

    def one(lane: Expr) -> None:
        scalars = Scalars(
            lanes.code,
            lanes.frame,
            add(ITERATION, lane),
            lambda node: convert(readers[node](lane), node.type) if node in readers else None,
        )
        lanes.code.assign_together([(carried.variable, scalars(value)) for carried, value in values.items()])

    for_each_lane(lanes, condition, lanes.width * probability(lanes.frame.loop, condition)[0], one)


def run_serially(lanes: Lanes, step: Serial) -> Updates:
    """A true recurrence runs lane by lane, on lanes of the vectors around it."""
    if sparse := sparse_updates(lanes.frame.loop, step):
        _run_sparsely(lanes, *sparse)
        return []
    carried = [task for task in step.tasks if isinstance(task, Carried)]
    history = {c: list(lanes.frame.state[c]) for c in carried}
    earlier = lanes.serial
    own = uses(*(c.variable for c in carried), *(task for task in step.tasks if isinstance(task, Expr)))
    lanes.serial = own
    for lane in range(lanes.width):
        scalars = lanes.scalars(lane)
        for c in carried:
            scalars.bind(c.variable, history[c][lane])
        scalars.run(step.tasks)
        for c in carried:
            history[c].append(scalars(c.value))
    lanes.serial = earlier
    for node in walk(e for task in step.tasks for e in inputs_of(task)):
        if own(node) and node.type != BOOL and scalars.key(node) in lanes.code.known:
            lanes.code.known["serial", node] = True
    return [pair for c in carried for pair in zip(lanes.frame.state[c], history[c][lanes.width :], strict=True)]
