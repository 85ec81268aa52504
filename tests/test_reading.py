"""The short cuts that keep polyvec quick on real code must not change what it concludes."""

from tests.support import statuses

HELPERS = """
#include <stdio.h>
int a[300], b[300], seen;
static void note(int x) { NOTES }
static int clamp(int x) { if (x == 77) note(x); return x > 100 ? 100 : x; }
void first(int n) { for (int i = 0; i < n; i++) b[i] = clamp(a[i]); }
void second(int n) { for (int i = 0; i < n; i++) b[i] += clamp(a[i] + 1); }
void always(int n) { for (int i = 0; i < n; i++) note(a[i] == 5); }
int main(void) {
    int i = 0;
next: a[i] = i * 7 % 120;
    if (++i < 300) goto next;
    first(300), second(299), always(100);
last: printf("%d %d\\n", b[--i], seen);
    if (i) goto last;
}
"""

INNER = """
#include <stdio.h>
unsigned a[200];
#define STEP x = x * 3 + j
void sixteen(int n) { for (int i = 0; i < n; i++) { unsigned x = a[i]; for (int j = 0; j < 16; j++) STEP; a[i] = x; } }
void breaks(int n) {
    for (int i = 0; i < n; i++)
    { unsigned x = a[i]; for (int j = 0; j < 99; j++) { if (j == 3) break; STEP; } a[i] = x; }
}
void skips(int n) {
    for (int i = 0; i < n; i++)
    { unsigned x = a[i]; for (int j = 0; j < 99; j++) { if (j == 3) j = 97; STEP; } a[i] = x; }
}
int main(void) {
    a[7] = 1, a[150] = 9;
    sixteen(200), breaks(199), skips(198);
    printf("%u %u %u %u\\n", a[0], a[7], a[150], a[199]);
}
"""


def test_a_large_opaque_helper_counts_as_one_call(folder):
    notes = " ".join(f'if (x % {k} == 1) {{ seen += {k}; puts("{k}"); }}' for k in range(2, 200))
    folder.write("in.c", HELPERS.replace("NOTES", notes))
    rewrite = folder.check("in.c", "--force")
    assert statuses(rewrite) == {"first": "rewritten", "second": "rewritten", "always": "unchanged"}
    assert "puts" in rewrite.loops[2]["reason"]


def test_inner_loops_are_written_out_however_they_end_early(folder):
    folder.write("in.c", INNER)
    outer = folder.check("in.c", "--force").loops[::2]
    assert [loop["status"] for loop in outer] == ["rewritten"] * 3
    assert not any("along" in loop["plan"] for loop in outer)
