"""Families of statements. To add one, decorate a function with `@family()` in a module imported here."""

from . import control, cycles, elementwise, idioms, reductions
from .registry import FAMILIES, Family

__all__ = ["FAMILIES", "Family", "control", "cycles", "elementwise", "idioms", "reductions"]
