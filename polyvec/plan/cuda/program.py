"""The contents of OUT.cu as IR: kernels, folds, and the launcher that runs them through emit/runtime."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from polyvec.ir.build import Rewriter, add, binary, bitcast, const, convert, index, mul, temporary
from polyvec.ir.expr import Expr, Variable, walk
from polyvec.ir.stmt import Assign, Block, Evaluate, For, Stmt, Write, operands, statements
from polyvec.ir.types import BOOL, BYTES, C_NAMES, I32, I64, U32, U64, Type, pointer_to
from polyvec.ir.verify import verify_block
from polyvec.plan.cleanup import folded, without_unused
from polyvec.plan.code import Code

Use = Literal["READS", "FILLS", "UPDATES"]  # Of a range of bytes: read some, write all, write some.
THREADS = 256
WORDS = pointer_to("unsigned long")
MAX_WATCHES = 8


class Residence(IntEnum):
    """The words through which neighbouring loops, or those of a time loop, share copies on the device."""

    HELD = 0  # The copies, or 0.
    SHARING = 1
    STEPS = 2  # How many times the copies will be used, or 0 if that is unknown.
    SPENT = 3
    FINISHED = 4  # Set while the loop at hand has no iteration left for the CPU.
    WATCHED = 5  # The number of ranges that the CPU uses between the loops.
    WATCHES = 6  # The start and the end of each.


class Sharing(IntEnum):
    ALONE = 0
    NEIGHBOURS = 1
    REPEATED = 2


def symbol(name: str, type: Type) -> Expr:
    """A name that the surrounding text declares."""
    return Expr("var", type, (), Variable(name))


def external(name: str, *arguments: Expr | int, type: Type = I32) -> Expr:
    return Expr("external", type, tuple(const(x, I32) if isinstance(x, int) else x for x in arguments), name)


def perform(name: str, *arguments: Expr | int) -> Stmt:
    return Evaluate(external(name, *arguments))


BARRIER = perform("__syncthreads")
THREAD = external("thread_number", type=U64)


def builtin(name: str) -> Expr:
    """Such as threadIdx.x."""
    return convert(symbol(name, U32), I64)


def in_memory(type: Type) -> Type:
    return U64 if type.kind == "pointer" else I32 if type == BOOL else type


def _element(array: Expr, position: Expr | int, type: Type) -> Expr:
    return index(array, const(position, U64) if isinstance(position, int) else position, in_memory(type).size)


def get(array: Expr, position: Expr | int, type: Type) -> Expr:
    return convert(Expr("load", in_memory(type), (_element(array, position, type),)), type)


def put(array: Expr, position: Expr | int, value: Expr) -> Stmt:
    return Write(_element(array, position, value.type), convert(value, in_memory(value.type)))


def as_word(value: Expr) -> Expr:
    return convert(bitcast(value, value.type.unsigned) if value.type.kind == "float" else value, U64)


def from_word(word: Expr, type: Type) -> Expr:
    return bitcast(convert(word, type.unsigned), type) if type.kind == "float" else convert(word, type)


def groups(count: Expr, size: int) -> Expr:
    """How many groups of this size it takes to hold `count`."""
    return binary("div", add(count, const(size - 1, count.type)), const(size, count.type))


def free_variables(block: Block) -> tuple[Expr, ...]:
    every = list(statements(block))
    own = {s.target if isinstance(s, Assign) else s.counter for s in every if isinstance(s, Assign | For)}
    nodes = walk(operand for statement in every for operand in operands(statement))
    return tuple(node for node in nodes if node.op == "var" and node.data.serial and node not in own)


@dataclass(frozen=True)
class Kernel:
    name: str
    parameters: tuple[Expr, ...]
    body: Block
    threads: int
    shared: frozenset[Expr] = frozenset()  # The local arrays that a whole block shares.


@dataclass(frozen=True)
class Fold:
    """What CUB reduces or scans. Both blocks assign out.v0, out.v1 and so on; `join` reads x.v0 and y.v0."""

    name: str
    parameters: tuple[Expr, ...]
    fields: dict[int, Type]  # By number, in the order of memory, which leaves no gaps.
    iteration: Expr
    item: Block
    join: Block


@dataclass
class Launcher:
    """Collects the host code of one loop. Values that `code` fixes are computed by the C code, and passed in words."""

    code: Code = field(default_factory=Code)
    kernels: list[Kernel | Fold] = field(default_factory=list)
    arrays: dict[Expr, int] = field(default_factory=dict)  # The pointers to the user's memory, numbered.
    allocations: list[Stmt] = field(default_factory=list)
    launches: int = 0

    def number(self, pointer: Expr) -> int:
        return self.arrays.setdefault(pointer, len(self.arrays))

    def cleaned(self, body: Iterable[Stmt]) -> Block:
        block = folded(without_unused(tuple(body)), self.code.names)
        verify_block(block)
        return block

    def fresh_name(self, stem: str) -> str:
        return f"{stem}_{len(self.kernels) + 1}"

    def scratch(self, name: str, type: Type | int, count: Expr) -> Expr:
        """Device memory for `count` values of a type, or of a number of bytes."""
        size = type if isinstance(type, int) else in_memory(type).size
        array = temporary(name, BYTES if isinstance(type, int) else pointer_to(C_NAMES[in_memory(type)]))
        memory = external("call.scratch", mul(count, const(size, U64)), type=array.type)
        self.allocations.append(Assign(array, memory))
        return array

    def allocated(self) -> list[Stmt]:
        """The allocations that have been asked for since the last time."""
        found, self.allocations = self.allocations, []
        return found

    def on_device(self, values: Iterable[Expr]) -> list[Expr]:
        moved = Rewriter({p: external("call.on_device", at, p, type=p.type) for p, at in self.arrays.items()})
        return list(map(moved, values))

    def launch(
        self, name: str, blocks: Sequence[Expr], threads: Sequence[int], arguments: Iterable[Expr], stores: bool = False
    ) -> Stmt:
        self.launches += 1
        shape = external("dim3", *(convert(count, U32) for count in blocks)), external("dim3", *threads)
        return perform("call.launch" + "_storing" * stores, symbol(name, I32), *shape, *self.on_device(arguments))

    def run(
        self,
        stem: str,
        body: Iterable[Stmt],
        blocks: Sequence[Expr],
        threads: Sequence[int] = (THREADS,),
        stores: bool = False,
        shared: Iterable[Expr] = (),
    ) -> Stmt:
        """Makes a kernel, and returns its launch. `stores` says whether it writes to the user's arrays."""
        block = self.cleaned(body)
        total = threads[0] * (threads[1] if threads[1:] else 1)
        kernel = Kernel(self.fresh_name(stem), free_variables(block), block, total, frozenset(shared))
        self.kernels.append(kernel)
        return self.launch(kernel.name, blocks, threads, kernel.parameters, stores)

    def transfer(self, verb: str, pointer: Expr, low: Expr, high: Expr, use: Expr, *more: int) -> Stmt:
        """Calls `expect` or `need` for the bytes from `low` to `high` past a pointer."""
        ends = convert(low, I64), convert(high, I64)
        return perform(f"call.{verb}", self.number(pointer), pointer, *ends, use, *more)
