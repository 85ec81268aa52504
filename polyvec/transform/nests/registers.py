"""Scalar replacement: values that a nest would store and load again, or load twice, stay in registers."""

from collections import defaultdict
from dataclasses import replace

from polyvec.ir.affine import is_affine, plus, polynomial
from polyvec.ir.build import TRUE, all_of, any_of, compare, temporary
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import implies
from polyvec.ir.loop import Store
from polyvec.ir.nest import Body, Carry, Item, Level, Reference, Stack, references
from polyvec.ir.nest_rewriting import rewritten, rewritten_level, substitution
from polyvec.ir.types import Type
from polyvec.polyhedral.instances import Instances
from polyvec.polyhedral.legality import any_meet
from polyvec.transform.counting import divides

Place = tuple[Expr, Type]


def in_registers(instances: Instances, level: Level, stack: Stack, siblings: Body = ()) -> Body:
    """The loop, with the loads and stores that can stand before and after it instead of in it."""
    inside = (*stack, level)
    body = tuple(
        new
        for item in level.body
        for new in (in_registers(instances, item, inside, level.body) if isinstance(item, Level) else [item])
    )
    level = without_repeats(instances, replace(level, body=body), stack)
    return (level,) if level.resumes else _Promotion(instances, level, stack, siblings).run()


def without_repeats(instances: Instances, level: Level, stack: Stack) -> Level:
    """Within one iteration, a load takes the value that was last there, and a store that nothing sees is dropped."""
    inside, same = (*stack, level), "=" * (len(stack) + 1)
    new, result = substitution(), list[Item]()
    known: dict[Place, tuple[Reference, Expr]] = {}
    unseen: dict[Place, Reference] = {}
    for original in level.body:
        for item in rewritten([original], new):
            own = references([item], inside)
            place = (own[0].address, own[0].type) if isinstance(item, Expr | Store) else None
            if isinstance(original, Expr) and place in known and implies(own[0].guard, known[place][0].guard):
                new.done[original] = known[place][1]
                continue
            if isinstance(item, Store) and place in unseen and implies(unseen[place].guard, item.guard):
                result.remove(unseen[place].item)
            stores, loads = [ref for ref in own if ref.writes], [ref for ref in own if not ref.writes]
            known = {at: x for at, x in known.items() if at != place and not any_meet(instances, stores, x[:1], same)}
            unseen = {at: ref for at, ref in unseen.items() if not any_meet(instances, loads, [ref], same)}
            if place and isinstance(item, Expr | Store):
                known[place] = own[0], item.value if isinstance(item, Store) else item
                unseen |= {place: own[0]} if isinstance(item, Store) else {}
            result.append(item)
    carried = tuple(replace(carry, value=new(carry.value)) for carry in level.carried)
    return replace(level, body=tuple(result), carried=carried, goes_on=new(level.goes_on))


