import sys
import tempfile
import traceback
from pathlib import Path

from .oracles import check_any_bytes, check_marks, check_program

first, count, cc = int(sys.argv[1]), int(sys.argv[2]), [*sys.argv[3:], "gcc"][0]
soups = loops = failures = 0
with tempfile.TemporaryDirectory(prefix="polyvec") as folder:
    for seed in range(first, first + count):
        try:
            for other in range(200 * seed, 200 * (seed + 1)):
                check_any_bytes(other)
            soups += sum(check_marks(other, cc) for other in range(5 * seed, 5 * (seed + 1)))
            loops += check_program(seed, cc, Path(folder))
        except Exception as error:
            failures += 1
            print(f"seed {seed}:", *traceback.format_exception(error, limit=-2), sep="\n")
print(f"{200 * count} soups read, {soups} preprocessed; {count} programs, {loops} loops rewritten; {failures} failures")
sys.exit(failures > 0)
