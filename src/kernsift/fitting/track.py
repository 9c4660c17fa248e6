"""A track: the relevance machine on one training set, solved for one setting after another."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.fitting.secondary import SecondaryFeatures
from kernsift.solvers.losses import Loss
from kernsift.solvers.newton import NewtonSolver, Place
from kernsift.solvers.paths import emptying_factor
from kernsift.solvers.penalty import Penalty

FUNCTIONS, OBJECTS = 1, 2  # axes of the weights
REMEMBERED = 6  # solutions of a track


class Cut(NamedTuple):
    """Keep the `most` functions or objects with the most weight at this setting, by each training set's own rank."""

    axis: int
    most: int
    selectivity: float
    beta: float


def fewer(count: int) -> int:
    """The next size down. Steps are small, so that the rest can take over the work of what was dropped."""
    return count - 1 if count < 9 else int(0.72 * count)


def row_losses(losses: Sequence[Loss], scores: Array) -> Array:
    """What each row's scores cost, weighted, when settings are compared.

    With several classes it is the mean hinge of the right class's lead over each other one. The outputs' own
    hinges would favour the empty model, which is right about all the classes but one.
    """
    if len(losses) == 1:
        return losses[0].by_row(scores[0])
    right = np.array([loss.targets > 0 for loss in losses])
    leads = (scores * right).sum(axis=0) - scores
    return losses[0].weights * (np.maximum(1 - leads, 0) * ~right).sum(axis=0) / (len(losses) - 1)


class Fit(NamedTuple):
    coef: Array  # (outputs, functions, objects)
    intercept: Array
    gap: float

    def mass(self, axis: int) -> Array:
        """The summed absolute weight of each function, or of each object."""
        return np.abs(self.coef).sum(axis=(0, 3 - axis))

    def count(self, axis: int) -> int:
        return int(np.count_nonzero(self.mass(axis)))

    def scores(self, columns: Array) -> Array:
        """(outputs, rows), from secondary features as (columns, rows)."""
        flat = self.coef.reshape(len(self.coef), -1)
        used = np.flatnonzero(flat.any(axis=0))
        return np.einsum("oc,cr->or", flat[:, used], columns[used]) + self.intercept[:, None]


@dataclass(frozen=True)
class Scale:
    """For each output, the mu and the nu that would each empty the model alone, for rows of this total weight."""

    mu_max: Array
    nu_max: Array
    weight: float

    @staticmethod
    def of(features: SecondaryFeatures, losses: Sequence[Loss], grouped: bool) -> "Scale":
        def least(shape: Penalty) -> Array:
            return np.array([emptying_factor(features.design, loss, shape, features.backend) for loss in losses])

        nu_max = least(Penalty(0, 0, 1)) if grouped else np.zeros(len(losses))
        return Scale(least(Penalty(1, 0)), nu_max, float(losses[0].weights.sum()))


@dataclass(frozen=True)
class Track:
    features: SecondaryFeatures
    solvers: list[NewtonSolver]  # one for each output; they share their columns
    scale: Scale
    function_selectivity: float
    tol: float
    solved: dict[tuple[float, float], tuple[Fit, list[Place]]] = field(default_factory=dict)  # the latest last

    @staticmethod
    def start(
        features: SecondaryFeatures, losses: Sequence[Loss], scale: Scale, function_selectivity: float, tol: float
    ) -> "Track":
        solvers = [NewtonSolver(features.design, loss, features.backend) for loss in losses]
        return Track(features, solvers, scale, function_selectivity, tol)

    def solve(self, selectivity: float, beta: float) -> Fit:
        if (setting := (selectivity, beta)) in self.solved:
            return self.solved[setting][0]
        self._return_near(setting)
        # A fold has less weight than the whole, and its penalty shrinks in proportion.
        share = self.solvers[0].loss.weights.sum() / self.scale.weight
        solutions = []
        for solver, mu, nu in zip(self.solvers, self.scale.mu_max, self.scale.nu_max, strict=True):
            penalty = Penalty(share * selectivity * mu, share * beta, share * self.function_selectivity * nu)
            emptied = max(selectivity, self.function_selectivity) >= 1
            solutions.append(solver.empty() if emptied else solver.solve(penalty, self.tol))
            if solver.held.rows.size * len(self.solvers) > self.features.design.X.size / 3 + 1e6:
                solver.rest()  # or memory would grow with the classes
        coef, intercept, _, gaps = zip(*solutions, strict=True)
        fit = Fit(np.reshape(coef, (-1, *self.features.shape)), np.array(intercept), max(gaps))
        self.solved[setting] = fit, [solver.place for solver in self.solvers]
        if len(self.solved) > REMEMBERED:
            del self.solved[next(iter(self.solved))]
        return fit

    def _return_near(self, setting: tuple[float, float]) -> None:
        """A search overshoots before it turns, so an earlier solution may be the better start."""

        def distance(other: tuple[float, float]) -> float:
            return abs(np.log((other[0] + 1e-12) / (setting[0] + 1e-12))) + 0.6 * (other[1] != setting[1])

        if self.solved and (nearest := min(reversed(self.solved), key=distance)) != next(reversed(self.solved)):
            self.solvers[:] = [s.on(s.design, at) for s, at in zip(self.solvers, self.solved[nearest][1], strict=True)]

    def loss(self, selectivity: float, beta: float) -> float:
        """On the training rows, for each unit of their weight."""
        scores = self.solve(selectivity, beta).scores(self.features.design.X.T)
        losses = [solver.loss for solver in self.solvers]
        return float(row_losses(losses, scores).sum() / losses[0].weights.sum())

    def narrowed(self, cut: Cut) -> "Track":
        """A track on only the functions or objects that the cut keeps."""
        design, shape = self.solvers[0].design, self.features.shape
        mass = self.solve(cut.selectivity, cut.beta).mass(cut.axis)
        places = self.solved[cut.selectivity, cut.beta][1]
        # Among those with no weight, the nearest to entering come first.
        nearness = np.max([np.abs(place.correlations) for place in places], axis=0) * design.varying
        kept = np.zeros(len(mass), bool)
        kept[np.lexsort((-nearness.reshape(shape).max(axis=OBJECTS - cut.axis), -mass))[: cut.most]] = True
        return self._only(cut.axis, kept, places)

    def _only(self, axis: int, kept: Array, places: list[Place]) -> "Track":
        mask = np.broadcast_to(np.expand_dims(kept, OBJECTS - axis), self.features.shape).ravel()
        design = self.solvers[0].design.only(mask)
        for solver in self.solvers:
            solver.rest()
        return replace(self, solvers=[s.on(design, at) for s, at in zip(self.solvers, places, strict=True)], solved={})

    def alone(self, function: int) -> "Track":
        starts = [NewtonSolver(s.design, s.loss, self.features.backend).place for s in self.solvers]
        return self._only(FUNCTIONS, np.arange(self.features.shape[0]) == function, starts)


class Fold(NamedTuple):
    track: Track
    columns: Array  # the held-out rows' secondary features
    losses: Sequence[Loss]
