"""The user's bytes, dialect, pragmas and names survive."""

import re

import pytest

from tests.differential import COMPILERS, TARGETS, Configuration
from tests.kernels import check_kernels, read
from tests.support import Folder, assert_all_rewritten, compiler, needs_x86, statuses

BEFORE = b"""\
/* Before   the loop. */
#include <stdio.h>

static int scale(float *a, const float *b, int n)
{
    int first = __LINE__;
"""
LOOP = b"""\
    for (int i = 0; i < n; i++) {
        a[i] = b[i] * b[i] + __LINE__; /* Inside. */
    }"""
AFTER = b"""
    return 100 * first + __LINE__;
}

int main(void)
{
    static float a[99], b[99] = {1, 2, 3, [98] = 4};
    int lines = scale(a, b, 99);
    printf("%s:%d %d %a %a After.\\n", __FILE__, __LINE__, lines, a[2], a[98]);
    return 0;
}
"""
PROGRAM = BEFORE + LOOP + AFTER


def _is_subsequence(lines: list[bytes], others: list[bytes]) -> bool:
    remaining = iter(others)
    return all(line in remaining for line in lines)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(b"", b"", id="plain"),
        pytest.param(b"\n", b"\r\n", id="CRLF"),
        pytest.param(b"/* Before", b"\xef\xbb\xbf/* Before", id="BOM"),
        pytest.param(b". */", b" caf\xe9 \x85\xa0\xff */", id="Latin-1"),
        pytest.param(b". */", " \u03c0 \u2028 */".encode(), id="UTF-8"),
        pytest.param(b"    ", b"\t", id="tabs"),
        pytest.param(b"int first", b"\f in\\\nt first", id="form feed and spliced line"),
        pytest.param(b"return 0;\n}\n", b"return 0;\n}", id="no final newline"),
    ],
)
def test_bytes_outside_the_loop_and_line_numbers_stay(folder: Folder, old: bytes, new: bytes) -> None:
    before, loop, after = (part.replace(old, new) for part in (BEFORE, LOOP, AFTER))
    folder.write("in.c", before + loop + after)
    assert_all_rewritten(folder.check("in.c"))
    output = folder.read("out.c")
    assert output.endswith(after)
    assert output.startswith(b"\xef\xbb\xbf") == before.startswith(b"\xef\xbb\xbf")
    kept = before.removeprefix(b"\xef\xbb\xbf").split(b"\n")[:-1] + loop.split(b"\n")[1:-1]
    assert _is_subsequence(kept, output.split(b"\n"))
    assert output.count(b"\r\n") == (output.count(b"\n") if b"\r" in new else 0)


def test_generated_code_follows_the_indentation(folder: Folder) -> None:
    folder.write("in.c", PROGRAM.replace(b"    ", b"\t"))
    function = folder.rewrite("in.c").text.partition("static int scale")[2]
    assert "\n\t\t\t" in function
    assert not re.search(r"(?m)^ ", function)
    assert function.count("/* polyvec:") == 1


@pytest.mark.parametrize("name", ["my files/a b.c", "caf\u00e9/\u03c0.c", 'say "x"\\y.c'])
def test_unusual_paths(folder: Folder, name: str) -> None:
    folder.write(name, b'#include "beside it.h"\n' + PROGRAM).with_name("beside it.h").write_text("")
    folder.write("beside it.h", "")
    assert_all_rewritten(folder.check(name))
    assert folder.polyvec("explain", name).stdout.decode().startswith(f"{name}:8:5: ")


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(b"", id="empty"),
        pytest.param(b"\xef\xbb\xbfint x; \r\n/* \xe9 for (;;) */\n\tint y;", id="no loop"),
        pytest.param(b"int rand(void);\r\nvoid f(int *a, int n) { while (n--) *a++ = rand(); }", id="refused loop"),
        pytest.param(b"#if 0\nvoid f(int *a) { for (int i = 0; i < 99; i++) a[i]++; } '\n#endif\n", id="skipped loop"),
    ],
)
def test_nothing_to_improve_gives_the_same_bytes(folder: Folder, source: bytes) -> None:
    folder.write("in.c", source)
    done = folder.polyvec("in.c")
    assert (done.returncode, done.stdout) == (0, source)


def test_diagnostics_keep_their_positions(folder: Folder) -> None:
    source = PROGRAM.replace(b"/* Inside. */", b"int inside;").replace(b"return 100", b"int after; return 100")
    folder.write("in.c", source)
    assert_all_rewritten(folder.rewrite("in.c"))
    original, rewritten = (
        re.findall(rb".*warning.*", folder.require("gcc", "-Wall", "-c", name).stderr) for name in ("in.c", "out.c")
    )
    assert len(original) == 2
    assert rewritten == original


def test_the_users_line_directives_hold(folder: Folder) -> None:
    folder.write("in.c", PROGRAM.replace(b"static int scale", b'#line 500 "grammar.y"\nstatic int scale'))
    assert_all_rewritten(folder.check("in.c"))


