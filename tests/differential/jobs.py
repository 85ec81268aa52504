"""From a seed to a job: what kind of kernels, and how they are rewritten and built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from random import Random

from . import intrinsics
from .configuration import Configuration
from .kinds import KINDS
from .registry import FAMILIES

# How often each comes, unless the scope names some. Emulations are slow.
COMPILERS = {"gcc": 4, "clang": 3, "gcc16": 1.5, "icx": 1}
ISAS = {"sse2": 2.5, "sse4": 1, "avx2": 4, "avx512": 1.1, "neon": 2.4}  # NEON comes with GCC only.
TARGETS = {"vector": 7.5, "openmp": 2, "cuda": 1.3}  # So does CUDA.
LEVELS = {"-O0": 3, "-O1": 2, "-O2": 4, "-O3": 1}
# What changes the meaning of C, and its probability.
FLAGS = {"-fno-math-errno": 0.15, "-fno-strict-aliasing": 0.08, "-fwrapv": 0.06, "-funsigned-char": 0.06}


@dataclass(frozen=True)
class Job:
    seed: int
    config: Configuration
    families: Sequence[str]  # Of one kind.
    count: int
    large: bool = False


def families_of(kind: str) -> list[str]:
    return [name for name, family in FAMILIES.items() if family.kind == kind]


def _draw(rng: Random, weights: Mapping):
    return rng.choices(list(weights), list(weights.values()))[0]


def _suits(kind: str, base: Configuration) -> bool:
    return kind != "intrinsics" or (base.isa in ("avx2", "avx512") and base.target == "vector")


def _options(rng: Random, kind: str, base: Configuration) -> list[str]:
    options = ["--force"] * (rng.random() < (0.93 if kind == "intrinsics" else 0.85) or base.target == "cuda")
    few_plans = kind == "loops" and base.target == "openmp"  # The next would be the original.
    if options and not few_plans and rng.random() < 0.4:
        options += ["--candidate", str(rng.choice((2, 3) if kind == "intrinsics" else (1, 2, 3, 4, 6, 9)))]
    if kind == "loops":
        options += ["--renaming", rng.choice(("calland", "chu"))] * (rng.random() < 0.25)
        options += ["--branches", rng.choice(("masked", "boscc", "wccv"))] * (rng.random() < 0.5)
        options += ["--cuda-single-block"] * (base.target == "cuda" and rng.random() < 0.25)
        options += ["--instrument"] * (base.target == "vector" and rng.random() < 0.01)
    options += ["--parallel"] * (kind == "nests" and rng.random() < 0.25)
    return options + ["--reassociate"] * (kind != "intrinsics" and rng.random() < 0.1)


@dataclass(frozen=True)
class Scope:
    """What a campaign draws from. An empty sequence stands for everything."""

    kinds: Sequence[str] = ()
    families: Sequence[str] = ()
    compilers: Sequence[str] = ()
    isas: Sequence[str] = ()
    targets: Sequence[str] = ()
    parallel: bool = False
    count: int | None = None
    large: bool = False

    def bases(self) -> dict[Configuration, float]:
        """With their weights. Some may not run here."""
        options = ("--parallel",) * self.parallel
        every = product(self.compilers or COMPILERS, self.isas or ISAS, self.targets or TARGETS)
        return {
            Configuration(cc, isa, target=target, options=options): COMPILERS.get(cc, 1) * ISAS[isa] * TARGETS[target]
            for cc, isa, target in every
        }

    def _families(self, kind: str) -> list[str]:
        return [name for name in families_of(kind) if name in (self.families or FAMILIES)]

    def _usable(self, kind: str) -> dict[Configuration, float]:
        return {base: weight for base, weight in self.bases().items() if _suits(kind, base) and not base.unavailable()}

    def shares(self) -> dict[str, float]:
        """Of the kinds that can run here."""
        return {kind: KINDS[kind].share for kind in self.kinds or KINDS if self._families(kind) and self._usable(kind)}

    def job(self, seed: int) -> Job:
        rng = Random(f"job {seed}")
        kind = _draw(rng, self.shares())
        base, families = _draw(rng, self._usable(kind)), self._families(kind)
        options = _options(rng, kind, base)
        flags = [flag for flag, chance in FLAGS.items() if rng.random() < chance]
        flags += intrinsics.FLAGS * (kind == "intrinsics")
        if needed := FAMILIES[rng.choice(families)].needs * bool(self.families):
            (options if needed.startswith("--") else flags).append(needed)
        config = replace(base, level=_draw(rng, LEVELS), options=(*base.options, *options), extra=tuple(flags))
        if config.unavailable():
            config = replace(config, options=tuple(word for word in config.options if word != "--parallel"))
        if rng.random() < 0.2 and not replace(config, sanitize=True).unavailable():
            config = replace(config, sanitize=True)
        slow = self.large or config.target == "cuda" or (kind == "nests" and config.sanitize)
        count = self.count or KINDS[kind].per_file // (4 if slow else 1)
        return Job(seed, config, families, count, self.large)
