"""Gives the loops of a nest counters and bounds, and puts closed forms in place of the scalars that only count."""

from dataclasses import replace
from typing import NamedTuple

from polyvec.ir.access import base_of
from polyvec.ir.affine import NestExpander, expression, is_affine, is_fixed, new_counter, number, plus, polynomial
from polyvec.ir.build import FALSE, TRUE, all_of, binary, compare, convert, select
from polyvec.ir.expr import Expr, walk
from polyvec.ir.logic import assuming, terms
from polyvec.ir.nest import Body, Item, Level, Nest, Stack, inputs, references
from polyvec.ir.nest_rewriting import rewritten, rewritten_level, substitution
from polyvec.ir.nest_values import extent
from polyvec.ir.polynomial import Polynomial, moved
from polyvec.ir.source import Refusal
from polyvec.transform.counting import divides
from polyvec.transform.nests.bounds import Line, bounded, cannot_overflow
from polyvec.transform.nests.facts import Facts, Unwrapping, nearest
from polyvec.transform.updates import step_of

Values = dict[Expr, Expr]


def count_levels(nest: Nest) -> Nest:
    counting = _Counting(Facts(), nest.region.semantics.strict_aliasing)
    body, closed = counting.body(nest.body, ())
    new = substitution(closed)
    nest = replace(nest, body=body, results={v: new(x) for v, x in nest.results.items()}, facts=counting.facts.all)
    if not body or not isinstance(body[-1], Level) or not nest.root.is_affine or nest.root.guard is not TRUE:
        raise Refusal("the number of its iterations is not known when it starts")
    return nest


def _advanced(line: Line, turns: Polynomial, exact: bool) -> Expr:
    type, distance = line.carry.variable.type, line.step * turns
    if type.kind == "pointer":
        return moved(line.carry.initial, distance)
    value = expression(line.start + distance)
    return Expr("fitted", type, (value,)) if exact and type.size < 8 and value.op != "const" else convert(value, type)


