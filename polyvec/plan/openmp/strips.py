"""Lowers a layout to `omp simd` loops over a strip of iterations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import takewhile

from polyvec.ir.access import access_of, accesses
from polyvec.ir.build import TRUE, add, any_of, binary, compare, const, convert, index, mul, not_, sub, temporary
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import atoms, simplified, terms
from polyvec.ir.loop import Carried, Exit, Loop, Store
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import ZERO, Assign, Break, For, If, Stmt, While, Write
from polyvec.ir.types import BOOL, I32, U8, U32, U64, pointer_to
from polyvec.plan.branches import NEARLY_ALWAYS, Branching, group_odds
from polyvec.plan.code import Code, local_array
from polyvec.plan.frame import WAIT, Frame, LaneLoop, counted, name_of
from polyvec.plan.openmp.layout import Layout
from polyvec.plan.scalars import Scalars
from polyvec.transform.counting import is_division
from polyvec.transform.forwarding import MAX_DISTANCE
from polyvec.transform.recurrences import Reduction
from polyvec.transform.schedule import Serial, Step, inputs_of, runs_backward, tasks_of

_CLAUSES = {"add": "+", "mul": "*", "and": "&", "or": "|", "xor": "^", "min": "min", "max": "max"}
LEAD = MAX_DISTANCE  # Entries in front of a history, which also keeps the stores to it aligned.
_BYTES = pointer_to("unsigned char")
FEW_OF = 8  # At most one lane in so many counts as few.


def strips(layout: Layout, frame: Frame, width: int, whole: bool, branching: Branching, code: Code) -> LaneLoop:
    """With `whole`, every strip has `width` iterations; otherwise the last one is shorter."""
    return _Strips(layout, frame, width, whole, code).lowered(branching)


def _vectorizes_under_masks(loop: Loop) -> bool:
    return not any(
        is_division(node) or node.op == "call" or (node.op == "load" and node.args[1] is not TRUE)
        for node in walk(loop.roots())
    )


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
        self.counter = temporary("lane", I32)  # Compilers make a vector of a counter in its own type.
        self.lane = convert(self.counter, U64)
        self.mirrored = runs_backward(layout.schedule) and not any(
            isinstance(s, Carried) for s in layout.schedule.steps
        )
        self.after: list[Stmt] = []
        self.deferred = 0.0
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
        """Lane j's value is entry LEAD + j, so the variable in lane j is some entries before that."""
        state = self.frame.state[carried]
        array = local_array(carried.variable.data.name, carried.variable.type, LEAD + self.width)
        for at, variable in enumerate(state, LEAD - len(state)):
            self.code.before.append(self._put(array, const(at, U64), variable))
            self.after.append(Assign(variable, self._get(array, const(at, U64), variable)))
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
        """Loads and whole source expressions that a later loop needs, with their loop, array and offset."""
        kept: dict[Expr, tuple[int, Expr, int]] = {}
        whole = {*self.loop.names, *(store.value for store in self.loop.stores), *(c.value for c in self.loop.carried)}
        for carried, array in self.histories.values():
            kept[carried.value] = self.level[carried], array, LEAD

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

    def _for(
        self,
        end: Expr,
        body: Sequence[Stmt],
        trips: float,
        simd: bool = True,
        clauses: Sequence[tuple[str, Expr]] = (),
        start: Expr = ZERO,
    ) -> For:
        return For(self.counter, convert(end, I32), tuple(body), simd, tuple(clauses), trips, convert(start, I32))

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
                    self._for(self.length, [self._put(array, self.lane, accumulator.rest)], self.width)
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
                self.after.append(self._for(const(half, U64), body, half, simd=half > 2))
            finals = reduction.finish(entries(const(0, U64)), self.width)
        ending = Code()
        ending.assign_together(
            [(carried.variable, final) for carried, final in zip(reduction.carried, finals, strict=True)]
        )
        self.after += ending.body
        return totals

    def lowered(self, branching: Branching) -> LaneLoop:
        code, last = self.code, len(self.loops) - 1
        if not self.whole:
            code.emit(Assign(self.length, binary("min", sub(COUNT, ITERATION), const(self.width, U64))))
        for level in range(last):
            self._loop(level)
        if branching.tests:
            self._by_agreement(last, branching)
        else:
            self._loop(last)
        for carried, array in self.histories.values():
            for at in (const(at, U64) for at in range(LEAD - len(carried.initial), LEAD)):
                code.emit(self._put(array, at, self._get(array, add(self.length, at), carried.variable)))
        code.emit(Assign(ITERATION, add(ITERATION, self.length)))
        if self.whole:
            return replace(counted(self.width, code.before, code.body, self.after), deferred=self.deferred)
        loop = While(compare("lt", ITERATION, COUNT), tuple(code.body))
        return LaneLoop(self.width, tuple(code.before), loop, tuple(self.after), self.deferred)

    def _by_agreement(self, level: int, branching: Branching) -> None:
        """A first pass counts the lanes in which the test fails, reading its operands once more."""
        code, test, steps = self.code, branching.tests[0], self.loops[level]
        leading = list(takewhile(lambda step: not isinstance(step, Store), steps))
        late = any(self.level[node] == level and node not in leading for node in walk([test]) if node.op == "load")
        if late or (branching.fixes_up and level) or any(isinstance(step, Serial | Exit) for step in steps):
            raise Refusal("the condition is not known before the first store")
        failures, odds = temporary("failures", I32), group_odds(self.loop, test, self.width)
        words = local_array("flags", U64, self.width // 8 + 1)
        flags = convert(words, _BYTES)
        code.emit(Assign(failures, const(0, I32)))
        if branching.fixes_up:
            code.emit(self._put(words, binary("div", self.length, const(8, U64)), const(0, U64)))
        with code.block() as counting:
            fails = code.value(convert(self._scalars(level, TRUE, False)(not_(test)), I32))
            counting += [self._put(flags, self.lane, convert(fails, U8))] * branching.fixes_up
            counting.append(Assign(failures, add(failures, fails)))
        code.emit(self._for(self.length, counting, self.width, clauses=[("+", failures)]))
        with code.block() as coherent:
            self._loop(level, test)
        with code.block() as divergent:
            if branching.fixes_up:
                # Many such lanes are left to the original, which also spaces out further attempts.
                many = compare("gt", convert(failures, U64), binary("div", self.length, const(FEW_OF, U64)))
                self.deferred = 1 - group_odds(self.loop, test, FEW_OF).mostly
                with code.block() as few:
                    self._around_rare_lanes(level, test, words, flags)
                code.emit(If(many, (Assign(WAIT, self.length), Break()), tuple(few), self.deferred, misses=0))
            else:  # If the compiler could not vectorize the masked form, it would compute every arm every time.
                self._loop(level, plain=not _vectorizes_under_masks(self.loop))
        code.emit(If(compare("eq", failures, const(0, I32)), tuple(coherent), tuple(divergent), odds.all, misses=0))

    def _around_rare_lanes(self, level: int, test: Expr, words: Expr, flags: Expr) -> None:
        """Lists the flagged lanes, which run as scalars: after all common lanes if possible, or else between runs."""
        code, zero, one, eight = self.code, const(0, U64), const(1, U64), const(8, U64)
        rare = local_array("rare", U64, self.width // FEW_OF + 2)
        count, word, at, start, end = (temporary(name, U64) for name in ("count", "word", "at", "from", "to"))
        lane, expected = add(mul(word, eight), self.lane), self.width * (1 - NEARLY_ALWAYS)
        flag = convert(self._get(flags, lane, const(0, U8)), U64)
        listing = self._for(eight, [self._put(rare, count, lane), Assign(count, add(count, flag))], 8, simd=False)
        flagged = If(compare("ne", self._get(words, word, one), zero), (listing,), (), 8 * expected / self.width)
        code.body += [Assign(count, zero), Assign(start, zero)]
        code.emit(For(word, binary("div", add(self.length, const(7, U64)), eight), (flagged,), trips=self.width / 8))
        in_one_pass = self._is_harmless_anywhere(test)
        if in_one_pass:
            self._loop(level, test, skipped=self._get(flags, self.lane, const(0, U8)))
        else:
            code.emit(self._put(rare, count, self.length))
        with code.block() as run:
            code.emit(Assign(end, self._get(rare, at, one)))
            if not in_one_pass:
                self._loop(level, test, span=(start, end, self.width / (expected + 1)))
            code.emit(Assign(start, add(end, one)))
            self._loop(level, not_(test), plain=True, span=(end, binary("min", start, self.length), 1))
        code.emit(For(at, count if in_one_pass else add(count, one), tuple(run), trips=expected + 1))

    def _is_harmless_anywhere(self, test: Expr) -> bool:
        """Whether the code for lanes that pass the test may run in the others too, if they store what was there."""
        common = self.loop.rewritten(rule=lambda node: simplified(node, test) if node.type == BOOL else None)
        guarded = {access.site for access in accesses(self.loop) if access.guard is not TRUE}
        plain = all(access.regular and access.stride and access.site not in guarded for access in accesses(common))
        summed = not self.histories and all(isinstance(step, Reduction) and step.op for step in self.totals)
        return plain and summed and not any(is_division(node) or node.op == "call" for node in walk(common.roots()))

    def _scalars(self, level: int, assumed: Expr, branchy: bool) -> Scalars:
        def source(node: Expr) -> Expr | None:
            if node in self.histories:
                carried, array = self.histories[node]
                offset = LEAD - len(carried.initial)
            elif node in self.kept and self.kept[node][0] < level:
                _, array, offset = self.kept[node]
            else:
                return None
            return self.code.value(self._get(array, add(self.lane, const(offset, U64)), node), array.data.name)

        offset = sub(sub(self.length, const(1, U64)), self.lane) if self.mirrored else self.lane
        scalars = Scalars(self.code, self.frame, add(ITERATION, offset), source, assumed, branchy)
        scalars.blends = not branchy
        return scalars

    def _loop(
        self,
        level: int,
        assumed: Expr = TRUE,
        plain: bool = False,
        span: tuple[Expr, Expr, float] | None = None,
        skipped: Expr | None = None,
    ) -> None:
        """`span` has the first lane, the end, and how many lanes that is expected to be.

        A lane in which `skipped` is 1 changes nothing.
        """
        code, steps = self.code, self.loops[level]
        serial = isinstance(steps[0], Serial)
        exits = [step.condition for step in steps if isinstance(step, Exit)]
        sizes = {test.args[0].type.size for test in atoms(exits) if self.frame.varies(test)}
        in_bytes = sizes == {1} and self.width % 8 == 0 and len(atoms(exits)) <= U8.maximum
        stops, clauses = temporary("any", U64 if in_bytes else U32), []
        # GCC 12 reduces bytes one by one at -O2, so those are stored, and read back as words.
        words = local_array("fired", U64, self.width // 8) if in_bytes else None
        if exits and not words:
            code.emit(Assign(stops, const(0, stops.type)))
            clauses.append(("|", stops))
        with code.block() as body:
            scalars = self._scalars(level, assumed, serial or plain)
            scalars.skipped = skipped and code.value(compare("ne", skipped, const(0, U8)))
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
                    code.emit(self._put(array, add(self.lane, const(LEAD, U64)), scalars(carried.value)))
            for step in steps:
                if isinstance(step, Reduction):
                    clauses += self._accumulate(step, scalars)
            if exits:
                # A sum, since GCC turns an `or` of equalities into a test of bits, which it cannot vectorize.
                tests = list(map(scalars, terms(any_of(*exits), "or")))
                fired = reduce(add, (convert(test, U8 if words else stops.type) for test in tests))
                code.emit(
                    self._put(convert(words, _BYTES), self.lane, fired)
                    if words
                    else Assign(stops, binary("or", stops, fired))
                )
            code.assign_together([pair for c in in_variables for pair in self.frame.shifted(c, scalars(c.value))])
        simd = not serial and not plain
        start, end, trips = span or (ZERO, self.length, self.width)
        code.emit(self._for(end, body, trips, simd, clauses * simd, start))
        if words:
            each = (self._get(words, const(at, U64), stops) for at in range(self.width // 8))
            code.emit(Assign(stops, reduce(partial(binary, "or"), each)))
        if exits:
            leaving = Assign(WAIT, const(self.width, U64)), Break()
            code.emit(If(compare("ne", stops, const(0, stops.type)), leaving, (), 0, misses=0))

    def _accumulate(self, reduction: Reduction, scalars: Scalars) -> list[tuple[str, Expr]]:
        totals, accumulators = self.totals[reduction], reduction.accumulators(self.width)
        if reduction.op:
            self.code.emit(
                Assign(
                    totals[0],
                    binary(
                        reduction.op,
                        totals[0],
                        scalars.unless_skipped(scalars(reduction.inputs[0]), accumulators[0].rest),
                    ),
                )
            )
            return [(_CLAUSES[reduction.op], totals[0])]
        for array, accumulator in zip(totals, accumulators, strict=True):
            scalars.bind(accumulator.variable, self.code.value(self._get(array, self.lane, accumulator.variable)))
        for array, value in zip(totals, [scalars(accumulator.update) for accumulator in accumulators], strict=True):
            self.code.emit(self._put(array, self.lane, value))
        return []
