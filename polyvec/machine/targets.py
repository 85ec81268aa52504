"""The instruction sets, and how the compiler's macros select one."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from polyvec.ir.source import Refusal


@dataclass(frozen=True, eq=False)
class Machine:
    name: str
    register_bytes: int
    registers: int
    macros: tuple[str, ...]  # All are defined when the compiler may use the instructions.
    includes: tuple[str, ...] = ()  # Instruction sets that this one extends.
    header: str = "immintrin.h"
    fma: bool = False
    tuning: str = "generic"  # A key of costs.TUNINGS.
    vectorizes: bool = False  # Whether the compiler, with these flags, vectorizes plain loops by itself.

    @property
    def has_mask_registers(self) -> bool:
        return self.name == "avx512"

    def supports(self, instruction_set: str) -> bool:
        return (
            instruction_set == self.name or instruction_set in self.includes or (instruction_set == "fma" and self.fma)
        )


MACHINES = (
    Machine(
        "avx512", 64, 32, ("__AVX512F__", "__AVX512VL__", "__AVX512BW__", "__AVX512DQ__"), ("sse2", "sse4", "avx2")
    ),
    Machine("avx2", 32, 16, ("__AVX2__",), ("sse2", "sse4")),
    Machine("sse4", 16, 16, ("__SSE4_2__",), ("sse2",), "nmmintrin.h"),
    Machine("sse2", 16, 16, ("__SSE2__",), (), "emmintrin.h"),
    Machine("neon", 16, 32, ("__aarch64__", "__AARCH64EL__", "__ARM_NEON"), (), "arm_neon.h"),
)
PORTABLE = Machine("generic", 16, 16, ())


def machine_for(macros: Container[str], flags: Sequence[str], portable: bool) -> Machine:
    """With `portable`, the machine only guides costs, so any CPU will do."""
    if "__LP64__" not in macros or any(flag.startswith("-mfpmath=") and "387" in flag for flag in flags):
        raise Refusal("the target is not LP64 with IEEE float and double arithmetic")
    machine = next((m for m in MACHINES if all(macro in macros for macro in m.macros)), PORTABLE if portable else None)
    if machine is None:
        raise Refusal("the flags enable neither SSE2 nor NEON; --target openmp works on any CPU")
    widths = [flag.partition("=")[2] for flag in flags if flag.startswith("-mprefer-vector-width=")]
    if widths and widths[-1].isdigit():
        machine = replace(machine, register_bytes=min(machine.register_bytes, int(widths[-1]) // 8))
    # GCC 12 calls a Zen 4 znver3, and adds AVX-512 to it.
    early_zen = any(f"__znver{generation}__" in macros for generation in (1, 2, 3)) and machine.name != "avx512"
    tuning = "zen3" if early_zen else "generic"
    fma = "__FMA__" in macros and machine.supports("avx2")
    return replace(machine, fma=fma, tuning=tuning, vectorizes=_vectorizes(macros, flags))


def _vectorizes(macros: Container[str], flags: Sequence[str]) -> bool:
    """At -O2, GCC takes only loops that need no test of overlap."""
    levels = ("-O3", "-Ofast", *["-O2"] * ("__clang__" in macros))
    switched_off = any(flag.startswith("-fno-") and flag.endswith("vectorize") for flag in flags)
    return not switched_off and next((flag for flag in reversed(flags) if flag.startswith("-O")), "") in levels
