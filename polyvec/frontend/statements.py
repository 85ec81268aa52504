"""C statements and calls to IR. Jumps become forward gotos, and helpers are inlined."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache

from pycparser import c_ast

from polyvec.frontend.copies import COPYING, small_copy
from polyvec.frontend.ctype import LONG, CType, promoted
from polyvec.frontend.expressions import NOTHING, EndsLoop, Expressions, T
from polyvec.frontend.library import ENDS_PROGRAM, is_library_function, library_call, library_constant
from polyvec.frontend.places import Place, Value
from polyvec.frontend.scope import Evaluator, Scope, Symbol
from polyvec.frontend.syntax import CASE_RANGE, Syntax, descendants, require_modest
from polyvec.frontend.vectors import is_vector_table, vector_call
from polyvec.ir.build import TRUE, all_of, compare, const, convert, not_, serial, temporary, value_of
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Semantics
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Assign, Block, Goto, If, Label, Leave, Stmt, While, statements
from polyvec.ir.types import BOOL

LOOPS = (c_ast.For, c_ast.While, c_ast.DoWhile)
MAX_CALL_DEPTH = 6
MAX_STATEMENTS = 400
MAX_GAPS = 4  # Places in a helper that cannot be modelled. With more, the whole call is left to the original.
MAX_TABLE = 16  # Elements.
LIKELY = 0.99
_JUMP_TARGETS = (c_ast.Label, c_ast.Case, c_ast.Default)


def _label(purpose: str) -> str:
    return f"{purpose}.{serial()}"


class _TooManyGaps(Exception):
    """Ends the reading of a helper."""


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


def _jumps_within(body: c_ast.Node) -> Jumps:
    return Jumps({node.name: _label(node.name) for node in _jump_targets(body) if isinstance(node, c_ast.Label)})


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
        self.helpers: dict[Syntax, str] = {}
        self._jumps = Jumps()
        self._depth = 0
        self._statements_seen = 0
        self._gaps: list[Leave] = []  # In the helper that is being read, and in those that it has inlined.

    def iteration(self, loop: c_ast.Node) -> Block:
        """One iteration of the region's loop, from its test to its step."""
        self._jumps = _jumps_within(loop)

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
        self._jumps = replace(_jumps_within(body), on_return=_label("return"), result=result)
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
        on_continue = _label("continue")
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

    def attempt(self, node: c_ast.Node, lower: Callable[[], T]) -> T | None:
        result = super().attempt(node, lower)
        if self._depth and len(self._gaps) > MAX_GAPS and self._statements_seen <= MAX_STATEMENTS:
            raise _TooManyGaps
        return result

    def leave(self, gap: Leave) -> None:
        super().leave(gap)
        self._gaps += [gap] * (gap.kind == "opaque")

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
        on_break, goes_on = _label("break"), temporary("t", BOOL)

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
        on_break = _label("break")
        owned = descendants(node.stmt, lambda inner: not isinstance(inner, c_ast.Switch))
        cases = {case: _label("case") for case in owned if isinstance(case, c_ast.Case | c_ast.Default)}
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

    def call(self, node: c_ast.FuncCall) -> Value:
        spelled = node.name.name if isinstance(node.name, c_ast.ID) else ""
        symbol = self.scope.lookup(spelled) if spelled else None
        if not spelled or (symbol and symbol.kind != "function"):
            raise Refusal("it calls a function through a pointer")
        name, arguments = spelled.removeprefix("__builtin_"), node.args.exprs if node.args else []
        if (not symbol or symbol.system) and (known := vector_call(self, name, node)):
            return known
        standard = name != spelled or bool(symbol and symbol.system and self.is_visible(symbol))
        if symbol and symbol.definition and not self.scope.file.unit.place(symbol.definition.start).system:
            standard = False
        if (standard and name in ENDS_PROGRAM) or (symbol and "noreturn" in symbol.attributes):
            raise EndsLoop(f"it calls {spelled}")
        if standard and name == "expect":
            value, expected = self.values(arguments)
            if value_of(expected.expr) is not None:
                self.expected[convert(value.expr, BOOL)] = LIKELY if expected.expr.data else 1 - LIKELY
            return self.converted(value, LONG)
        if standard and (constant := library_constant(name)):
            return constant
        if standard and name in COPYING:
            return small_copy(self, name, arguments)
        if standard and is_library_function(name):
            result, sets_errno = library_call(name, self.values(arguments), self.semantics)
            if sets_errno:
                self.out.append(If(sets_errno, (Leave(self.site(node), f"{name} sets errno", "special"),)))
            return result
        if not symbol or not symbol.definition or standard:
            raise Refusal(f"it calls {spelled}, whose definition polyvec cannot see")
        return self._inline_if_clear(symbol, self.values(arguments))

    def _inline_if_clear(self, symbol: Symbol, arguments: list[Value]) -> Value:
        """Leaves no trace of a helper with too many gaps, so that later calls need not read it again."""
        if not symbol.first_gap or self._depth < symbol.opaque_from_depth:
            outer, self._gaps = self._gaps, []
            before = len(self.out), self._statements_seen, dict(self.checks), dict(self.externals), dict(self.helpers)
            try:
                return self._inline(symbol, arguments)
            except _TooManyGaps:
                symbol.first_gap, symbol.opaque_from_depth, self._gaps = self._gaps[0], self._depth, []
                length, self._statements_seen, self.checks, self.externals, self.helpers = before
                del self.out[length:]
            finally:
                self._gaps = outer + self._gaps
        raise Refusal(symbol.first_gap.reason, symbol.first_gap.site.position)

    def _inline(self, symbol: Symbol, arguments: list[Value]) -> Value:
        assert symbol.definition
        name, syntax = symbol.name, self.scope.file.syntax(symbol.definition)
        function = syntax.tree[-1]
        if self._depth >= MAX_CALL_DEPTH or syntax is self.home.syntax:
            raise Refusal(f"it calls {name}, which is recursive or nested too deeply")
        if symbol.attributes & {"weak", "alias", "ifunc", "optimize", "target"} or function.param_decls:
            raise Refusal(f"it calls {name}, which is old-style, replaceable or compiled with other options")
        require_modest(function, len(syntax.tokens), f"it calls {name}, which")
        caller = self.scope
        self.scope = Scope(caller.file, syntax, None)
        self.scope.on_type = caller.on_type
        self.scope = self.scope.child()
        self._depth += 1
        try:
            with self.as_a_whole():
                return self._helper_body(function, arguments)
        finally:
            self.scope = caller
            self._depth -= 1
            self.helpers[syntax] = name

    def _helper_body(self, function: c_ast.FuncDef, arguments: list[Value]) -> Value:
        parameters = self.scope.declare_parameters(function)
        if len(parameters) != len(arguments):
            raise Refusal(f"it calls {function.decl.name} with a variable number of arguments")
        for parameter, argument in zip(parameters, arguments, strict=True):
            place = self.allocate(parameter, "argument")
            self._set(place, self.converted(argument, parameter.type), c_ast.ID(parameter.name, function.coord))
        returned = self.scope.type_of(function.decl.type.type).plain
        result = None
        if returned.kind != "void":
            scalar = returned.kind != "record"
            result = (
                Place(temporary("t", returned.scalar), returned, False)
                if scalar
                else self.private_object("copy", returned)
            )
        on_return, first = _label("return"), len(self.out)
        with self._jumping(replace(_jumps_within(function.body), on_return=on_return, result=result)):
            self.statement(function.body)
        if any(isinstance(s, Goto) and s.label == on_return for s in statements(self.out[first:])):
            self.out.append(Label(on_return))
        return Value(result.expr, returned) if result else NOTHING


_NOT_EXPRESSIONS = (
    *LOOPS, c_ast.If, c_ast.Switch, c_ast.Compound, c_ast.Decl, c_ast.Typedef, c_ast.EmptyStatement, c_ast.Goto,
    c_ast.Break, c_ast.Continue, c_ast.Return, c_ast.StaticAssert,
)  # fmt: skip


def evaluator(semantics: Semantics) -> Evaluator:
    def evaluate(scope: Scope, node: c_ast.Node) -> tuple[CType, Expr | None]:
        lowering = Statements(scope, semantics)
        if lowering.is_lvalue(node):
            return lowering.unevaluated(node), None
        value = lowering.value(node)
        return value.type, value.expr if value.expr.op == "const" else None

    return evaluate
