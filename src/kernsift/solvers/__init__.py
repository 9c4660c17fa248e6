"""Solvers: arrays in, a solution and its certificate out."""

from kernsift.solvers.convergence import ConvergenceWarning
from kernsift.solvers.paths import Path, hinge_path, squares_path

__all__ = ["ConvergenceWarning", "Path", "hinge_path", "squares_path"]
