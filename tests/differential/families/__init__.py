"""Families of statements. To add one, decorate a function with `@family()` in a module imported here."""

from . import addressing, control, cycles, dialect, elementwise, idioms, library, reductions

__all__ = ["addressing", "control", "cycles", "dialect", "elementwise", "idioms", "library", "reductions"]
