"""`polyvec bench` chooses inputs, reports and judges. No test depends on how fast anything is."""

import json
import re
from html import unescape

import pytest

from polyvec.commands import assembly
from polyvec.commands.main import main
from tests.support import Folder, compiler

SOURCE = """\
struct image { int width; float gain; };
float table[300];
void scale(float *a, const float *b, struct image *s) { for (int i = 0; i < s->width; i++) a[i] = b[i] * s->gain; }
void bounded(int n) { for (int i = 0; i < n; i++) table[i] += 1; /* <script> */ }
void fixed(float k) { for (int i = 0; i < 300; i++) table[i] *= k; }
void invalid(float k) { for (int i = 0; i < 400; i++) table[i] *= k; }
"""
QUICK = ("--force", "--rounds", "2", "--round-ms", "0.05")


def _sizes(record: dict) -> dict:
    return {loop["function"]: [point["sizes"] for point in loop["inputs"]] for loop in record["loops"]}


def test_table_record_and_page(folder: Folder):
    folder.write("<b>.c", SOURCE)
    outputs = ("--json", "times.json", "--html", "page.html")
    done = folder.polyvec("bench", "<b>.c", *QUICK, "--compilers", "gcc", "--fail-below", "0.001", *outputs)
    assert done.returncode == 0, done.stderr
    record = json.loads(folder.read("times.json"))
    assert _sizes(record) == {
        "scale": [{"s->width": 100}, {"s->width": 32000}],
        "bounded": [{"n": 100}, {"n": 256}],
        "fixed": [{}],
        "invalid": [],
    }
    large = record["loops"][0]["inputs"][1]
    (timing,) = large["timings"]
    assert (large["iterations"], timing["compiler"], timing["against"]) == (32000, "gcc", timing["speedup"])
    assert large["fast_share"] > 0.99
    assert re.search(rf"scale:3 +s->width=32000 +32000 +100% +gcc .* {timing['speedup']:.2f}x", done.stdout.decode())
    assert b"<b>.c:6:25: note: not timed: " in done.stderr
    assert b"3 of 4 rewritten loops timed" in done.stderr

    page = folder.read("page.html").decode()
    assert "<script>" not in page and "<b>" not in page
    assert "s->width=32000" in unescape(page)
    assert f"{timing['speedup']:.2f} times as fast" in page
    assert len(re.findall(r'<rect class="(?:faster|slower)"', page)) == 1 + 3 + 5  # The mean, the loops, their inputs.


def test_chosen_sizes_and_a_rival_that_is_not_beaten(folder: Folder):
    folder.write("f.c", SOURCE)
    options = ("--compilers", compiler("clang"), "--size=n=50", "--size=n=500", "--size", "77", "--fail-below", "1e6")
    done = folder.polyvec("bench", "f.c", *QUICK, *options, "--json", "-")
    record = json.loads(done.stdout)
    assert _sizes(record) == {"scale": [{"s->width": 77}], "bounded": [{"n": 50}], "fixed": [{}], "invalid": []}
    assert list(record["means"]) == ["gcc", "clang"]
    assert b"at n=500 size=77, the original" in done.stderr
    assert done.returncode == 1
    assert done.stderr.count(b"which is below 1e+06") == 3


def test_a_named_rival_that_builds_nothing_is_not_beaten(folder: Folder):
    folder.write("f.c", SOURCE[: SOURCE.index("void bounded")])
    rival = folder.write("rival", '#!/bin/sh\necho "error: no licence" >&2; exit 1\n')
    rival.chmod(0o755)
    done = folder.polyvec("bench", "f.c", *QUICK, "--compilers", str(rival), "--fail-below", "0.001")
    assert done.returncode == 1
    assert b"loop in scale cannot be compared with rival" in done.stderr


def test_a_wrong_result_is_not_timed_and_an_unknown_name_is_an_error(folder: Folder, monkeypatch, capsys):
    source = folder.write("f.c", "void f(float *a, int n) { for (int i = 0; i < n; i++) a[i] *= 1.5f; }\n")
    real = assembly.splicing
    monkeypatch.setattr(assembly, "splicing", lambda *a: [(x, y, t.replace("1.5f", "2.5f")) for x, y, t in real(*a)])
    assert main(["bench", str(source), *QUICK, "--cc", "gcc", "--compilers", "", "--size", "m=9"]) == 1
    output, errors = capsys.readouterr()
    assert output == ""
    assert "loop in f is wrong: a[0] is" in errors
    assert "no timed loop has the input 'm'; there are n" in errors


@pytest.mark.parametrize(
    "words", ["--size n=x", "--size n=", "--fail-below 0", "--compilers nothing", "--target cuda", "--html f.c"]
)
def test_wrong_calls(folder: Folder, words: str):
    folder.write("f.c", SOURCE)
    assert folder.polyvec("bench", "f.c", *words.split()).returncode == 2