def test_a_rewritten_file_can_be_rewritten_again(folder: Folder) -> None:
    folder.write("in.c", PROGRAM)
    assert_all_rewritten(folder.rewrite("in.c", output="once.c"))
    folder.check("once.c")
    assert folder.output_of("out.c") == folder.output_of("in.c")


C89 = """
#include <stdio.h>

static blend(restrict, inline, n)
    float *restrict, *inline;
    int n;
{
    register int i;
    for (i = 0; i < n; i++) restrict[i] += inline[i] * 2;
    return i;
}

int main(void)
{
    static float a[70] = {1, 2}, b[70] = {3, 4};
    int n = blend(a, b, 70);
    printf("%d %f %f\\n", n, a[0], a[1]);
    return 0;
}
"""
C23 = """
#include <stdio.h>
constexpr int offset = 1'000;
enum mask : unsigned char { LOW = 0b1111 };
static_assert(sizeof(enum mask) == 1);

[[nodiscard]] static bool mix(unsigned *a, const unsigned *b, int n, [[maybe_unused]] void *context, int)
{
    typeof(n) end = n;
    for (auto i = 0; i < end; i++) {
        typeof_unqual(*b) x = {};
        x += b[i] & LOW;
        a[i] = x + offset + true;
    }
    return context == nullptr;
}

int main()
{
    static unsigned a[70], b[70] = {255, 18};
    bool done = mix(a, b, 70, nullptr, 0);
    printf("%d %u %u\\n", done, a[0], a[1]);
}
"""


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_c89_with_old_style_definitions(folder: Folder, cc: str, target: str) -> None:
    folder.write("in.c", C89)
    assert_all_rewritten(folder.check("in.c", "--target", target, flags=["-std=c89", "-pedantic-errors"], cc=cc))


@pytest.mark.parametrize("cc", ["gcc16", "clang"])
def test_c23(folder: Folder, cc: str) -> None:
    folder.write("in.c", C23)
    if folder.run(compiler(cc), "-std=c23", "-fsyntax-only", "in.c").returncode:
        pytest.skip(f"this {cc} does not know C23")
    assert_all_rewritten(folder.check("in.c", flags=["-std=c23"], cc=cc))


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_gnu_extensions(cc: str) -> None:
    check_kernels(read("extensions"), Configuration(cc))


@needs_x86
@pytest.mark.parametrize("cc", COMPILERS)
def test_system_headers(folder: Folder, cc: str) -> None:
    names = "assert complex ctype immintrin inttypes math pthread signal stdatomic stdlib string sys/stat unistd"
    includes = "".join(f"#include <{name}.h>\n" for name in names.split())
    folder.write("in.c", b"#define _GNU_SOURCE\n" + includes.encode() + PROGRAM)
    assert_all_rewritten(folder.check("in.c", cc=cc))


def test_pragmas(folder: Folder) -> None:
    pragmas = {
        "scop": ("#pragma scop", "#pragma endscop"),
        "off": ("#pragma polyvec off", ""),
        "parallel": ("#pragma omp parallel for", ""),
        "simd": ("#pragma omp simd", ""),
        "unroll": ("#pragma GCC unroll 4", ""),
        "operator": ('_Pragma("omp simd")', ""),
    }
    loop = "    for (int i = 0; i < n; i++) a[i] *= 3;"
    functions = [
        f"void {name}(float *a, int n)\n{{\n{a}\n{loop}\n{b}\n{loop}\n}}\n" for name, (a, b) in pragmas.items()
    ]
    folder.write("in.c", "".join(functions))
    rewrite = folder.rewrite("in.c", flags=["-fopenmp"])
    marked = {found["function"]: found for found in rewrite.loops[::2]}
    assert [found["status"] for found in rewrite.loops[1::2]] == ["rewritten"] * len(pragmas)
    assert marked["scop"]["status"] == "rewritten"
    for name, word in {"off": "polyvec off", "parallel": "omp parallel", "simd": "omp simd"}.items():
        assert word in marked[name]["reason"]
        assert f"{pragmas[name][0]}\n{loop}\n" in rewrite.text
    folder.require("gcc", "-fopenmp", "-c", "out.c")


def test_a_collapsed_nest_stays_whole(folder: Folder) -> None:
    nest = "for (int i = 0; i < n; i++)\n    for (int j = 0; j < 64; j++) a[i][j] *= 3;"
    folder.write("in.c", f"void f(float a[][64], int n) {{\n#pragma omp parallel for collapse(2)\n{nest}\n}}\n")
    assert statuses(folder.rewrite("in.c", flags=["-fopenmp"])) == {"f": "unchanged"}
    assert folder.read("out.c") == folder.read("in.c")