class _Counting(NamedTuple):
    facts: Facts
    strict_aliasing: bool

    def body(self, items: Body, stack: Stack) -> tuple[Body, Values]:
        """Also what stands for the variables that its loops no longer carry."""
        closed: Values = {}
        new, result = substitution(), list[Item]()
        for item in (renewed for original in items for renewed in rewritten([original], new)):
            if isinstance(item, Level):
                item, final = self._level(item, stack, result)
                closed |= final
                new.done = dict(closed)
            if not isinstance(item, Level) or item.guard is not FALSE or item.carried:
                result.append(item)
        return tuple(result), closed

    def _level(self, level: Level, stack: Stack, before: list[Item]) -> tuple[Level, Values]:
        """The loop, and the values after it of the variables that it no longer carries."""
        level, final = _without_constants(level)
        level = self._sharing_loads(level, before)
        lines = self._lines(level, stack)
        level, tested = self._counted(level, stack, lines)
        level, more = self._closed(level, stack, lines, tested)
        final |= more
        body, closed = self.body(level.body, (*stack, level))
        new = substitution(closed)
        carried = tuple(replace(carry, value=new(carry.value)) for carry in level.carried)
        level, more = _without_constants(replace(level, body=body, carried=carried, goes_on=new(level.goes_on)))
        final |= more
        # Pointers and indices that inner loops advance show their steps only now.
        level, more = self._closed(level, stack, self._lines(level, stack), set())
        final |= more | self._last_values(level, stack)
        return replace(level, carried=tuple(c for c in level.carried if c.variable not in final)), final

    def _sharing_loads(self, level: Level, before: list[Item]) -> Level:
        """A bound in memory, such as `start[i + 1]`, was read by the first test already.

        The guard keeps different arrays apart, so only a store to the same array could change it.
        """
        stores = [ref for ref in references([level]) if ref.writes]
        bases = {base_of(ref.address) for ref in stores if ref.type.kind != "float" or not self.strict_aliasing}
        tested, same = set(walk([level.guard])), Values()
        for at, first in enumerate(before):
            if isinstance(first, Expr) and first in tested and all(isinstance(x, Expr) for x in before[at:]):
                base = base_of(first.args[0])
                if first.type.is_integer and base not in bases and all(map(is_fixed, (base, *bases))):
                    again = (x for x in level.body if isinstance(x, Expr) and x.type == first.type)
                    same |= {x: first for x in again if x.args[0] is first.args[0] and first.args[1] is TRUE}
        return rewritten_level(level, substitution(same)) if same else level

    def _lines(self, level: Level, stack: Stack) -> list[Line]:
        varies, lines = level.varying(), []
        for carry in (carry for carry in level.carried if carry.variable.type.kind not in ("float", "bool")):
            value, variable = assuming(carry.value, level.goes_on), Polynomial.of(carry.variable)
            step = nearest(step_of(value, carry.variable, NestExpander()), carry.variable.type)
            if step.terms and not any(map(varies, step.atoms)):
                start = Unwrapping(self.facts, stack).exact(carry.initial)
                exact = not (polynomial(value) - variable - step).terms
                to_the_end = value is carry.value and not divides(*step.atoms)
                lines.append(Line(carry, start, step, exact, to_the_end))
        return lines

    def _counted(self, level: Level, stack: Stack, lines: list[Line]) -> tuple[Level, set[Expr]]:
        """The counter is the user's own where that goes in steps of 1. Also gives the variables that cannot wrap."""
        in_test = set(walk([level.goes_on]))
        leaders = [line for line in lines if line.carry.variable in in_test] or lines
        counting = (x for x in leaders if x.step.number in (1, -1) and x.carry.variable.type.is_integer)
        leader = next((line for line in counting if cannot_overflow(line.start)), None)
        name = (leader or leaders[0]).carry.variable.data.name if leaders else level.name
        start = leader.start * leader.step.constant if leader else Polynomial()
        level = replace(level, counter=new_counter(name), lower=(expression(start),))
        tested: set[Expr] = set()
        for term in terms(level.goes_on, "and"):
            if found := bounded(level, stack, lines, term, self.facts):
                level = found
                tested.update(walk([term]))
        if level.upper:
            self._runs(level, stack, 1)
        return level, tested

    def _closed(self, level: Level, stack: Stack, lines: list[Line], tested: set[Expr]) -> tuple[Level, Values]:
        if not lines:
            return level, {}
        turn = Polynomial.of(level.counter) - polynomial(level.lower[0])
        new = substitution({x.carry.variable: _advanced(x, turn, x.exact or x.carry.variable in tested) for x in lines})
        stepping = [line.carry for line in lines]
        result = rewritten_level(replace(level, carried=tuple(c for c in level.carried if c not in stepping)), new)
        ending = [line for line in lines if line.to_the_end and level.is_counted]
        kept = (replace(line.carry, value=new(line.carry.value)) for line in lines if line not in ending)
        result = replace(result, carried=(*result.carried, *kept))
        if not ending:
            return result, {}
        trips = polynomial(level.end) - polynomial(level.start)
        if not self._runs(level, stack, 0):
            trips = Polynomial.of(binary("max", expression(trips), number(0)))
        return result, {
            x.carry.variable: select(level.guard, _advanced(x, trips, x.exact), x.carry.initial) for x in ending
        }

    def _runs(self, level: Level, stack: Stack, least: int) -> bool:
        """Whether it is sure to have this many iterations. The guard is asked only about fixed bounds."""
        trips = polynomial(level.end) - polynomial(level.start)
        if all(map(is_fixed, trips.atoms)):
            return level.guard is TRUE and self.facts.require(trips, (), least)
        found = extent(trips, stack) if is_affine(trips) else None
        return bool(found and found.low.number is not None and found.low.constant >= least)

    def _last_values(self, level: Level, stack: Stack) -> Values:
        """A variable that each iteration only sets, from the counter alone, ends as the last iteration leaves it."""
        if not level.is_counted:
            return {}
        read = set(walk([*inputs(level.body), *(carry.value for carry in level.carried)]))
        own = replace(level, counter=new_counter("")).varying()
        last = substitution({level.counter: plus(level.end, -1)})
        runs = all_of(level.guard, TRUE if self._runs(level, stack, 1) else compare("lt", level.start, level.end))
        return {
            carry.variable: select(runs, last(carry.value), carry.initial)
            for carry in level.carried
            if carry.variable not in read and not own(carry.value) and not divides(carry.value)
        }


def _without_constants(level: Level) -> tuple[Level, Values]:
    constants = {carry.variable: carry.initial for carry in level.carried if carry.value is carry.variable}
    rest = replace(level, carried=tuple(carry for carry in level.carried if carry.variable not in constants))
    return rewritten_level(rest, substitution(constants)) if constants else level, constants
