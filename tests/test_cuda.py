"""--target cuda without a GPU: the kernels run in an emulation, and nvcc's build falls back to the CPU."""

import os
import re
import signal
import sys
from functools import cache

import pytest

from tests.cuda import EMULATION, FLAGS, PROGRAMS, Program, needs_cxx, needs_nvcc
from tests.differential.tools import ROOT
from tests.kernels import INCLUDE, read, with_driver
from tests.support import needs_x86

pytestmark = needs_cxx
ARRAY = 1500 * 4  # Bytes, in sharing.c.
SWAPPING, CONVERGING, NEIGHBOURS, STRANGERS, EDGES = "01234"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    @cache
    def built(name):
        options, flags = ([], ["-fno-math-errno"]) if name == "decision" else (["--force"], [])
        return Program.built(tmp_path_factory.mktemp(name), (PROGRAMS / f"{name}.c").read_text(), options, flags)

    return built


@pytest.mark.parametrize("name", ["loops", "nests", "sharing"])
def test_kernels_give_the_same_bits(program, name):
    assert program(name).surprises() == []
    assert program(name).check().launches > 100


def test_floating_sums_need_permission(folder, tmp_path_factory):
    source, flags = with_driver(read("float_sums")), [INCLUDE, "-DEXACT_SUMS"]
    free = Program.built(tmp_path_factory.mktemp("sums"), source, ["--force", "--reassociate"], flags)
    assert free.check().launches
    assert "sum by CUB" in free.rewrite.text
    folder.write("in.c", "float f(int n, float *a) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }")
    assert "GPU (" not in folder.rewrite("in.c", "--target", "cuda", "--force").text
    assert b"__global__" not in folder.read("out.cu")


def test_only_what_is_used_is_copied(program):
    assert program("memory").check("part")[1:] == (1, 4000, 4000)


@pytest.mark.parametrize(("case", "arrays"), [(SWAPPING, 2), (CONVERGING, 1), (NEIGHBOURS, 1), (EDGES, 2)])
def test_arrays_cross_once(program, case, arrays):
    counts = program("sharing").check(case)
    assert counts.launches >= 3
    assert counts.uploaded <= arrays * ARRAY + 100
    assert counts.downloaded <= 2 * ARRAY + 100


def test_a_build_that_looks_at_the_arrays_between_steps(program):
    sharing = program("sharing")
    try:
        sharing.link('-DPEEK(x)=printf("%a\\n", x)')
        assert sharing.check(SWAPPING).uploaded > 5 * ARRAY
    finally:
        sharing.link()


@pytest.mark.parametrize("case", ["device", "managed", "mixed"])
def test_device_memory_is_used_in_place(program, case):
    """The program's own copies are two arrays in and one out. Its memory faults on the host."""
    counts, array = program("memory").check(case), 3 * 1024 * 4
    assert counts.uploaded <= (2 + (case == "mixed")) * array + 100
    assert counts.downloaded <= array + 100


@pytest.mark.parametrize("case", ["read-only", "threads"])
def test_nothing_else_is_stored(program, case):
    assert program("memory").check(case).launches


@pytest.mark.parametrize("name", ["loops", "nests", "sharing"])
@pytest.mark.parametrize("size", [0, 3000, 9000, 13000])
def test_with_too_little_device_memory_the_cpu_runs(program, name, size):
    assert program(name).check(memory=size).launches < program(name).check().launches or size > 9000


@pytest.mark.parametrize(("name", "case"), [("memory", "part"), ("sharing", NEIGHBOURS), ("sharing", EDGES)])
@pytest.mark.parametrize("sticky", [0, 1])
def test_any_call_may_fail(program, name, case, sticky):
    """The result is right, or the program says why it stops. It may stop only once a kernel has run."""
    built, stops = program(name), []
    expected, calls = built.expected(case), built.check(case).calls
    for failure in range(1, calls + 1):
        done = built.run(case, failure=failure, sticky=sticky)
        if done.returncode:
            assert done.returncode == -signal.SIGABRT
            assert re.fullmatch(rb"in\.c[:\d]*: CUDA failed after the program's data had changed: .*\n", done.stderr)
            stops.append(failure)
        else:
            assert done.stdout == expected, failure
    assert 8 < stops[0] < calls


