"""Code of SSE and AVX2 intrinsics is widened, and gives the same bits."""

import json
import re
import sys

import pytest

from tests.differential import Configuration, check_program, intrinsics
from tests.kernels import FOLDER, check_kernels, read
from tests.support import Folder, assert_all_rewritten, compiler, needs_x86, statuses

pytestmark = needs_x86
HASWELL = ["-O2", "-march=x86-64-v3"]

# Each array ends where an inaccessible page begins, and is aligned to 16 bytes but not to 32.
AT_A_PAGE_END = """
#include <emmintrin.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

long length(const __m128i *text)
{
    long i = 0;
    while (!_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_load_si128(text + i), _mm_setzero_si128()))) i++;
    return i;
}

void twice(__m128i *to, const long *from, int n)
{
    for (int i = 0; i < n; i++) {
        __m128i half = _mm_loadl_epi64((const __m128i *)(from + i));
        _mm_store_si128(to + i, _mm_unpacklo_epi8(half, half));
    }
}

static char *page_end(void)
{
    long size = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 2 * size, size, PROT_NONE);
    for (long at = 0; at < 2 * size - 1; at++) pages[at] = (char)(at | 1);
    return pages + 2 * size;
}

int main(void)
{
    __m128i *text = (__m128i *)page_end(), *to = (__m128i *)page_end();
    long *from = (long *)page_end();
    for (int n = 1; n < 400; n++) {
        twice(to - n, from - n, n);
        printf("%ld %d\\n", length(text - n), _mm_cvtsi128_si32(_mm_add_epi32(to[-1], to[-n])));
    }
    return 0;
}
"""

FLOAT_SUM = """
#include <xmmintrin.h>
__m128 sum(const float *a, int n)
{
    __m128 total = _mm_set1_ps(1);
    for (int i = 0; i < n; i += 4) total = _mm_add_ps(total, _mm_loadu_ps(a + i));
    return total;
}
int printf(const char *, ...);
int main(void)
{
    static float a[400] = {1, 2, 3, 4, 5, [101] = 7, [398] = 8};
    __m128 x = sum(a, 400), y = sum(a, 108);
    return !printf("%g %g %g %g\\n", x[0], x[1], x[2], y[1]);
}
"""


@pytest.mark.parametrize(
    "config",
    [
        Configuration(isa="avx2"),
        Configuration(isa="avx2", level="-O0"),
        Configuration(isa="avx512", level="-O1"),
        Configuration("clang", "avx2", "-O1"),
    ],
    ids=str,
)
def test_kernels(config: Configuration) -> None:
    rewrite = check_kernels(read("intrinsics"), config, flags=intrinsics.FLAGS)
    assert ("to 512 bits" if config.isa == "avx512" else "to 256 bits") in rewrite.text
    (from_avx2,) = (loop for loop in rewrite.loops if loop["function"] == "from_avx2")
    assert (from_avx2["status"] == "rewritten") == (config.isa == "avx512")


@pytest.mark.parametrize("cc", ["gcc16", "clang"])
def test_avx512_output_serves_another_compiler(folder: Folder, cc: str) -> None:
    flags = ["-O0", "-march=x86-64-v4"]
    folder.rewrite(str(FOLDER / "intrinsics.c"), "--force", flags=flags)
    assembly = folder.require(compiler(cc), *flags, "-O1", "-Wall", "-Werror", "-S", "-o", "-", "out.c").stdout.decode()
    # Its check of the macros holds only if each compiler's own spelling of the intrinsics is kept out of it.
    assert "zmm" in assembly.partition("through_macros:")[2].partition(".cfi_endproc")[0]


def test_no_new_page_is_touched() -> None:
    rewrite = check_program(AT_A_PAGE_END, ["--force"], Configuration(isa="avx2"))
    assert [loop["function"] for loop in rewrite.loops if "widened" in loop["reason"]] == ["length", "twice"]


