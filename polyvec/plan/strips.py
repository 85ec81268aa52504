"""Lowers a schedule to `omp simd` loops over a strip. No dependence crosses the iterations of any one of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from polyvec.ir.access import access_of
from polyvec.ir.build import TRUE, add, all_of, any_of, binary, compare, const, convert, index, not_, sub, temporary
from polyvec.ir.expr import Expr, walk
from polyvec.ir.loop import Carried, Exit, Loop
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Break, For, If, Stmt, While, Write
from polyvec.ir.types import BOOL, I32, U64
from polyvec.plan.branches import Branching, group_odds
from polyvec.plan.code import Code, local_array
from polyvec.plan.frame import WAIT, Frame, LaneLoop, counted, name_of
from polyvec.plan.scalars import Scalars
from polyvec.transform.recurrences import Reduction
from polyvec.transform.schedule import Schedule, Serial, Step, inputs_of, tasks_of

_CLAUSES = {"add": "+", "mul": "*", "and": "&", "or": "|", "xor": "^", "min": "min", "max": "max"}


@dataclass(frozen=True)
class Layout:
    schedule: Schedule  # With the steps in the order in which they are emitted.
    levels: tuple[int, ...]  # For each step, the number of the loop that it is in.


def laid_out(schedule: Schedule, width: int) -> Layout:
    """Uses as few loops as the dependences allow. Loads go as late as they can, which saves arrays."""
    steps, position = schedule.steps, schedule.positions()
    leaving = [at for at, step in enumerate(steps) if isinstance(step, Exit)]
    if leaving and any(isinstance(step, Serial) for step in steps[: leaving[-1]]):
        raise Refusal("its exit depends on a recurrence, which OpenMP cannot undo")
    links = [(position[x.before], position[x.after], x.distance) for x in schedule.links if x.distance < width]

    def apart(before: int, after: int, distance: int) -> bool:
        return distance > 0 or isinstance(steps[before], Exit | Serial) or isinstance(steps[after], Serial)

    edges = sorted((a, b, apart(a, b, d) and not (a in leaving and b in leaving)) for a, b, d in links if a != b)
    levels = [0] * len(steps)
    for before, after, gap in edges:
        levels[after] = max(levels[after], levels[before] + gap)
    for at in reversed(range(len(steps))):
        latest = [levels[after] - gap for before, after, gap in edges if before == at]
        if isinstance(steps[at], Expr) and latest:
            levels[at] = min(latest)
    # Each recurrence has a plain loop to itself, after the simd loop of its level.
    keys = [(level, at if isinstance(steps[at], Serial) else -1) for at, level in enumerate(levels)]
    order = sorted(range(len(steps)), key=keys.__getitem__)
    numbers = sorted(set(keys))
    return Layout(
        replace(schedule, steps=tuple(steps[at] for at in order)), tuple(numbers.index(keys[at]) for at in order)
    )


def reject_fusable_pairs(loop: Loop) -> None:
    """GCC 12 turns neighbouring `x * y - z` and `x * y + z` into one fused instruction, despite -ffp-contract=off."""
    signs: dict[Expr, set[str]] = {}
    for store in loop.stores:
        access = access_of(store)
        if access.regular and abs(access.stride) > access.type.size:
            sums = (n for n in walk([store.value]) if n.type.kind == "float" and n.op in ("add", "sub"))
            own = {node.op for node in sums if any(arg.op in ("mul", "neg") for arg in node.args)}
            if any(sign != other for sign in own for other in signs.get(access.origin, ())):
                raise Refusal(
                    "in an omp simd loop, GCC would fuse its products and change the result; --target vector is exact"
                )
            signs.setdefault(access.origin, set()).update(own)


def needs_whole_strips(schedule: Schedule) -> bool:
    return any(isinstance(step, Exit) or (isinstance(step, Reduction) and not step.op) for step in schedule.steps)


def strips(layout: Layout, frame: Frame, width: int, whole: bool, branching: Branching, code: Code) -> LaneLoop:
    """With `whole`, every strip has `width` iterations; otherwise the last one is shorter."""
    return _Strips(layout, frame, width, whole, code).lowered(branching)


class _Strips:
    def __init__(self, layout: Layout, frame: Frame, width: int, whole: bool, code: Code) -> None:
        self.frame, self.width, self.whole, self.code, self.loop = frame, width, whole, code, frame.loop
        self.length = const(width, U64) if whole else temporary("length", U64)
        self.loops: list[list[Step]] = [[] for _ in range(max(layout.levels) + 1)]
        for step, level in zip(layout.schedule.steps, layout.levels, strict=True):
            self.loops[level].append(step)
        self.level = {
            task: level for level, steps in enumerate(self.loops) for step in steps for task in tasks_of(step)
        }
        self.lane = temporary("lane", U64)
        self.after: list[Stmt] = []
        self.histories = {
            c.variable: (c, self._history(c)) for c in self.loop.carried if c in self.level and self._is_shared(c)
        }
        self.kept = self._values_between_loops()
        self.totals: dict[Step, list[Expr]] = {
            s: self._accumulators(s) for steps in self.loops for s in steps if isinstance(s, Reduction)
        }

    def _is_shared(self, carried: Carried) -> bool:
        """Whether it needs an array: always, except inside a recurrence that no other loop reads."""
        others = (task for task, level in self.level.items() if level != self.level[carried])
        read_elsewhere = carried.variable in walk(
            (e for task in others for e in inputs_of(task)), lambda n: n.op != "load"
        )
        return read_elsewhere or not isinstance(self.loops[self.level[carried]][0], Serial)

    def _history(self, carried: Carried) -> Expr:
        """Entry j is the variable in lane j, so a value that is computed in lane j goes some entries further."""
        state = self.frame.state[carried]
        array = local_array(carried.variable.data.name, carried.variable.type, self.width + len(state))
        self.code.before += [self._put(array, const(at, U64), variable) for at, variable in enumerate(state)]
        self.after += [
            Assign(variable, self._get(array, const(at, U64), variable)) for at, variable in enumerate(state)
        ]
        return array

    def _home(self, node: Expr) -> int:
        """The first loop in which all that the value depends on is there."""
        leaves = walk([node], lambda part: part.op != "load")
        homes = (
            self.level[n] if n.op == "load" else self._home_of_variable(n) for n in leaves if n.op in ("load", "var")
        )
        return max(homes, default=-1)

    def _home_of_variable(self, variable: Expr) -> int:
        carried = next((c for c in self.loop.carried if c.variable is variable and c in self.level), None)
        return (
            -1
            if carried is None
            else self.level[carried] + (not isinstance(self.loops[self.level[carried]][0], Serial))
        )

    def _values_between_loops(self) -> dict[Expr, tuple[int, Expr, int]]:
        """Loads and whole source expressions that a later loop needs: the loop that has them, an array and an offset."""
        kept: dict[Expr, tuple[int, Expr, int]] = {}
        whole = {*self.loop.names, *(store.value for store in self.loop.stores), *(c.value for c in self.loop.carried)}
        for carried, array in self.histories.values():
            kept[carried.value] = self.level[carried], array, len(carried.initial)

        def visit(node: Expr, level: int, seen: set[Expr]) -> None:
            home = self._home(node)
            if node in seen or home < 0 or node.op == "var" or (node in kept and kept[node][0] < level):
                return
            seen.add(node)
            if home < level and (node.op == "load" or (node in whole and node.type != BOOL and node not in kept)):
                name = name_of(access_of(node)) if node.op == "load" else self.loop.names.get(node, "value")
                kept[node] = home, local_array(name, node.type, self.width), 0
                level, seen = home, set()
            for arg in node.args if node.op != "load" else ():
                visit(arg, level, seen)

        for task, level in self.level.items():
            for node in inputs_of(task):
                visit(node, level, set())
        return kept

    def _put(self, array: Expr, position: Expr, value: Expr) -> Stmt:
        return Write(
            index(array, position, value.type.size), convert(value, U64) if value.type.kind == "pointer" else value
        )

    def _get(self, array: Expr, position: Expr, like: Expr) -> Expr:
        type = U64 if like.type.kind == "pointer" else like.type
        return convert(Expr("load", type, (index(array, position, type.size),)), like.type)

    def _accumulators(self, reduction: Reduction) -> list[Expr]:
        accumulators = reduction.accumulators(self.width)
        if reduction.op:
            totals = [self.code.variable(accumulators[0].variable.data.name, accumulators[0].rest)]
            finals = reduction.finish(tuple(totals), self.width)
        else:
            totals = [local_array(a.variable.data.name, a.variable.type, self.width) for a in accumulators]
            for array, accumulator in zip(totals, accumulators, strict=True):
                self.code.before.append(
                    For(self.lane, self.length, (self._put(array, self.lane, accumulator.rest),), True, (), self.width)
                )
                if accumulator.last is not accumulator.rest:
                    self.code.before.append(self._put(array, const(self.width - 1, U64), accumulator.last))

            def entries(position: Expr) -> tuple[Expr, ...]:
                return tuple(
                    self._get(array, position, a.variable) for array, a in zip(totals, accumulators, strict=True)
                )

            for half in (self.width >> step for step in range(1, self.width.bit_length())):
                joined = reduction.combine(entries(self.lane), entries(add(self.lane, const(half, U64))), half)
                copies = [temporary("t", value.type) for value in joined]
                body = (
                    *map(Assign, copies, joined),
                    *(self._put(a, self.lane, c) for a, c in zip(totals, copies, strict=True)),
                )
                self.after.append(For(self.lane, const(half, U64), body, half > 2, (), half))
            finals = reduction.finish(entries(const(0, U64)), self.width)
        ending = Code()
        ending.assign_together(
            [(carried.variable, final) for carried, final in zip(reduction.carried, finals, strict=True)]
        )
        self.after += ending.body
        return totals

    def lowered(self, branching: Branching) -> LaneLoop:
        code, self.fixes_up = self.code, branching.fixes_up
        if not self.whole:
            code.emit(Assign(self.length, binary("min", sub(COUNT, ITERATION), const(self.width, U64))))
        self._from(0, branching.tests, TRUE)
        for carried, array in self.histories.values():
            for at in (const(at, U64) for at in range(len(carried.initial))):
                code.emit(self._put(array, at, self._get(array, add(self.length, at), carried.variable)))
        code.emit(Assign(ITERATION, add(ITERATION, self.length)))
        if self.whole:
            return counted(self.width, code.before, code.body, self.after)
        return LaneLoop(
            self.width, tuple(code.before), While(compare("lt", ITERATION, COUNT), tuple(code.body)), tuple(self.after)
        )

    def _from(self, level: int, tests: Sequence[Expr], assumed: Expr) -> None:
        """Tests come before the last loop, and read their operands once more."""
        code = self.code
        if level < len(self.loops) - 1 or not tests:
            self._loop(level, assumed)
            if level < len(self.loops) - 1:
                self._from(level + 1, tests, assumed)
            return
        test, steps = tests[0], self.loops[level]
        first_store = next((at for at, step in enumerate(steps) if not isinstance(step, Expr)), len(steps))
        if any(
            self.level[n] == level and n not in steps[:first_store] for n in walk([test]) if n.op == "load"
        ) or isinstance(steps[0], Serial):
            raise Refusal("the condition is not known before the first store")
        differs = self._any(level, lambda scalars: scalars(not_(test)))
        with code.block() as coherent:
            self._loop(level, all_of(assumed, test))
        with code.block() as divergent:
            if tests[1:]:
                self._from(level, tests[1:], assumed)
            else:
                self._loop(level, assumed, plain=self.fixes_up)
        odds = group_odds(self.loop, test, self.width)
        code.emit(If(not_(differs), tuple(coherent), tuple(divergent), odds.all, misses=odds.misses(odds.all)))

    def _scalars(self, level: int, assumed: Expr, branchy: bool) -> Scalars:
        def source(node: Expr) -> Expr | None:
            if node in self.histories:
                return self.code.value(self._get(self.histories[node][1], self.lane, node), node.data.name)
            if node in self.kept and self.kept[node][0] < level:
                _, array, offset = self.kept[node]
                return self.code.value(self._get(array, add(self.lane, const(offset, U64)), node), array.data.name)
            return None

        return Scalars(self.code, self.frame, add(ITERATION, self.lane), source, assumed, branchy)

    def _any(self, level: int, condition: Callable[[Scalars], Expr]) -> Expr:
        found = temporary("any", I32)
        self.code.emit(Assign(found, const(0, I32)))
        with self.code.block() as body:
            flag = convert(condition(self._scalars(level, TRUE, False)), I32)
            body.append(Assign(found, binary("or", found, flag)))
        self.code.emit(For(self.lane, self.length, tuple(body), True, (("|", found),), self.width))
        return compare("ne", found, const(0, I32))

    def _loop(self, level: int, assumed: Expr, plain: bool = False) -> None:
        code, steps = self.code, self.loops[level]
        serial = isinstance(steps[0], Serial)
        exits = [step.condition for step in steps if isinstance(step, Exit)]
        stops, clauses = temporary("any", I32), []
        if exits:
            code.emit(Assign(stops, const(0, I32)))
            clauses.append(("|", stops))
        with code.block() as body:
            scalars = self._scalars(level, assumed, serial or plain)
            tasks = [task for step in steps for task in tasks_of(step)]
            in_variables = [task for task in tasks if isinstance(task, Carried)] * serial
            for carried in in_variables:
                scalars.bind(carried.variable, carried.variable)
            scalars.run(tasks)
            for node, (home, array, offset) in self.kept.items():
                if home == level and not offset:
                    code.emit(self._put(array, self.lane, scalars(node)))
            for carried, array in self.histories.values():
                if self.level[carried] == level:
                    code.emit(
                        self._put(array, add(self.lane, const(len(carried.initial), U64)), scalars(carried.value))
                    )
            for step in steps:
                if isinstance(step, Reduction):
                    clauses += self._accumulate(step, scalars)
            if exits:
                code.emit(Assign(stops, binary("or", stops, convert(scalars(any_of(*exits)), I32))))
            states = (self.frame.state[carried] for carried in in_variables)
            nexts = ([*self.frame.state[c][1:], scalars(c.value)] for c in in_variables)
            code.assign_together(
                [pair for state, new in zip(states, nexts, strict=True) for pair in zip(state, new, strict=True)]
            )
        simd = not serial and not plain
        code.emit(For(self.lane, self.length, tuple(body), simd, tuple(clauses) * simd, self.width))
        if exits:
            code.emit(
                If(
                    compare("ne", stops, const(0, I32)),
                    (Assign(WAIT, const(self.width, U64)), Break()),
                    (),
                    0,
                    misses=0,
                )
            )

    def _accumulate(self, reduction: Reduction, scalars: Scalars) -> list[tuple[str, Expr]]:
        totals, accumulators = self.totals[reduction], reduction.accumulators(self.width)
        if reduction.op:
            self.code.emit(Assign(totals[0], binary(reduction.op, totals[0], scalars(reduction.inputs[0]))))
            return [(_CLAUSES[reduction.op], totals[0])]
        for array, accumulator in zip(totals, accumulators, strict=True):
            scalars.bind(accumulator.variable, self.code.value(self._get(array, self.lane, accumulator.variable)))
        for array, value in zip(totals, [scalars(accumulator.update) for accumulator in accumulators], strict=True):
            self.code.emit(self._put(array, self.lane, value))
        return []
