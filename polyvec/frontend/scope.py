"""Names and what they mean. File-scope declarations are parsed only when something asks for them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from pycparser import c_ast

from polyvec.frontend.ctype import INT, CType, Record, arithmetic, from_specifiers, opaque, pointer, vector
from polyvec.frontend.syntax import Syntax, token_of
from polyvec.frontend.unit import Chunk, Unit
from polyvec.ir.expr import Expr
from polyvec.ir.source import Refusal
from polyvec.ir.stmt import Leave
from polyvec.machine.twins import VECTORS

SHORT_FUNCTION = 4000  # Bytes of the preprocessor's output.
_BUILTIN_TYPES = {
    "__builtin_va_list", "__int128_t", "__uint128_t", "__float128", "__float80", "__fp16", "__bf16", "__mfp8",
    "_Float16", "_Float32", "_Float32x", "_Float64", "_Float64x", "_Float128",
}  # fmt: skip
_TYPE_ATTRIBUTES = {"vector_size", "ext_vector_type", "neon_vector_type", "mode", "cleanup", "address_space"}
_TYPEDEF_ATTRIBUTES = {"may_alias", "aligned"}
_RECORD_ATTRIBUTES = {"packed", "scalar_storage_order", "may_alias"}
_TAGS = {c_ast.Struct: "struct", c_ast.Union: "union", c_ast.Enum: "enum"}


@dataclass(eq=False)
class Symbol:
    kind: Literal["variable", "typedef", "constant", "function"]
    name: str  # A tag is a typedef named like "struct point".
    type: CType
    storage: Literal["parameter", "automatic", "static"] = "static"
    system: bool = False
    value: int | None = None  # Of an enumerator.
    initializer: c_ast.Node | None = None
    attributes: set[str] = field(default_factory=set)
    definition: Chunk | None = None  # Of a function.
    offset: int = 0  # Of the first declaration in the unit, at file scope.
    # Of a function that proved too opaque to inline, and how deep in other helpers it then was.
    first_gap: Leave | None = None
    opaque_from_depth: int = 0


# Gives the type of an expression, and its value if that is a constant.
Evaluator = Callable[["Scope", c_ast.Node], tuple[CType, Expr | None]]


class FileScope:
    def __init__(self, unit: Unit, evaluate: Evaluator) -> None:
        self.unit = unit
        self.evaluate = evaluate
        self.char_is_signed = "__CHAR_UNSIGNED__" not in unit.predefined
        self._syntax: dict[tuple[Chunk, bool], Syntax] = {}
        self._declared: dict[Chunk, dict[str, Symbol]] = {}
        self._symbols: dict[str, Symbol | None] = {}
        self._typedefs: dict[tuple[str, Chunk], bool] = {}
        self._records: dict[str, CType] = {}
        self.definitions: dict[c_ast.Node, CType] = {}

    def syntax(self, chunk: Chunk, head_only: bool = False) -> Syntax:
        key = chunk, head_only and chunk.body is not None
        if key not in self._syntax:
            self._syntax[key] = Syntax(self.unit, chunk, lambda name: self._is_typedef(name, chunk), key[1])
        return self._syntax[key]

    def forget(self, chunk: Chunk) -> None:
        """A short function stays, since a later loop may well call it."""
        if chunk.end - chunk.start > SHORT_FUNCTION:
            self._syntax.pop((chunk, False), None)

    def _is_typedef(self, name: str, user: Chunk) -> bool:
        # Nothing else at file scope can have the name, so only earlier typedef declarations matter.
        for chunk in self.unit.typedef_mentions.get(name, ()):
            if chunk.start >= user.start:
                break
            if (name, chunk) not in self._typedefs:
                self._typedefs[name, chunk] = self._defines_type(name, self.syntax(chunk))
            if self._typedefs[name, chunk]:
                return True
        return name in _BUILTIN_TYPES

    @staticmethod
    def _defines_type(name: str, syntax: Syntax) -> bool:
        if name not in syntax.declarable:
            return False
        try:
            return any(isinstance(node, c_ast.Typedef) and node.name == name for node in syntax.tree)
        except Refusal:
            return False

    def _declarations(self, name: str) -> Iterator[Symbol]:
        for chunk in self.unit.mentions.get(name.split()[-1], ()):
            syntax = self.syntax(chunk, head_only=True)
            if name not in syntax.declarable:
                continue
            if chunk not in self._declared:
                scope = Scope(self, syntax, None)
                self._declared[chunk] = scope.names  # Entered early, since a declaration can use its own names.
                try:
                    for node in syntax.tree:
                        scope.declare(node.decl if isinstance(node, c_ast.FuncDef) else node)
                except Refusal:
                    scope.names[name] = Symbol("variable", name, opaque(f"'{name}', whose declaration cannot be read"))
            if symbol := self._declared[chunk].get(name):
                symbol.offset = chunk.start
                symbol.definition = chunk if chunk.body is not None else symbol.definition
                yield symbol

    def lookup(self, name: str) -> Symbol | None:
        """All declarations of the name, merged."""
        if name not in self._symbols:
            merged = None
            for symbol in self._declarations(name):
                merged = merged or symbol
                merged.attributes |= symbol.attributes
                merged.definition = merged.definition or symbol.definition
                if merged.kind in ("typedef", "constant"):
                    break
            if merged is None:
                return Symbol("typedef", name, opaque(f"the type '{name}'")) if name in _BUILTIN_TYPES else None
            self._symbols[name] = merged
        return self._symbols[name]

    def record(self, tag: str) -> CType:
        """The one type for a file-scope tag, wherever it is defined."""

        def members() -> list[tuple[str, CType]] | None:
            definition = next(self._declarations(tag), None)
            if definition is None:
                return None
            if not definition.type.record:
                raise Refusal(f"it uses {definition.type.name}")
            found, record.irregular = definition.type.record.members, definition.type.record.irregular
            record.defined_at = definition.offset
            return found

        record = Record(tag.startswith("union"), members)
        return self._records.setdefault(tag, CType("record", record=record))


class Scope:
    """A block, or without a parent, one file-scope declaration."""

    def __init__(self, file: FileScope, syntax: Syntax, parent: "Scope | None") -> None:
        self.file, self.syntax, self.parent = file, syntax, parent
        self.names: dict[str, Symbol] = {}
        # Called for each typedef or tag that is used; may return the type with a witness.
        self.on_type: Callable[[Symbol], CType] = parent.on_type if parent else lambda symbol: symbol.type

    def child(self) -> "Scope":
        return Scope(self.file, self.syntax, self)

    def local(self, name: str) -> Symbol | None:
        scope = self
        while scope.parent:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None

    def lookup(self, name: str) -> Symbol | None:
        own = self.local(name) if self.parent else self.names.get(name)
        if own:
            return own
        symbol = self.file.lookup(name)
        return symbol if symbol and symbol.offset <= self.syntax.chunk.start else None

    def _add(self, symbol: Symbol) -> Symbol:
        symbol.system = self.syntax.place.system
        self.names[symbol.name] = symbol
        return symbol

    def declare(self, node: c_ast.Node, parameter: bool = False) -> Symbol | None:
        if not isinstance(node, c_ast.Decl | c_ast.Typedef):
            return None
        if not node.name and isinstance(node.type, c_ast.Struct | c_ast.Union) and node.type.decls is None:
            if self.parent:  # `struct tag;` hides any outer one.
                self._add(Symbol("typedef", f"{_TAGS[type(node.type)]} {node.type.name}", opaque("a local struct")))
            return None
        declared = self.declared_type(node)
        if not node.name:
            return None
        if isinstance(node, c_ast.Typedef):
            return self._add(Symbol("typedef", node.name, declared))
        if parameter and declared.kind in ("array", "function"):
            qualifiers = getattr(node.type, "dim_quals", ())
            declared = _with_qualifiers(pointer(declared.element if declared.kind == "array" else declared), qualifiers)
        if self.parent and not parameter and (declared.kind == "function" or "extern" in node.storage):
            outer = self.file.lookup(node.name)
            if outer:
                self.names[node.name] = outer
                return outer
        lasting = not self.parent or {"static", "extern"} & set(node.storage)
        symbol = Symbol("function" if declared.kind == "function" else "variable", node.name, declared)
        symbol.storage = "parameter" if parameter else "static" if lasting else "automatic"
        symbol.initializer = node.init
        symbol.attributes = self.syntax.attributes_near(token_of(node)) | set(node.storage)
        if self.parent and "extern" in node.storage:
            symbol.attributes.add("alias")
        return self._add(symbol)

    def declare_parameters(self, function: c_ast.FuncDef) -> list[Symbol]:
        listed = function.decl.type.args.params if function.decl.type.args else []
        for node in listed:
            if isinstance(node, c_ast.ID):
                self._add(Symbol("variable", node.name, INT, "parameter"))
        for node in [*listed, *(function.param_decls or [])]:
            self.declare(node, parameter=True)
        return [self.names[node.name] for node in listed if getattr(node, "name", None)]

    def declared_type(self, node: c_ast.Decl | c_ast.Typedef) -> CType:
        if isinstance(node, c_ast.Typedef) and node.name in VECTORS and self.file.unit.has_intrinsics:
            return vector(node.name)
        result = self.type_of(node.type, getattr(node, "init", None))
        telling = _TYPE_ATTRIBUTES | (_TYPEDEF_ATTRIBUTES if isinstance(node, c_ast.Typedef) else set())
        if result.kind != "function" and (found := self.syntax.attributes_near(token_of(node)) & telling):
            return opaque(f"a type with the attribute {min(found)}")
        if result.kind == "array" and result.length is None and isinstance(node, c_ast.Decl):
            listed = node.init.exprs if isinstance(node.init, c_ast.InitList) else []
            nested = not result.element.is_scalar
            if listed and not any(
                isinstance(item, c_ast.NamedInitializer) or isinstance(item, c_ast.InitList) != nested
                for item in listed
            ):
                return result._replace(length=len(listed))
        return opaque("a bit-field") if getattr(node, "bitsize", None) else result

    def constant(self, node: c_ast.Node) -> Expr | None:
        return self._evaluate(node)[1]

    def integer(self, node: c_ast.Node | None) -> int | None:
        value = self.constant(node) if node else None
        return value.data if value and value.type.is_integer else None

    def _evaluate(self, node: c_ast.Node) -> tuple[CType, Expr | None]:
        try:
            return self.file.evaluate(self, node)
        except Refusal:
            return opaque("a type that is derived from an expression"), None

    def type_of(self, node: c_ast.Node, initializer: c_ast.Node | None = None) -> CType:
        match node:
            case c_ast.TypeDecl() | c_ast.Typename():
                return _with_qualifiers(
                    self.type_of(node.type, initializer), node.quals if isinstance(node, c_ast.TypeDecl) else ()
                )
            case c_ast.PtrDecl():
                return _with_qualifiers(pointer(self.type_of(node.type)), node.quals)
            case c_ast.ArrayDecl():
                return CType("array", target=self.type_of(node.type), length=self.integer(node.dim))
            case c_ast.FuncDecl():
                return CType("function", target=self.type_of(node.type))
            case c_ast.IdentifierType():
                symbol = (
                    self.lookup(node.names[0]) if len(node.names) == 1 and node.names[0] not in TYPE_KEYWORDS else None
                )
                return self.on_type(symbol) if symbol else from_specifiers(node.names, self.file.char_is_signed)
            case c_ast.Struct() | c_ast.Union():
                return self._record(node)
            case c_ast.Enum():
                return self._enum(node)
            case c_ast.TypeOf():
                named = (
                    self.type_of(node.expr) if isinstance(node.expr, c_ast.Typename) else self._evaluate(node.expr)[0]
                )
                return named.plain if node.op == "typeof_unqual" else named
            case c_ast.InferredType() if initializer:
                inferred = self._evaluate(initializer)[0]
                return pointer(inferred.element) if inferred.kind == "array" else inferred.plain
        return opaque("a type that has no vector instructions")

    def _record(self, node: c_ast.Struct | c_ast.Union) -> CType:
        tag = f"{_TAGS[type(node)]} {node.name}"
        if node.decls is None:
            if local := self.local(tag):
                return self.on_type(local)
            return self.on_type(Symbol("typedef", tag, self.file.record(tag)))
        if node in self.file.definitions:  # Several declarators share one definition.
            if self.parent and node.name:
                self._add(Symbol("typedef", tag, self.file.definitions[node]))
            return self.file.definitions[node]

        def members() -> list[tuple[str, CType]]:
            return [(item.name or "", self.declared_type(item)) for item in node.decls if _is_member(item)]

        attributes = {name for names in self.syntax.attributes.values() for name in names}
        irregular = "aligned" in attributes or any(getattr(item, "align", None) for item in node.decls)
        record = Record(isinstance(node, c_ast.Union), members, self.syntax.chunk.start, irregular)
        result = CType("record", record=record)
        if found := attributes & _RECORD_ATTRIBUTES:
            result = opaque(f"a struct with the attribute {min(found)}")
        if node.name:
            self._add(Symbol("typedef", tag, result))
        if self.parent:
            _ = record.members  # Later declarations in the block could change what the members' types mean.
        else:
            self._declare_nested(node)
        shared = self.file.record(tag) if node.name and not self.parent else result
        return self.file.definitions.setdefault(node, shared)

    def _declare_nested(self, node: c_ast.Node) -> None:
        """Tags and enumerators that are defined inside a struct belong to the scope around it."""
        for child in node:
            if type(child) in _TAGS and (getattr(child, "decls", None) or getattr(child, "values", None)):
                self.type_of(child)
            else:
                self._declare_nested(child)

    def _enum(self, node: c_ast.Enum) -> CType:
        tag = f"enum {node.name}"
        if node.values is None:
            symbol = self.lookup(tag)
            return self.on_type(symbol) if symbol else opaque(f"the incomplete '{tag}'")
        values: list[int | None] = [-1]
        fixed = node.underlying_type and self.type_of(node.underlying_type)
        for item in node.values.enumerators:
            value = self.integer(item.value) if item.value else None if values[-1] is None else values[-1] + 1
            values.append(value if value is not None and INT.scalar.wrap(value) == value else None)
            self._add(Symbol("constant", item.name, fixed or INT, value=values[-1]))
        if fixed:
            result = fixed
        elif None in values or any("packed" in names for names in self.syntax.attributes.values()):
            result = opaque("an enum of unknown size")
        else:
            result = INT if any(value and value < 0 for value in values[1:]) else arithmetic("unsigned")
        if node.name:
            self._add(Symbol("typedef", tag, result))
        return result


TYPE_KEYWORDS = {"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool"}


def _is_member(node: c_ast.Node) -> bool:
    if not isinstance(node, c_ast.Decl):
        return False
    return bool(node.name or node.bitsize) or (isinstance(node.type, c_ast.Struct | c_ast.Union) and not node.type.name)


def _with_qualifiers(type: CType, words: list[str] | tuple[()]) -> CType:
    if not words:
        return type
    volatile = type.volatile or "volatile" in words or "_Atomic" in words
    return type.with_qualifiers(type.const or "const" in words, volatile, "restrict" in words)
