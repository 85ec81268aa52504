"""IR statements as lines of C. Each temporary is declared in the smallest block that holds its uses."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache

from polyvec.emit.expressions import UNARY, ExpressionPrinter
from polyvec.emit.functions import FUNCTION_NAMES
from polyvec.emit.prelude import Prelude
from polyvec.ir.build import not_
from polyvec.ir.expr import Expr, walk
from polyvec.ir.stmt import (
    NEVER,
    Assign,
    Block,
    Break,
    Evaluate,
    For,
    If,
    Stmt,
    While,
    Write,
    blocks,
    operands,
    statements,
)
from polyvec.ir.types import C_SIZES
from polyvec.machine.intrinsics import register_type


def _mentioned(statement: Stmt) -> list[Expr]:
    """The temporaries and local arrays in the statement itself."""
    own = [statement.target] if isinstance(statement, Assign) else []
    return _locals_in(*own, *operands(statement), *(total for _, total in getattr(statement, "reductions", ())))


@lru_cache(maxsize=4096)  # Each block around a statement asks.
def _locals_in(*values: Expr) -> list[Expr]:
    return [node for node in walk(values) if node.op == "table" or (node.op in ("var", "object") and node.data.serial)]


class Printer:
    """For one rewritten loop."""

    def __init__(self, prelude: Prelude, names: Mapping[Expr, str], indent: str, c99: bool, math_errno: bool) -> None:
        self.prelude, self.indent, self.c99 = prelude, indent, c99
        self.expressions = ExpressionPrinter(prelude, self.name, math_errno)
        self._given = names
        self._names: dict[Expr, str] = {}
        self._taken: Counter[str] = Counter(["k", "n", "wait", "pause", "p", "counts", *FUNCTION_NAMES])

    def name(self, node: Expr) -> str:
        if node.op != "table" and node.data.serial <= 0:
            return str(self.prelude.prefix * bool(node.data.serial) + node.data.name)
        if node not in self._names:
            stem = "table" if node.op == "table" else self._given.get(node, node.data.name).partition("+")[0]
            self._taken[stem] += 1
            # The underscore keeps a numbered name apart from the user's, and any from a type's.
            numbered = self._taken[stem] > 1 or stem[-1].isdigit() or stem.endswith("unaligned")
            self._names[node] = self.prelude.prefix + stem + f"_{self._taken[stem]}" * numbered
        return self._names[node]

    def declaration(self, node: Expr) -> str:
        name = self.name(node)
        if node.op == "table":
            rows = (", ".join(f"0x{x:x}" for x in node.data[at : at + 16]) for at in range(0, len(node.data), 16))
            return f"static const unsigned {name}[] = {{" + f",\n{self.indent}".join(rows) + "}"
        if node.op == "object":
            aligned = "" if self.prelude.portable else " __attribute__((__aligned__(64)))"
            return f"{node.type.target} {name}[{node.data.size // C_SIZES[node.type.target]}]{aligned}"
        type = self.expressions.type_name(node.type)
        return f"{type}{'' if type.endswith('*') else ' '}{name}"

    def lines(self, block: Block, declared: frozenset[Expr] = frozenset()) -> list[str]:
        inside = [
            dict.fromkeys(n for s in statements([statement]) for n in _mentioned(s) if n not in declared)
            for statement in block
        ]
        users = Counter(node for nodes in inside for node in nodes)
        counters = {s.counter for s in statements(block) if isinstance(s, For)} if self.c99 else set()
        head: list[str] = []
        body: list[str] = []
        for statement, nodes in zip(block, inside, strict=True):
            across = Counter(
                n for inner in blocks(statement) for n in {n for s in statements(inner) for n in _mentioned(s)}
            )
            own = {*_mentioned(statement), *([statement.counter] if isinstance(statement, For) else [])}
            new = [
                n
                for n in nodes
                if n not in declared and n not in counters and (users[n] > 1 or n in own or across[n] > 1)
            ]
            declared |= frozenset(new)
            defines = self.c99 and isinstance(statement, Assign) and statement.target in new
            for node in new:
                if not (defines and isinstance(statement, Assign) and node is statement.target):
                    (body if self.c99 else head).extend(f"{self.declaration(node)};".split("\n"))
            body += self._statement(statement, declared, defines)
        return head + body

    def _nested(self, block: Block, declared: frozenset[Expr]) -> list[str]:
        return [line if line.startswith("#") else self.indent + line for line in self.lines(block, declared)]

    def _assignment(self, target: Expr, value: Expr) -> str:
        """A pointer goes through a cast, which also drops the user's qualifiers."""
        printer = self.expressions
        if target.type.lanes > 1 and target.op == "var" and not target.data.serial:
            return f"({register_type(self.prelude.machine, value.type)}){printer.text(value, UNARY)}"
        if value.type.kind != "pointer":
            return printer.text(value)
        if target.op == "var" and target.data.serial:
            return printer.text(value) if value.op in ("convert", "opaque") else printer.cast(target.type, value)[0]
        return f"(void *){printer.text(value, UNARY)}"

    def _statement(self, statement: Stmt, declared: frozenset[Expr], defines: bool) -> Iterator[str]:
        printer = self.expressions
        match statement:
            case Assign(target, value):
                left = self.declaration(target) if defines else self.name(target)
                yield f"{left} = {self._assignment(target, value)};"
            case Write(address, value):
                yield f"{printer.place(address, value.type)[0]} = {self._assignment(address, value)};"
            case Evaluate(value):
                yield f"{printer.text(value)};"
            case Break():
                yield "break;"
            case If(condition, (Break(),), ()):
                yield f"if {self._test(condition, statement.probability)} break;"
            case If(condition, then, otherwise, chance):
                if not then:
                    condition, then, otherwise, chance = not_(condition), otherwise, (), None
                yield from (f"if {self._test(condition, chance)} {{", *self._nested(then, declared))
                yield from ("} else {", *self._nested(otherwise, declared), "}") if otherwise else ("}",)
            case While(condition, body):
                yield from ["#pragma GCC unroll 2"] * statement.unrolled
                yield from (f"while ({printer.text(condition)}) {{", *self._nested(body, declared), "}")
            case For():
                yield from self._counted(statement, declared)

    def _test(self, condition: Expr, probability: float | None) -> str:
        """The likely path should be the straight one: on a short loop, each taken jump shows."""
        text = f"({self.expressions.text(condition)})"
        if probability not in (0, 1):
            return text
        return f"({self.prelude.macro('LIKELY' if probability else 'UNLIKELY')}{text})"

    def _counted(self, loop: For, declared: frozenset[Expr]) -> Iterator[str]:
        printer, counter = self.expressions, self.name(loop.counter)
        if loop.simd:
            yield (
                "#pragma omp simd"
                + " simdlen(8)" * (loop.start.op != "const")
                + "".join(f" reduction({op}:{self.name(total)})" for op, total in loop.reductions)
            )
        if loop.threads is not NEVER:
            yield f"#pragma omp parallel for schedule(dynamic) if ({printer.text(loop.threads)})"
        start = self.declaration(loop.counter) if self.c99 else counter
        yield f"for ({start} = {printer.text(loop.start)}; {counter} < {printer.text(loop.count)}; {counter}++) {{"
        printer.branch_free = loop.simd
        yield from self._nested(loop.body, declared | {loop.counter})
        printer.branch_free = False
        yield "}"
