"""The penalty of the relevance machines: an elastic net, with a group term."""

from dataclasses import dataclass

import numpy as np

from kernsift.compute.arrays import Array

MAX_ROOT_STEPS = 100  # Newton's steps on one number, of which fewer than ten are usual


def group_norms(values: Array, groups: Array) -> Array:
    """The length of each group's values. `values` is (columns, outputs), and `groups` numbers each column's group."""
    return np.sqrt(np.bincount(groups, np.einsum("co,co->c", values, values)))


@dataclass(frozen=True)
class Penalty:
    """beta ||a||^2 + mu ||a||_1 + nu sum_k ||a[group k]||_2, on weights a of shape (columns, outputs).

    In its methods, `groups` gives the group number of each column, and `correlations` are the products of the
    columns with a dual point.

    Examples
    --------
    >>> Penalty(mu=1, beta=0, nu=2).value(np.array([[3.0], [-4.0]]), groups=np.array([0, 0]))
    17.0
    """

    mu: float
    beta: float
    nu: float = 0.0

    def value(self, coef: Array, groups: Array) -> float:
        """The whole penalty."""
        return self.beta * float(np.square(coef).sum()) + self.norm(coef, groups)

    def norm(self, coef: Array, groups: Array) -> float:
        """The penalty without its ridge term."""
        total = self.mu * np.abs(coef).sum()
        if self.nu:
            total += self.nu * group_norms(coef, groups).sum()
        return float(total)

    def excess(self, correlations: Array, groups: Array) -> Array:
        """What both thresholds leave of the correlations' sizes. An optimal weight is zero wherever this is."""
        excess = np.maximum(np.abs(correlations) - self.mu, 0)
        if self.nu:
            shares = 1 - self.nu / np.maximum(group_norms(excess, groups), self.nu)
            excess *= shares[groups, None]
        return excess

    def conjugate(self, correlations: Array, groups: Array) -> float:
        """||excess||^2 / (4 beta), for beta > 0. With beta = 0, any excess makes the conjugate infinite."""
        return float(np.square(self.excess(correlations, groups)).sum()) / (4 * self.beta)

    def dual_norm(self, correlations: Array, groups: Array, at_least: float = 0.0) -> float:
        """The least factor on mu and nu, from `at_least` up, that leaves no excess."""
        sizes = np.abs(correlations)
        if not self.mu and not self.nu:
            return np.inf
        if not self.nu:
            return max(at_least, float(sizes.max(initial=0)) / self.mu)
        columns, outputs = np.nonzero(sizes > at_least * self.mu)
        sizes, groups = sizes[columns, outputs], groups[columns]
        # A group's excess is convex in the factor and falls with it, so Newton's steps climb to its root.
        factor = at_least
        for _ in range(MAX_ROOT_STEPS):
            soft = np.maximum(sizes - factor * self.mu, 0)
            norms = np.maximum(np.sqrt(np.bincount(groups, soft**2)), np.finfo(float).tiny)
            slopes = self.mu * np.bincount(groups, soft) / norms + self.nu
            step = float(np.max((norms - factor * self.nu) / slopes, initial=0))
            factor += step
            if step <= 1e-14 * factor:
                break
        return factor
