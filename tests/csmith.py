"""Rewrites programs from csmith with --force, and compares their checksums with the originals' at -O0.

csmith's own loops are short and seldom walk an array. So for three seeds in four it writes a function with no loop,
which becomes the body of one: most variables turn into arrays with random contents. Its arithmetic is defined for any
values.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from polyvec import Options
from polyvec.commands.rewrite import rewrite_file
from polyvec.ir.source import INTERNAL_ERROR
from tests.differential import TARGETS, Configuration, Failure

HEADERS = Path("/usr/include/csmith")
LENGTH = 203

_COMMON = "--concise --no-argc --no-volatiles --no-volatile-pointers --no-hash-value-printf --no-packed-struct"
_WHOLE = "--max-funcs 2 --max-block-depth 2 --max-expr-complexity 4 --max-array-dim 2 --max-array-len-per-dim 24"
_WHOLE += " --no-bitfields --no-unions"
_BODY = "--max-funcs 1 --no-arrays --no-pointers --no-structs --no-unions --no-jumps --max-block-depth 2"
# Each kind of statement takes the percentages between the next lower number and its own.
_WHOLE_MIX = {"ifelse": 10, "for": 30, "continue": 32, "break": 35, "goto": 37, "arrayop": 65, "return": 0}
_BODY_MIX = {"ifelse": 25, "for": 0, "continue": 0, "break": 0, "goto": 0, "arrayop": 0, "return": 0}
_FILL = """
static uint64_t drawn(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    uint64_t bits = state ^ state >> 29, power = (uint64_t)1 << ((8 << (bits >> 8 & 3)) - 1);
    return (uint64_t[]){bits, bits >> 8, bits >> 61, 0, -(bits >> 62), power, power - 1, -power}[state >> 61];
}
"""


def is_installed() -> bool:
    return bool(shutil.which("csmith")) and HEADERS.is_dir()


def _csmith(seed: int, options: str, mix: dict[str, int], folder: Path) -> str:
    shares = ",".join(f"statement_{kind}_prob={share}" for kind, share in {"assign": 100, "block": 0, **mix}.items())
    (folder / "odds").write_text(f"[statement_prob,{shares}]\n")
    command = ["csmith", "--seed", str(seed), "--probability-configuration", "odds", *f"{_COMMON} {options}".split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True, timeout=60).stdout


def _as_loop(text: str, random: Random) -> str:
    head, body, main = re.fullmatch(r"(?s)(.*func_1\(void\)\n)(\{.*\})\s*(int main.*)", text).groups()
    arrays = [name for name in re.findall(r"static \w+ (g_\d+) =", head) if random.random() < 0.9]
    for name in arrays:
        head = re.sub(rf"\b{name} = .*", f"{name}[{LENGTH + 9}];", head)
        shifts = random.choice([[0]] * 6 + [[0, 1], [0, 9]])  # Some carry dependences.
        body = re.sub(rf"\b{name}\b", lambda use: f"{use[0]}[lane + {random.choice(shifts)}]", body)  # noqa: B023
        each = f"for (volatile int k = 0; k < {LENGTH + 9}; k++)"
        main = main.replace("func_1();", f"{each} {name}[k] = drawn();\nfunc_1();")
        main = main.replace(f"transparent_crc({name},", f"{each} transparent_crc({name}[k],")
    body = re.sub(r"return (.*);", r"{ result[lane] = \1; continue; }", body)
    main = main.replace(
        "func_1();", f'func_1();\nfor (int k = 0; k < {LENGTH}; k++) transparent_crc(result[k], "", 0);'
    )
    head = head.replace("static long __undefined;", f"static int64_t result[{LENGTH}];")
    return f"{head}{{\nfor (int lane = 0; lane < {LENGTH}; lane++)\n{body}\nreturn 0;\n}}\n{_FILL}\n{main}"


def program(seed: int, folder: Path) -> str:
    random = Random(seed)
    if seed % 4 == 0:
        return _csmith(seed, _WHOLE + " --no-pointers" * random.randint(0, 1), _WHOLE_MIX, folder)
    sizes = f" --max-expr-complexity {random.randint(2, 6)} --max-block-size {random.randint(2, 4)}"
    return _as_loop(_csmith(seed, _BODY + sizes + " --no-math64" * random.randint(0, 1), _BODY_MIX, folder), random)


def _checksum(source: Path, config: Configuration, *flags: str, seconds: int) -> bytes:
    built = source.with_suffix("")
    done = subprocess.run([config.compiler, *config.flags, *flags, "-w", source, "-o", built], capture_output=True)
    if done.returncode:
        raise Failure("does not compile", done.stderr.decode(errors="replace")[:2000])
    done = subprocess.run([built], capture_output=True, timeout=seconds)
    return done.stdout if done.returncode == 0 else b"status %d" % done.returncode


def check(seed: int, config: Configuration, folder: Path) -> Counter[str]:
    """Counts programs and loops. Raises Failure, and then leaves in.c and out.c in the folder."""
    original, rewritten = folder / "in.c", folder / "out.c"
    # csmith.h undefines the macros that its safe-math helpers are written with, and polyvec then refuses those.
    command = [config.compiler, f"-I{HEADERS}", "-w", "-E", "-P", "-x", "c", "-", "-o", original]
    subprocess.run(command, input=program(seed, folder), text=True, check=True)
    try:
        expected = _checksum(original, config, "-O0", seconds=2)
    except subprocess.TimeoutExpired:
        return Counter(["endless programs"])
    result = rewrite_file(original, Options(config.flags, config.compiler, config.target, force=True))
    rewritten.write_bytes(result.output)
    for loop in result.loops:
        if INTERNAL_ERROR in loop.reason:
            raise Failure("internal error", f"{loop.position}: {loop.reason}")
    if result.planned and (got := _checksum(rewritten, config, seconds=60)) != expected:
        raise Failure("wrong result", f"{got!r} instead of {expected!r}")
    own = [loop for loop in result.loops if loop.function.startswith("func_")]
    return Counter({"programs": 1, "loops": len(own), "rewritten loops": sum(loop.rewritten for loop in own)})


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/csmith", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("--keep", type=Path, default=Path("csmith-faults"), help="the folder for programs that fail")
    given, totals = parser.parse_args(), Counter()
    if not is_installed():
        parser.error("Debian's csmith and libcsmith-dev are not installed")
    every = (Configuration(cc, isa, target=t) for cc in ("gcc", "clang") for isa in ("sse2", "avx2") for t in TARGETS)
    configs = [config for config in every if not config.unavailable()] or [Configuration()]
    for seed in range(given.first, given.first + given.count):
        config = Random(f"configuration {seed}").choice(configs)
        with tempfile.TemporaryDirectory(prefix="polyvec") as folder:
            try:
                totals += check(seed, config, Path(folder))
            except (Failure, subprocess.TimeoutExpired) as failure:
                totals["failures"] += 1
                kept = shutil.copytree(folder, given.keep / str(seed), dirs_exist_ok=True)
                print(f"{kept}: {config}: {failure}", flush=True)
    print(", ".join(f"{totals[key]} {key}" for key in dict.fromkeys([*totals, "failures"])))
    return int(totals["failures"] > 0)


if __name__ == "__main__":
    sys.exit(main())
