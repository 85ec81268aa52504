"""Each kind of single loop is rewritten, and gives the same bits."""

import re

import pytest

from tests.differential import Configuration, check_program
from tests.kernels import BOTH_TARGETS, EVERY_MACHINE, FOLDER, check_kernels, read
from tests.support import Folder, assert_all_rewritten, needs_x86

INSTRUCTIONS = {
    "saturating_add": "vpaddusb",
    "saturating_subtract": "vpsubusb",
    "signed_saturating_add": "vpaddsw",
    "average": "vpavgb",
    "absolute_differences": "vpsadbw",
    "multiply_add": "vpmaddwd",
    "darker": "vpminub",
    "louder": "vpmaxsw",
    "rectify": "vmaxps",
    "blend": "vpmullw",
}

# Each array ends where an inaccessible page begins.
AT_A_PAGE_END = """
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int find(const char *a, int n)
{
    for (int i = 0; i < n; i++)
        if (a[i] == 'x') return i;
    return -1;
}

void update(float *a, const float *b, const int *wanted, int n)
{
    for (int i = 0; i < n; i++)
        if (wanted[i]) a[i] += b[i];
}

void every_third(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++) a[i] = b[3 * i] + 1;
}

static char *page_end(void)
{
    long size = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + size, size, PROT_NONE);
    return pages + size;
}

int main(void)
{
    static int wanted[200];
    char *text = page_end();
    float *a = (float *)page_end(), *b = (float *)page_end();
    text[-1] = 'x';
    for (int n = 1; n < 150; n++) {
        wanted[n - 1] = 1;
        b[-n] = (float)n;
        update(a - n, b - n, wanted, 200);
        every_third(a - n, b - 3 * n + 2, n);
        printf("%d %a\\n", find(text - n, 1000), a[-1] + a[-n]);
    }
    return 0;
}
"""


@pytest.mark.parametrize("config", EVERY_MACHINE, ids=str)
@pytest.mark.parametrize("name", ["control", "reductions", "exits", "narrow", "libm", "checksums", "ends"])
def test_kernels(name: str, config: Configuration) -> None:
    check_kernels(read(name), config)


@pytest.mark.parametrize("config", [*BOTH_TARGETS[1:], Configuration(isa="avx2", sanitize=True)], ids=str)
def test_everyday_spellings(config: Configuration) -> None:
    check_kernels(read("everyday"), config)


@pytest.mark.parametrize("config", BOTH_TARGETS, ids=str)
def test_float_sums_with_reassociation(config: Configuration) -> None:
    check_kernels(read("float_sums"), config, ["--force", "--reassociate"], ["-DEXACT_SUMS"])


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("-O3", "unchanged"),
        ("-ffast-math", "rewritten"),
        ("-Ofast", "rewritten"),
        ("-fassociative-math", "rewritten"),
        ("-ffast-math -fno-associative-math", "unchanged"),
    ],
)
def test_flags_that_allow_reassociation(folder: Folder, flags: str, status: str) -> None:
    folder.write("in.c", "float sum(float *a, int n) { float s = 0; while (n--) s += *a++; return s; }\n")
    assert [loop["status"] for loop in folder.rewrite("in.c", flags=flags.split()).loops] == [status]


LEAST_AND_SUM = """\
#include <stdio.h>
float least(const float *a, int n) { float x = 9; for (int i = 0; i < n; i++) if (a[i] < x) x = a[i]; return x; }
float sum(const float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
int main(void)
{
    static float a[500] = {1e8f};
#pragma polyvec off
    for (int i = 1; i < 500; i++) a[i] = i == 333 ? -2 : 1;
    printf("%g %.0f\\n", least(a, 500), sum(a, 500));
    return 0;
}
"""


def test_fast_math_code_names_no_infinity(folder: Folder) -> None:
    folder.write(
        "in.c",
        """\
void peaks(const float *a, float *restrict out, int n)
{
    float x = 0;
    for (int i = 0; i < n; i++) { if (a[i] > x) x = a[i]; out[i] = x; }
}
void ramp(float *a, int n, float slope, float edge)
{
    for (int i = 0; i < n; i++) a[i] = slope * i < edge ? a[i] + 1 : a[i] * 2;
}
""",
    )
    done = folder.polyvec("in.c", "--force", "--", "-O2", "-ffast-math")
    assert b"2 of 2 loops rewritten" in done.stderr
    assert b"INFINITY" not in done.stdout


