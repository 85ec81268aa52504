"""C calls to IR. Library functions are known by name, and helpers are inlined."""

from collections.abc import Callable
from dataclasses import replace

from pycparser import c_ast

from polyvec.frontend.copies import COPYING, small_copy
from polyvec.frontend.ctype import LONG, CType
from polyvec.frontend.expressions import NOTHING, EndsLoop, T
from polyvec.frontend.library import ENDS_PROGRAM, is_library_function, library_call, library_constant
from polyvec.frontend.places import Place, Value
from polyvec.frontend.scope import Evaluator, Scope, Symbol
from polyvec.frontend.statements import MAX_STATEMENTS, Statements, jumps_within, new_label
from polyvec.frontend.syntax import Syntax, require_modest
from polyvec.frontend.vectors import vector_call
from polyvec.ir.build import convert, temporary, value_of
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Semantics
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Goto, If, Label, Leave, statements
from polyvec.ir.types import BOOL

MAX_CALL_DEPTH = 6
MAX_GAPS = 4  # Places in a helper that cannot be modelled. With more, the whole call is left to the original.
LIKELY = 0.99


class _TooManyGaps(Exception):
    """Ends the reading of a helper."""


class Lowering(Statements):
    """Reads the code of one region."""

    def __init__(self, home: Scope, semantics: Semantics) -> None:
        super().__init__(home, semantics)
        self.helpers: dict[Syntax, str] = {}
        self._gaps: list[Leave] = []  # In the helper that is being read, and in those that it has inlined.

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
        on_return, first = new_label("return"), len(self.out)
        with self._jumping(replace(jumps_within(function.body), on_return=on_return, result=result)):
            self.statement(function.body)
        if any(isinstance(s, Goto) and s.label == on_return for s in statements(self.out[first:])):
            self.out.append(Label(on_return))
        return Value(result.expr, returned) if result else NOTHING

    def attempt(self, node: c_ast.Node, lower: Callable[[], T]) -> T | None:
        result = super().attempt(node, lower)
        if self._depth and len(self._gaps) > MAX_GAPS and self._statements_seen <= MAX_STATEMENTS:
            raise _TooManyGaps
        return result

    def leave(self, gap: Leave) -> None:
        super().leave(gap)
        self._gaps += [gap] * (gap.kind == "opaque")


def evaluator(semantics: Semantics) -> Evaluator:
    def evaluate(scope: Scope, node: c_ast.Node) -> tuple[CType, Expr | None]:
        lowering = Lowering(scope, semantics)
        if lowering.is_lvalue(node):
            return lowering.unevaluated(node), None
        value = lowering.value(node)
        return value.type, value.expr if value.expr.op == "const" else None

    return evaluate