def test_by_default_the_work_must_repay_the_transfers(program):
    decision = program("decision")
    assert decision.surprises() == []
    assert decision.check("once", "100").calls == 0
    assert decision.check("once", "4000000").launches == 0
    assert decision.check("stepped", "150000", "2").launches == 0
    counts = decision.check("stepped", "150000", "30")
    assert (counts.launches, counts.uploaded) == (30, 2 * 4 * 150000)
    decision.link(driver=False)
    assert decision.check("stepped", "150000", "30").calls == 0, "it does not repay starting CUDA"


@needs_nvcc
def test_nvcc_builds_it_and_without_a_device_the_cpu_runs(program):
    """Also: nothing is fused, and the instructions that the kernels are there for are used."""
    instructions = ""
    for name in ("loops", "nests"):
        folder = program(name).folder
        built = folder.require("nvcc", "-O3", "-Werror=all-warnings", "--keep", "host.o", "out.cu", "-lm", "-o", "real")
        assert built.stderr == b""
        assert folder.require("./real", env={"CUDA_VISIBLE_DEVICES": ""}).stdout == program(name).expected()
        instructions += folder.read("out.ptx").decode()
    assert not re.findall(r"\b(?:fma|mad)\S*\.f(?:32|64)|\b(?:add|sub|mul)\.f(?:32|64)|\.approx|\.ftz", instructions)
    for wanted in ("ld.global.v4", "st.global.v4", "vote.sync.all", "bar.sync", "ld.shared", "mul.rn.f32"):
        assert wanted in instructions


def test_the_same_input_gives_the_same_files(folder):
    folder.write("in.c", "void f(int n, float *a) { for (int i = 0; i < n; i++) a[i] *= 2; }")
    first, second = (folder.rewrite("in.c", "--target", "cuda", "--force", output=name).text for name in ("x.c", "y.c"))
    assert (first, folder.read("x.cu")) == (second, folder.read("y.cu"))
    assert b"__global__" in folder.read("x.cu")


def test_files_from_different_runs_do_not_link(program, folder):
    folder.write("in.c", (PROGRAMS / "memory.c").read_text().replace("b[i] + 1", "b[i] + 2"))
    folder.rewrite("in.c", "--target", "cuda", "--force", flags=FLAGS)
    memory = program("memory")
    folder.require("gcc", *FLAGS, "-c", "out.c")
    stale = folder.run(EMULATION / "nvcc", "out.o", memory.folder.path / "kernels.o", "-lm", env=memory.cache)
    assert b"undefined reference" in stale.stderr


@needs_x86
def test_the_gpu_script(folder, tmp_path_factory):
    """Checks the eleven renaming kernels in each form, in host and in device memory."""
    folder.write("bin/compute-sanitizer", '#!/bin/sh\necho "sanitizer $*"').chmod(0o755)
    env = {
        "PATH": os.pathsep.join([str(folder.path / "bin"), str(EMULATION), os.environ["PATH"]]),
        "POLYVEC": f"{sys.executable} -m polyvec",
        "EMULATED_CACHE": str(tmp_path_factory.getbasetemp()),
        "MARCH": "x86-64",
    }
    folder.require(ROOT / "benchmarks/cuda/run", "--generate", "made", env=env)
    output = folder.require("made/run", "--small", env={**env, "POLYVEC": "false"}).stdout.decode()
    assert re.search(r"(\d+) of \1 runs are exact", output)
    assert all(text in output for text in ("as fast as Chu's", "stencil", "--tool memcheck", "--tool racecheck"))
    assert len({folder.read(f"made/block_{way}.cu").count(b"call.scratch(") for way in ("optimal", "chu")}) == 2
