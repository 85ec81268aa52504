"""Differential testing: a program must print the same before and after polyvec.

`check_program` does that for one given program. scripts/differential does it for random code: `jobs` turns a seed into
a configuration, `generate` builds kernels of one of the `kinds`, `files` writes them as C, driver.c runs them on
awkward cases, `trial` compares the outputs, and `shrink` isolates a fault.
"""

from .compare import Rewrite, check_program
from .configuration import COMPILERS, ISAS, TARGETS, Configuration
from .tools import Failure

__all__ = ["COMPILERS", "ISAS", "TARGETS", "Configuration", "Failure", "Rewrite", "check_program"]
