"""A ridge model on a few terms of given functions, with the steps that add and remove terms.

A term is one function's comparison with one object. All of this works on a sample of rows in memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.threads import map_threads
from kernsift.data.sources import take
from kernsift.fitting.dictionary import Entry
from kernsift.model.expansion import Part
from kernsift.objectives.loss import SmoothLoss
from kernsift.solvers.greedy import best_additions, cheapest_removals, inverse_of, without
from kernsift.solvers.quasi_newton import Ridge, factorise, minimise

CANDIDATES = 3  # that are drawn for each term to add
FEWEST_CANDIDATES = 64  # of each function
HESSIAN_ROWS, FEWEST_HESSIAN_ROWS = 8, 2000  # for each term, and in all
BLOCK_ROWS = 4096  # one thread's work
ROUGH_TOL = 1e-3  # enough to compare choices
EVALUATIONS, MAX_ROUNDS = 12, 8  # between two estimates of the Hessian, and the estimates


@dataclass(frozen=True)
class Pursuit:
    """The sample's first `n_fitted` rows are fitted, and the rest are held out. Term 0 is the intercept.

    Attributes
    ----------
    entries : sequence of Entry
    loss : SmoothLoss
    n_fitted : int
    variances : ndarray of shape (n_functions,)
        Of each function's comparisons. A term's penalty is `beta` times this, so one `beta` serves all functions.
    chances : ndarray of shape (n_functions,)
        Each function's share of the next candidates; 0 once it has been dropped.
    beta : float
    functions, objects : ndarray of shape (n_terms,)
        Of each term; -1 for the intercept.
    columns : ndarray of shape (n_terms, n_rows)
        The terms' values less their `means`. Centring keeps single precision accurate.
    means : ndarray of shape (n_terms,)
    weights : ndarray of shape (n_terms, n_outputs)
    hessian : ndarray of shape (n_terms, n_terms) or None
        The latest estimate for these terms.
    """

    entries: Sequence[Entry]
    loss: SmoothLoss
    n_fitted: int
    variances: Array
    chances: Array
    beta: float
    functions: Array
    objects: Array
    columns: Array
    means: Array
    weights: Array
    hessian: Array | None = None

    @classmethod
    def start(
        cls, entries: Sequence[Entry], loss: SmoothLoss, n_fitted: int, dtype: type, rng: np.random.Generator
    ) -> Self:
        """Return the model with only an intercept."""
        probes = rng.permutation(len(loss))
        variances = np.array([entry.columns(probes[:64], probes[-1024:]).var(dtype=float) for entry in entries])
        return cls(
            entries,
            loss,
            n_fitted,
            variances,
            chances=(variances > 0).astype(float),
            beta=float(loss.weights.mean()),
            functions=np.array([-1]),
            objects=np.array([-1]),
            columns=np.ones((1, len(loss)), dtype),
            means=np.zeros(1),
            weights=loss.best_constant()[None],
        )

    def __len__(self) -> int:
        """The number of terms, without the intercept."""
        return len(self.objects) - 1

    @property
    def penalties(self) -> Array:
        """The ridge penalty of each term."""
        return np.append(0.0, self.beta * self.variances[self.functions[1:]])

    def held_out_scores(self) -> Array:
        """Return the scores of the held-out rows."""
        return self._scores(slice(self.n_fitted, None))

    def held_out_losses(self) -> Array:
        """Return the loss of each held-out row."""
        return self.loss[self.n_fitted :].by_row(self.held_out_scores())

    def parts(self, numbers: Array, tolerance: float) -> tuple[list[Part], Array]:
        """Return a part for each function in use, and the intercept. `numbers` are the sample's training rows."""
        parts = []
        for function in np.unique(self.functions[1:]):
            entry, own = self.entries[function], self.functions == function
            objects = self.objects[own]
            stored = take(entry.prepared, objects)
            parts.append(Part(entry.comparer, stored, numbers[objects], self.weights[None, own], tolerance))
        return parts, self.weights[0] - self.means @ self.weights

    def refitted(self, rng: np.random.Generator) -> Self:
        """Minimise the objective. Curvatures change as the weights move, so the Hessian is renewed now and then."""
        current = self
        for number in range(MAX_ROUNDS):
            hessian = current.hessian
            if hessian is None or number:
                rows, row_weights = current._hessian_rows(len(self), rng)
                hessian = self._gram(self.columns.take(rows, axis=1), row_weights)
            factor = factorise(hessian, self.penalties)
            found = minimise(self._evaluate, current.weights, factor, Ridge(self.penalties), ROUGH_TOL, EVALUATIONS)
            current = replace(current, weights=found.weights, hessian=hessian)
            if found.gap <= ROUGH_TOL:
                break
        return current

    def grown(self, count: int, rng: np.random.Generator) -> Self:
        """Add up to `count` terms, each on an object of its own, and refit.

        Candidates are drawn among the rows that the model gets most wrong. Those that would lower a quadratic model
        of the objective most are added.
        """
        fitted = slice(self.n_fitted)
        slopes = self.loss[fitted].gradient(self._scores(fitted))
        functions, objects = self._draw_candidates(slopes, count, rng)
        if not len(objects):
            return self
        rows, row_weights = self._hessian_rows(len(self) + count, rng)
        gradients = [self.columns[:, fitted] @ slopes.astype(self.columns.dtype)]
        gradients[0] = gradients[0] + Ridge(self.penalties).gradient(self.weights)
        columns = [self.columns.take(rows, axis=1)]
        for function in np.unique(functions):
            entry, own = self.entries[function], objects[functions == function]
            columns.append(entry.columns(own, rows))
            gradients.append(entry.correlations(own, fitted, slopes))
        hessian = self._gram(np.concatenate(columns), row_weights)
        penalties = np.append(self.penalties, self.beta * self.variances[functions])
        chosen = np.sort(best_additions(hessian, penalties, np.concatenate(gradients), len(self.objects), count))
        return self._with_terms(functions[chosen], objects[chosen]).refitted(rng)

    def shrunk(self, size: int, rng: np.random.Generator) -> Self:
        """Remove the terms that matter least, down to `size`, and refit."""
        if len(self) <= size:
            return self
        gone = cheapest_removals(self._inverse(), self.weights, len(self) - size, self.functions < 0)
        return self._without(gone).refitted(rng)

    def without_function(self, function: int) -> Self:
        """Drop a function for good. The other weights make up for it, as far as the Hessian can tell."""
        chances = self.chances.copy()
        chances[function] = 0
        return replace(self._without(self.functions == function), chances=chances)

    def _draw_candidates(self, slopes: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return the candidates' functions, ascending, and their objects."""
        wrongness = np.abs(slopes).sum(axis=1)
        wrongness += 0.05 * wrongness.mean() + 1e-100  # every row keeps a chance
        wrongness[self.objects[1:]] = 0
        wanted = CANDIDATES * count + FEWEST_CANDIDATES * np.count_nonzero(self.chances)
        size = min(wanted, np.count_nonzero(wrongness))
        if not size or not self.chances.any():
            return np.zeros(0, int), np.zeros(0, int)
        objects = rng.choice(self.n_fitted, size, replace=False, p=wrongness / wrongness.sum())
        return np.sort(rng.choice(len(self.chances), size, p=self.chances / self.chances.sum())), objects

    def _with_terms(self, functions: Array, objects: Array) -> Self:
        """Append terms with weights of zero. The functions that won them get more of the next candidates."""
        n_old = len(self.objects)
        columns = np.empty((n_old + len(objects), self.columns.shape[1]), self.columns.dtype)
        columns[:n_old] = self.columns
        new = columns[n_old:]
        for function in np.unique(functions):
            own = np.flatnonzero(functions == function)
            for span in spans(len(own), 128):
                new[own[span]] = self.entries[function].columns(objects[own[span]], slice(None))
        means = new.mean(axis=1)
        new -= means[:, None]
        wins = np.bincount(functions, minlength=len(self.chances))
        return replace(
            self,
            chances=np.where(self.chances > 0, wins + 0.1 * wins.mean() + 1e-9, 0),
            functions=np.append(self.functions, functions),
            objects=np.append(self.objects, objects),
            columns=columns,
            means=np.append(self.means, means),
            weights=np.pad(self.weights, ((0, len(objects)), (0, 0))),
            hessian=None,
        )

    def _without(self, gone: Array) -> Self:
        assert self.hessian is not None
        kept = ~gone
        return replace(
            self,
            functions=self.functions[kept],
            objects=self.objects[kept],
            columns=self.columns[kept],
            means=self.means[kept],
            weights=without(self._inverse(), self.weights, gone)[kept],
            hessian=self.hessian[np.ix_(kept, kept)],
        )

    def _inverse(self) -> Array:
        assert self.hessian is not None
        return inverse_of(self.hessian, self.penalties)

    def _scores(self, rows: slice) -> Array:
        return (self.columns[:, rows].T @ self.weights.astype(self.columns.dtype)).astype(np.float64)

    def _evaluate(self, weights: Array) -> tuple[float, Array]:
        factors = weights.astype(self.columns.dtype)

        def share(span: slice) -> tuple[float, Array]:
            loss, columns = self.loss[span], self.columns[:, span]
            scores = (columns.T @ factors).astype(np.float64)
            return loss.value(scores), columns @ loss.gradient(scores).astype(columns.dtype)

        losses, gradients = zip(*map_threads(share, spans(self.n_fitted, BLOCK_ROWS)), strict=True)
        return sum(losses), np.array(gradients, np.float64).sum(axis=0)

    def _hessian_rows(self, n_terms: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return rows, and weights that make their Gram matrix an estimate of the Hessian."""
        fitted = slice(self.n_fitted)
        curvatures = self.loss[fitted].curvature(self._scores(fitted)).mean(axis=1)
        wanted = HESSIAN_ROWS * n_terms + FEWEST_HESSIAN_ROWS
        chances = np.ones(self.n_fitted)
        if np.count_nonzero(curvatures) > wanted:
            chances = np.minimum(1, curvatures * wanted / curvatures.sum())
        chances[self.objects[1:]] = 1  # a narrow function may be near zero on every row but its own
        rows = np.flatnonzero((rng.random(self.n_fitted) < chances) & (curvatures > 0))
        return rows, curvatures[rows] / chances[rows]

    def _gram(self, columns: Array, weights: Array) -> Array:
        backend = self.entries[0].backend
        total = np.zeros((len(columns), len(columns)))
        blocks = spans(len(weights), BLOCK_ROWS // 2)
        for share in map_threads(lambda span: backend.gram(columns[:, span], weights[span]), blocks):
            total += share
        total[0, 0] += 1e-6 * self.loss.weights.mean()  # no row need have any curvature
        return total
