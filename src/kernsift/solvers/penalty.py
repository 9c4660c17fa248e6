"""The penalty on the weights a:  beta ||a||^2 + mu ||a||_1 + nu sum_k ||a[group k]||_2.

`correlations` is s = X' theta, and `groups` gives each column's group.
"""

from dataclasses import dataclass

import numpy as np

from kernsift.compute.arrays import Array


def group_norms(values: Array, groups: Array) -> Array:
    return np.sqrt(np.bincount(groups, values * values))


@dataclass(frozen=True)
class Penalty:
    mu: float
    beta: float
    nu: float = 0.0

    def norm(self, weights: Array, groups: Array) -> float:
        """The penalty without its ridge term."""
        grouped = self.nu * group_norms(weights, groups).sum() if self.nu else 0.0
        return float(self.mu * np.abs(weights).sum() + grouped)

    def value(self, weights: Array, groups: Array) -> float:
        return self.beta * float(np.square(weights).sum()) + self.norm(weights, groups)

    def excess(self, correlations: Array, groups: Array) -> Array:
        """What is left of |s| after both thresholds. A weight is zero exactly when this is."""
        soft = np.maximum(np.abs(correlations) - self.mu, 0)
        if not self.nu:
            return soft
        return soft * (1 - self.nu / np.maximum(group_norms(soft, groups), self.nu))[groups]

    def conjugate(self, correlations: Array, groups: Array) -> float:
        """The penalty's share of the dual, for beta > 0."""
        return float(np.square(self.excess(correlations, groups)).sum()) / (4 * self.beta)

    def dual_norm(self, correlations: Array, groups: Array, floor: float = 0.0) -> float:
        """The least factor on mu and nu, from `floor` up, that leaves no excess."""
        sizes = np.abs(correlations)
        if not self.nu:
            return max(floor, float(sizes.max(initial=0)) / self.mu) if self.mu else np.inf
        if floor:
            above = sizes > floor * self.mu
            sizes, groups = sizes[above], groups[above]
        # ||soft(s_k, t mu)|| - t nu is convex and falls with t, so Newton's steps climb to its root.
        factor = floor
        for _ in range(100):
            soft = np.maximum(sizes - factor * self.mu, 0)
            norms = np.maximum(group_norms(soft, groups), 1e-300)
            steps = (norms - factor * self.nu) / (self.mu * np.bincount(groups, soft) / norms + self.nu)
            factor += (step := float(steps.max(initial=0)))
            if step <= 1e-14 * factor:
                break
        return factor
