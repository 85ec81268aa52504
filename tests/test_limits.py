"""The limits of docs/promise.md: within one, a loop is rewritten; past it, the refusal is quick and names it."""

import resource
from dataclasses import replace

import pytest

from polyvec import InputError, Options, vectorize
from polyvec.frontend import processes, syntax, text, unit
from polyvec.ir import budget
from tests.extremes import SHAPES, each, function
from tests.support import Folder, assert_all_rewritten

FORCED = Options(["-O2"], "gcc", force=True)
NEIGHBOUR = "void neighbour(float *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }\n"
MAIN = """int printf(const char *, ...);
int main(void) { static unsigned a[99], b[99] = {5, 3, 9}; f(a, b, 90); printf("%u %u\\n", a[1], a[77]); return 0; }
"""


def _reason(source: str, options: Options = FORCED) -> str:
    """Why the first loop stays; empty if it is rewritten. The loop of another function must not suffer."""
    first, *_, neighbour = vectorize(source + NEIGHBOUR, options=options).loops
    assert neighbour.rewritten, neighbour.reason
    return "" if first.rewritten else first.reason


def _capped() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize(
    ("shape", "size", "reason"),
    [
        ("parentheses", 500, ""),
        ("parentheses", 5000, "nested too deeply"),
        ("blocks", 390, ""),
        ("blocks", 410, "more than 400 statements"),
        ("blocks", 5000, "nested too deeply"),
        ("unary", 495, ""),
        ("unary", 505, "nested more than 1,000 deep"),
        ("sum", 5000, "more than 20,000 tokens"),
        ("long chain", 140, "chain of more than 1,500 operations"),
        ("else-if", 1500, "more than 20,000 tokens"),
        ("cases", 120, ""),
        ("cases", 3000, "more than 400 statements"),
        ("conjunction", 100, "more than 128 branches"),
        ("doubling", 100, ""),
        ("doubling subscript", 30, "too long to write out"),
        ("invariant minimum", 40, "too long to write out"),
        ("macro chain", 1000, ""),
        ("macro doubling", 12, "more than 20,000 tokens"),
        ("conditionals", 1000, ""),
        ("typedef chain", 500, ""),
        ("typedef chain", 3000, "nested too deeply"),
        ("struct doubling", 28, "large aggregate"),
        ("table", 100_000, ""),
        ("local table", 100_000, ""),
        ("long constant", 5000, "it uses the constant 0.333"),
        ("long name", 200_000, "longer than 1 MiB"),
    ],
)
def test_one_loop(shape: str, size: int, reason: str) -> None:
    found = _reason(SHAPES[shape](size))
    assert reason in found if reason else found == ""


def test_a_helper_has_the_limits_of_a_loop() -> None:
    helper = f"static unsigned g(unsigned x) {{ return {'-~' * 600}x; }}"
    assert "it calls g, which has statements or operators" in _reason(function("a[i] = g(b[i]);", helper))


def test_short_loops_are_written_out_only_so_far() -> None:
    source = SHAPES["short loops of scalars"](4).replace("for (int j", "\nfor (int j")
    assert "too long once its short inner loops" in _reason(source, replace(FORCED, branches="masked"))


