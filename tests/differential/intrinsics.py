"""Random functions of intrinsics, over three arrays of bytes."""

import re
from collections.abc import Callable
from random import Random

from polyvec.machine.twins import intrinsics

from . import values as v
from .calls import argument, buffer, buffers, caller
from .kernel import Data, Function
from .registry import intrinsics_family
from .render import indent

FLAGS = ["-mavx2", "-mfma"]  # The reference needs them too.
HEADER = """#include <immintrin.h>
static inline int word(const void *p) { int x; memcpy(&x, p, 4); return x; }
static inline void put(void *p, int x) { memcpy(p, &x, 4); }
"""
Recipe = Callable[[int], str]  # An expression, for each copy of a statement.

_COMMON = re.compile(r"_(unpack|pack|add_|and_|or_|s[lr][la]i_|cvtep|alignr|shuffle|hadd_)")


class Vectors(Function):
    kind = "intrinsics"

    def __init__(self, name: str, rng: Random, families: list[str], avx512: bool) -> None:
        super().__init__(name, rng, families)
        self.data = [Data(p, v.U8, 0, 255, "parameter", p, True, True, "ONES") for p in "abc"]
        self.size = 32 if avx512 and rng.random() < 0.4 else 16
        self.mm, self.si = ("_mm256", "si256") if self.size == 32 else ("_mm", "si128")
        self.type = f"__m{8 * self.size}i"
        self.straight, self.backward, self.copies = False, rng.random() < 0.15, 1
        self.statements: list[list[str]] = []  # Each has a line for each copy.
        self.by_copies = rng.random() < 0.5
        self.before, self.after = [], []
        self.reached: set[tuple[str, str, str]] = set()  # A pointer, an index, and the condition on `n` for it.
        self.divides = rng.random() < 0.2
        self.pool: list[Recipe] = []
        self.unit = {pointer: rng.choice((self.size,) * 5 + (8, 4, 12, 2 * self.size)) for pointer in "abc"}

    def reach(self, pointer: str, step: int, offset: int, size: int) -> None:
        """Notes an access of `size` bytes, which moves by `step` in each iteration."""
        moves = step and not self.straight
        last = f"(c->n - 1) * {step} + " * bool(moves) + str(offset + size - 1)
        self.reached |= {(pointer, index, "c->n > 0" if moves else "1") for index in (str(offset), last)}

    def address(self, pointer: str, number: int, size: int, shift: int = 0) -> str:
        index = "0" if self.straight else "(n - 1 - i)" if self.backward else "i"
        step = self.copies * self.unit[pointer]
        offset = number * self.unit[pointer] + shift
        self.reach(pointer, step, offset, size)
        start = {
            "a": f"{index} * {step}",
            "b": f"({index} * {2 * step} + n % 2) / 2",
            "c": f"({index} * {4 * step} >> 2)",
        }
        return f"({pointer} + {start[pointer if self.divides else 'a']} + {offset})"

    def low(self, vector: str) -> str:
        return f"_mm256_extracti128_si256({vector}, {self.rng.randrange(2)})" if self.size == 32 else vector

    def load(self) -> Recipe:
        rng, pointer = self.rng, self.rng.choice("bbbcca")
        shift = rng.choice((0, 0, 0, 0, 1, -2, self.size, -self.size, 2 * self.size))
        form, size = f"{self.mm}_loadu_{self.si}((const {self.type} *){{}})", self.size
        if self.unit[pointer] < 12 or rng.random() < 0.1:
            low = "_mm_loadl_epi64((const __m128i *){})" if self.unit[pointer] != 4 else "_mm_cvtsi32_si128(word({}))"
            form = low if self.size == 16 else f"_mm256_cvtepu8_epi32({low})"
            broadcasts = (f"{self.mm}_set1_epi16({{}}[0] * 3)", 1), (f"{self.mm}_set1_epi32(word({{}}))", 4)
            form, size = rng.choice((*[(form, 4 if self.unit[pointer] == 4 else 8)] * 3, *broadcasts))
        shared = rng.random() < 0.15
        return lambda number: form.format(self.address(pointer, number // 2 if shared else number, size, shift))

    def fixed(self) -> Recipe:
        rng, name = self.rng, self.fresh("v")
        listed = ", ".join(str(rng.choice((-1, *range(16)))) for _ in range(self.size))
        zero = f"{self.mm}_setzero_{self.si}()"
        value = rng.choice((zero, zero, f"{self.mm}_set1_epi16((short)n)", f"{self.mm}_setr_epi8({listed})"))
        self.before.append(f"const {self.type} {name} = {value}; (void){name};")
        text = rng.choice((name, value))
        return lambda _: text

    def operand(self) -> Recipe:
        draw = self.rng.random()
        return (
            self.rng.choice(self.pool[-4:])
            if draw < 0.65 and self.pool
            else self.load()
            if draw < 0.85
            else self.fixed()
        )

    def operation(self) -> Recipe:
        rng, kinds = self.rng, {self.type, "int"}
        names = [n for n, (s, _) in intrinsics().items() if s.result == self.type and {*s.parameters} <= kinds]
        names = [name for name in names if "cmpestr" not in name]
        common = [name for name in names if _COMMON.search(name)]
        name = rng.choice(common if rng.random() < 0.6 else names)
        parameters = intrinsics()[name].signature.parameters
        operands = [self.operand() for kind in parameters if kind != "int"]
        most = 16 if "blend_epi32" in name else 34 if re.search(r"s[lr][la]i|alignr", name) else 256
        immediates = [rng.randrange(most)] * 8 if rng.random() < 0.6 else [rng.randrange(most) for _ in range(8)]
        odd = rng.choice((None,) * 6 + (0, 1))  # This copy is another operation, or none.
        other = rng.choice(
            [n for n in common + names if intrinsics()[n].signature.parameters == parameters[:2]] or [""]
        )
        other = name.replace("unpacklo", "unpackhi") if "unpacklo" in name else other

        def call(number: int) -> str:
            given = [operand(number) for operand in operands] + [str(immediates[number])] * ("int" in parameters)
            if number % 2 == odd or ("unpacklo" in name and number % 2):
                return (
                    f"{other}({', '.join(given)})" if other and "int" not in parameters and len(given) < 3 else given[0]
                )
            return f"{name}({', '.join(given)})"

        return call

    def real(self) -> Recipe:
        """Floats come from integers and go back to them, so that no NaN's payload shows."""
        rng, x, y, mm = self.rng, self.operand(), self.operand(), self.mm
        both = f"{mm}_cvtepi32_ps({{0}}), {mm}_cvtepi32_ps({mm}_srai_epi32({{1}}, 9))"
        words = ["add", "sub", "mul", "div", "min", "max", "hadd", "addsub", "unpacklo"] + [
            "movelh",
            "movehl",
            "add",
        ] * (self.size == 16)
        test = f"{mm}_cmp_ps({both}, {rng.randrange(32)})" if self.size == 32 else f"_mm_cmpnlt_ps({both})"
        forms = [f"{mm}_{word}_ps({both})" for word in rng.sample(words, 3)]
        forms += [f"{mm}_blendv_ps({both}, {test})", f"{mm}_blend_ps({both}, {rng.randrange(16)})"]
        forms += [f"{mm}_shuffle_ps({both}, {rng.randrange(256)})", f"{mm}_floor_ps({mm}_div_ps({both}))"]
        if self.size == 16:
            forms += ["_mm_cvtpd_ps(_mm_mul_pd(_mm_cvtepi32_pd({0}), _mm_cvtepi32_pd({1})))", f"_mm_mul_ss({both})"]
        form = f"{mm}_cvttps_epi32({rng.choice(forms)})"
        return lambda number: form.format(x(number), y(number))

    def moved(self) -> Recipe:
        """What the front end knows by its meaning, not from the table of twins."""
        rng, x, y = self.rng, self.operand(), self.operand()
        forms = [f"({{0}} {op} {{1}})" for op in "&|^"]
        if self.size == 32:
            forms += [f"_mm256_permute2x128_si256({{0}}, {{1}}, {rng.choice((0x20, 0x31, 0x03, 0x28))})"]
            forms += [f"_mm256_permute4x64_epi64({{0}}, {rng.randrange(256)})"]
            forms += [f"_mm256_inserti128_si256({{0}}, {self.low('{1}')}, {rng.randrange(2)})"]
            forms += [f"_mm256_set_m128i({self.low('{0}')}, {self.low('{1}')})"]
            forms += [f"_mm256_broadcastsi128_si256({self.low('{0}')})"]
        else:
            forms += [f"_mm_insert_epi16({{0}}, _mm_extract_epi16({{1}}, 1), {rng.randrange(8)})"]
            forms += [f"_mm_insert_epi32({{0}}, (int)i, {rng.randrange(4)})", "_mm_cmplt_epi16({0}, {1})"]
            forms += [f"_mm_b{rng.choice(('srli', 'slli'))}_si128({{0}}, {rng.randrange(18)})"]
            forms += ["_mm_add_epi16({0}, _mm_set1_epi16((short)i))", "(n & 2 ? {0} : {1})"]
            forms += ["_mm_cvttps_epi32(_mm_ceil_ps(_mm_cvtepi32_ps({0}) * _mm_set1_ps(1e-6f)))"]
            forms += ["_mm_set_epi32(_mm_extract_epi32({0}, 2), 7, _mm_popcnt_u32(_mm_cvtsi128_si32({1})), (int)n)"]
        form = rng.choice(forms)
        return lambda number: form.format(x(number), y(number))

    def define(self, recipe: Recipe) -> None:
        name = self.fresh("v")
        self.statements.append([f"{self.type} {name}_{k} = {recipe(k)}; (void){name}_{k};" for k in range(self.copies)])
        self.pool.append(lambda number: f"{name}_{number}")

    def state(self) -> Recipe:
        """One variable for each copy, or one for all."""
        name, count = self.fresh("v"), self.rng.choice((1, self.copies))
        for k in range(count):
            self.before.append(f"{self.type} {name}_{k} = {self.mm}_set1_epi32((int)n * {k + 77777});")
            self.after.append(f"{self.mm}_storeu_{self.si}(({self.type} *)(c - {64 + self.size * k}), {name}_{k});")
            self.reach("c", 0, -64 - self.size * k, self.size)
            self.after.append(f"total = total * 31 + word(c - {64 + self.size * k});")
        return lambda number: f"{name}_{number % count}"

    def carry(self) -> None:
        rng, variable, kind = self.rng, self.state(), self.rng.choice(("delay", "sum", "sum", "step", "any"))
        word = rng.choice(f"add_epi32 add_epi8 sub_epi16 max_epi16 min_epu8 adds_epu8 xor_{self.si} adds_epi16".split())
        if kind != "sum":
            self.pool.append(variable)
            self.define(self.operation())
        value = self.fixed() if kind == "step" else self.operation() if kind != "delay" else rng.choice(self.pool)
        orders = rng.choice((["{0}, {1}"], ["{1}, {0}"], ["{0}, {1}", "{1}, {0}"]))
        forms = ["{1}"] if kind in ("delay", "any") else [f"{self.mm}_{word}({order})" for order in orders]
        forms *= self.copies
        self.statements.append(
            [f"{variable(k)} = {forms[k].format(variable(k), value(k))};" for k in range(self.copies)]
        )

    def store(self) -> None:
        rng, value, pointer = self.rng, self.pool[-1], self.rng.choice("aaaac")
        form = f"{self.mm}_storeu_{self.si}(({self.type} *){{}}, {{}});"
        if self.unit[pointer] == 8:
            form = f"_mm_storel_epi64((__m128i *){{}}, {self.low('{}')});"
        elif self.unit[pointer] == 4:
            form = f"put({{}}, {rng.choice(('_mm_cvtsi128_si32(' + self.low('{}'), self.mm + '_movemask_epi8({}'))}));"
        form = rng.choice(("",) * 8 + ("if (n & 1) ", "if (b[i] & 1) ")) + form
        if "b[i]" in form:
            self.reach("b", 1, 0, 1)
        size = self.unit[pointer] if self.unit[pointer] <= 8 else self.size
        self.statements.append([form.format(self.address(pointer, k, size), value(k)) for k in range(self.copies)])

    def scalar(self) -> None:
        rng, value, mm = self.rng, self.pool[-1], self.mm
        rare = f"{mm}_cmpeq_epi16({{0}}, {mm}_set1_epi16({rng.choice((0, 1, 257, 300))}))"
        mask, full = f"{mm}_movemask_epi8({rare})", "0xffff" if self.size == 16 else "-1"
        forms = [f"total += __builtin_popcount({mm}_movemask_epi8({{0}}));", f"total = total * 3 + {mask};"]
        forms += [f"total ^= _mm_extract_epi16({self.low('{0}')}, 5);"]
        tests = [mask, f"{mask} > 0", f"{mask} != {full}", f"{mask} == {full}", f"!{mm}_testz_{self.si}({rare}, {{0}})"]
        tests += [f"{mm}_movemask_ps({mm}_cast{self.si}_ps({rare})) != 0", f"!{mm}_testc_{self.si}({{0}}, {rare})"]
        tests += [f"{mask} ^ {full}", f"(unsigned short)~{mask}", f"~{mask} & 0xffff", f"{mask} & 0xff", f"~{mask}"]
        tests += [f"{mask} << 3 | {mm}_movemask_pd({mm}_cast{self.si}_pd({rare}))", f"(long){mask} != {full}"]
        tests = [test.replace(f"{mask} <<", f"(unsigned){mask} <<") for test in tests]
        form = rng.choice(forms) if self.straight or rng.random() < 0.5 else f"if ({rng.choice(tests)}) break;"
        self.statements.append([form.format(value(k)) for k in range(self.copies)])

    def fill(self) -> None:
        rng = self.rng
        self.define(self.load())
        for _ in range(rng.choice((1, 1, 2, 3))):
            for _ in range(rng.randint(0, 4)):
                self.define(rng.choice((self.real, self.moved, *[self.operation] * 6))())
            rng.choice((self.store, self.store, self.store, self.carry, self.carry, self.scalar))()
        self.store() if rng.random() < 0.6 else self.carry()


@intrinsics_family(4)
def loop(function: Vectors) -> None:
    function.copies = function.rng.choice((1, 1, 1, 2, 2, 3, 4))
    function.fill()


@intrinsics_family()
def straight_line(function: Vectors) -> None:
    function.straight, function.copies = True, function.rng.choice((4, 6, 8))
    function.fill()


def _signature(function: Vectors) -> str:
    return f"long {function.name}(unsigned char *a, unsigned char *b, unsigned char *c, long n)"


def definition(function: Vectors) -> str:
    rows = zip(*function.statements, strict=True) if function.by_copies else function.statements
    body = [line for row in rows for line in row]
    body = body if function.straight else ["for (; i < n; i++) {", *body, "}"]
    lines = ["unsigned long total = 0; long i = 0; (void)a; (void)b; (void)c; (void)n;", *function.before, *body]
    return f"{_signature(function)}\n{{\n{indent([*lines, *function.after, 'return (long)(total + i);'])}}}\n"


def description(function: Vectors) -> tuple[list[str], str]:
    touches = [f"if ({when}) touch(c, {'abc'.index(p)}, {index});" for p, index, when in sorted(function.reached)]
    extents = f"static void {function.name}_extents(struct call *c)\n{{\n{indent(touches)}}}"
    call = caller(function, {data: argument(data, j) for j, data in enumerate(function.data)}, "abcn")
    table = buffers(function, (buffer(d, (d is not other for other in function.data), "") for d in function.data))
    return [f"{_signature(function)};", extents, call, table], ".kind = INTRINSICS"
