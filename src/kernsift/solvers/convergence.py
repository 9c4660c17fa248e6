"""What a solver says when it reaches its cap."""

import warnings


class ConvergenceWarning(UserWarning):
    """A solver stopped short of its tolerance. The message gives the gap that is left."""


def warn_unconverged(solver: str, gap: float, tol: float) -> None:
    warnings.warn(f"{solver} stopped with a gap of {gap:.1e}, above tol={tol:g}", ConvergenceWarning, stacklevel=3)
