"""What `polyvec explain` shows: in the terminal, as a patch and as a page."""

import json
import os
import re
import shutil
from html.parser import HTMLParser

import pytest

from tests.support import Folder, needs_x86

HOSTILE = '</style></svg><script>document.title="x"</script><img src=x onerror=alert(1)> &amp; {{ 7 * 7 }} caf\xe9'
SOURCE = f"""\
#include <stdio.h>
#define EACH(i, n) for (int i = 0; i < (n); i++)
float helper(float); /* {HOSTILE} */
void step(float *restrict p, float *restrict v, int n, int amp)
{{
    for (int i = 0; i < n; i++) {{
        p[i] = v[i] * 3 + 2;
        v[i] = p[i] * p[i + 1];
    }}
}}
void recur(float *a, int n)
{{
    for (int i = 1; i < n; i++)
        a[i] = a[i-1] * a[i-1] + 1;
}}
float sum(const float *a, int n) {{ float s = 0; EACH(i, n) s += a[i]; return s; }}
void call(float *a, int n) {{ for (int i = 0; i < n; i++) a[i] = helper(a[i]); }}
void load(int *a, int n) {{ for (int i = 0; i < n; i++) a[i] = getchar(); }}
void count(int *h, const int *x, int n, int lt) {{ for (int i = 0; i < n; i++) h[x[i]&lt]++; }}
"""


@pytest.fixture(autouse=True)
def _input(folder: Folder) -> None:
    folder.write("in.c", SOURCE)


def test_what_blocks_a_loop_and_what_would_help(folder: Folder) -> None:
    text = folder.polyvec("explain", "in.c", "--report", "report.json").stdout.decode()
    assert (
        "   14 |         a[i] = a[i-1] * a[i-1] + 1;\n"
        "      |         ^~~~   ^~~~~~\n"
        "in.c:14: note: 'a[i - 1]' reads what 'a[i]' wrote 1 iteration earlier: flow dependence at distance 1\n"
    ) in text
    loops = {loop["function"]: loop for loop in json.loads(folder.read("report.json"))["loops"]}
    blocker = loops["recur"]["blocked_by"]
    assert (blocker["source"]["text"], blocker["sink"]["text"], blocker["distance"]) == ("a[i]", "a[i - 1]", 1)
    assert loops["count"]["blocked_by"]["distance"] is None
    hints = {function: " ".join(loop["hints"]) for function, loop in loops.items()}
    assert hints["step"] == hints["recur"] == hints["load"] == ""
    assert hints["sum"].startswith("with `polyvec cc` and --reassociate it is rewritten")
    assert hints["call"].startswith("define helper in this file")
    assert all(f"hint: {hint}\n" in text for hint in hints.values() if hint)


@pytest.mark.parametrize(("used", "distance"), [("x[j]", None), ("x[i - 3]", 3)])
def test_a_nest_has_its_dependence_too(folder: Folder, used: str, distance: int | None) -> None:
    inner = f"for (int j = 0; j < n; j++) s += a[i][j] * {used};"
    body = f"for (int i = 3; i < n; i++) {{ float s = 0; {inner} x[i] = s; }}"
    folder.write("in.c", f"void f(int n, float a[][64], float *x) {{ {body} }}")
    text = folder.polyvec("explain", "in.c", "--report", "report.json").stdout.decode()
    blocker = json.loads(folder.read("report.json"))["loops"][0]["blocked_by"]
    assert (blocker["source"]["text"], blocker["sink"]["text"], blocker["distance"]) == ("x[i]", used, distance)
    assert "what 'x[i]' wrote" in text


@needs_x86
def test_an_instruction_set_is_named_only_if_it_helps(folder: Folder) -> None:
    folder.write(
        "in.c", "void f(long *restrict a, long *b, int n) { while (n--) if (b[n] > 0 && b[n] < 9) a[n] = b[n]; }"
    )
    (flag,) = re.findall(r"hint: with (-march=\S+) it is rewritten", folder.polyvec("explain", "in.c").stdout.decode())
    assert b"1 of 1 loop rewritten" in folder.polyvec("in.c", "--", flag).stderr


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_patch_gives_the_rewritten_file(folder: Folder, newline: str) -> None:
    name = "a folder/in put.c"
    folder.write(name, SOURCE[: SOURCE.index("\nvoid recur")].replace("\n", newline).encode("latin-1"))
    expected = folder.polyvec(name).stdout
    folder.write("rewrite.patch", folder.polyvec("explain", name, "--diff").stdout)
    folder.require("git", "apply", "rewrite.patch")
    assert folder.read(name) == expected


class Page(HTMLParser):
    """The text inside each tag and class."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.tags, self.links, self.identifiers, self.open, self.texts = set(), [], [], [], {}
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src", "xlink:href")]
        self.identifiers += [found["id"]] if "id" in found else []
        if tag != "meta":
            self.open.append([tag, *(f".{name}" for name in found.get("class", "").split())])

    def handle_endtag(self, tag):
        self.open.pop()

    def handle_data(self, data):
        for key in {key for keys in self.open for key in keys}:
            self.texts[key] = self.texts.get(key, "") + data


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_in_a_browser(folder: Folder) -> None:
    name = "<b>&amp;.c"
    folder.write(name, SOURCE.encode("latin-1"))
    done = folder.polyvec("explain", name, "--html", "page.html")
    assert done.stderr == f"polyvec: {name}: 1 of 6 loops rewritten\n".encode()
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    address = (folder.path / "page.html").as_uri()
    shown = folder.require("chromium", *flags.split(), f"--user-data-dir={folder.path / 'profile'}", address)
    page = Page(shown.stdout.decode())
    assert page.tags.isdisjoint(["script", "img", "b", "link"])
    assert page.texts["title"] == "polyvec explain"
    assert page.texts["h2"] == name
    assert len(set(page.identifiers)) == len(page.identifiers)
    assert page.links
    assert set(page.links) <= {f"#{identifier}" for identifier in page.identifiers}
    assert all(line in page.texts[".source"] for line in SOURCE.splitlines())
    assert page.texts[".verdict"].count("unchanged") == 5
    assert "p[i] = v[i] * 3 + 2;" in page.texts[".before"]
    assert "/* polyvec:" in page.texts[".after"]
    assert "a[i] = a[i-1]" in page.texts[".blamed"]
    assert "anti, distance 1" in page.texts[".cycle"]
    assert "SoVR of p[i + 1]" in page.texts[".renamed"]
    assert "h[x[i] & lt]" in page.texts["svg"]
    assert "original" in page.texts[".costs"]
    assert "lanes" in page.texts[".chosen"]


@pytest.mark.parametrize("arguments", ["--html in.c", "--html r --report r", "--diff --expand"])
def test_wrong_calls(folder: Folder, arguments: str) -> None:
    assert folder.polyvec("explain", "in.c", *arguments.split()).returncode == 2
    assert (folder.names(), folder.read("in.c")) == ({"in.c"}, SOURCE.encode())
