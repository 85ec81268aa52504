"""IR expressions as C text."""

import math
import struct
from collections.abc import Callable

from polyvec.emit.prelude import Prelude
from polyvec.ir.expr import Expr
from polyvec.ir.types import BOOL, C_NAMES, C_SIZES, I32, U32, Type
from polyvec.machine.intrinsics import register_type

POSTFIX, UNARY, PRODUCT, SUM, OTHER, CONDITIONAL = range(6)
Text = tuple[str, int]  # With how loosely it binds.

_OPERATORS = {
    "add": ("+", SUM), "sub": ("-", SUM), "mul": ("*", PRODUCT), "div": ("/", PRODUCT), "mod": ("%", PRODUCT),
    "shl": ("<<", OTHER), "shr": (">>", OTHER), "and": ("&", OTHER), "or": ("|", OTHER), "xor": ("^", OTHER),
    "eq": ("==", OTHER), "lt": ("<", OTHER), "le": ("<=", OTHER),
}  # fmt: skip
_SUFFIXES = {"unsigned": "u", "long": "L", "unsigned long": "UL"}


class ExpressionPrinter:
    def __init__(self, prelude: Prelude, name_of: Callable[[Expr], str], math_errno: bool) -> None:
        self.prelude, self.name_of, self.math_errno = prelude, name_of, math_errno
        self.branch_free = False  # Whether conditions are joined by & and |, which vectorizers prefer.

    def type_name(self, type: Type) -> str:
        if type.kind == "pointer":
            return f"{type.target or 'char'} *"
        return self.prelude.type_name(type) if type.lanes > 1 else C_NAMES[type]

    def text(self, node: Expr, loosest: int = CONDITIONAL) -> str:
        text, binding = self._text(node)
        return text if binding <= loosest else f"({text})"

    def _list(self, nodes: tuple[Expr, ...]) -> str:
        return ", ".join(map(self.text, nodes))

    def cast(self, type: Type, node: Expr) -> Text:
        return f"({self.type_name(type)}){self.text(node, UNARY)}", UNARY

    def _text(self, node: Expr) -> Text:
        op, type, args, macro = node.op, node.type, node.args, self.prelude.macro
        match op:
            case "const":
                return self._constant(node)
            case "var" if type.lanes > 1 and not node.data.serial:
                return f"({self.type_name(type)}){self.name_of(node)}", UNARY
            case "var":
                return self.name_of(node), POSTFIX
            case "load" | "fetch" if type.kind == "pointer" and not self._has_own_type(args[0]):
                return f"({self.type_name(type)}){self.place(args[0], type)[0]}", UNARY
            case "load" | "fetch":
                return self.place(args[0], type, node.data == "untyped")
            case "object" | "table" | "field" | "index" | "decay":
                return self._address(node)
            case "opaque":
                return f"{macro('OPAQUE')}({self.cast(type, args[0])[0]})", POSTFIX
            case "convert":
                return self._conversion(node)
            case "bitcast" if type.lanes > 1:
                return self.cast(type, args[0])
            case "bitcast":
                return (
                    f"{macro('BITS')}({self.type_name(type)}, {self.type_name(args[0].type)}, {self.text(args[0])})",
                    POSTFIX,
                )
            case "select":
                arms = [self.cast(type, arm)[0] if _needs_cast(arm) else self.text(arm, SUM) for arm in args[1:]]
                test = self.text(args[0], UNARY if args[0].op in ("and", "or", "xor") else OTHER)
                return f"{test} ? {arms[0]} : {arms[1]}", CONDITIONAL
            case "min" | "max":
                return f"{macro(op.upper())}({self._list(args)})", POSTFIX
            case "abs" if type.is_integer:
                return (
                    f"{macro('ABS')}({self.type_name(type)}, {self.type_name(type.unsigned)}, {self.text(args[0])})",
                    POSTFIX,
                )
            case "call" if type.is_integer:
                return f"({self.type_name(type)}){self._call(node)}", UNARY
            case "abs" | "call":
                return self._call(node), POSTFIX
            case "splat":
                return f"{macro(f'ALL{type.lanes}')}({self.type_name(type)}, {self.text(args[0])})", POSTFIX
            case "build":
                return f"(__extension__ ({self.type_name(type)}){{{self._list(args)}}})", POSTFIX
            case "shuffle":
                return f"__builtin_shufflevector({self._list(args)}, {', '.join(map(str, node.data))})", POSTFIX
            case "lane":
                return f"{self.text(args[0], POSTFIX)}[{node.data}]", POSTFIX
            case "helper":
                return f"{macro(node.data)}({self._list(args)})", POSTFIX
            case "count":
                counter = f"{self.prelude.prefix}counts[{node.data}]"
                return f"__atomic_fetch_add(&{counter}, {self.text(args[0])}, __ATOMIC_RELAXED)", POSTFIX
            case "external":
                return f"{node.data}({self._list(args)})", POSTFIX
            case "intrinsic":
                return self._intrinsic(node)
        text, binding = self._unary(node) if len(args) == 1 else self._binary(node)
        promoted = type.lanes == 1 and type.is_integer and type.size < 4
        if promoted or (type.lanes > 1 and op in ("eq", "lt", "le")):
            return f"({self.type_name(type)})({text})", UNARY
        return text, binding

    def _constant(self, node: Expr, plain: bool = False) -> Text:
        type, value = node.type, node.data
        if type.lanes > 1:
            return f"(__extension__ ({self.type_name(type)}){{0}})", POSTFIX
        if type.kind == "pointer":
            return f"({self.type_name(type)}){value}UL", UNARY
        if type.kind == "float":
            if not math.isfinite(value):
                name = self.prelude.macro("NAN" if math.isnan(value) else "INFINITY")
                return f"({C_NAMES[type]}){'-' * (math.copysign(1, value) < 0)}{name}", UNARY
            text = repr(value) if type.size == 8 else _shortest_single(value) + "f"
        elif type.size >= 4 and type.kind == "int" and value == type.minimum:
            return f"-{type.maximum}{_SUFFIXES.get(C_NAMES[type], '')} - 1", SUM
        elif plain and 0 <= value <= I32.maximum:
            text = str(value)
        else:
            near_the_top = type.size >= 4 and type.kind == "uint" and value > type.maximum - (1 << 24)
            text = str(type.signed.wrap(value) if near_the_top else value) + _SUFFIXES.get(C_NAMES[type], "")
        return text, UNARY if text[0] == "-" else POSTFIX

    def _conversion(self, node: Expr) -> Text:
        type, (x,) = node.type, node.args
        if type.lanes > 1:
            return f"__builtin_convertvector({self.text(x)}, {self.type_name(type)})", POSTFIX
        kinds = (type.kind, x.type.kind)
        if kinds.count("pointer") == 1 and type.size != x.type.size:
            return f"({self.type_name(type)})(long){self.text(x, UNARY)}", UNARY
        return self.cast(type, x)

    def _unary(self, node: Expr) -> Text:
        (x,) = node.args
        if node.type == BOOL:
            if x.op == "eq" or (x.op == "lt" and x.args[0].type.kind != "float"):
                return self._binary(x, "!=" if x.op == "eq" else ">=")
            return f"!{self.text(x, POSTFIX)}", UNARY
        return ("-" if node.op == "neg" else "~") + self.text(x, POSTFIX), UNARY

    def _binary(self, node: Expr, symbol: str = "") -> Text:
        (x, y), (own, binding) = node.args, _OPERATORS[node.op]
        if x.type == BOOL and node.op in ("and", "or") and not self.branch_free:
            sides = (
                self.text(side, OTHER if side.op not in ("and", "or") or side.op == node.op else UNARY)
                for side in (x, y)
            )
            return f" {own * 2} ".join(sides), OTHER
        loosest = min(binding, SUM) if binding != OTHER else SUM if node.op in ("eq", "lt", "le") else UNARY
        left = self.text(x, POSTFIX if x.op == "not" and x.type == BOOL else loosest)
        if x.type.lanes == 1 and x.type.is_integer and x.type.size < 4 and node.op in ("mul", "shl"):
            left = self.cast(U32, x)[0]
        if y.op == "const" and x.op != "const" and y.type.is_integer and y.data >= 0:
            right = self._constant(y, plain=True)[0]
        else:
            right = self.text(y, loosest - (binding != OTHER))
        return f"{left} {symbol or own} {right}", binding

    def _call(self, node: Expr) -> str:
        name, arguments = node.data or "fabs", self._list(node.args)
        if node.type.kind != "float":
            return f"__builtin_{name}({arguments})"
        if name == "sqrt" and self.math_errno:  # Where errno is to be set, the original does it.
            arguments = f"{self.prelude.macro('MAX')}(0, {arguments})"
        name += "f" * (node.type.size == 4)
        return (
            f"{self.prelude.macro('MATH')}({name})({arguments})"
            if self.prelude.portable
            else f"__builtin_{name}({arguments})"
        )

    def _intrinsic(self, node: Expr) -> Text:
        name, prelude = node.data.name, self.prelude
        if node.data.cost == "vector_call":
            type = self.type_name(node.type)
            prelude.declarations[f"{type} {name}({', '.join([type] * len(node.args))}) __attribute__((__const__));"] = (
                None
            )
            return f"{name}({self._list(node.args)})", POSTFIX

        def argument(x: Expr) -> str:
            if x.type.lanes > 1:
                bits = x.args[0] if x.op == "bitcast" else x
                kind, text = register_type(prelude.machine, x.type), self.text(bits, UNARY)
                if bits.op == "intrinsic" and bits.data.cost != "vector_call":
                    text = text.removeprefix(f"({self.type_name(bits.type)})")
                return f"({kind}){text}"
            return f"(void *){self.text(x, UNARY)}" if x.type.kind == "pointer" else self.text(x)

        prelude.uses_header = True
        call = f"{name}({', '.join(map(argument, node.args))})"
        return (
            (call, POSTFIX)
            if node.data.cost in ("store", "masked_store")
            else (f"({self.type_name(node.type)}){call}", UNARY)
        )

    def _has_own_type(self, pointer: Expr) -> bool:
        """Whether the text has the C type of the user's expression, and so can be indexed and dereferenced."""
        if pointer.type.target or pointer.op == "object":
            return True
        if pointer.op == "var":
            return not pointer.data.serial
        return pointer.op in ("field", "index", "decay", "fetch") and self._has_own_type(pointer.args[0])

    def _address(self, node: Expr) -> Text:
        op, args = node.op, node.args
        if op == "table" or (op == "object" and node.data.serial):
            return self.name_of(node), POSTFIX
        if op != "object" and not self._has_own_type(args[0]):
            scaled = [" * ".join(f"(long){self.text(factor, UNARY)}" for factor in args[1:])] if args[1:] else []
            return (
                f"({self.type_name(node.type)})({' + '.join([f'(char *){self.text(args[0], UNARY)}', *scaled])})",
                UNARY,
            )
        if op == "index":
            return f"{self.text(args[0], SUM)} + {self.text(args[1], PRODUCT)}", SUM
        text, binding = self._lvalue(args[0] if op == "decay" else node)
        return (text, binding) if op == "decay" else (f"&{text}", UNARY)

    def _lvalue(self, address: Expr) -> Text:
        op, args = address.op, address.args
        if op == "object" and not address.data.serial:
            return address.data.name, POSTFIX
        if op == "index" and self._has_own_type(args[0]):
            return f"{self.text(args[0], POSTFIX)}[{self.text(args[1])}]", POSTFIX
        if op == "field" and self._has_own_type(args[0]):
            whole, binding = self._lvalue(args[0])
            through = f"{whole}." if binding == POSTFIX else f"{self.text(args[0], POSTFIX)}->"
            return through + address.data, POSTFIX
        return f"*{self.text(address, UNARY)}", UNARY

    def place(self, address: Expr, type: Type, untyped: bool = False) -> Text:
        """The lvalue of this type at the address."""
        target = address.type.target
        if type.kind == "pointer":
            own = not target and self._has_own_type(address)
            return self._lvalue(address) if own else (f"*(void **){self.text(address, UNARY)}", UNARY)
        matches = C_SIZES.get(target) == type.bytes and (target in ("float", "double")) == (type.kind == "float")
        if type.lanes > 1 or untyped or not matches:
            return f"{self.prelude.macro('AT')}({self.prelude.type_name(type, True)}, {self.text(address)})", POSTFIX
        same_sign = (target.startswith(("unsigned", "_Bool"))) == (type.kind == "uint") or target == "char"
        return (
            self._lvalue(address) if same_sign else (f"*({self.type_name(type)} *){self.text(address, UNARY)}", UNARY)
        )


def _needs_cast(arm: Expr) -> bool:
    """To have the type of the other arm of a `?:`. For GCC, a vector in memory has another than one in a register."""
    return arm.type.kind == "pointer" or (arm.type.lanes > 1 and arm.op in ("load", "fetch"))


def _shortest_single(value: float) -> str:
    short = float(f"{value:.6g}")
    return repr(short if struct.pack("f", short) == struct.pack("f", value) else float(f"{value:.9g}"))
