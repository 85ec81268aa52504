"""`polyvec cc` in place of the compiler: the same behaviour, other code."""

import json
import os
import pty
import shlex
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.differential.tools import ROOT
from tests.support import Folder, compiler

KERNEL = """\
#include "size.h"
void step(float *p, float *v, int n)
{
    for (int i = 0; i < n; i++) {
        p[i] = v[i] * FACTOR + 2;
        v[i] = p[i] * p[i + 1];
    }
}
"""
MAIN = """\
#include <stdio.h>
void step(float *, float *, int);
float p[101] = {[51] = 3}, v[100] = {[50] = 1};
int main(void) { step(p, v, 100); printf("%g %s\\n", v[50], __BASE_FILE__); }
"""


def needs(*tools: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(not all(map(shutil.which, tools)), reason=f"needs {' and '.join(tools)}")


@pytest.fixture(autouse=True)
def _project(folder: Folder, monkeypatch: pytest.MonkeyPatch) -> None:
    folder.write("src/kernel.c", KERNEL)
    folder.write("src/size.h", "#define FACTOR 3\n")
    folder.write("main.c", MAIN)
    folder.write("bin/polyvec", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m polyvec "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder.path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("POLYVEC_CACHE", str(folder.path / "cache"))
    monkeypatch.delenv("POLYVEC_OPTIONS", raising=False)


def is_vectorized(folder: Folder, name: str) -> bool:
    """No compiler here packs this loop by itself."""
    listing = folder.require("objdump", "--disassemble=step", name).stdout
    return b"mulps" in listing or b".4s" in listing


def wrapper(folder: Folder, script: str) -> str:
    """A compiler that runs some shell code first."""
    folder.write("bin/wrapped", f'#!/bin/sh\n{script}\nexec gcc "$@"\n').chmod(0o755)
    return "wrapped"


@pytest.mark.parametrize(
    ("cc", "flags", "dependencies"),
    [
        ("gcc", "-MD -o out/k.x.o", "out/k.x.d"),
        ("gcc", "-MMD -MP -MT target -MF out/deps", "out/deps"),
        ("gcc", "-Wp,-MMD,out/deps", "out/deps"),
        ("gcc", "--write-user-dependencies --output out/k.x.o", "out/k.x.d"),
        ("clang", "-MD", "kernel.d"),
        ("clang", "--serialize-diagnostics out/messages", "out/messages"),
    ],
)
def test_messages_and_dependencies_are_the_originals(folder: Folder, cc: str, flags: str, dependencies: str) -> None:
    noisy = KERNEL.replace("int i = 0; i < n", "unsigned i = 0, idle; i < n") + "int f(int x) { int y; return y; }\n"
    folder.write("src/kernel.c", noisy)
    (folder.path / "out").mkdir()
    command = [compiler(cc), "-O2", "-Wall", "-Wextra", "-c", "src/kernel.c", *flags.split()]
    expected = folder.require(*command).stderr, folder.read(dependencies)
    assert b"kernel.c:4" in expected[0]
    for _ in ("first", "from the cache"):
        (folder.path / dependencies).unlink()
        assert (folder.polyvec("cc", *command).stderr, folder.read(dependencies)) == expected
        assert is_vectorized(folder, "out/k.x.o" if "out/k.x.o" in command else "kernel.o")


@pytest.mark.parametrize("flags", ["-Werror -Wmissing-prototypes", "-Dvoid=?", "-include absent.h", "-o absent/k.o"])
def test_a_failure_is_the_compilers_own(folder: Folder, flags: str) -> None:
    command = ["gcc", "-c", "src/kernel.c", *flags.split()]
    plain, wrapped = folder.run(*command), folder.polyvec("cc", *command)
    assert plain.returncode
    assert (wrapped.returncode, wrapped.stdout, wrapped.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    assert "kernel.o" not in folder.names()


@pytest.mark.parametrize(
    "command",
    [
        "gcc --version",
        "gcc",
        "gcc -E src/kernel.c",
        "gcc -MM src/kernel.c",
        "gcc -S -o - -x c++ src/kernel.c",
        "g++ -S -o - src/kernel.c",
        "gcc -S -o - --coverage -fprofile-note=k.gcno -frandom-seed=1 src/kernel.c",
        "gcc -S -o - -x c -",
        "gcc -c start.s",
        "gcc -c absent.c",
    ],
)
def test_other_calls_pass_through(folder: Folder, command: str) -> None:
    folder.write("start.s", ".text\n")
    if not shutil.which(command.split()[0]):
        pytest.skip("the compiler is not installed")
    with folder.write("input", MAIN).open() as first, (folder.path / "input").open() as second:
        plain, wrapped = folder.run(*command.split(), stdin=first), folder.polyvec("cc", *command.split(), stdin=second)
    assert (wrapped.returncode, wrapped.stdout, wrapped.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    assert "cache" not in folder.names()


def test_the_compiler_inherits_no_trace_of_python(folder: Folder) -> None:
    script = ["sh", "-c", 'echo "${LC_CTYPE:-C}"; grep SigIgn /proc/self/status']
    bare = ["env", "-u", "LC_ALL", "-u", "LC_CTYPE", "-u", "LANG"]
    assert folder.run(*bare, "polyvec", "cc", *script).stdout == folder.run(*bare, *script).stdout


def test_debug_information_names_the_source(folder: Folder) -> None:
    assert not folder.polyvec("cc", "gcc", "-O2", "-g", "-fdebug-prefix-map=src=lib", "-c", "src/kernel.c").stderr
    assert is_vectorized(folder, "kernel.o")
    rows = [row.split() for row in folder.require("objdump", "--dwarf=decodedline", "kernel.o").stdout.splitlines()]
    lines = {int(row[1]) for row in rows if row[:1] == [b"kernel.c"] and row[1].isdigit()}
    assert {4, 5, 6} <= lines <= set(range(2, 9))
    assert b"lib/kernel.c" in folder.read("kernel.o")
    assert b"cache" not in folder.read("kernel.o").replace(os.fsencode(folder.path), b"")


@pytest.mark.parametrize("language", [[], ["-x", "c"]])
def test_several_sources_each_find_their_own_headers(folder: Folder, language: list[str]) -> None:
    folder.write("other dir/kernel.c", KERNEL.replace("step", "other"))
    folder.write("other dir/size.h", "#define FACTOR 5\n")
    folder.write("main.c", "void other(float *, float *, int);\n" + MAIN.replace("step(p", "other(p, v, 99); step(p"))
    folder.write("arguments", "-O2 -ffp-contract=off\n'other dir/kernel.c' @more")
    folder.write("more", 'src/ker"nel.c"')
    command = ["gcc", *language, "@arguments", "main.c", "-o", "program"]
    folder.require(*command)
    expected = folder.require("./program").stdout
    done = folder.polyvec("cc", "--verbose", *command)
    assert done.stderr.count(b"1 of 1 loop rewritten") == 2
    assert folder.require("./program").stdout == expected
    assert is_vectorized(folder, "program")


def test_several_sources_give_several_objects(folder: Folder) -> None:
    assert not folder.polyvec("cc", "gcc", "-O2", "-MMD", "-c", "main.c", "src/kernel.c").stderr
    assert folder.read("kernel.d") == b"kernel.o: src/kernel.c src/size.h\n"
    assert is_vectorized(folder, "kernel.o")
    for _ in ("first", "from the cache"):
        assert not folder.polyvec("cc", "gcc", "-O2", "main.o", "src/kernel.c").stderr
        assert is_vectorized(folder, "a.out")
        assert folder.require("./a.out").stdout == b"15 main.c\n"
    (folder.path / "main.o").write_bytes(b"")
    assert folder.polyvec("cc", "gcc", "-O2", "main.o", "src/kernel.c").stderr.count(b"ld returned 1") == 1


def test_assembly_on_standard_output_comes_once(folder: Folder) -> None:
    text = folder.polyvec("cc", "gcc", "-O2", "-S", "-o", "-", "src/kernel.c").stdout
    assert text.count(b"step:") == 1
    assert text != folder.require("gcc", "-O2", "-S", "-o", "-", "src/kernel.c").stdout


@pytest.mark.parametrize("flags", ["-c -Wa,-al", "-shared -Wl,--print-map"])
def test_listings_describe_the_outputs_that_stay(folder: Folder, flags: str) -> None:
    command = ["gcc", "-O2", *flags.split(), "src/kernel.c"]
    plain = folder.require(*command).stdout
    for _ in ("first", "from the cache"):
        listing = folder.polyvec("cc", *command).stdout
        assert listing.count(b"step") == plain.count(b"step") > 0
        assert "-c" not in command or listing.count(b"\n") > plain.count(b"\n")


def test_a_named_pipe_gets_the_output_once(folder: Folder) -> None:
    os.mkfifo(folder.path / "pipe")
    script = "cat pipe > got & polyvec cc gcc -O2 -S -o pipe src/kernel.c && wait"
    folder.require("timeout", "60", "sh", "-c", script)
    assert folder.read("got").count(b"step:") == 1


def test_a_header_that_changes_during_the_analysis_leaves_no_entry(folder: Folder) -> None:
    folder.write("src/kernel.c", '#include "loop.h"\n')
    header = folder.write("src/loop.h", KERNEL)
    folder.write("edited.h", KERNEL.replace("+ 2", "+ 7"))
    # The analysis starts with the second run of the preprocessor.
    cc = wrapper(folder, "if test -e seen; then test ! -e edited.h || mv edited.h src/loop.h; fi; touch seen")
    assert b"changed while polyvec read it" in folder.polyvec("cc", cc, "-O2", "-c", "src/kernel.c").stderr
    header.write_text(KERNEL)
    assert not folder.polyvec("cc", cc, "-O2", "-c", "src/kernel.c").stderr
    folder.require("gcc", "main.c", "kernel.o")
    assert folder.require("./a.out").stdout.startswith(b"15 ")


def test_a_terminal_gets_colours(folder: Folder) -> None:
    ours, theirs = pty.openpty()
    command = ["polyvec", "cc", "gcc", "-O2", "-Wmissing-prototypes", "-c", "src/kernel.c"]
    folder.require(*command, stderr=theirs, env={"TERM": "xterm"})
    assert b"\x1b[" in os.read(ours, 4096)
    assert b"\x1b[" not in folder.require(*command, env={"TERM": "xterm"}).stderr
    os.close(ours)
    os.close(theirs)


def test_the_cache_is_used_until_something_changes(folder: Folder) -> None:
    command = [wrapper(folder, 'echo "$*" >> calls'), "-O2", "-c", "src/kernel.c"]

    def is_analysed(*options: str, **settings: object) -> bool:
        folder.write("calls", "")
        assert not folder.polyvec("cc", *options, *command, **settings).stderr
        return b"-fsyntax-only" in folder.read("calls")

    assert is_analysed()
    assert not is_analysed("--log", "log")
    assert len(folder.read("calls").splitlines()) == 2  # The preprocessor, and the compiler.
    assert is_analysed("--reassociate")
    command.append("-fwrapv")
    assert is_analysed()
    folder.write("src/size.h", "#define FACTOR 4\n")
    assert is_analysed()
    wrapper(folder, 'echo  "$*" >> calls')
    assert is_analysed()
    shutil.copytree(ROOT / "polyvec", folder.path / "newer/polyvec")
    assert not is_analysed()
    with (folder.path / "newer/polyvec/pipeline.py").open("a") as file:
        file.write("# Changed.\n")
    assert is_analysed(env={"PYTHONPATH": str(folder.path / "newer")})


def test_parallel_calls_and_a_damaged_cache(folder: Folder) -> None:
    def build(number: int) -> bytes:
        assert not folder.polyvec("cc", "gcc", "-O2", "-c", "src/kernel.c", "-o", f"{number}.o").stderr
        return folder.read(f"{number}.o")

    with ThreadPoolExecutor() as pool:
        (made,) = set(pool.map(build, range(3)))
    assert is_vectorized(folder, "0.o")
    for pattern in ("cache/*/*/copy/*", "cache/*/*/[rm]*"):
        for path in folder.path.glob(pattern):
            path.write_bytes(path.read_bytes().replace(b"+ 2", b"+ 7"))
        assert build(0) == made


def test_entries_that_were_not_used_for_long_are_dropped(folder: Folder) -> None:
    for number in range(256):
        for name, age in ((f"{number:02x}" * 20, 40), (f"{number:02x}" + "0" * 37 + "1", 1), ("foreign", 40)):
            path = folder.write(f"cache/{number:02x}/{name}/result", "").parent
            os.utime(path, (time.time() - age * 86400,) * 2)
    folder.polyvec("cc", "gcc", "-c", "src/kernel.c")
    (copy,) = folder.path.glob("cache/*/*/copy")
    shard = copy.parent.parent
    assert {path.name for path in shard.iterdir()} == {copy.parent.name, shard.name + "0" * 37 + "1", "foreign"}


@pytest.mark.parametrize(
    ("script", "options", "cause"),
    [
        ('case "$*" in *copy/*) echo "error: no" >&2; exit 1;; esac', [], "does not build: error: no"),
        ('case "$*" in *-fsyntax-only*) printf "one\\ntwo" >&2; exit 1;; esac', [], "one two"),
        ('case "$*" in *-fsyntax-only*) kill -KILL $PPID; exit;; esac', [], "its analysis crashed"),
        ("", ["--profile", "absent"], "cannot read the profile"),
        ("test -e cache || touch cache", [], "Not a directory"),
    ],
)
def test_if_polyvec_fails_the_original_is_compiled(folder: Folder, script: str, options: list[str], cause: str) -> None:
    folder.require("gcc", "-O2", "-c", "src/kernel.c", "-o", "plain.o")
    done = folder.polyvec("cc", *options, wrapper(folder, script), "-O2", "-c", "src/kernel.c")
    (line,) = done.stderr.decode().splitlines()
    assert line.startswith("polyvec: warning: src/kernel.c is compiled as it is: ")
    assert cause in line
    assert (done.returncode, folder.read("kernel.o")) == (0, folder.read("plain.o"))


@pytest.mark.parametrize(
    ("arguments", "variable", "status"),
    [
        ("", "", 2),
        ("-O2 -c main.c", "", 2),
        ("--target cuda gcc", "", 2),
        ("gcc", "stray", 2),
        ("absent main.c", "", 1),
    ],
)
def test_wrong_calls(folder: Folder, arguments: str, variable: str, status: int) -> None:
    done = folder.polyvec("cc", *arguments.split(), env={"POLYVEC_OPTIONS": variable})
    assert done.returncode == status
    assert done.stderr.count(b": error: ") == 1


def test_the_log_serves_as_a_compilation_database(folder: Folder) -> None:
    folder.write("src/kernel.c", KERNEL.replace("FACTOR", "GIVEN"))
    environment = {"POLYVEC_OPTIONS": "--log 'the log' --verbose"}
    done = folder.polyvec("cc", "gcc", "-DGIVEN=3", "-c", "src/kernel.c", env=environment)
    assert done.stderr == b"polyvec: src/kernel.c: 1 of 1 loop rewritten\n"
    assert [loop["status"] for loop in json.loads(folder.read("the log"))["loops"]] == ["rewritten"]
    folder.write("the log", folder.read("the log").replace(b"-DGIVEN=3", b"-DSTALE") + folder.read("the log"))
    assert folder.polyvec("explain", "-p", "the log").stderr == done.stderr


@pytest.mark.parametrize("command", ["gcc --version", "gcc -c main.c", "--verbose gcc -O2 -c src/kernel.c"])
def test_the_quick_paths_load_no_large_library(folder: Folder, command: str) -> None:
    if "kernel" in command:
        folder.polyvec("cc", *command.split())
    imports = folder.polyvec("cc", *command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert b"polyvec.commands.invocation" in imports
    large = b"pycparser islpy networkx pulp rich jinja2 pygments pygraphviz importlib.metadata multiprocessing"
    assert set(large.split()).isdisjoint(imports)


BUILDS = {
    "make": (
        "Makefile",
        "CFLAGS = -O2\nprogram: main.o src/kernel.o\n\tmkdir b && $(CC) $^ -o b/$@\n",
        "make -j2 CC='polyvec cc gcc'",
    ),
    "cmake": (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nadd_executable(program main.c src/kernel.c)\n",
        "cmake -B b -DCMAKE_C_FLAGS=-O2 -DCMAKE_C_COMPILER_LAUNCHER='polyvec;cc' -DCMAKE_EXPORT_COMPILE_COMMANDS=1"
        " && cmake --build b",
    ),
    "meson": (
        "meson.build",
        "project('p', 'c')\nexecutable('program', 'main.c', 'src/kernel.c')\n",
        "CC='polyvec cc --reassociate gcc' meson setup -Doptimization=2 b && ninja -C b",
    ),
    "autoconf": (
        "configure.ac",
        "AC_INIT([p], [1])\nAC_PROG_CC\nAC_SUBST([FLAGS], [$CFLAGS])\nAC_CONFIG_FILES([build])\nAC_OUTPUT\n",
        "echo 'mkdir b; @CC@ @FLAGS@ main.c src/kernel.c -o b/program' > build.in && autoconf"
        " && ./configure CC='polyvec cc gcc' && sh build",
    ),
}


@pytest.mark.parametrize("tool", [pytest.param(tool, marks=needs(tool)) for tool in BUILDS])
def test_build_systems(folder: Folder, tool: str) -> None:
    name, text, script = BUILDS[tool]
    folder.write(name, text)
    assert b"polyvec: " not in folder.require("sh", "-c", script).stderr
    assert folder.require("b/program").stdout.startswith(b"15 ")
    assert is_vectorized(folder, "b/program")
    if tool in ("cmake", "meson"):
        assert b"1 of 1 loop rewritten" in folder.polyvec("explain", "-p", "b", "src/kernel.c").stderr


@needs("ccache")
def test_ccache_keeps_the_rewritten_object(folder: Folder) -> None:
    environment = {
        "CCACHE_DIR": str(folder.path / "ccache"),
        "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",
    }
    for _ in ("first", "from both caches"):
        done = folder.polyvec("cc", "ccache", "gcc", "-O2", "-MMD", "-c", "src/kernel.c", env=environment)
        assert (done.stderr, folder.read("kernel.d")) == (b"", b"kernel.o: src/kernel.c src/size.h\n")
        assert is_vectorized(folder, "kernel.o")
    counts = dict(map(bytes.split, folder.require("ccache", "--print-stats", env=environment).stdout.splitlines()))
    assert (counts[b"cache_miss"], counts[b"direct_cache_hit"]) == (b"2", b"1")
    folder.require("ccache", "gcc", "-O2", "-MMD", "-c", "src/kernel.c", env=environment)
    assert not is_vectorized(folder, "kernel.o")


@needs("distcc", "distccd")
def test_distcc_compiles_the_rewritten_file_remotely(folder: Folder) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --port {port} --jobs 1 --log-stderr"
    server = subprocess.Popen(
        ["distccd", *options.split(), "--log-level", "info"],
        stderr=subprocess.PIPE,
        env={"PATH": "/usr/bin:/bin"},
        start_new_session=True,
    )
    try:
        next(line for line in server.stderr if b"daemon started" in line)
        environment = {"DISTCC_HOSTS": f"127.0.0.1:{port}", "DISTCC_FALLBACK": "0", "DISTCC_DIR": str(folder.path)}
        done = folder.polyvec("cc", "distcc", "gcc", "-O2", "-c", "src/kernel.c", env=environment)
        assert (done.returncode, done.stderr) == (0, b"")
        assert is_vectorized(folder, "kernel.o")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, 15)
        log = server.communicate()[1]
    assert log.count(b"COMPILE_OK") == 2
