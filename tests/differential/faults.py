"""Puts one fault at a time into a copy of polyvec, and shows after how many loops the campaign finds it."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .tools import ROOT


class Patch(NamedTuple):
    file: str
    old: str
    new: str
    kind: str = "loops"

    def applied(self) -> str:
        text = (ROOT / "polyvec" / self.file).read_text()
        if text.count(self.old) != 1:
            raise LookupError(f"polyvec/{self.file} must have this once, for tests/differential/faults.py: {self.old}")
        return text.replace(self.old, self.new)


FAULTS = {
    "dependence-reversed": Patch(
        "polyhedral/dependences.py", "sink.offset - source.offset", "source.offset - sink.offset"
    ),
    "distance-doubled": Patch("polyhedral/dependences.py", "sink, distance, uniform)", "sink, 2 * distance, False)"),
    "restrict-assumed": Patch("polyhedral/aliasing.py", "x in region.restricted and ", ""),
    "group-too-wide": Patch("transform/schedule.py", "binding), widest, links)", "binding), 2 * widest, links)"),
    "lanes-behind-short": Patch("transform/schedule.py", "else 1 - width", "else 2 - width"),
    "lanes-ahead-short": Patch("transform/schedule.py", "else width - 1", "else width - 2"),
    "overlap-test-dropped": Patch("plan/guard.py", "[*loop.apart, *aparts]", "loop.apart"),
    "cell-test-dropped": Patch("plan/guard.py", "[*loop.apart, *aparts]", "aparts"),
    "overlap-window-short": Patch("plan/guard.py", "max(ends) + x.type.bytes", "max(ends)"),
    "overlap-count-long": Patch("plan/guard.py", "_number(speed)), _number(1))", "_number(speed)), _number(2))"),
    "in-place-any-speed": Patch("plan/guard.py", "0 <= y.stride <= x.stride", "0 <= y.stride"),
    "wrap-test-long": Patch(
        "transform/counting.py", "abs(step), U64)), const(1, U64))", "abs(step), U64)), const(2, U64))"
    ),
    "page-too-large": Patch("transform/cells.py", "PAGE = 4096", "PAGE = 8192"),
    "cell-read-early": Patch("transform/cells.py", "TRUE if _is_certain(proof) else FALSE", "TRUE"),
    "narrowed-too-far": Patch("transform/narrowing.py", "all(fits(node, type) for", "any(fits(node, type) for"),
    "load-unmasked": Patch("transform/unguarding.py", "implies(TRUE, any_of(*others))", "True"),
    "store-unmasked": Patch(
        "plan/vector/memory.py", "and stores[0].guard is TRUE and len(members)", "and len(members)"
    ),
    "interchange-unchecked": Patch("polyhedral/legality.py", '+ "<>"', '+ "=>"', "nests"),
    "lockstep-unchecked": Patch("polyhedral/legality.py", '"=" * depth + ">"', '"=" * depth + "<"', "nests"),
    "distribution-unchecked": Patch("transform/nests/distribution.py", 'else ["<"]', "else []", "nests"),
    "nest-extent-short": Patch("plan/nests/guard.py", "add(high, const(array.unit, U64))", "high", "nests"),
    "nest-rows-overlap": Patch("plan/nests/guard.py", 'compare("le", length, array.pitches[at - 1])', "TRUE", "nests"),
    "revec-stores-passed": Patch("plan/revec/ordering.py", "if self.hazards.meet(x, y):", "if False:", "intrinsics"),
    "revec-window-short": Patch("plan/revec/ordering.py", "if 0 in swapped else", "if False else", "intrinsics"),
}
# Small files, so that the search stops soon after the fault shows.
_KERNELS = {"loops": 20, "nests": 6, "intrinsics": 20}


def _campaign(kind: str, words: Sequence[str], *folders: str) -> str:
    """What it prints, with the first polyvec in these folders or in this checkout."""
    scope = ["--kind", kind, "--kernels", str(_KERNELS[kind]), "--cc", "gcc", "--isa", "avx2", "--target", "vector"]
    command = [sys.executable, "-P", "-m", "tests.differential", *scope, "--shrink", "0", *words]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([*folders, str(ROOT)])}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True).stdout


@cache
def _require_sound(kind: str, seed: str) -> None:
    if not re.search(r"; 0 failures", printed := _campaign(kind, ["--seed", seed])):
        raise RuntimeError(f"seed {seed} fails without a seeded fault too:\n{printed}")


def search(patch: Patch, most: int) -> tuple[int, str]:
    """How many loops were rewritten up to the end of the first file that fails, and how it fails, if one does."""
    with tempfile.TemporaryDirectory(prefix="polyvec-") as folder:
        shutil.copytree(ROOT / "polyvec", Path(folder, "polyvec"))
        Path(folder, "polyvec", patch.file).write_text(patch.applied())
        printed = _campaign(patch.kind, ["--seed", "0", "--loops", str(most), "--first-failure"], folder)
    right, failures = re.search(r"(?m)^(\d+) loops rewritten.* (\d+) failures", printed).groups()
    if failure := re.search(r"(?m)^FAILED seed (\d+).*\n([a-z]+(?: [a-z]+)*)", printed):
        _require_sound(patch.kind, failure[1])
    return int(right) + int(failures), failure[2] if failure else ""


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/seeded-faults", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=f"default: all of {', '.join(FAULTS)}")
    parser.add_argument("--loops", type=int, default=2000, help="give up after this many (default: %(default)s)")
    args = parser.parse_args()
    if unknown := set(args.faults) - FAULTS.keys():
        parser.error(f"no such fault: {', '.join(sorted(unknown))}")
    survivors = 0
    for name in args.faults or FAULTS:
        loops, failure = search(FAULTS[name], args.loops)
        print(f"{name:24} {failure or 'NOT FOUND':16} within {loops:4} loops", flush=True)
        survivors += not failure
    return min(survivors, 1)


if __name__ == "__main__":
    sys.exit(main())
