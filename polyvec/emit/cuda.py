"""The CUDA dialect of the printer, and the text of OUT.cu."""

import math
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from polyvec.emit.expressions import POSTFIX, UNARY, ExpressionPrinter, Text
from polyvec.emit.prelude import Prelude
from polyvec.emit.printer import Printer
from polyvec.frontend.tokens import quoted
from polyvec.ir.expr import Expr
from polyvec.ir.stmt import Block, For
from polyvec.ir.types import C_NAMES, C_SIZES, Type
from polyvec.machine.targets import PORTABLE
from polyvec.plan.cuda.economy import FIGURES
from polyvec.plan.cuda.host import Offload
from polyvec.plan.cuda.program import Fold, Kernel, Residence, Sharing

INDENT = "    "
MOST_UNROLLED = 32
# nvcc fuses a * b + c by default, but never these.
_ROUNDED = ("add", "sub", "mul", "div", "sqrt")
_WORDS = "unsigned long *"
_WORD = "unsigned long "
_EXPORTS = {
    "exchange": ("unsigned long", {"residence": _WORDS, "at": _WORD, "size": _WORD, "writes": "int ", "value": _WORD}),
    "release": ("void", {"residence": _WORDS}),
    "settle": ("void", {"residence": _WORDS}),
}


class Exported(NamedTuple):
    name: str
    where: str
    offload: Offload


