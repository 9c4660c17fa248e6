"""What a solver says when it reaches its cap."""

import warnings

from sklearn import exceptions


class ConvergenceWarning(exceptions.ConvergenceWarning):
    """A solver stopped short of its tolerance. The message gives the gap that is left."""


def warn_unconverged(solver: str, gap: float, tol: float) -> None:
    """Warn the caller of a public function that `solver` left this gap."""
    warnings.warn(f"{solver} stopped with a gap of {gap:.1e}, above tol={tol:g}", ConvergenceWarning, stacklevel=3)