@pytest.mark.parametrize("options", [[], ["--reassociate"]])
def test_a_floating_sum_is_split_only_with_consent(options: list[str]) -> None:
    rewrite = check_program(FLOAT_SUM, ["--force", *options], Configuration(isa="avx2"))
    assert ("accumulators" in rewrite.text) == bool(options)


@pytest.mark.parametrize("call", ["_mm_set1_epi64(_mm_cvtsi32_si64(i))", "_mm_set1_epi64(_mm_setzero_si64())"])
def test_mmx_stays(folder: Folder, call: str) -> None:
    source = f"#include <emmintrin.h>\nvoid f(__m128i *a, int n) {{ for (int i = 0; i < n; i++) a[i] = {call}; }}\n"
    (found,) = folder.rewrite(str(folder.write("in.c", source)), "--force", flags=HASWELL).loops
    assert "does not model" in found["reason"]


def test_loads_stay_whole_where_lanes_change_size(folder: Folder) -> None:
    source = """#include <emmintrin.h>
    void quarter(__m128i *a, const __m128i *b, int n) {
        for (int i = 0; i < n; i++, b += 4)
            a[i] = _mm_packus_epi16(_mm_packs_epi32(b[0], b[1]), _mm_packs_epi32(b[2], b[3]));
    }"""
    rewrite = folder.rewrite(str(folder.write("in.c", source)), flags=HASWELL)
    assert_all_rewritten(rewrite)
    assert not re.search("set_m128|extract", rewrite.text)


@pytest.mark.parametrize(
    ("last", "stores", "reason"),
    [("if (n) return;", 8, "return early"), ("n = getchar();", 8, "getchar"), ("", 500, "400 statements")],
)
def test_why_a_body_stays(folder: Folder, last: str, stores: int, reason: str) -> None:
    body = "".join(f"a[{k}] = _mm_srli_epi32(x, {k % 32});" for k in range(stores))
    source = f"#include <emmintrin.h>\n#include <stdio.h>\nvoid f(__m128i *a, __m128i x, int n) {{ {body} {last} }}\n"
    (found,) = folder.rewrite(str(folder.write("in.c", source)), flags=HASWELL).loops
    assert (found["status"], reason in found["reason"]) == ("unchanged", True)


def test_verify_runs_a_body_that_has_no_loop(folder: Folder) -> None:
    if reason := Configuration(isa="avx2").unavailable():
        pytest.skip(reason)
    source = """#include <emmintrin.h>
    void spread(__m128i *a, __m128i x) { a[0] = x; a[1] = _mm_srli_epi32(x, 1); a[2] = x; a[3] = _mm_srli_epi32(x, 3); }
    """
    done = folder.polyvec("verify", str(folder.write("in.c", source)), "--force", "--", *HASWELL)
    assert b"spread verified" in done.stdout


def test_the_benchmark_kernels_keep_their_results(folder: Folder) -> None:
    if reason := Configuration(isa="avx2").unavailable():
        pytest.skip(reason)
    words = ["--check-only", "--march", "x86-64-v3", "--compilers", "gcc", "--json", "times.json"]
    folder.require(sys.executable, "-m", "benchmarks.intrinsics", *words)
    measurements = json.loads(folder.read("times.json"))["measurements"]
    assert len(measurements) > 25
    assert all("widened" in measurement["loops"]["polyvec"][0]["reason"] for measurement in measurements)


@pytest.mark.parametrize(
    ("options", "flags", "reason"),
    [([], ["-msse4.2", "-mfma", "-mno-avx2"], "nothing wider"), (["--target", "openmp"], HASWELL, "--target vector")],
)
def test_why_nothing_is_widened(folder: Folder, options: list[str], flags: list[str], reason: str) -> None:
    rewrite = folder.rewrite(str(folder.write("in.c", FLOAT_SUM)), "--force", *options, flags=flags)
    assert statuses(rewrite) == {"sum": "unchanged"}
    assert reason in rewrite.loops[0]["reason"]
