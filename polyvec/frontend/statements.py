"""C statements to IR. Jumps become forward gotos."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache

from pycparser import c_ast

from polyvec.frontend.ctype import promoted
from polyvec.frontend.dialect import CASE_RANGE
from polyvec.frontend.expressions import NOTHING, Expressions
from polyvec.frontend.places import Place, Value
from polyvec.frontend.scope import Scope, Symbol
from polyvec.frontend.syntax import descendants
from polyvec.frontend.vectors import is_vector_table
from polyvec.ir.build import TRUE, all_of, compare, const, convert, not_, serial, temporary
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Semantics
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Block, Goto, If, Label, Leave, Stmt, While, statements
from polyvec.ir.types import BOOL

LOOPS = (c_ast.For, c_ast.While, c_ast.DoWhile)
MAX_STATEMENTS = 400
MAX_TABLE = 16  # Elements.
_JUMP_TARGETS = (c_ast.Label, c_ast.Case, c_ast.Default)


def new_label(purpose: str) -> str:
    return f"{purpose}.{serial()}"


@dataclass
class Jumps:
    """Where jumps lead. None means out of the loop."""

    labels: dict[str, str] = field(default_factory=dict)  # Those that are still ahead.
    passed: set[str] = field(default_factory=set)
    on_break: str | None = None
    on_continue: str | None = None
    on_return: str | None = None
    result: Place | None = None
    cases: dict[c_ast.Node, str] = field(default_factory=dict)


@lru_cache(maxsize=8192)  # A helper is read again at each call.
def _jump_targets(code: c_ast.Node | None) -> list[c_ast.Node]:
    return [node for node in descendants(code) if isinstance(node, _JUMP_TARGETS)]


def jumps_within(body: c_ast.Node) -> Jumps:
    return Jumps({node.name: new_label(node.name) for node in _jump_targets(body) if isinstance(node, c_ast.Label)})


def _has_effect(node: c_ast.Node) -> bool:
    steps = isinstance(node, c_ast.UnaryOp) and node.op.endswith(("++", "--"))
    return steps or isinstance(node, c_ast.Assignment | c_ast.FuncCall)


def _is_few_constants(symbol: Symbol) -> bool:
    type = symbol.type
    if type.kind == "array" and isinstance(symbol.initializer, c_ast.InitList) and 0 < (type.length or 0) <= MAX_TABLE:
        type = type.element
    return type.kind == "arithmetic" and type.const and not type.volatile and bool(symbol.initializer)


def _what_still_matters(unreachable: Sequence[c_ast.Node | None]) -> list[c_ast.Node] | None:
    """After something that is not modelled, only whether the loop is then left. None if all must be read."""
    last = unreachable[-1] if unreachable else None
    if isinstance(last, c_ast.FuncCall | c_ast.Compound) or any(map(_jump_targets, unreachable)):
        return None
    if isinstance(last, c_ast.Return):
        return [c_ast.Return(None, last.coord)]
    return [last] if isinstance(last, c_ast.Break | c_ast.Goto) else []


class Statements(Expressions):
    def __init__(self, home: Scope, semantics: Semantics) -> None:
        super().__init__(home, semantics)
        self._jumps = Jumps()
        self._depth = 0  # Of helpers.
        self._statements_seen = 0

    def iteration(self, loop: c_ast.Node) -> Block:
        """One iteration of the region's loop, from its test to its step."""
        self._jumps = jumps_within(loop)

        def test() -> None:
            if loop.cond:
                self.statement_number += 1
                condition = self.truth(loop.cond)
                self.branch(not_(condition), loop.cond, [Leave(self.site(loop.cond), "", "end")])

        tests_last = isinstance(loop, c_ast.DoWhile)
        if not tests_last:
            test()
        self._body_and_step(loop, None)
        if tests_last:
            test()
        return tuple(self.out)

    def whole_body(self, body: c_ast.Compound, result: Place | None) -> Block:
        """A function's body, as a region that runs once."""
        self._jumps = replace(jumps_within(body), on_return=new_label("return"), result=result)
        self.statement(body)
        return (*self.out, Label(self._jumps.on_return or ""))

    @contextmanager
    def _jumping(self, jumps: Jumps) -> Iterator[None]:
        outer, self._jumps = self._jumps, jumps
        try:
            yield
        finally:
            self._jumps = outer

    def _body_and_step(self, loop: c_ast.Node, on_break: str | None) -> None:
        on_continue = new_label("continue")
        with self._jumping(replace(self._jumps, on_break=on_break, on_continue=on_continue)):
            self.out += self._nested(loop.stmt)
        self.out.append(Label(on_continue))
        self.statement(getattr(loop, "next", None))

    def _nested(self, *nodes: c_ast.Node | None) -> list[Stmt]:
        with self.block() as code:
            for at, node in enumerate(nodes):
                self.statement(node)
                if code and isinstance(code[-1], Leave) and (rest := _what_still_matters(nodes[at + 1 :])) is not None:
                    for jump in rest:
                        self.statement(jump)
                    break
        last = code[-1] if code else None
        # What an iteration does on its way out of the loop is the original's business.
        if isinstance(last, Leave) and last.kind == "end":
            return code if any(isinstance(s, Goto | Label) for s in statements(code)) else [last]
        return code

    def statement(self, node: c_ast.Node | None) -> None:
        if node is not None:
            self.statement_number += not self._depth
            self._statements_seen += 1
            if self._statements_seen > MAX_STATEMENTS:
                raise Refusal(f"it has more than {MAX_STATEMENTS} statements, counting its helpers")
            self.attempt(node, lambda: self._statement(node))

    def _statement(self, node: c_ast.Node) -> None:
        jumps = self._jumps
        match node:
            case c_ast.Compound():
                self.out += self._nested(*node.block_items or [])
            case c_ast.Decl() | c_ast.Typedef():
                self._declaration(node)
            case c_ast.DeclList():
                for item in node.decls:
                    self.statement(item)
            case c_ast.If():
                condition = self.truth(node.cond)
                self.branch(condition, node.cond, self._nested(node.iftrue), self._nested(node.iffalse))
            case c_ast.For() | c_ast.While() | c_ast.DoWhile():
                self._inner_loop(node)
            case c_ast.Switch():
                self._switch(node)
            case c_ast.Case() | c_ast.Default():
                self.out.append(Label(jumps.cases.get(node, "")))
                for item in node.stmts or []:
                    self.statement(item)
            case c_ast.Label():
                jumps.passed.add(node.name)
                self.out.append(Label(jumps.labels[node.name]))
                self.statement(node.stmt)
            case c_ast.Goto() if node.name in jumps.passed:
                raise Refusal("it has a goto that jumps backward")
            case c_ast.Goto():
                self._jump(jumps.labels.get(node.name), node)
            case c_ast.Break():
                self._jump(jumps.on_break, node)
            case c_ast.Continue():
                self._jump(jumps.on_continue, node)
            case c_ast.Return():
                if node.expr and jumps.on_return:
                    value = self.value(node.expr)
                    if jumps.result:
                        self._set(jumps.result, self.converted(value, jumps.result.type), node.expr)
                self._jump(jumps.on_return, node)
            case c_ast.EmptyStatement() | c_ast.StaticAssert():
                pass
            case _:
                self.value(node)

    def _jump(self, label: str | None, node: c_ast.Node) -> None:
        site = self.site(node, type(node).__name__.lower())
        self.out.append(Goto(label, site) if label else Leave(site, "", "end"))

    def _set(self, place: Place, value: Value, node: c_ast.Node) -> None:
        """Passes a value into or out of a helper, which the user does not see as an assignment."""
        if place.in_memory:
            self.write(place, value, node)
        else:
            self.out.append(Assign(place.expr, value.expr))

    def _declaration(self, node: c_ast.Decl | c_ast.Typedef) -> None:
        symbol = self.scope.declare(node)
        lengths = (part.dim for part in descendants(node.type) if isinstance(part, c_ast.ArrayDecl))
        if any(any(map(_has_effect, descendants(n))) and self.scope.integer(n) is None for n in lengths):
            raise Refusal("it declares an array whose length has a side effect")
        if symbol and symbol.kind == "variable" and (symbol.storage == "automatic" or self._can_be_automatic(symbol)):
            place = self.allocate(symbol)
            if place.type.kind == "array":  # Tells a nest where its life begins.
                self.remember(place.expr)
            if node.init:
                self.initialize(place, node.init, c_ast.ID(node.name, node.coord))

    def _can_be_automatic(self, static: Symbol) -> bool:
        """A static local has no name outside its block, but constants can be made anew unless a jump skips that."""
        may_be_skipped = self._jumps.cases or self._jumps.labels.keys() - self._jumps.passed
        return not may_be_skipped and (_is_few_constants(static) or is_vector_table(self, static))

    def initialize(self, place: Place, initializer: c_ast.Node | None, node: c_ast.Node) -> None:
        if initializer is None:
            for part in self.scalars(place):
                self.write(part, Value(const(0, part.type.scalar), part.type), node)
        elif not isinstance(initializer, c_ast.InitList):
            value = self.value(initializer)
            if place.type.kind == "array" or value.type.is_scalar != place.type.is_scalar:
                raise Refusal("it has an initializer that leaves out braces")
            self.write(place, self.converted(value, place.type), node)
        elif place.type.is_scalar:
            self.initialize(place, next(iter(initializer.exprs), None), node)
        else:
            for part, item in self._matched(place, initializer.exprs):
                self.initialize(part, item, node)

    def _matched(self, whole: Place, items: list[c_ast.Node]) -> list[tuple[Place, c_ast.Node | None]]:
        """Each part of an aggregate with its initializer."""
        names = [name for name, _ in whole.type.record.members] if whole.type.record else []
        given: dict[int, c_ast.Node] = {}
        at = 0
        for item in items:
            if isinstance(item, c_ast.NamedInitializer):
                if len(item.name) > 1 or getattr(item.name[0], "name", None) not in names:
                    raise Refusal("it has a nested or indexed designator")
                at, item = names.index(item.name[0].name), item.expr
            given[at] = item
            at += 1
        if whole.type.record and whole.type.record.union and len(given) == 1:
            return [(self.member(whole, names[at - 1]), given[at - 1])]
        return [(part, given.get(number)) for number, part in enumerate(self.parts(whole))]

    def _inner_loop(self, node: c_ast.Node) -> None:
        on_break, goes_on = new_label("break"), temporary("t", BOOL)

        def test() -> None:
            self.out.append(Assign(goes_on, self.truth(node.cond) if node.cond else TRUE))

        with self.block() as code:
            self.statement(getattr(node, "init", None))
            if isinstance(node, c_ast.DoWhile):
                self.out.append(Assign(goes_on, TRUE))
            else:
                test()
            with self.block() as body:
                self._body_and_step(node, on_break)
                test()
        self.out += [*code, While(goes_on, tuple(body), site=self.site(node, "loop")), Label(on_break)]

    def _switch(self, node: c_ast.Switch) -> None:
        tested = self.value(node.cond)
        subject = self.remember(convert(tested.expr, promoted(tested.type).scalar))
        on_break = new_label("break")
        owned = descendants(node.stmt, lambda inner: not isinstance(inner, c_ast.Switch))
        cases = {case: new_label("case") for case in owned if isinstance(case, c_ast.Case | c_ast.Default)}
        site = self.site(node.cond)
        for case, label in cases.items():
            if isinstance(case, c_ast.Case):
                test = self.site(case.expr, f"{site.text}: case {self.site(case.expr).text}")
                self.out.append(If(self._matches(subject, case.expr), (Goto(label, site),), site=test))
        self.out.append(Goto(next((cases[c] for c in cases if isinstance(c, c_ast.Default)), on_break), site))
        with self._jumping(replace(self._jumps, on_break=on_break, cases=cases)):
            self.out += self._nested(node.stmt)
        self.out.append(Label(on_break))

    def _matches(self, subject: Expr, case: c_ast.Node) -> Expr:
        is_range = isinstance(case, c_ast.FuncCall) and case.name.name == CASE_RANGE
        ends = [convert(self.value(end).expr, subject.type) for end in (case.args.exprs if is_range else [case])]
        if is_range:
            return all_of(compare("ge", subject, ends[0]), compare("le", subject, ends[1]))
        return compare("eq", subject, ends[0])

    def statement_expression(self, node: c_ast.Compound) -> Value:
        *leading, last = node.block_items or [c_ast.EmptyStatement()]
        result = NOTHING
        with self.block() as code:
            for item in leading:
                self.statement(item)
            if isinstance(last, c_ast.Label):
                raise Refusal("it has a statement expression that ends in a label")
            if isinstance(last, _NOT_EXPRESSIONS):
                self.statement(last)
            else:
                result = self.value(last)
        with self.as_a_whole():
            self.out += code
        return Value(self.remember(result.expr), result.type)


_NOT_EXPRESSIONS = (
    *LOOPS, c_ast.If, c_ast.Switch, c_ast.Compound, c_ast.Decl, c_ast.Typedef, c_ast.EmptyStatement, c_ast.Goto,
    c_ast.Break, c_ast.Continue, c_ast.Return, c_ast.StaticAssert,
)  # fmt: skip
