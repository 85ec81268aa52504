"""`polyvec verify` exercises loops in the middle of real functions, and catches wrong code."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from polyvec.commands.main import main
from polyvec.commands.options import Options
from polyvec.commands.rewrite import rewrite_file
from polyvec.commands.verify import verify
from tests.support import Folder, compiler, needs_x86

PROOF = Path(__file__).parent / "proof"
SUM = "float sum(const float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }\n"


def _verdicts(folder: Folder, *arguments: str, status: int = 0) -> list[dict]:
    done = folder.polyvec("verify", "--json", "verdicts.json", *arguments)
    assert done.returncode == status, (done.stdout + done.stderr).decode()
    return json.loads(folder.read("verdicts.json"))["loops"]


def _unverified(loops: list[dict]) -> list[tuple]:
    assert loops
    return [(x["function"], x["reason"], x["failure"], x["notes"]) for x in loops if x["status"] != "verified"]


def _seeded(path: Path, options: Options, cases: int = 1000) -> dict:
    """Verifies the file with the code of each loop's comment in place of the generated code."""
    result = rewrite_file(path, options)
    text, edits = result.program.source.text, []
    outer = {found: planned for found, planned in result.planned.items() if not found.parent}
    loops = [report for report in result.loops if report.position in [found.position for found in outer]]
    for planned in outer.values():
        extent = planned.loop.extent
        code = re.findall(r"/\* (.*) \*/", text[: extent.start])[-1]
        edits += [(extent.start, extent.start, f"{{ {text[slice(*extent.initializer)]}; {code} ")]
        edits += [(*extent.initializer, ""), (extent.end, extent.end, " }")]
    seeded = replace(result, edits=edits, planned=outer, loops=loops)
    return {loop.report.function: loop.verdict for loop in verify(seeded, options, cases)}


@pytest.fixture(scope="module")
def faults() -> dict:
    return _seeded(PROOF / "faults.c", Options(cc="gcc", force=True))


@pytest.mark.parametrize(
    ("function", "message", "smallest"),
    [
        ("one_lane", r"a\[21\] is \S+, not", "n = 24"),
        ("overlap", r"[ab]\[\d+\] is", "n = 8"),
        ("one_trip_count", r"a\[0\] is", "n = 64"),
        ("reads_past_end", r"accesses a\[1\], outside the 4 bytes", "n = 1"),
        ("reads_before_start", r"accesses a\[-1\]", "n = 1"),
        ("new_store", r"stores to a\[0\], which the original leaves alone|accesses a\[0\]", "n = 1"),
        ("nan_lost", r"a\[0\] is 1.0, not nan", "n = 1"),
        ("zero_sign", r"is 0.0, not -0.0", ""),
        ("rounding", r"a\[\d\] is", ""),
        ("tie", r"(at|best) is", ""),
        ("zeros_tie", r"least is -?0.0, not -?0.0", ""),
        ("narrow", r"a\[\d\] is", ""),
        ("overflow", r"undefined behaviour \(\w+ overflow\)", ""),
        ("missed_exit", r"left at its end, not by a return|returned value is|accesses", "n = 8"),
        ("pointer_left_behind", r"p ends up -2 bytes", "n = 10"),
        ("store_hits_bound", r"out\[|s->length|of \*s", ""),
        ("errno_lost", r"errno is", ""),
        ("call_lost", r"0 calls to functions of other files", ""),
        ("scratch_too_small", r"outside the memory that it has allocated", "n = 1"),
        ("leak", r"does not free", "n = 9"),
        ("interchanged", r"t\[2\]\[0\] is", "m = 2"),
        ("hangs", r"runs too long", "n = 5"),
        ("invalid_c", r"does not compile", ""),
    ],
)
def test_a_seeded_fault_is_caught_and_shrunk(faults, function, message, smallest):
    failure = faults[function].failure
    assert failure, faults[function]
    assert re.search(message, failure.message)
    assert not smallest or smallest in failure.inputs[0].split(", ")


def test_right_code_passes_and_code_that_never_runs_does_not(faults):
    assert faults["right"].status == "verified"
    assert faults["right"].overlapping
    assert faults["right"].sanitized == faults["right"].cases
    assert faults["never_fast"].status == "not exercised"
    assert "only the original loop ran" in faults["never_fast"].reason
    assert re.fullmatch(r"[ab] = [ab] [-+] \d+ bytes", faults["overlap"].failure.inputs[1])


def test_a_planner_that_forgets_aliasing_is_caught(folder, monkeypatch, capsys):
    source = folder.write("f.c", "void f(float *a, float *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }")
    monkeypatch.setattr("polyvec.plan.guard._Overlaps.limits", lambda *_: ())
    assert main(["verify", str(source), "--cc", "gcc"]) == 1
    output, errors = capsys.readouterr()
    assert re.search(r"error: loop in f is wrong: .*\n    n = \d+\n    . = . [-+] \d+ bytes\n", output)
    assert "0 of 1 rewritten loop verified, 1 failed" in errors


