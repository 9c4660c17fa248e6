"""Choosing a streaming model's terms and penalty, on a sample of rows in memory.

Each round draws candidate objects among the rows that the model gets most wrong, adds those that most violate
the optimality condition, and refits. Held-out rows choose the penalty, the functions and when to stop.
"""

import copy
from collections.abc import Sequence

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.compute.threads import map_threads
from kernsift.fitting.dictionary import Entry
from kernsift.solvers.greedy import best_additions, cheapest_removals, inverse_of, without
from kernsift.solvers.losses import Loss
from kernsift.solvers.quasi_newton import Minimum, factorise, minimise

CANDIDATES = 3  # for each term added
HESSIAN_ROWS = 8  # for each term
CHUNK = 2048
ROUGH = 1e-3  # the tolerance while choosing
PENALTY_STEP = 4.0


class Pursuit:
    """The sample's first `fitted` rows are fitted and the rest held out. Term 0 is the intercept.

    The terms' columns are stored centred, which keeps single precision accurate; `means` undoes that.
    """

    def __init__(
        self, entries: Sequence[Entry], loss: Loss, fitted: int, dtype: type, random: np.random.Generator
    ) -> None:
        self.entries, self.loss, self.fitted, self.dtype, self.random = entries, loss, fitted, dtype, random
        self.backend, count = entries[0].backend, len(loss.targets)
        probes = random.permutation(count)
        # One ridge term serves all functions, since each is measured by the spread of its own columns.
        self.variances = np.array([entry.columns(probes[:64], probes[-1024:]).var(dtype=float) for entry in entries])
        self.shares = (self.variances > 0) * 1.0  # of the next candidates; 0 once a function is dropped
        self.beta = float(loss.weights.mean())
        self.functions, self.objects, self.means = np.array([-1]), np.array([-1]), np.zeros(1)
        self.last_hessians: list[Array] = []
        self.columns: Array = np.ones((1, count), dtype)
        self.weights = (loss.targets * loss.weights)[:fitted].sum(axis=0, keepdims=True) / loss.weights[:fitted].sum()

    def __len__(self) -> int:
        return len(self.objects) - 1

    def penalties(self, functions: Array | None = None) -> Array:
        return np.append(self.beta * self.variances, 0.0)[self.functions if functions is None else functions]

    def scores(self, weights: Array | None = None, rows: slice = slice(None)) -> Array:
        factors: Array = (self.weights if weights is None else weights).astype(self.dtype)
        columns = self.columns[:, rows]
        return np.concatenate(
            list(map_threads(lambda span: columns[:, span].T @ factors, spans(columns.shape[1], 8 * CHUNK))),
            dtype=float,
        )

    def errors(self, weights: Array | None = None) -> Array:
        """The loss of each held-out row."""
        held_out = slice(self.fitted, None)
        return self.loss[held_out].by_row(self.scores(weights, held_out)).sum(axis=1)

    def grow(self, count: int) -> None:
        """Add up to `count` terms, each on an object of its own."""
        responses = self.loss.multipliers(self.scores())[: self.fitted]
        wrong = np.abs(responses).sum(axis=1)
        wrong += 0.05 * wrong.mean() + 1e-100
        wrong[self.objects[1:]] = 0
        drawn = min(CANDIDATES * count + 64 * np.count_nonzero(self.shares), np.count_nonzero(wrong))
        if not drawn or not self.shares.any():
            return
        objects = self.random.choice(self.fitted, drawn, replace=False, p=wrong / wrong.sum())
        functions = np.sort(self.random.choice(len(self.shares), drawn, p=self.shares / self.shares.sum()))
        active = np.flatnonzero(responses.any(axis=1))
        rows, weights = self._hessian_rows(self._row_curvatures().mean(axis=1), len(self) + count)
        slopes, columns = (
            [-self.columns[:, : self.fitted] @ responses.astype(self.dtype)],
            [self.columns.take(rows, axis=1)],
        )
        for function in np.unique(functions):
            entry, chosen = self.entries[function], objects[functions == function]
            columns.append(entry.columns(chosen, rows))
            slopes.append(-entry.correlations(chosen, active, responses[active]))
        penalties = self.penalties(np.append(self.functions, functions))
        slopes[0] = slopes[0] + 2 * self.penalties()[:, None] * self.weights
        hessian = self._gram(np.concatenate(columns), weights)
        picked = np.sort(best_additions(hessian, penalties, np.concatenate(slopes), len(self.objects), count))
        functions, objects = functions[picked], objects[picked]
        grown: Array = np.empty((len(self.objects) + len(picked), self.columns.shape[1]), self.dtype)
        grown[: len(self.objects)], means = self.columns, np.zeros(len(picked))
        for function in np.unique(functions):
            for span in np.array_split(own := np.flatnonzero(functions == function), -(-len(own) // 128)):
                block = self.entries[function].columns(objects[span], slice(None))
                means[span] = block.mean(axis=1)
                np.subtract(
                    block, means[span, None].astype(block.dtype), out=grown[len(self.objects) + span[0] :][: len(span)]
                )
        self.columns, self.means = grown, np.append(self.means, means)
        self.functions, self.objects = np.append(self.functions, functions), np.append(self.objects, objects)
        self.weights = np.vstack([self.weights, np.zeros((len(picked), self.weights.shape[1]))])
        wins = np.bincount(functions, minlength=len(self.shares))
        self.shares = (self.shares > 0) * (wins + 0.1 * wins.mean() + 1e-9)

    def hessians(self) -> list[Array]:
        """Of each output's loss here: exact if few rows are within the margin, and otherwise from some of them."""
        samples = [self._hessian_rows(column, len(self)) for column in self._row_curvatures().T]
        return [self._gram(self.columns.take(rows, axis=1), weights) for rows, weights in samples]

    def refit(self, tol: float = ROUGH, hessians: list[Array] | None = None, rounds: int = 8) -> Minimum:
        """The rows within the margin change as the weights move, so the Hessians are renewed now and then."""
        for _ in range(rounds):
            self.last_hessians = self.hessians() if hessians is None else hessians
            factors = [factorise(hessian, self.penalties()) for hessian in self.last_hessians]
            found = minimise(self._evaluate, self.weights, factors, self.penalties(), tol, 8, self._reach)
            self.weights, hessians = found.weights, None
            if found.gap <= tol:
                break
        return found

    def tune_penalty(self, factor: float) -> None:
        """Raise the ridge term by `factor` at a time while that helps, or lower it while that clearly helps."""
        floor = self.loss.weights.mean() * (1e-5 if self.dtype is np.float32 else 1e-9)
        best, error, start = (self.beta, self.weights, self.last_hessians), self.errors().sum(), self.beta
        steps = [(factor, 0.9999), (1 / factor, 0.997)]
        # With little noise, the errors of a few far rows can hide a much better fit from short steps.
        if not self.loss.bounded and self.penalties() @ np.square(self.weights).sum(axis=1) > error:
            steps.insert(0, (factor**-4, 0.9))
        for step, needed in steps:
            while self.beta == best[0] and floor <= self.beta * step < 1e6 * self.loss.weights.sum():
                self.beta *= step
                self.refit(ROUGH, self.last_hessians)
                if (trial := self.errors().sum()) < needed * error:
                    best, error = (self.beta, self.weights, self.last_hessians), trial
            self.beta, self.weights, self.last_hessians = best
            if self.beta != start:
                break

    def shrink(self, size: int) -> None:
        """Remove the terms that matter least, down to `size`."""
        if len(self) > size:
            inverse = self._inverse()
            self._remove(inverse, cheapest_removals(inverse, self.weights, len(self) - size, self.functions < 0))

    def drop_functions(self) -> None:
        """Drop, one at a time, the functions without which the held-out loss is within half a standard error."""
        while len(used := np.unique(self.functions[1:])) > 1:
            inverse, errors = self._inverse(), self.errors()
            changes = [self.errors(without(inverse, self.weights, self.functions == k)) - errors for k in used]
            excess = [change.sum() - 0.5 * change.std() * np.sqrt(len(change)) for change in changes]
            if min(excess) > 0:
                break
            self.shares = self.shares * (np.arange(len(self.shares)) != used[np.argmin(excess)])
            self._remove(inverse, self.functions == used[np.argmin(excess)])

    def widen(self, most: int) -> None:
        """Put the most used functions on every object, up to `most` terms. Only passes can fit these."""
        objects, uses = self.objects[1:], np.bincount(self.functions[1:], minlength=1)
        for function in np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]:
            lacking = np.setdiff1d(objects, self.objects[self.functions == function])
            if len(self) + len(lacking) <= most and len(lacking):
                means = self.entries[function].columns(lacking, slice(CHUNK)).mean(axis=1)
                self.functions = np.append(self.functions, np.full(len(lacking), function))
                self.objects, self.means = np.append(self.objects, lacking), np.append(self.means, means)
                self.weights = np.pad(self.weights, ((0, len(lacking)), (0, 0)))
        self.columns, self.last_hessians = self.columns[:0].copy(), []

    def on(self, entry: Entry) -> "Pursuit":
        """The same objects and weights under another function, for a pursuit that has one."""
        other = self.snapshot()
        columns: Array = np.vstack([self.columns[:1], entry.columns(self.objects[1:], slice(None))], dtype=self.dtype)
        other.entries, other.means = [entry], np.append(0, columns[1:].mean(axis=1))
        other.columns = np.subtract(columns, other.means[:, None].astype(self.dtype), out=columns)
        return other

    def snapshot(self) -> "Pursuit":
        """Every step replaces arrays and changes none, so a shallow copy stays as it is."""
        return copy.copy(self)

    def _inverse(self) -> Array:
        return inverse_of(
            sum(self.last_hessians[1:], self.last_hessians[0]) / len(self.last_hessians), self.penalties()
        )

    def _row_curvatures(self) -> Array:
        return self.loss[: self.fitted].curvatures(self.scores(rows=slice(self.fitted)))

    def _remove(self, inverse: Array, gone: Array) -> None:
        self.weights = without(inverse, self.weights, gone)[~gone]
        self.functions, self.objects, self.means, self.columns = (
            a[~gone] for a in (self.functions, self.objects, self.means, self.columns)
        )
        self.refit(hessians=[hessian[~gone][:, ~gone] for hessian in self.last_hessians])

    def _evaluate(self, weights: Array) -> tuple[Array, Array]:
        factors: Array = weights.astype(self.dtype)

        def share(span: slice) -> tuple[Array, Array]:
            loss, columns = self.loss[span], self.columns[:, span]
            responses = loss.multipliers(columns.T @ factors)
            return loss.by_output(responses), columns @ responses.astype(self.dtype)

        losses, slopes = zip(*map_threads(share, spans(self.fitted, 2 * CHUNK)), strict=True)
        return np.sum(losses, axis=0), -np.sum(slopes, axis=0, dtype=float)

    def _reach(self, weights: Array, step: Array) -> Array:
        both = self.scores(np.hstack([weights, step]), slice(self.fitted))
        scores, change = map(np.ascontiguousarray, np.hsplit(both, 2))
        pulled = 2 * self.penalties()[:, None] * step
        return self.loss[: self.fitted].line_minimum(
            scores, change, (pulled * weights).sum(axis=0), (pulled * step).sum(axis=0)
        )

    def _hessian_rows(self, curvature: Array, terms: int) -> tuple[Array, Array]:
        """Rows, and weights that make their Gram matrix estimate the Hessian."""
        wanted = HESSIAN_ROWS * terms + 2000
        chance = np.minimum(1, curvature * wanted / max(curvature.sum(), 1e-300))
        if np.count_nonzero(curvature) <= wanted:
            chance[:] = 1
        chance[self.objects[1:]] = 1  # a narrow function may be near zero on every row but its own
        rows = np.flatnonzero((self.random.random(self.fitted) < chance) & (curvature > 0))
        return rows, curvature[rows] / chance[rows]

    def _gram(self, columns: Array, weights: Array) -> Array:
        total = np.zeros((len(columns), len(columns)))
        for share in map_threads(
            lambda span: self.backend.gram(columns[:, span], weights[span]), spans(len(weights), CHUNK)
        ):
            total += share
        total[0, 0] += 1e-6 * self.loss.weights.mean()  # no row need be within the margin
        return total


def pursue(pursuit: Pursuit, budget: int, final: bool, exchanges: int = 3) -> Pursuit:
    """Grow to the budget, then exchange terms while that helps.

    `final` says that the sample is all the data, so that terms which it cannot support are of no use.
    """
    best, least, misses = pursuit.snapshot(), pursuit.errors().sum(), 0
    stride = max(1, -(-budget // 4))
    while misses < 2 and (exchanges > 0 or len(pursuit) < budget) and exchanges > -3:
        before = len(pursuit)
        full = before >= budget
        # Where most rows are within the margin, an exchange is dear and gains little next to more rows.
        if full and not final and np.mean(pursuit.loss.multipliers(pursuit.scores()) != 0) > 0.5:
            break
        pursuit.grow(stride if full else min(budget - before, stride, max(8, before)))
        if len(pursuit) == before:
            break
        pursuit.refit()
        pursuit.shrink(budget)
        pursuit.tune_penalty(PENALTY_STEP)
        if len(pursuit) >= budget:
            pursuit.drop_functions()
        error = pursuit.errors().sum()
        exchanges -= full or len(pursuit) <= before
        misses = 0 if error < 0.998 * least or not (final or full) else misses + 1 + full
        if error < least or not (final or full):
            best, least = pursuit.snapshot(), error
    if len(best) < budget:
        best.drop_functions()
    return best
