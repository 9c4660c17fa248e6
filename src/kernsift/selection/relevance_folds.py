"""The folds on which a relevance machine is cross-validated. They share one matrix of comparisons."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.threads import map_threads
from kernsift.fitting.relevance import Fit, Problem
from kernsift.fitting.training import Training
from kernsift.model.heads import Head
from kernsift.model.metrics import Metric
from kernsift.selection.assessment import Verdict, judge

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS_ABOVE = 1500  # rows; the work on smaller folds is mostly Python, which threads only slow


class Fold(NamedTuple):
    """A problem in which the held-out rows have no weight and are not objects, with their positions and weights."""

    problem: Problem
    held_out: Array
    held_out_weights: Array


@dataclass(frozen=True)
class Folds:
    """Folds of the training data, and the metric that judges scores for their held-out rows."""

    data: Training
    folds: Sequence[Fold]
    metric: Metric

    @classmethod
    def of(cls, data: Training, problem: Problem, splits: Iterable[tuple[Array, Array]], metric: Metric) -> "Folds":
        """Make folds from splits of the row numbers of `data`, of which the problem lacks those with no weight."""
        numbers = problem.features.numbers
        folds = []
        for split in splits:
            kept, held_out = (np.flatnonzero(np.isin(numbers, rows)) for rows in split)
            if len(kept) and len(held_out):
                folds.append(Fold(problem.on_rows(kept), held_out, problem.loss.weights[held_out]))
        if not folds:
            raise ValueError("no fold has rows with weight on both sides")
        return cls(data, folds, metric)

    @cached_property
    def rows(self) -> Array:
        """The held-out rows of one fold after another, as row numbers of the training data."""
        return np.concatenate([fold.problem.features.numbers[fold.held_out] for fold in self.folds])

    def first(self, n_rows: int) -> "Folds":
        """Return as many of the first folds as it takes to hold out this many rows."""
        totals = np.cumsum([len(fold.held_out) for fold in self.folds])
        return replace(self, folds=self.folds[: int(np.searchsorted(totals, n_rows)) + 1])

    def judge(self, fits: Sequence[Fit], head: Head) -> Verdict:
        """Judge a fit for each fold by its scores there. In a regression, the worst row's error is limited first."""
        scores = np.concatenate([fit.scores(fold.held_out) for fit, fold in zip(fits, self.folds, strict=True)])
        if self.data.classes is not None:
            return judge(self.data, self.rows, scores, self.metric, head)
        targets = self.data.targets[self.rows]
        errors = limit_worst(np.abs(scores[:, 0] - targets))
        verdict = judge(self.data, self.rows, (targets + errors)[:, None], self.metric, head)
        return replace(verdict, scores=scores)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Call `function` on an item for each fold, on threads if the folds are large."""
        return list(map_threads(function, items, None if len(self.data) > THREADS_ABOVE else 1))


def limit_worst(errors: Array) -> Array:
    """Count the worst row, along the last axis, as the second worst. One far row could otherwise decide everything."""
    if errors.shape[-1] < 2:
        return errors
    return np.minimum(errors, np.partition(errors, -2)[..., -2:-1])