def test_reassociation_excuses_rounding_but_not_a_lost_term(folder):
    backward = "/* for (int k = n; k > 0; k--) s += a[k - 1]; if (n > 0) i = n; */\n"
    text = backward + SUM + backward.replace("k > 0", "k > 1") + SUM.replace("sum", "lossy")
    text += backward.replace("s += a", "s += a[k - 1] > 1e38f ? 0 : a") + SUM.replace("sum", "finite")
    verdicts = _seeded(folder.write("f.c", text), Options(cc="gcc", reassociate=True))
    assert verdicts["finite"].failure.message.endswith("not inf")
    assert (verdicts["sum"].status, verdicts["sum"].tolerant) == ("verified", True)
    assert verdicts["lossy"].failure.message.startswith("s is")


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_loops_in_real_surroundings(folder, cc):
    flags = ["-std=gnu11", f'-DCANARY="{folder.write("canary", "")}"']
    folder.write("a b/f.c", (PROOF / "awkward.c").read_bytes().replace(b"\n", b"\r\n"))
    loops = _verdicts(folder, "a b/f.c", "--cc", compiler(cc), "--force", "--cases", "150", "--", *flags)
    assert _unverified(loops) == []
    assert len(loops) >= 13
    assert all(loop["sanitized"] for loop in loops)
    assert folder.names() == {"a b", "canary", "verdicts.json"}


@needs_x86
def test_intrinsics_with_aligned_loads_and_vector_variables(folder):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX2")
    assert (
        _unverified(_verdicts(folder, str(PROOF / "intrinsics.c"), "--force", "--cases", "150", "--", "-mavx2")) == []
    )


def test_a_nest_gets_no_credit_for_the_fast_path_of_its_inner_loop(folder):
    loops = "for (int i = 0; i < n; i++) for (int k = 0; k < n; k++) for (int j = 0; j < n; j++)"
    source = folder.write("f.c", f"void f(int n, float c[n][n], float a[n][n]) {{ {loops} c[i][j] += a[k][j]; }}")
    options = Options(cc="gcc", force=True)
    result = rewrite_file(source, options)
    extent = next(iter(result.planned.values())).loop.extent
    at = result.program.source.text.index("j = 0") + len("j = 0")
    edits = [(extent.start, extent.start, "{"), (at, at, " + (c[i][0] += a[k][0], 1)"), (extent.end, extent.end, "}")]
    outer = verify(replace(result, edits=edits), options, 30)[0]
    assert outer.verdict.reason.startswith("only the original loop ran")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_copy_between_turns_is_not_the_fast_path(folder, newline):
    """Here generated code gives every turn away at once."""
    text = "int f(const int *a, int n) {\nint i;\nfor (i = 0; i < n; i++)\nif (a[i] == 7) break;\nreturn i; }\n"
    options = Options(cc="gcc", force=True)
    result = rewrite_file(folder.write("f.c", text.replace("\n", newline)), options)
    assert result.output.count(b"if (a[i] == 7) break;") == 2
    edits = [(*edit[:2], edit[2].replace("pv_pause != 0", "0").replace("pv_pause == 0", "1")) for edit in result.edits]
    (checked,) = verify(replace(result, edits=edits), options, 30)
    assert checked.verdict.reason.startswith("only the original loop ran")


def test_openmp_target(folder):
    folder.write("f.c", "void f(float *a, float *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i] * b[i + 1]; }")
    assert _unverified(_verdicts(folder, "f.c", "--target", "openmp", "--force", "--cases", "150")) == []


def test_a_loop_with_no_valid_input_is_named_and_fails_only_when_strict(folder):
    folder.write("f.c", "int a[50];\nvoid f(int k) {\n    for (int i = 0; i < 60; i++) a[i] += k;\n}\n")
    done = folder.polyvec("verify", "f.c", "--force")
    assert done.returncode == 0
    assert re.match(rb"f.c:3:5: warning: loop in f not exercised: .* the original goes outside", done.stdout)
    assert b"0 of 1 rewritten loop verified, 1 not exercised" in done.stderr
    assert folder.polyvec("verify", "f.c", "--force", "--strict").returncode == 1


def test_wrong_calls_and_files_without_work(folder):
    folder.write("f.c", SUM)
    stale = folder.polyvec("verify", "f.c", "--json", "-", "--profile", str(folder.write("profile", "")))
    assert json.loads(stale.stdout) == {"loops": []}
    assert b"has no record of f.c" in stale.stderr
    assert folder.polyvec("verify", "missing.c").returncode == 1
    for words in (
        ["--target", "cuda"],
        ["--json", "f.c"],
        ["--profile", "profile", "--json", "profile"],
        ["--cases", "0"],
    ):
        assert folder.polyvec("verify", "f.c", *words).returncode == 2
