"""Lowers a schedule to a loop of explicit vector code."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from polyvec.ir.access import accesses
from polyvec.ir.build import TRUE, add, all_of, any_of, compare, const, not_
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import atoms, simplified
from polyvec.ir.loop import Carried, Exit, Store
from polyvec.ir.polynomial import COUNT, ITERATION
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Break, If, Stmt, statements
from polyvec.ir.types import U64
from polyvec.machine.targets import Machine
from polyvec.plan.branches import Branching, group_odds
from polyvec.plan.cleanup import without_unused
from polyvec.plan.code import Code
from polyvec.plan.cost import block_cost
from polyvec.plan.frame import WAIT, Frame, LaneLoop, counted
from polyvec.plan.profile import Recorder
from polyvec.plan.scalars import Scalars
from polyvec.plan.vector.carrying import Accumulation, Delay, Scanning, Updates, run_serially, runs_lane_by_lane
from polyvec.plan.vector.lanes import Lanes
from polyvec.plan.vector.lanewise import for_each_lane
from polyvec.plan.vector.memory import Memory
from polyvec.plan.vector.packed import BUFFERED, Compaction, advanced, expansion
from polyvec.transform.recurrences import Cursor, Reduction, Scan
from polyvec.transform.schedule import Schedule, Serial, Step, inputs_of, interleave_key, runs_backward, tasks_of


def batches(steps: Sequence[Step]) -> list[list[Step]]:
    """Steps that are lowered together: an interleave group, or exits that share one test."""

    def key(step: Step) -> object:
        return "exit" if isinstance(step, Exit) else interleave_key(step) or step

    return [list(batch) for _, batch in groupby(steps, key)]


class Widening:
    def __init__(
        self,
        schedule: Schedule,
        frame: Frame,
        machine: Machine,
        width: int,
        branching: Branching,
        code: Code,
        recorder: Recorder | None,
    ) -> None:
        self.recorder = recorder
        self.schedule, self.loop, self.branching, self.code = schedule, schedule.loop, branching, code
        self.lanes = lanes = Lanes(machine, code, frame, width, runs_backward(schedule))
        self.memory = Memory(lanes, branching.tests_masks)
        self.recipes: dict[Step, Delay | Accumulation | Scanning] = {}
        self.after: list[Stmt] = []
        self.compactions: dict[Step, Compaction] = {}
        for step in schedule.steps:
            match step:
                case Carried():
                    self.recipes[step] = Delay(lanes, step)
                case Reduction():
                    self.recipes[step] = Accumulation(lanes, step, condense=not branching.fixes_up)
                case Scan():
                    self.recipes[step] = Scanning(lanes, step)
                case Store(address=Expr("packed")):
                    self.compactions[step] = Compaction(lanes, step)

    def lowered(self) -> LaneLoop:
        code, lanes = self.code, self.lanes
        # Before a fix-up, a reduction must not have counted the lanes that will run as scalars.
        steps = sorted(self.schedule.steps, key=lambda step: self.branching.fixes_up and isinstance(step, Reduction))
        self._run(batches(steps), self.branching.tests, [])
        repeatable = None if self.branching.tests or self.memory.reads_late else (*code.before, *code.body)
        for registers, increment in lanes.steps.values():
            code.body += [
                Assign(part, add(part, step)) for part, step in zip(registers.parts, increment.parts, strict=True)
            ]
        code.emit(Assign(ITERATION, add(ITERATION, const(lanes.width, U64))))
        code.body += [
            compaction.flush_from(BUFFERED, lanes.width / BUFFERED / 2) for compaction in self.compactions.values()
        ]
        after = self.after + [compaction.flush_from(1, 1) for compaction in self.compactions.values()]
        for recipe in self.recipes.values():
            ending = Code()
            recipe.finish(lanes.narrower(lanes.width, ending))
            after += ending.before + ending.body
        spaced = self.memory.reads_late and all(access.regular for access in accesses(self.loop) if access.writes)
        loop = counted(lanes.width, code.before, code.body, after)
        code.known.clear()  # Entries refer back to the code, and to collect such cycles takes long.
        return replace(loop, by_lane=runs_lane_by_lane(self.schedule) or spaced, repeatable=repeatable)

    def _run(self, pending: list[list[Step]], tests: Sequence[Expr], updates: Updates) -> None:
        updates = list(updates)
        for at, batch in enumerate(pending):
            tests = [test for test in tests if self.lanes.condition(test).op != "const"]
            # Up to a fix-up, tests come in order and while nothing has been stored.
            ready = tests[:1] if self._awaits_fix_up(tests) else tests
            if test := next((test for test in ready if self._is_due(test, pending[at:])), None):
                self._fork(test, pending[at:], [other for other in tests if other is not test], updates)
                return
            updates += self._lower(batch, last_exit=not any(isinstance(later[0], Exit) for later in pending[at + 1 :]))
        if self._awaits_fix_up(tests):
            raise Refusal("the condition is not known before the first store")
        if self.recorder:
            self.after += self.recorder.count(self.lanes)
        self.code.assign_together(updates)

    def _awaits_fix_up(self, tests: Sequence[Expr]) -> bool:
        return self.branching.fixes_up and self.branching.tests[-1] in tests

    def _is_due(self, test: Expr, pending: list[list[Step]]) -> bool:
        """Whether the test can be made now, and the next step would gain from it."""
        if not self.lanes.can_compute(test):
            return False
        if self.branching.fixes_up:
            effects = (Store, Reduction)
            left = sum(isinstance(step, effects) for batch in pending for step in batch)
            stored = left < sum(isinstance(step, effects) for step in self.schedule.steps)
            return not stored and not any(isinstance(batch[0], Exit) for batch in pending)
        tested = set(atoms([test]))
        inputs = (e for step in pending[0] for task in tasks_of(step) for e in inputs_of(task))
        return not tested.isdisjoint(walk(inputs))

    def _fork(self, test: Expr, pending: list[list[Step]], others: Sequence[Expr], updates: Updates) -> None:
        lanes, code = self.lanes, self.code
        agree, assumed, memory = lanes.uniformly(lanes.condition(test), True), lanes.assumed, code.memory
        lanes.assumed = all_of(assumed, test)
        with code.block() as coherent:
            self._run(pending, [], updates)
        code.memory = memory
        odds = group_odds(self.loop, test, lanes.width)
        lanes.assumed = assumed
        with code.block() as divergent:
            if self.branching.fixes_up and test is self.branching.tests[-1]:
                self._few_or_many(test, pending, others, updates)
            else:
                self._run(pending, others, updates)
        code.emit(If(agree, tuple(coherent), tuple(divergent), odds.all, misses=odds.misses(odds.all)))

    def _few_or_many(self, common: Expr, pending: list[list[Step]], others: Sequence[Expr], updates: Updates) -> None:
        """A few rare lanes run one by one, after the common path; many of them are cheaper under masks."""
        lanes, code, loop, memory = self.lanes, self.code, self.loop, self.code.memory
        rare = Expr("call", U64, (lanes.masks.bits(lanes.mask(not_(common))),), "popcountl")

        def rare_iteration(lane: Expr) -> None:
            scalars = Scalars(
                code, lanes.frame, add(ITERATION, lanes.offset_of(lane)), assumed=not_(common), branchy=True
            )
            scalars.run(loop.references())
            code.assign_together([(carried.variable, scalars(carried.value)) for carried in loop.carried])

        with code.block() as many:
            self._run(pending, others, updates)
        code.memory = memory
        with code.block() as few:
            lanes.assumed = lanes.active = common
            self._run(pending, [], updates)
            lanes.assumed = lanes.active = TRUE
            common_cost = block_cost(without_unused(tuple(few), self._variables(few)), lanes.r.machine)
            for_each_lane(lanes, not_(common), 1, rare_iteration)
        saved = block_cost(without_unused(tuple(many), self._variables(many)), lanes.r.machine) - common_cost
        most = min(lanes.width, int(saved / block_cost((few[-1],), lanes.r.machine) * 1.5))
        if most < 1:
            raise Refusal("no lane is cheaper by itself")
        odds = group_odds(loop, common, lanes.width)
        code.emit(If(compare("le", rare, const(most, U64)), tuple(few), tuple(many), odds.few, misses=0))

    def _variables(self, block: list[Stmt]) -> list[Expr]:
        carried = {statement.target for statement in self.code.before if isinstance(statement, Assign)}
        return [s.target for s in statements(block) if isinstance(s, Assign) and s.target in carried]

    def _lower(self, batch: list[Step], last_exit: bool) -> Updates:
        lanes, step = self.lanes, batch[0]
        if step in self.recipes:
            return self.recipes[step].step(lanes)
        if step in self.compactions:
            return [(self.compactions[step].filled, self.compactions[step].collect(lanes))]
        match step:
            case Expr(args=(Expr("packed"), _)):
                lanes.bind(step, expansion(lanes, step))
            case Expr():
                self.memory.load([load for load in batch if isinstance(load, Expr)])
            case Store():
                self.memory.store([store for store in batch if isinstance(store, Store)])
            case Exit():
                self._exit(any_of(*(leaving.condition for leaving in batch if isinstance(leaving, Exit))), last_exit)
            case Serial():
                return run_serially(lanes, step)
            case Cursor():
                return [(step.carried[0].variable, advanced(lanes, step.carried[0].variable, step.inputs))]
        return []

    def _exit(self, condition: Expr, last: bool) -> None:
        lanes, code = self.lanes, self.code
        condition = simplified(condition, lanes.assumed)
        stays = lanes.uniformly(condition, False)
        with code.block() as leaving:
            wait = lanes.width
            if last and not self.loop.stores and not self.loop.carried and lanes.varies(condition):
                # A search has nothing to redo, so the original starts at the very iteration that ends it.
                first = Expr("call", U64, (lanes.masks.bits(lanes.mask(condition)),), "ctzl")
                found = code.value(add(ITERATION, first), "found")
                code.body += [Assign(ITERATION, found), Assign(COUNT, found)]
                wait = 1
            code.emit(Assign(WAIT, const(wait, U64)))
            code.emit(Break())
        code.emit(If(not_(stays), tuple(leaving), (), 0, misses=0))
