"""Forms: the maps from a dot product or a distance to a comparison."""

import math
from dataclasses import dataclass
from enum import IntEnum

from kernsift.compute.records import record


class Kind(IntEnum):
    """With p the dot product and d the distance. The OpenCL kernels use the same numbers."""

    LINEAR = 0  # p
    POLYNOMIAL = 1  # (gamma p + coef0) ** degree
    RBF = 2  # exp(-gamma d^2)
    SQUARED_DISTANCE = 3  # -d^2
    DISTANCE = 4  # -d
    EXPONENTIAL = 5  # exp(-gamma d)
    INVERSE_POWER = 6  # (1 + gamma d^2) ** -degree
    SIGMOID = 7  # tanh(gamma p + coef0)


@record("form")
@dataclass(frozen=True)
class Form:
    kind: Kind
    gamma: float = 1.0
    coef0: float = 0.0
    degree: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", Kind(self.kind))
        if not 0 <= self.gamma < math.inf:
            raise ValueError(f"gamma must be a finite number, zero or more, not {self.gamma!r}")
        if not math.isfinite(self.coef0):
            raise ValueError(f"coef0 must be a finite number, not {self.coef0!r}")
        if not 0 <= self.degree < math.inf or (self.kind == Kind.POLYNOMIAL and self.degree % 1):
            raise ValueError(f"degree must be zero or more, and whole for a polynomial, not {self.degree!r}")

    @property
    def of_distance(self) -> bool:
        return self.kind not in (Kind.LINEAR, Kind.POLYNOMIAL, Kind.SIGMOID)

    def sensitivity(self, square_norm: float) -> float:
        """The error of a value, in units of the rounding error, for vectors up to this squared length."""
        match self.kind:
            case Kind.POLYNOMIAL:
                base = self.gamma * square_norm + abs(self.coef0)
                return self.degree * math.exp(min(self.degree * math.log(base + 1e-300), 700))
            case Kind.RBF | Kind.INVERSE_POWER | Kind.SIGMOID:
                return 1 + self.gamma * square_norm
            case Kind.DISTANCE | Kind.EXPONENTIAL:
                # A square root magnifies the error of close pairs; a hundredth of the radius is close.
                return 1 + 100 * self.gamma * math.sqrt(square_norm)
            case _:
                return square_norm
