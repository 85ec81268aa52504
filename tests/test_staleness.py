"""Built with other settings than it was rewritten with, the output is right or says to run polyvec again."""

import pytest

from tests.differential import TARGETS, Configuration
from tests.kernels import INCLUDE, read, with_driver
from tests.support import Folder, assert_all_rewritten, compiler

CHANGES = [
    "-DGAIN=0.1",
    "-DDISTANCE=-1",
    "-DSTEP=2",
    "-DREAL=double",
    "-DCOUNTER=short",
    "-DPIXEL=int8_t",
    "-DLEVEL=9",
    "-DPADDED",
    "-DSWAPPED",
    "-DWIDE_ROWS",
    "-DOTHER_HELPER",
    "-DOTHER_MACRO",
    "-DEXTRA_STATEMENT",
    "-DMAY_ALIAS",
    "-DOTHER_HEADER",
    "-funsigned-char",
]


def _assert_right_or_stopped(folder: Folder, flags: list[str], cc: str = "gcc") -> None:
    built = folder.run(compiler(cc), "-O2", *Configuration(cc).base_flags, *flags, "out.c", "-o", "stale", "-lm")
    if built.returncode:
        assert "run polyvec again" in built.stderr.decode(), flags
    else:
        expected = folder.output_of("in.c", [*flags, "-O0"], cc)
        assert folder.require("./stale").stdout.splitlines() == expected.splitlines(), flags


@pytest.fixture(scope="module", params=TARGETS)
def rewritten(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Folder:
    folder = Folder(tmp_path_factory.mktemp("stale"))
    folder.write("in.c", with_driver(read("configurable")))
    assert_all_rewritten(folder.check("in.c", "--force", "--target", request.param, flags=[INCLUDE]))
    return folder


@pytest.mark.parametrize("change", CHANGES)
def test_other_definitions(rewritten: Folder, change: str) -> None:
    _assert_right_or_stopped(rewritten, [INCLUDE, change])


@pytest.mark.parametrize("cc", ["gcc16", "clang", "icx"])
def test_another_compiler(rewritten: Folder, cc: str) -> None:
    _assert_right_or_stopped(rewritten, [INCLUDE], cc)


@pytest.mark.parametrize(
    ("planned", "built"), [("avx512", "avx2"), ("avx2", "sse2"), ("sse2", "avx2"), ("neon", "sse2")]
)
def test_another_processor(folder: Folder, planned: str, built: str) -> None:
    before, after = Configuration(isa=planned), Configuration(isa=built)
    if reason := after.unavailable() or (None if before.compiler else before.unavailable()):
        pytest.skip(reason)
    folder.write("in.c", with_driver(read("narrow")))
    assert_all_rewritten(folder.rewrite("in.c", "--force", "--cc", before.compiler, flags=[INCLUDE, *before.flags]))
    _assert_right_or_stopped(folder, [INCLUDE, *after.flags])


def test_errno_is_kept_when_the_build_wants_it_after_all(folder: Folder) -> None:
    folder.write("in.c", with_driver(read("libm")))
    loops = folder.rewrite("in.c", "--force", flags=[INCLUDE, "-fno-math-errno"]).loops
    assert {loop["function"]: loop["status"] for loop in loops}["roots_set_errno"] == "rewritten"
    _assert_right_or_stopped(folder, [INCLUDE])
