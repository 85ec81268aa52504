"""Turns a group of lanes into `omp simd` loops, one for each stretch of straight-line code in it."""

from dataclasses import replace

from polyvec.ir.build import TRUE, binary, compare, const, convert, temporary
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Store
from polyvec.ir.nest import Body, Carry, Item, Level, inputs, leaves
from polyvec.ir.nest_rewriting import rewritten, substitution
from polyvec.ir.nest_values import Divergence
from polyvec.ir.types import I32
from polyvec.transform.nests.masking import lane_slot


def with_simd_loops(body: Body) -> Body:
    """No dependence may cross the lanes of a group."""
    result: list[Item] = []
    for item in body:
        if isinstance(item, Level) and item.kind == "lanes":
            result += _Sinking(item).loops(item.body, [])
        else:
            result.append(
                replace(item, body=with_simd_loops(item.body), wavefront=False) if isinstance(item, Level) else item
            )
    return tuple(result)


class _Sinking:
    """A value that outlives its stretch has an array, with an element for each lane."""

    def __init__(self, point: Level) -> None:
        self.point, self.varies = point, Divergence(point)
        self._homes: dict[Expr, Expr] = {}

    def _home(self, value: Expr) -> Expr:
        if value not in self._homes:
            self._homes[value] = lane_slot(value, self.point)
        return self._homes[value]

    def _kept(self, variable: Expr, value: Expr) -> Store:
        return Store(self._home(variable), value, TRUE, self.point.site)

    def _voted(self, condition: Expr) -> tuple[Expr, list[Store], list[Level]]:
        """The condition, after each lane has stored its vote and a loop has joined them."""
        if condition.op != "any":
            return condition, [], []
        vote, total, zero = temporary("vote", I32), temporary("votes", I32), const(0, I32)
        cast = Expr("load", I32, (self._home(vote), TRUE), replace(self.point.site))
        joining = replace(
            self.point, body=(cast,), carried=(Carry(total, zero, binary("or", total, cast)),), kind="plain"
        )
        return compare("ne", total, zero), [self._kept(vote, convert(condition.args[0], I32))], [joining]

    def loops(self, body: Body, ending: list[Store]) -> Body:
        """From the last stretch to the first, so that it is known what later ones need."""
        result: list[Item] = []
        run: list[Item] = list(ending)
        for item in reversed(body):
            if isinstance(item, Level):
                own = [carry for carry in item.carried if self.varies(carry.variable)]
                result[:0] = self._loop(run)
                (guard, first, before), (goes_on, again, after) = map(self._voted, (item.guard, item.goes_on))
                inner = self.loops(item.body, [*again, *(self._kept(carry.variable, carry.value) for carry in own)])
                shared = tuple(carry for carry in item.carried if carry not in own)
                result[:0] = *before, replace(item, body=(*inner, *after), carried=shared, guard=guard, goes_on=goes_on)
                run = [*first, *(self._kept(carry.variable, carry.initial) for carry in own)]
            else:
                run.insert(0, item)
        return (*self._loop(run), *result)

    def _loop(self, run: list[Item]) -> Body:
        shared = [item for item in run if not any(map(self.varies, inputs([item])))]
        own = [item for item in run if item not in shared]
        own += [self._kept(item, item) for item in own if isinstance(item, Expr) and item in self._homes]
        earlier = (x for x in leaves(inputs(own)) if self.varies(x) and x is not self.point.counter and x not in own)
        loads = {x: Expr("load", x.type, (self._home(x), TRUE), replace(self.point.site)) for x in earlier}
        loop = replace(self.point, body=(*loads.values(), *rewritten(own, substitution(loads))), kind="simd")
        return (*shared, *[loop] * bool(own))
