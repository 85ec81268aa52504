"""Expressions, and the one rewriter. Equal expressions are the same object, so a tree is really a graph.

op                       args                  data
const                                          the number; 0 if the type has lanes
var                                            Variable
object                                         Object; the value is its address
field                    pointer, bytes        member name
index                    pointer, i, scale     the value is pointer + i * scale bytes
decay                    pointer               length, if known; the value points to the array's first element
load                     address, guard        Site; has no value where the guard is false
fetch                    address               Site; a load that nothing in the loop changes
convert, bitcast         x
neg, not, abs            x
add sub mul div mod      x, y                  signed overflow is undefined, unsigned wraps; `div` may be "exact"
shl shr and or xor       x, y
eq lt le                 x, y                  `le` only for floats
min max                  x, y                  x < y ? x : y, and x > y ? x : y
select                   condition, x, y
call                     arguments             name of a pure math function
operation                arguments             name of a narrow-integer idiom, such as "average"
induction                start, step           start + step * iteration; whether it cannot wrap
periodic                 values                the one whose number is the iteration's, modulo their count
strided, indexed, packed see ir/access.py
bundle                   items                 several values or guards of one packed store
build, shuffle, lane     lanes | x, y | x      | indices | index
splat                    x                     "computed" if x is known to be in a register
intrinsic                arguments             Instruction
table                                          constants; the value is their address
external, record         arguments             name of a function, or of a struct, in CUDA's C++
opaque                   pointer               the same pointer, of which the compiler then knows nothing
helper                   arguments             name of a macro of the prelude
count                    amount                number of the profile counter that it is added to
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn
from weakref import ref

from polyvec.ir.types import Type


class Variable(NamedTuple):
    name: str
    serial: int = 0  # 0 for a name that is visible at the loop, which is then printed as it is.


class Object(NamedTuple):
    """A named variable that lives in memory."""

    name: str
    serial: int = 0  # As for Variable; other objects are private to one iteration.
    size: int | None = None
    constant: bool = False
    escapes: bool = True
    aliased: bool = False  # Another name may denote the same storage.


class _Entry(ref["Expr"]):
    """Of the table of expressions. A WeakValueDictionary would take a tenth of polyvec's time."""

    __slots__ = ("key",)
    key: object


_interned: dict[object, _Entry] = {}
_set = object.__setattr__


def _forget(entry: _Entry, table: dict[object, _Entry] = _interned) -> None:
    del table[entry.key]  # A global might be gone by now, if Python is exiting.


class Expr:
    __slots__ = ("__weakref__", "args", "data", "op", "type")
    __match_args__ = ("op", "args")
    op: str
    type: Type
    args: tuple["Expr", ...]
    data: Any

    def __new__(cls, op: str, type: Type, args: tuple["Expr", ...] = (), data: Any = None) -> "Expr":
        # repr keeps 0.0 and -0.0 apart, and lets NaN equal itself.
        key = (op, type, args, repr(data) if op == "const" and type.kind == "float" else data)
        known = _interned.get(key)
        node = known() if known else None
        if node is None:
            node = object.__new__(cls)
            _set(node, "op", op)
            _set(node, "type", type)
            _set(node, "args", args)
            _set(node, "data", data)
            entry = _interned[key] = _Entry(node, _forget)
            entry.key = key
        return node

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("expressions are frozen")

    def __repr__(self) -> str:
        return f"<{self.op} {self.type} {self.data!r} {self.args!r}>"


def walk(roots: Iterable[Expr], enter: Callable[[Expr], bool] | None = None) -> Iterable[Expr]:
    """Each node once, operands first. The operands of a node that `enter` rejects are skipped."""
    found: dict[Expr, None] = {}
    _collect(roots, enter, found)
    return found.keys()


def _collect(nodes: Iterable[Expr], enter: Callable[[Expr], bool] | None, found: dict[Expr, None]) -> None:
    for node in nodes:
        if node not in found:
            if node.args and (enter is None or enter(node)):
                _collect(node.args, enter, found)
            found[node] = None


class Search:
    """Whether an expression contains a node that passes a test, with the answers remembered."""

    def __init__(self, test: Callable[[Expr], bool]) -> None:
        self._test = test
        self._known: dict[Expr, bool] = {}

    def __call__(self, node: Expr) -> bool:
        found = self._known.get(node)
        if found is None:
            found = self._known[node] = self._test(node) or any(map(self, node.args))
        return found


def uses(*nodes: Expr) -> Search:
    return Search(set(nodes).__contains__)
