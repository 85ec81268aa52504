"""Random loop nests.

A family builds a `tree` of loops with a `Nest`, which varies the spelling and now and then spoils the shape. `render`
writes the tree as C. `calls` writes it again as a dry run, from which shapes.c learns the size of each array and
whether the nest is defined for the sizes that it drew. To add a family, decorate a function with `@nest_family()` in a
module imported here.
"""

from . import algebra, freeform, grids, irregular

__all__ = ["algebra", "freeform", "grids", "irregular"]