class _Expressions(ExpressionPrinter):
    on_device = True

    def type_name(self, type: Type) -> str:
        return super().type_name(type).replace("_Bool", "unsigned char")

    def _text(self, node: Expr) -> Text:
        op, type = node.op, node.type
        if op == "record":
            return f"{node.data}{{{self._list(node.args)}}}", POSTFIX
        if op == "bitcast":
            return (
                f"bits<{self.type_name(type)}>({self.cast(node.args[0].type, node.args[0])[0]})",
                POSTFIX,
            )
        if op == "external" and type.kind == "pointer":
            return f"({self.type_name(type)}){super()._text(node)[0]}", UNARY
        if op == "const" and type.kind == "float" and not math.isfinite(node.data):
            pattern = int.from_bytes(struct.pack("<" + "fd"[type.size // 8], node.data), "little")
            return f"bits<{C_NAMES[type]}>(({C_NAMES[type.unsigned]}){pattern:#x})", POSTFIX
        if self.on_device and type.kind == "float" and op in (*_ROUNDED, "call", "abs"):
            name = node.data if op == "call" else "fabs" if op == "abs" else op
            single = type.size == 4
            name = f"__{'df'[single]}{name}_rn" if name in _ROUNDED else name + "f" * single
            return f"{name}({self._list(node.args)})", POSTFIX
        return super()._text(node)

    def place(self, address: Expr, type: Type, untyped: bool = False) -> Text:
        """Every access is aligned: the launcher makes sure of that."""
        target = address.type.target
        if type.kind != "pointer" and target == C_NAMES[type] and C_SIZES[target] == type.size:
            return self._lvalue(address)
        return f"*({self.type_name(type)} *){self.text(address, UNARY)}", UNARY


class _Printer(Printer):
    def __init__(self, prelude: Prelude, offload: Offload) -> None:
        super().__init__(prelude, offload.launcher.code.names, INDENT, True, False)
        self.expressions: _Expressions = _Expressions(prelude, self.name, False)

    def _assignment(self, target: Expr, value: Expr) -> str:
        printer = self.expressions
        if value.type.kind != "pointer" or value.op in ("external", "convert"):
            return printer.text(value)
        return printer.cast(target.type if target.op == "var" else value.type, value)[0]

    def _counted(self, loop: For, declared: frozenset[Expr]) -> Iterator[str]:
        """Arrays stay in registers only if their subscripts become constants."""
        if loop.count.op == "const" and loop.count.data <= MOST_UNROLLED:
            yield "#pragma unroll"
        yield from super()._counted(loop, declared)

    def function(self, header: str, body: Block, declared: Iterable[Expr], *ends: str) -> list[str]:
        """`ends` are the first line and the last."""
        lines = [*ends[:1], *self.lines(body, frozenset(declared)), *ends[1:]]
        return [header, "{", *_indented(lines), "}"]

    def kernel(self, kernel: Kernel) -> list[str]:
        parameters = ", ".join(map(self.declaration, kernel.parameters))
        header = f"__global__ void __launch_bounds__({kernel.threads}) {kernel.name}({parameters})"
        shared = " ".join(f"__shared__ {self.declaration(array)};" for array in kernel.shared)
        return self.function(header, kernel.body, [*kernel.parameters, *kernel.shared], *[shared] * bool(shared))

    def fold(self, fold: Fold) -> list[str]:
        fields = " ".join(f"{C_NAMES[type]} v{number};" for number, type in fold.fields.items())
        item = f"__device__ Value item({self.declaration(fold.iteration)}) const"
        ends = "Value out;", "return out;"
        members = [
            f"struct Value {{ {fields} }};",
            *(f"{self.declaration(parameter)};" for parameter in fold.parameters),
            *self.function(item, fold.item, [*fold.parameters, fold.iteration], *ends),
            *self.function("__device__ static Value join(const Value &x, const Value &y)", fold.join, (), *ends),
        ]
        return [f"struct {fold.name} {{", *_indented(members), "};"]


def _indented(lines: Iterable[str]) -> list[str]:
    return [line if line.startswith("#") else INDENT + line for line in lines]


def declarations(stem: str, launchers: Sequence[Exported]) -> list[str]:
    """For the C file."""
    common = (
        f"{result} {stem}{name}({', '.join(map(str.strip, types.values()))});"
        for name, (result, types) in _EXPORTS.items()
    )
    return [*common, *(f"void {launcher.name}({_WORDS}, {_WORDS});" for launcher in launchers)]


def _runtime(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The lines that include headers, which must stand outside any namespace, and the others."""
    lines = [line for name in names for line in (files("polyvec.emit") / "runtime" / name).read_text().split("\n")]
    return sorted({line for line in lines if line.startswith("#include")}), [
        x for x in lines if not x.startswith("#include")
    ]


def cuda_source(source: str, prefix: str, stem: str, launchers: Sequence[Exported], forced: bool) -> bytes:
    """The names that the file exports start with `stem`, which also names the namespace of all the others."""
    lines = ["/* Written by polyvec. Build it with nvcc, and link it with the C file of the same name. */"]
    if launchers:
        prelude, loops = Prelude(prefix, PORTABLE, True), []
        for number, launcher in enumerate(launchers, 1):
            loops += _launcher(_Printer(prelude, launcher.offload), launcher, f"loop{number}")
        folds = any(isinstance(kernel, Fold) for launcher in launchers for kernel in launcher.offload.launcher.kernels)
        includes, runtime = _runtime(["copies.cuh", "calls.cuh", "threads.cuh", *["folds.cuh"] * folds])
        lines += [
            *includes,
            "",
            "#ifdef __CUDACC__",
            "#pragma nv_diag_suppress 177, 550 /* Unused values. */",
            "#endif",
        ]
        lines += [*prelude.lines(False)[1:], "", f"namespace {stem}cuda {{", ""]
        lines += [f"constexpr char SOURCE[] = {quoted(source)};", f"constexpr bool FORCED = {int(forced)};"]
        lines += [f"constexpr double {name} = {value};" for name, value in FIGURES.items()]
        lines += [f"enum {{ {', '.join(f'{x.name} = {x}' for x in names)} }};" for names in (Residence, Sharing)]
        lines += ["", *runtime, *loops]
        for name, (result, types) in _EXPORTS.items():
            parameters = ", ".join(type + parameter for parameter, type in types.items())
            lines.append(f'extern "C" {result} {stem}{name}({parameters}) {{ return {name}({", ".join(types)}); }}')
        lines += ["", "}"]
    return "\n".join([*lines, ""]).encode("latin-1")


def _launcher(printer: _Printer, launcher: Exported, namespace: str) -> list[str]:
    offload = launcher.offload
    comment = re.sub(r"[^ -~]|\*(?=/)|(?<=/)\*", "?", f"{launcher.where}: {offload.description}")
    lines = [f"/* {comment} */", f"namespace {namespace} {{", ""]
    for kernel in offload.launcher.kernels:
        lines += [*(printer.kernel(kernel) if isinstance(kernel, Kernel) else printer.fold(kernel)), ""]
    printer.expressions.on_device = False
    opening = f"static thread_local double rest_ns; Call call(residence, {quoted(launcher.where)}, rest_ns);"
    header = f'extern "C" void {launcher.name}({_WORDS}residence, {_WORDS}words)'
    return [
        *lines,
        *printer.function(header, offload.body, (), opening),
        "",
        "}",
        "",
    ]
