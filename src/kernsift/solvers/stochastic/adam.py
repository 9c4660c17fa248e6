"""Adam with decoupled weight decay (Loshchilov and Hutter 2019), and a running average of its iterates."""

from collections.abc import Sequence

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.jit import compiled

FIRST_MOMENTUM, SECOND_MOMENTUM = 0.9, 0.95
# Added to the moments at each step. They keep them above zero, and out of the subnormal numbers, which are slow.
FIRST_FLOOR, SECOND_FLOOR = 1e-30, 1e-18


class Adam:
    """Updates groups of parameters in place.

    Parameters
    ----------
    groups : sequence of ndarray
        The parameters, in single precision.
    strides : sequence of float
        How far each group's parameters move in a step, for each unit of the rate.
    decays : sequence of float
        The share by which each group's parameters shrink in a step, for each unit of the rate.

    Attributes
    ----------
    averages : list of ndarray
        The running average of each group.
    """

    def __init__(self, groups: Sequence[Array], strides: Sequence[float], decays: Sequence[float]) -> None:
        self.averages = [group.copy() for group in groups]
        self.states = [
            (group.ravel(), np.zeros((2, group.size), np.float32), average.ravel())
            for group, average in zip(groups, self.averages, strict=True)
        ]
        self.strides = strides
        self.decays = decays
        self.n_steps = 0

    def step(self, gradients: Sequence[Array], rate: float, averaging: float) -> None:
        """Take one step, and move the averages the share `averaging` of the way to the new parameters."""
        self.n_steps += 1
        correction = 1 / (1 - SECOND_MOMENTUM**self.n_steps)
        for state, gradient, stride, decay in zip(self.states, gradients, self.strides, self.decays, strict=True):
            _update(*state, gradient.ravel(), rate * stride, rate * decay, correction, averaging)


@compiled(fastmath=True)
def _update(
    values: Array,
    moments: Array,
    average: Array,
    gradient: Array,
    stride: float,
    shrinkage: float,
    correction: float,
    averaging: float,
) -> None:
    single = np.float32
    first, second = moments[0], moments[1]
    for i in range(len(values)):
        first[i] += single(1 - FIRST_MOMENTUM) * (gradient[i] - first[i]) + single(FIRST_FLOOR)
        second[i] += single(1 - SECOND_MOMENTUM) * (gradient[i] * gradient[i] - second[i]) + single(SECOND_FLOOR)
        direction = first[i] / np.sqrt(single(correction) * second[i])
        values[i] -= single(shrinkage) * values[i] + single(stride) * direction
        average[i] += single(averaging) * (values[i] - average[i])
