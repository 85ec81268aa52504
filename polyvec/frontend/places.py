"""Variables and memory: where C's lvalues are, and the IR that reads and writes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from pycparser import c_ast
from pycparser.c_generator import CGenerator

from polyvec.frontend.checks import Check
from polyvec.frontend.ctype import CType, pointer
from polyvec.frontend.scope import Scope, Symbol
from polyvec.frontend.syntax import token_of
from polyvec.ir.build import TRUE, const, convert, index, serial, temporary
from polyvec.ir.expr import Expr, Object, Variable
from polyvec.ir.source import Refusal, Site
from polyvec.ir.stmt import Assign, Stmt, Write
from polyvec.ir.types import I64, U64

MAX_COPIED_MEMBERS = 64


class Value(NamedTuple):
    expr: Expr  # For a struct, the address of a private copy.
    type: CType


class Place(NamedTuple):
    expr: Expr  # A variable, or an address.
    type: CType
    in_memory: bool = True


class Places:
    """Collects the statements and the checks for one region. `home` is the scope at the loop."""

    def __init__(self, home: Scope) -> None:
        self.home = home
        self.scope = home.child()
        self.scope.on_type = self._named_type
        self.out: list[Stmt] = []
        self.checks: dict[Check, None] = {}
        self.externals: dict[Symbol, Place] = {}
        self.statement_number = 0
        self.uses_unions = False
        self._locals: dict[Symbol, Place] = {}

    @contextmanager
    def block(self) -> Iterator[list[Stmt]]:
        outer, outer_scope = self.out, self.scope
        self.out, self.scope = [], outer_scope.child()
        try:
            yield self.out
        finally:
            self.out, self.scope = outer, outer_scope

    def site(self, node: c_ast.Node, text: str | None = None) -> Site:
        return Site(self.scope.syntax.position(token_of(node)), text or _spelling(node), self.statement_number)

    def is_visible(self, symbol: Symbol) -> bool:
        """Whether the name means this symbol at the loop, where generated code stands."""
        if " " in symbol.name and symbol.type.record and not self.scope.local(symbol.name):
            return not self.home.local(symbol.name)
        return self.home.lookup(symbol.name) is symbol

    def _named_type(self, symbol: Symbol) -> CType:
        if symbol.system or not self.is_visible(symbol) or symbol.type.kind in ("void", "function"):
            return symbol.type
        named = symbol.type.witnessed(f"(*({symbol.name} *)0)")
        self.rely_on(named)
        return named

    def rely_on(self, type: CType) -> None:
        if type.name == "char":
            self.checks[Check("value", "(char)-1", str(type.scalar.wrap(-1)))] = None
        if type.witness and type.kind in ("arithmetic", "vector"):
            self.checks[Check("type", type.witness, type.name)] = None

    def size_of(self, type: CType) -> Expr:
        if type.kind == "void":
            return const(1, U64)
        self.rely_on(type)
        if layout := type.layout:
            if type.witness and not type.is_scalar:
                self.checks[Check("size", type.witness, str(layout[0]))] = None
            return const(layout[0], U64)
        if not type.witness or type.kind not in ("array", "record"):
            raise Refusal(f"it steps through {type.name or 'data of unknown size'}")
        return Expr("var", U64, (), Variable(f"sizeof({type.witness})"))

    def remember(self, value: Expr) -> Expr:
        """The value as it is now, whatever is assigned later."""
        if value.op == "const":
            return value
        copy = temporary("t", value.type)
        self.out.append(Assign(copy, value))
        return copy

    def private_object(self, name: str, type: CType) -> Place:
        if not type.layout:
            raise Refusal(f"it declares '{name}', whose size is not a known constant")
        return Place(Expr("object", type.address, (), Object(name, serial(), type.layout[0])), type)

    def allocate(self, symbol: Symbol, name: str = "") -> Place:
        """Gives a variable that is declared inside the region its place."""
        type = symbol.type
        if type.kind != "opaque" and (not type.is_scalar or symbol.name in self.scope.syntax.address_taken):
            place = self.private_object(name or symbol.name, type)
        else:
            place = Place(temporary(symbol.name, type.scalar), type, False)
        self._locals[symbol] = place
        return place

    def variable(self, symbol: Symbol) -> Place:
        place = self._locals.get(symbol) or self.externals.get(symbol)
        if place:
            return place
        name = symbol.name
        if not self.is_visible(symbol):
            raise Refusal(f"it uses the variable '{name}', which cannot be named from outside the loop's body")
        if "weakref" in symbol.attributes or {"weak", "extern"} <= symbol.attributes:
            raise Refusal(f"it uses the weak variable '{name}', which may not exist")
        type = symbol.type.witnessed(name)
        escapes = symbol.storage == "static" or name in self.home.syntax.address_taken
        if type.is_scalar and not escapes:
            place = Place(Expr("var", type.scalar, (), Variable(name)), type, False)
        else:
            layout = type.layout
            if layout and type.kind == "array":
                self.size_of(type)
            aliased = bool(symbol.attributes & {"alias", "weak"})
            named = Object(
                name, 0, layout[0] if layout else None, is_constant(type), escapes or has_array(type), aliased
            )
            place = Place(Expr("object", type.address, (), named), type)
        self.externals[symbol] = place
        return place

    def member(self, whole: Place, name: str) -> Place:
        found = whole.type.record.find(name) if whole.type.record else None
        if not found:
            raise Refusal(f"it uses {whole.type.name or 'a member that cannot be found'}")
        assert whole.type.record
        if whole.type.witness and whole.type.record.defined_at > self.home.syntax.chunk.start:
            raise Refusal("it uses a struct that is defined only after the loop")
        self.uses_unions |= whole.type.record.has_union
        type, offset, owner = found[0].qualified(whole.type), found[1], whole.type.witness
        if offset is not None:
            distance = const(offset, I64)
            if owner:
                self.checks[Check("offset", f"{owner}, {name}", str(offset))] = None
        elif owner and type.kind != "opaque":
            distance = Expr("var", I64, (), Variable(f"{self.home.file.unit.prefix.upper()}OFFSET({owner}, {name})"))
        else:
            raise Refusal(f"it uses {type.name if type.kind == 'opaque' else 'a struct whose layout is not known'}")
        type = type.witnessed(f"{owner}.{name}") if owner else type
        if type.kind == "array" and type.layout:
            self.size_of(type)
        return Place(Expr("field", type.address, (whole.expr, distance), name), type)

    def stepped(self, base: Value, count: Expr) -> Value:
        return Value(index(base.expr, count, convert(self.size_of(base.type.element), I64)), base.type)

    def _usable(self, place: Place) -> None:
        if place.type.volatile:
            raise Refusal("it accesses volatile or atomic data")
        self.rely_on(place.type)

    def read(self, place: Place, node: c_ast.Node) -> Value:
        type = place.type
        if type.kind == "array":
            return Value(Expr("decay", type.element.address, (place.expr,), type.length), pointer(type.element))
        if type.kind == "record":
            copy = self.private_object("copy", type.plain)
            self.copy(copy, place, node)
            return Value(copy.expr, type.plain)
        self._usable(place)
        if not place.in_memory:
            return Value(place.expr, type.plain)
        return Value(self.remember(Expr("load", type.scalar, (place.expr, TRUE), self.site(node))), type.plain)

    def write(self, place: Place, value: Value, node: c_ast.Node) -> None:
        """The value must already have the place's type."""
        if place.type.kind == "record":
            self.copy(place, Place(value.expr, value.type), node)
            return
        self._usable(place)
        statement = Write if place.in_memory else Assign
        self.out.append(statement(place.expr, value.expr, self.site(node)))

    def parts(self, whole: Place) -> list[Place]:
        """The elements or members of an aggregate, in order."""
        type = whole.type
        if type.kind == "array" and type.length is not None and type.length <= MAX_COPIED_MEMBERS:
            first = self.read(whole, c_ast.EmptyStatement())
            return [Place(self.stepped(first, const(at, I64)).expr, type.element) for at in range(type.length)]
        if type.record and not type.record.union and all(name for name, _ in type.record.members):
            self.size_of(type)
            return [self.member(whole, name) for name, _ in type.record.members]
        raise Refusal("it copies a union or a large aggregate as a whole")

    def scalars(self, whole: Place) -> list[Place]:
        found = [whole] if whole.type.is_scalar else [leaf for part in self.parts(whole) for leaf in self.scalars(part)]
        if len(found) > MAX_COPIED_MEMBERS:
            raise Refusal("it copies a large aggregate as a whole")
        return found

    def copy(self, to: Place, source: Place, node: c_ast.Node) -> None:
        parts = self.scalars(source)
        if source.type.witness and (source.type.layout or (0,))[0] != sum(part.type.scalar.bytes for part in parts):
            raise Refusal("it copies a struct with padding, where another build could have a member")
        values = [self.read(part, node) for part in parts]
        for part, value in zip(self.scalars(to), values, strict=True):
            self.write(part, value, node)


@lru_cache(maxsize=16384)
def _spelling(node: c_ast.Node) -> str:
    return str(CGenerator(reduce_parentheses=True).visit(node))


def is_constant(type: CType) -> bool:
    return is_constant(type.element) if type.kind == "array" else type.const


def has_array(type: CType) -> bool:
    """An array decays to a pointer with no `&` to give it away."""
    return type.kind == "array" or bool(type.record and any(has_array(member) for _, member in type.record.members))
