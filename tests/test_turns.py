"""Where generated code and the original take turns, a copy of the loop runs between them if that is the same."""

import pytest

from tests.support import Folder

PROGRAM = """\
#include <stdio.h>
#define NEXT __COUNTER__
static int data[3000], notes;
static void note(int x) { notes = notes * 3 % 1000 + x; printf("%d ", notes); }
static int scan(const int *a, int n)
{
    int i;
    for (i = 0; i < n; i++) {
        if (a[i] < 0) break;
        if (a[i] == 7) { RARE }
    }
    return i;
}
int main(void)
{
    for (int k = 1; k < 3000; k = k * 2 + 1) data[k] = 7;
    data[2900] = -1;
    for (int n = 0; n < 3000; n = n * 3 / 2 + 1) printf("%d\\n", scan(data, n));
    printf("%d %d\\n", NEXT, __LINE__);
    return 0;
}
"""


@pytest.mark.parametrize(
    ("rare", "copied"),
    [
        ("note(__LINE__);", True),
        ("static int seen; note(++seen);", False),
        ("note(1); if (notes & 1) goto skip; note(2); skip:;", False),
        ("note(1);\n#ifdef OTHER\nnote(2);\n#endif\n", False),
        ("note(NEXT);", False),
    ],
)
def test_only_a_loop_with_nothing_unique_is_copied(folder: Folder, rare: str, copied: bool) -> None:
    folder.write("scan.c", PROGRAM.replace("RARE", rare))
    rewrite = folder.check("scan.c", "--force")
    assert rewrite.loops[0]["status"] == "rewritten" or "NEXT" in rare
    assert rewrite.text.count("if (a[i] < 0) break;") == 1 + copied
    assert not copied or "; i < n; i++) {" in rewrite.text