class _Promotion:
    def __init__(self, instances: Instances, level: Level, stack: Stack, siblings: Body) -> None:
        self.instances, self.level, self.stack = instances, level, stack
        self.every = references([level], stack)
        # What surely happens beside the loop shows that a place may be read, or written, even if the loop is empty.
        beside = references((item for item in siblings if not isinstance(item, Level)), stack)
        self.certain = [ref for ref in beside if ref.guard is TRUE]
        self.before: list[Item] = []
        self.after: list[Item] = []
        self.values: dict[Expr, Expr] = {}
        self.carried: list[Carry] = []
        self.removed: set[Item] = set()

    def run(self) -> Body:
        level, varies = self.level, self.level.varying()
        groups: dict[Place, list[Reference]] = defaultdict(list)
        for ref in self.every:
            if ref.stack[-1] is level:
                groups[ref.address, ref.type].append(ref)
        for (address, _), group in groups.items():
            if divides(address, *(ref.guard for ref in group)) and self.instances.may_be_empty(level, self.stack):
                continue
            if varies(address):
                self._from_last_iteration(group)
            elif all(ref.guard is group[0].guard for ref in group) and not varies(group[0].guard):
                self._cell(group)
            elif len(group) == 1:
                self._unless_skipped(group[0])
        if not self.removed:
            return (level,)
        body = tuple(item for item in level.body if item not in self.removed)
        level = replace(level, body=body, carried=(*level.carried, *self.carried))
        return (*self.before, rewritten_level(level, substitution(_resolved(self.values))), *self.after)

    def _disturbed(self, group: list[Reference], allowed: list[Reference]) -> bool:
        others = [ref for ref in self.every if ref not in allowed]
        return any_meet(self.instances, group, others, "=" * len(self.stack))

    def _guard(self, ref: Reference, address: Expr, writes: bool) -> Expr:
        level = self.level
        sure = any(x.address is address and x.type == ref.type and x.writes >= writes for x in self.certain)
        if (sure and ref.guard is TRUE) or not self.instances.may_be_empty(level, self.stack):
            return ref.guard
        room = (compare("le", plus(level.start, level.step), end) for end in level.upper)
        return all_of(ref.guard, level.guard, *room)

    def _loaded(self, ref: Reference, address: Expr) -> Expr:
        self.before.append(Expr("load", ref.type, (address, self._guard(ref, address, False)), replace(ref.site)))
        assert isinstance(self.before[-1], Expr)
        return self.before[-1]

    def _cell(self, group: list[Reference]) -> None:
        """One place throughout the loop."""
        if self._disturbed(group, group):
            return
        first, stores = group[0], [ref.item for ref in group if isinstance(ref.item, Store)]
        value = initial = self._loaded(first, first.address)
        if stores:
            value = variable = temporary(first.array.name, first.type)
        for ref in group:
            if isinstance(ref.item, Store):
                value = ref.item.value
            else:
                self.values[ref.item] = value
            self.removed.add(ref.item)
        if stores:
            self.carried.append(Carry(variable, initial, value))
            self.after.append(Store(first.address, variable, self._guard(first, first.address, True), stores[-1].site))

    def _unless_skipped(self, load: Reference) -> None:
        """A load of one place under `i != j` happens in the first iteration or in the second, if ever."""
        level, test = self.level, load.guard.args[0] if load.guard.op == "not" else TRUE
        if load.writes or test.op != "eq" or not level.is_counted or level.guard is not TRUE or level.step > 1:
            return
        gap = polynomial(test.args[0]) - polynomial(test.args[1]) if test.args[0].type.kind == "int" else None
        if not gap or not is_affine(gap) or level.counter not in gap.atoms or self._disturbed([load], []):
            return
        turns = (plus(level.start, turn) for turn in (0, 1))
        happens = (all_of(compare("lt", x, level.end), substitution({level.counter: x})(load.guard)) for x in turns)
        assert isinstance(load.item, Expr)
        self.values[load.item] = Expr("load", load.type, (load.address, any_of(*happens)), replace(load.site))
        self.before.append(self.values[load.item])
        self.removed.add(load.item)

    def _from_last_iteration(self, group: list[Reference]) -> None:
        """A load of what the iteration before has stored."""
        level, load = self.level, group[0]
        regular = all(is_affine(polynomial(subscript)) for subscript in load.address.args)
        if len(group) > 1 or not isinstance(load.item, Expr) or load.guard is not TRUE or not regular:
            return
        next_address = substitution({level.counter: plus(level.counter, level.step)})(load.address)
        store = next((r for r in self.every if r.writes and r.address is next_address and r.stack[-1] is level), None)
        if store is None or store.guard is not TRUE or store.type != load.type or self._disturbed(group, [load, store]):
            return
        same = "=" * (len(self.stack) + 1)
        if self.instances.may_meet(load, store, same) or any(around.kind == "lanes" for around in self.stack):
            return
        assert isinstance(store.item, Store)
        initial = self._loaded(load, substitution({level.counter: level.start})(load.address))
        self.values[load.item] = temporary(load.array.name, load.type)
        self.carried.append(Carry(self.values[load.item], initial, store.item.value))
        self.removed.add(load.item)


def _resolved(values: dict[Expr, Expr]) -> dict[Expr, Expr]:
    """A value may itself use loads that are replaced."""
    result: dict[Expr, Expr] = {}

    def resolve(load: Expr) -> Expr:
        if load not in result:
            inner = {node: resolve(node) for node in walk([values[load]]) if node in values}
            result[load] = substitution(inner)(values[load])
        return result[load]

    return {load: resolve(load) for load in values}
