"""Textbook methods, by name."""

from kernsift.baselines.table import METHODS, make_baseline, tuned

__all__ = ["METHODS", "make_baseline", "tuned"]
