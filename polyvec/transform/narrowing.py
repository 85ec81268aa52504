"""Computes integers in the narrowest lanes that give the same result, undoing C's promotion to int."""

from polyvec.ir.build import all_of, any_of, binary, compare, const, convert, remake, select, sub, value_of
from polyvec.ir.expr import Expr
from polyvec.ir.loop import Loop
from polyvec.ir.polynomial import Expander
from polyvec.ir.ranges import fits, value_range
from polyvec.ir.types import I8, I16, I32, U8, U16, U32, Type
from polyvec.transform.counting import no_wrap_limits

_NARROW = (U8, I8, U16, I16, I32, U32)
_MODULAR = ("add", "sub", "mul", "and", "or", "xor", "neg", "not")
_HALVING = (("shr", 1), ("div", 2))


def narrow(loop: Loop) -> Loop:
    narrower = _Narrower(loop)
    loop = loop.rewritten({root: narrower.same(root) for root in loop.roots()} | narrower.changed())
    return loop.requiring(*no_wrap_limits(narrower.expander))


def _holding(*nodes: Expr, at_least: int = 1) -> Type:
    """The narrowest type that has the values of all the nodes, which are of one type."""
    own = nodes[0].type
    smaller = (type for type in _NARROW if at_least <= type.size < own.size)
    return next((type for type in smaller if all(fits(node, type) for node in nodes)), own)


