"""Textbook methods, by name."""

from kernsift.baselines.making import make_baseline, tuning_grid
from kernsift.baselines.table import METHODS

__all__ = ["METHODS", "make_baseline", "tuning_grid"]