@pytest.mark.parametrize("target", TARGETS)
def test_names_do_not_clash(target: str) -> None:
    check_kernels(read("names"), Configuration(isa="avx2", target=target))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("cc", COMPILERS)
def test_no_warnings(folder: Folder, cc: str, target: str) -> None:
    config = Configuration(cc, "avx2", target=target)
    if reason := config.unavailable():
        pytest.skip(reason)
    folder.write("in.c", "".join(map(read, ["cycles", "exits", "narrow"])))
    rewrite = folder.rewrite("in.c", "--cc", config.compiler, "--target", target, flags=config.flags)
    assert list(statuses(rewrite).values()).count("rewritten") > 10
    warnings = ["-Wall", "-Wextra", "-Wunused-macros"]
    for name in ("in.c", "out.c"):
        assert folder.require(config.compiler, *config.flags, *warnings, "-c", name).stderr.decode() == ""


def test_a_header_beside_the_file_is_not_taken_for_another_of_its_name(folder: Folder) -> None:
    folder.write("lib/lib.h", '#include "op.h"\n')
    folder.write("cfg/op.h", "static inline int op(int x) { return x + 1; }\n")
    folder.write("src/op.h", "static inline int op(int x) { return x * 3; }\n")
    main = 'int main(void) { for (int i = 0; i < 99; i++) a[i] = op(a[i] + i); printf("%d\\n", a[9]); }\n'
    folder.write("src/main.c", '#include <stdio.h>\n#include "lib.h"\nint a[99];\n' + main)
    (loop,) = folder.check("src/main.c", flags=["-Ilib", "-Icfg"]).loops
    assert "src/op.h hides a header" in loop["reason"]
    assert_all_rewritten(folder.check("src/main.c", flags=["-Ilib", "-Isrc"]))


@pytest.mark.parametrize("gap", ["/* two\n lines */", "\\\n", "SAME(0\n);"])
def test_lines_that_clangs_preprocessor_joins(folder: Folder, gap: str) -> None:
    """The loop keeps its line, and the helper's last line is among those that a later build checks."""
    helper = f"#define SAME(x) x\nstatic float gain(void) {{ 0; {gap} return GAIN; }}\n"
    source = PROGRAM.decode().replace(";\n    for (", f"; {gap} for (").replace("b[i] * b[i]", "b[i] * gain()")
    folder.write("in.c", helper + source)
    assert_all_rewritten(folder.check("in.c", flags=["-DGAIN=2"], cc="clang"))
    assert folder.output_of("out.c", ["-DGAIN=3"], "clang") == folder.output_of("in.c", ["-DGAIN=3"], "clang")


def test_a_condition_that_cannot_be_tested_costs_only_its_loop(folder: Folder) -> None:
    group = "\n#ifdef VERSION\n#if VERSION(2)\na[i] = 0;\n#endif\n#endif\n"
    text = "void {}(int *a, int n) {{ for (int i = 0; i < n; i++) {{ a[i] *= GAIN; {} }} }}\n"
    folder.write("in.c", "#define GAIN 3\n" + text.format("f", "") + text.format("g", group) + text.format("h", ""))
    assert statuses(folder.rewrite("in.c")) == {"f": "rewritten", "g": "unchanged", "h": "rewritten"}


def test_prose_in_a_skipped_group(folder: Folder) -> None:
    folder.write("in.c", b"#if 0\nIt's /* old (see #endif\nbelow (and { above\n#endif\n" + PROGRAM)
    assert_all_rewritten(folder.check("in.c"))


def test_trigraphs(folder: Folder) -> None:
    folder.write("in.c", PROGRAM.replace(b"After.", b"What??!"))
    assert_all_rewritten(folder.check("in.c", flags=["-std=c99"]))
    folder.write("in.c", PROGRAM.replace(b"/* Inside. */", b"// Really??/\n a[i] = 0;"))
    assert [loop["reason"] for loop in folder.rewrite("in.c", flags=["-std=c99"]).loops] == ["the file uses trigraphs"]


@pytest.mark.parametrize(
    ("before", "pragma"),
    [
        ("", "#ifdef _OPENMP\n#pragma omp parallel\n#endif"),
        ('#ifdef _OPENMP\n#define THREADS _Pragma("omp parallel")\n#else\n#define THREADS\n#endif', "THREADS"),
    ],
    ids=["directive", "macro"],
)
def test_threads_that_only_a_later_build_has(folder: Folder, before: str, pragma: str) -> None:
    loop = "for (int i = 0; i < n; i++) if (a[i] > 9) found = 1;"
    folder.write("in.c", f"{before}\nint f(int *a, int n) {{ int found = 0;\n{pragma}\n{{ {loop} }} return found; }}\n")
    assert_all_rewritten(folder.rewrite("in.c", "--force"))
    assert b"do {" in folder.require("gcc", "-E", "out.c").stdout
    assert b"do {" not in folder.require("gcc", "-fopenmp", "-E", "out.c").stdout
