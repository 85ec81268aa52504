"""The instructions that GNU vector C cannot express, or that compilers do not reliably find."""

from functools import cache
from typing import NamedTuple

from polyvec.ir.types import Type
from polyvec.machine.targets import Machine


class Instruction(NamedTuple):
    name: str
    cost: str  # A key of costs.COSTS.
    immediates: tuple[int, ...] = ()  # Trailing arguments.
    reads_memory: bool = False


_INTEGERS = "i8 u8 i16 u16 i32 u32 i64 u64"
_ALL = f"{_INTEGERS} f32 f64"
_ROUNDINGS = {"floor": (9, "m"), "ceil": (10, "p"), "trunc": (11, ""), "rint": (4, "x")}

# operation, element types, instruction set, name, cost. In an x86 name, {s} is the type's suffix and {e} the same
# without regard to sign. For a conversion, the type is the source's.
_X86 = [
    *((op, types, isa, op + "_{s}", "alu") for op in ("min", "max") for types, isa in
      (("u8 i16 f32 f64", "sse2"), ("i8 u16 i32 u32", "sse4"), ("i64 u64", "avx512"))),
    ("abs", "i8 i16 i32", "sse4", "abs_{s}", "alu"),
    ("abs", "i64", "avx512", "abs_{s}", "alu"),
    ("sqrt", "f32 f64", "sse2", "sqrt_{s}", "sqrt"),
    ("fma", "f32 f64", "fma", "fmadd_{s}", "float"),
    ("average", "u8 u16", "sse2", "avg_{s}", "alu"),
    ("saturating_add", "i8 u8 i16 u16", "sse2", "adds_{s}", "alu"),
    ("saturating_sub", "i8 u8 i16 u16", "sse2", "subs_{s}", "alu"),
    ("multiply_high", "i16 u16", "sse2", "mulhi_{s}", "multiply"),
    ("multiply_add_pairs", "i16", "sse2", "madd_{s}", "multiply"),
    ("sum_differences", "u8", "sse2", "sad_{s}", "multiply"),
    ("pack_int", "i16 i32", "sse2", "packs_{s}", "shuffle"),
    ("pack_uint", "i16", "sse2", "packus_{s}", "shuffle"),
    ("pack_uint", "i32", "sse4", "packus_{s}", "shuffle"),
    *((f"to_i{bits}", types, "sse4", f"cvt{{s}}_epi{bits}", "widen") for bits, types in
      ((16, "i8 u8"), (32, "i8 u8 i16 u16"), (64, "i8 u8 i16 u16 i32 u32"))),
    ("to_f64", "f32 i32", "sse2", "cvt{s}_pd", "convert"),
    ("to_f32", "f64", "sse2", "cvtpd_ps", "convert"),
    ("to_i32", "f64", "sse2", "cvttpd_epi32", "convert"),
    ("to_u32", "f64", "avx512", "cvttpd_epu32", "convert"),
    ("compress", "u32 u64 f32 f64", "avx512", "maskz_compress_{e}", "permute"),
    ("expand_load", "u32 u64 f32 f64", "avx512", "maskz_expandloadu_{e}", "expand_load"),
    ("mask_select", _ALL, "avx512", "mask_blend_{e}", "alu"),
    ("mask_compare", _ALL, "avx512", "cmp_{s}_mask", "compare_to_mask"),
    ("mask_load", _ALL, "avx512", "maskz_loadu_{e}", "load"),
    ("mask_store", _ALL, "avx512", "mask_storeu_{e}", "store"),
]  # fmt: skip
# These have no 512-bit form.
_X86_NARROW = [
    ("select", "f32 f64", "sse4", "blendv_{s}", "blend"),
    ("sign_bits", "u8 f32 f64", "sse2", "movemask_{e}", "movemask"),
    ("masked_load", "u32 u64 f32 f64", "avx2", "maskload_{e}", "masked_load"),
    ("masked_store", "u32 u64 f32 f64", "avx2", "maskstore_{e}", "masked_store"),
]
_NEON = [
    *((op, "i8 u8 i16 u16 i32 u32", f"v{op}q_{{s}}", "alu") for op in ("min", "max")),
    ("abs", "i8 i16 i32 i64", "vabsq_{s}", "alu"),
    ("sqrt", "f32 f64", "vsqrtq_{s}", "sqrt"),
    ("fmin", "f32 f64", "vminnmq_{s}", "alu"),
    ("fmax", "f32 f64", "vmaxnmq_{s}", "alu"),
    ("round", "f32 f64", "vrndaq_{s}", "float"),
    *((op, "f32 f64", f"vrnd{letter}q_{{s}}", "float") for op, (_, letter) in _ROUNDINGS.items()),
    ("average", "u8 u16", "vrhaddq_{s}", "alu"),
    ("saturating_add", "i8 u8 i16 u16", "vqaddq_{s}", "alu"),
    ("saturating_sub", "i8 u8 i16 u16", "vqsubq_{s}", "alu"),
    ("add_lanes", "u8 u16 u32 u64", "vaddvq_{s}", "movemask"),
]
_MEMORY_READERS = {"expand_load", "mask_load", "masked_load"}
# Immediates of mask_compare. Floating comparisons are ordered and quiet.
PREDICATES = {"float": {"eq": 0, "lt": 17, "le": 18}, "integer": {"eq": 0, "lt": 1, "le": 2}}


@cache
def instruction(machine: Machine, operation: str, element: Type, register_bytes: int) -> Instruction | None:
    """The widest operand or result has `register_bytes`."""
    type = str(element.element)
    if machine.name == "neon":
        rows = (row for row in _NEON if row[0] == operation and type in row[1].split())
        return next((Instruction(name.format(s=type.replace("i", "s")), cost) for _, _, name, cost in rows), None)
    prefix = "_mm_" if register_bytes == 16 else f"_mm{8 * register_bytes}_"
    suffix = {"f32": "ps", "f64": "pd"}.get(type, f"ep{type}")
    if operation in _ROUNDINGS and machine.supports("sse4"):
        stem = "roundscale" if register_bytes == 64 else "round"
        return Instruction(f"{prefix}{stem}_{suffix}", "float", (_ROUNDINGS[operation][0],))
    if (operation, type, register_bytes) == ("permute", "u32", 32):
        return Instruction("_mm256_permutevar8x32_epi32", "permute")
    if (operation, register_bytes) == ("join", 32):
        return Instruction("_mm256_set_m128i", "alu")
    for name, types, needs, pattern, cost in _X86 + _X86_NARROW * (register_bytes < 64):
        if name == operation and type in types.split() and machine.supports(needs):
            spelled = prefix + pattern.format(s=suffix, e=suffix.replace("epu", "epi"))
            return Instruction(spelled, cost, reads_memory=operation in _MEMORY_READERS)
    return None


def register_type(machine: Machine, type: Type) -> str:
    """The type by which intrinsics take a vector."""
    if machine.name == "neon":
        return f"{type.kind}{type.bits}x{type.lanes}_t"
    return f"__m{8 * type.bytes}" + ("i" if type.kind != "float" else "d" if type.size == 8 else "")


def vector_math(machine: Machine, function: str, type: Type, arguments: int) -> Instruction | None:
    """The function's form in glibc's libmvec, named by the x86-64 vector function ABI."""
    if machine.name == "neon" or function not in ("sin", "cos", "exp", "log", "pow"):
        return None
    letter = {16: "b", 32: "d", 64: "e"}[type.bytes]
    return Instruction(f"_ZGV{letter}N{type.lanes}{'v' * arguments}_{function}{'f' * (type.size == 4)}", "vector_call")