def test_a_function_with_too_many_tokens(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(syntax, "MAX_FUNCTION_TOKENS", 1000)
    assert _reason(function("a[i] += b[i];", start="n++;" * 300)) == ""
    assert "more than 1,000 tokens" in _reason(function("a[i] += b[i];", start="n++;" * 400))


@pytest.mark.parametrize(
    ("limit", "value", "reason"),
    [("MAX_LOOP_SECONDS", 0.3, "more than 0.3 s"), ("MAX_LOOP_OBJECTS", 1000, "too much memory")],
)
def test_a_plan_that_never_ends(monkeypatch: pytest.MonkeyPatch, limit: str, value: float, reason: str) -> None:
    from polyvec.commands.planner import Planner

    plan, hoard = Planner.plan, []

    def endless(self, readable, report):
        while report.function == "f":
            hoard.append(str(sum(range(1000))))
        monkeypatch.undo()
        return plan(self, readable, report)

    monkeypatch.setattr(Planner, "plan", endless)
    monkeypatch.setattr(budget, limit, value)
    assert reason in _reason(function("a[i] += b[i];"))


@pytest.mark.parametrize("target", ["vector", "openmp"])
def test_macros_of_generated_code_do_not_swell(folder: Folder, target: str) -> None:
    folder.write("in.c", SHAPES["invariant magnitudes"](16))
    assert_all_rewritten(folder.rewrite("in.c", "--force", "--target", target))
    assert len(folder.require("gcc", "-E", "out.c", preexec_fn=_capped).stdout) < 2_000_000


def test_output_grows_with_the_loops_and_not_with_their_line() -> None:
    result = vectorize(function("", start=f"/* {'x' * 500_000} */" + each(4, "while (n--) a[n] += @;")), options=FORCED)
    assert sum(loop.rewritten for loop in result.loops) >= 4
    assert len(result.source) < 600_000


def test_a_device_that_never_ends(folder: Folder) -> None:
    done = folder.polyvec("/dev/zero", preexec_fn=_capped)
    assert (done.returncode, done.stderr) == (1, b"polyvec: error: /dev/zero is larger than the limit of 64 MiB\n")


def test_the_size_of_a_file(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1 << 20)
    assert vectorize(NEIGHBOUR.ljust(1 << 20), options=FORCED).loops[0].rewritten
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        vectorize(NEIGHBOUR.ljust(1 + (1 << 20)), options=FORCED)


def test_the_size_of_a_preprocessed_file(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(unit, "MAX_PREPROCESSED_BYTES", 1 << 20)
    definition = f"#define LONG extern int {'x' * 10_000};\n"
    assert vectorize(definition + "LONG\n" * 90 + NEIGHBOUR, options=FORCED).loops[0].rewritten
    with pytest.raises(InputError, match="once preprocessed, the file is larger than the limit of 1 MiB"):
        vectorize(definition + "LONG\n" * 110, options=FORCED)


def test_a_macro_that_explodes(folder: Folder) -> None:
    folder.write("in.c", each(60, "#define M@ M$ M$\n") + f'#define M60 "{"x" * 1000}"\nchar *text = M0;\n')
    done = folder.polyvec("in.c", preexec_fn=_capped)
    assert done.stderr == b"polyvec: error: its macros make one line grow by more than the limit of 8 MiB\n"


@pytest.mark.parametrize(
    ("kind", "most", "source", "cause"),
    [
        (resource.RLIMIT_DATA, 200 << 20, '#include "/dev/zero"\n', "memory"),
        (resource.RLIMIT_CPU, 1, each(60, "#define M@ M$ M$\n") + "#define M60\nM0\n", "CPU time"),
    ],
    ids=["memory", "time"],
)
def test_a_compiler_that_would_not_end(
    monkeypatch: pytest.MonkeyPatch, kind: int, most: int, source: str, cause: str
) -> None:
    monkeypatch.setitem(processes._LIMITS, kind, most)
    with pytest.raises(InputError, match=cause):
        vectorize(source, options=FORCED)


def test_cc_builds_a_file_that_is_past_the_limit(folder: Folder) -> None:
    folder.write("in.c", function("a[i] += b[i];") + MAIN + " " * text.MAX_FILE_BYTES)
    done = folder.polyvec("cc", "gcc", "in.c", env={"POLYVEC_CACHE": str(folder.path / "cache")})
    (folder.path / "in.c").unlink()
    assert done.returncode == 0
    assert b"in.c is compiled as it is: in.c is larger than the limit of 64 MiB" in done.stderr
    assert folder.require("./a.out").stdout == b"3 0\n"