class _Narrower:
    def __init__(self, loop: Loop) -> None:
        self.varies = loop.varying()
        self.expander = Expander(self.varies)
        self._sources: dict[Expr, int] = {}
        self._done: dict[tuple[Expr, Type], Expr] = {}

    def _worthwhile(self, *nodes: Expr, at_least: int = 1) -> Type:
        """As _holding, but no narrower than the data comes, since narrowing it has a cost."""
        return _holding(*nodes, at_least=max(at_least, *map(self._source_size, nodes)))

    def _source_size(self, node: Expr) -> int:
        if node not in self._sources:
            if not self.varies(node) or node.op in ("induction", "periodic"):
                size = 1
            elif node.op in ("load", "var") or not node.type.is_integer:
                size = node.type.size
            else:
                size = max(map(self._source_size, node.args[node.op == "select" :]))
            self._sources[node] = min(size, node.type.size)
        return self._sources[node]

    def changed(self) -> dict[Expr, Expr]:
        return {node: new for (node, type), new in self._done.items() if type == node.type}

    def same(self, node: Expr) -> Expr:
        return self.into(node, node.type)

    def into(self, node: Expr, type: Type) -> Expr:
        """The node, converted to a type that is its own or, for an integer, any integer type."""
        if not self.varies(node):
            return convert(node, type)
        if (node, type) not in self._done:
            if not node.type.is_integer or node.op == "bundle":
                result = self._other(node)
            elif type.size > node.type.size:
                result = convert(self.same(node), type)
            else:
                result = convert(self._integer(node, type), type)
            self._done[node, type] = result
        return self._done[node, type]

    def _other(self, node: Expr) -> Expr:
        if node.op in ("lt", "eq") and node.args[0].type.is_integer:
            return self._comparison(node.op, *node.args)
        if node.op == "convert" and node.type.kind == "float" and node.args[0].type.is_integer:
            x = node.args[0]
            if x.type != I32 and x.type.size >= 4 and (fits(x, I32) or self._limited_to_int(x)):
                return convert(self.into(x, I32), node.type)
        return remake(node, tuple(map(self.same, node.args)))

    def _limited_to_int(self, node: Expr) -> bool:
        """Only int converts to floating point everywhere, so a counter is used for as long as it fits one."""
        line = self.expander.exact(node).line(self.varies)
        if not line or not line[1].number:
            return False
        for type in (I32, U32) if node.type.kind == "uint" else (I32,):
            self.expander.unwrapped[Expr("convert", type, (node,))] = line[0], line[1].number
        return True

    def _comparison(self, op: str, x: Expr, y: Expr) -> Expr:
        type = self._worthwhile(x, y)
        moving, fixed = (x, y) if self.varies(x) else (y, x)
        narrowest = self._worthwhile(moving)
        if narrowest.size >= type.size or self.varies(fixed):
            return compare(op, self.into(x, type), self.into(y, type))
        # A fixed operand is brought into the other's range; outside that range, the answer is the same for all.
        low, high = (const(max(end, x.type.minimum), x.type) for end in (narrowest.minimum, narrowest.maximum))
        clamped = convert(binary("max", binary("min", fixed, high), low), narrowest)
        if op == "eq":
            inside = all_of(compare("ge", fixed, low), compare("le", fixed, high))
            return all_of(compare("eq", self.into(moving, narrowest), clamped), inside)
        if fixed is y:
            return any_of(compare("lt", self.into(x, narrowest), clamped), compare("gt", fixed, high))
        return any_of(compare("lt", clamped, self.into(y, narrowest)), compare("lt", fixed, low))

    def _integer(self, node: Expr, type: Type) -> Expr:
        """A value that is congruent to the node modulo the size of `type`, in any type."""
        if special := self._special(node):
            return special
        op, args = node.op, node.args
        shifts_left = op == "shl" and value_of(args[1]) is not None
        if op in _MODULAR or shifts_left or op == "select":
            exact = self._worthwhile(node, at_least=2 if op == "mul" else 1)
            work = exact if exact.size < type.size else U16 if op == "mul" and type.size == 1 < node.type.size else type
            inner = node.type if work.size == node.type.size else work if op == "select" else work.unsigned
            if op == "select":
                return select(self.same(args[0]), self.into(args[1], inner), self.into(args[2], inner))
            if shifts_left and args[1].data >= inner.bits:
                return const(0, type)
            operands = tuple(self.into(arg, inner) for arg in args)
            return convert(binary(op, *operands) if len(operands) == 2 else Expr(op, inner, operands), work)
        if op == "convert" and args[0].type.is_integer:
            return self.into(args[0], type if type.size < node.type.size else node.type)
        if op == "convert" and args[0].type.kind == "bool":
            return convert(self.same(args[0]), type)
        if op == "periodic":
            return Expr(op, type, tuple(convert(arg, type) for arg in args))
        if op == "induction" and type.size < node.type.size:
            return Expr("induction", type, (convert(args[0], type), args[1]), False)
        if op == "div" and (quotient := self._by_multiplying(*args)):
            return quotient
        if op in ("min", "max") or (op in ("div", "mod") and args[1].op == "const" and args[1].data > 0):
            work = self._worthwhile(*args, at_least=1 + (op in ("div", "mod")))
            work = work.unsigned if op in ("div", "mod") and fits(args[0], work.unsigned) else work
            return binary(op, self.into(args[0], work), self.into(args[1], work), node.data)
        if op == "shr" and value_of(args[1]) is not None:
            work = self._worthwhile(args[0])
            # Bits above those that are kept do not matter.
            kept = next((t for t in (U16, U32) if type.bits + args[1].data <= t.bits < work.bits), work)
            if args[1].data < kept.bits:
                return binary(op, self.into(args[0], kept), const(args[1].data, kept))
        if op == "abs":
            work = self._worthwhile(node, args[0], at_least=2)
            return self.into(args[0], work) if work.kind == "uint" else Expr(op, work, (self.into(args[0], work),))
        return remake(node, tuple(map(self.same, args)))

    def _by_multiplying(self, x: Expr, divisor: Expr) -> Expr | None:
        """A small dividend needs no high half of a product, which 32-bit lanes lack."""
        (low, high), d = value_range(x), value_of(divisor) or 0
        for shift in range(32) if low >= 0 and high > U16.maximum and d > 1 else ():
            factor = -(-(1 << shift) // d)
            if high * (factor * d - (1 << shift)) < 1 << shift and high * factor <= U32.maximum:
                return binary("shr", binary("mul", self.into(x, U32), const(factor, U32)), const(shift, U32))
        return None

    def _special(self, node: Expr) -> Expr | None:
        """The operations that vector units have for 8- and 16-bit data."""
        match node:
            case Expr("abs", (Expr("sub", (x, y)),)) if (type := _holding(x, y)).size <= 2 < node.type.size:
                x, y = self.into(x, type), self.into(y, type)
                return sub(*(convert(binary(op, x, y), type.unsigned) for op in ("max", "min")))
            case Expr(op, (Expr("add", (Expr("add", (x, y)), one)), by)) if (op, value_of(by)) in _HALVING:
                x, y, one = (x, one, y) if y.op == "const" else (x, y, one)
                if value_of(one) == 1 and (type := _holding(x, y)) in (U8, U16) and type.size < node.type.size:
                    return self._operation("average", type, x, y)
            case Expr("shr", (Expr("mul", (x, y)), by)) if value_of(by) == 16 and node.type.size == 4:
                type = _holding(x, y, at_least=2)
                if type.size == 2 and type.kind == node.type.kind:
                    return self._operation("multiply_high", type, x, y)
            case Expr("min" | "max", (_, Expr("const"))):
                return self._saturated(node)
        return None

    def _operation(self, name: str, type: Type, *operands: Expr) -> Expr:
        return Expr("operation", type, tuple(self.into(operand, type) for operand in operands), name)

    def _saturated(self, node: Expr) -> Expr | None:
        inner = node
        while inner.op in ("min", "max") and inner.args[1].op == "const":
            inner = inner.args[0]
        low, high = value_range(inner)
        for type in (U8, I8, U16, I16):
            if type.size < node.type.size and value_range(node) == (max(low, type.minimum), min(high, type.maximum)):
                if (inner.op == "add" or (inner.op, inner.type.kind) == ("sub", "int")) and all(
                    fits(arg, type) for arg in inner.args
                ):
                    return self._operation(f"saturating_{inner.op}", type, *inner.args)
                source = I16 if fits(inner, I16) and type.size == 1 else I32
                if fits(inner, source) and not fits(inner, type):
                    return Expr("operation", type, (self.into(inner, source),), "saturate")
        return None