def test_fast_math_code_runs_only_in_a_fast_math_build(folder: Folder) -> None:
    folder.write("in.c", LEAST_AND_SUM)
    assert folder.polyvec("in.c", "-o", "out.c", "--", "-O1", "-ffast-math").returncode == 0
    printed = []
    for flags in ([], ["-ffast-math"]):
        folder.require("gcc", "-O1", *flags, "out.c", "-o", "out")
        printed.append(folder.require("./out").stdout.split())
    assert printed[0] == [b"-2", b"100000000"]
    assert printed[1][0] == b"-2"
    assert int(printed[1][1]) > 100000000  # Lanes that start at zero keep the ones that 1e8 absorbs.


@pytest.mark.parametrize("config", [Configuration(isa=isa) for isa in ("sse2", "avx2", "avx512", "neon")], ids=str)
def test_no_access_past_what_the_original_touches(config: Configuration) -> None:
    rewrite = check_program(AT_A_PAGE_END, ["--force"], config)
    assert [loop["status"] for loop in rewrite.loops[:3]] == ["rewritten"] * 3


def test_searches_are_clean_under_sanitizers() -> None:
    check_kernels(read("exits"), Configuration(level="-O1", sanitize=True))


@needs_x86
def test_instructions(folder: Folder) -> None:
    flags = ["-O2", "-march=x86-64-v3", "-fno-tree-vectorize"]
    assert_all_rewritten(folder.rewrite(str(FOLDER / "narrow.c"), flags=flags))
    assembly = folder.require("gcc", *flags, "-S", "out.c", "-o", "-").stdout.decode()
    bodies = dict(re.findall(r"(?ms)^(\w+):$(.*?)^\s*\.size", assembly))
    assert {name: op for name, op in INSTRUCTIONS.items() if not re.search(rf"{op}\s.*%ymm", bodies[name])} == {}


NO_GAIN = {
    "refill from below": "while (bits < n) { hold += (unsigned long)*in++ << bits; bits += 8; }",
    "refill from above": "while (bits < 57) { int c = *in++; if (c == 255) break; hold = hold << 8 | c; bits += 8; }",
    "chained lookups": "for (unsigned i = 0; i < n; i++, out += 3) { int y = in[i], c = in[n + i];"
    " out[0] = limit[y + t[c]]; out[1] = limit[y + (int)((u[c] + u[y]) >> 16)]; out[2] = limit[y + t[y]]; }",
}


@needs_x86
@pytest.mark.parametrize("name", NO_GAIN)
def test_loops_of_decoders_that_vectors_would_slow_down(folder: Folder, name: str) -> None:
    head = "long f(byte *in, byte *out, byte *limit, int *t, long *u, unsigned bits, unsigned n, unsigned long hold)"
    folder.write("in.c", f"typedef unsigned char byte;\n{head} {{ {NO_GAIN[name]} return hold; }}")
    (loop,) = folder.rewrite("in.c", flags=["-mavx2"]).loops
    assert (loop["status"], loop["candidates"][0]["name"]) == ("unchanged", "original")


@needs_x86
@pytest.mark.parametrize("target", ["vector", "openmp"])
def test_unsigned_long_to_float_under_gcc_16(target: str) -> None:
    source = """\
#include <stdint.h>
void late(float *a, const uint64_t *b, int n)
{
    for (int i = 0; i < n; i++) // openmp may stay
        if (i > 1) a[i] = b[i] * 2;
}
void columns(float *a, const uint64_t *b, int n)
{
    for (int i = 0; i < n; i++) { // either way
        float sum = 0;
        for (int k = 0; k < n % 4; k++) sum += b[k * n + i] | 1; // either way
        a[i] = sum;
    }
}
"""
    check_kernels(source, Configuration("gcc16", "avx2", target=target))
