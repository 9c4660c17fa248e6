"""Confidence intervals for a method's mean score over its runs, and for the difference between two methods."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernsift.compute.arrays import Array
from kernsift.model.metrics import METRICS, jackknife_error

QUANTILE = 1.96  # of the normal distribution, for 95%
NEGLIGIBLE = 0.1  # of a score's own margin; two solvers of one problem differ by less, but consistently
UNSEEN_MISTAKES = 3  # the rule of three: a test with no mistake leaves room for a rate of 3 / rows
SIGNED_METRICS = ("mcc", "r2")  # the others cannot be negative


@dataclass(frozen=True)
class Runs:
    """One method's scores on the splits or seeds of an experiment.

    Attributes
    ----------
    metric : str
    scores : ndarray of shape (n_runs,)
    jackknives : list of ndarray
        For each run, its score with each block of the test rows left out.
    test_rows, train_rows : ndarray of shape (n_runs,)
    same_test : bool
        Whether every run was tested on the same rows.
    """

    metric: str
    scores: Array
    jackknives: list[Array]
    test_rows: Array
    train_rows: Array
    same_test: bool

    @classmethod
    def of(cls, scores: pd.DataFrame, trivial: bool = False) -> "Runs":
        """Return the runs in some rows of the table ``scores``, or the trivial answer's on the same test rows."""
        if scores["score"].notna().any():  # a split whose test rows lack the rare class has no AUC
            scores = scores[scores["score"].notna()]
        values, jackknives = ("trivial", "trivial_jackknife") if trivial else ("score", "jackknife")
        return cls(
            scores["metric"].iloc[0],
            scores[values].to_numpy(float),
            [np.array(jackknife, float) for jackknife in scores[jackknives]],
            scores["test_rows"].to_numpy(),
            scores["rows"].to_numpy(),
            bool(scores["given_test"].iloc[0]) or scores["split"].nunique() == 1,
        )

    @property
    def mean(self) -> float:
        """The mean score."""
        return float(self.scores.mean())

    def half_width(self) -> float:
        """Return half the width of the mean's 95% interval."""
        if any(np.isnan(jackknife).any() for jackknife in self.jackknives):
            return np.inf  # the score rests on one block, such as the only row of a rare class
        n_runs = len(self.scores)
        sampling = np.mean([jackknife_error(jackknife) ** 2 for jackknife in self.jackknives])
        between = self.scores.var(ddof=1) if n_runs > 1 else 0.0
        if self.same_test:  # the runs' spread then hides the error of the test rows
            return float(QUANTILE * np.sqrt(sampling + between / n_runs))
        # Splits share rows, so more of them do not bring the error to zero (Nadeau and Bengio 2003). At worst they
        # are no better than one. A few splits can agree by luck, so their variance counts as at least `sampling`.
        overlap = min(self.test_rows.mean() / self.train_rows.mean(), 1.0)
        return float(QUANTILE * np.sqrt(max(between, sampling) * (1 / n_runs + overlap)))

    def interval(self) -> tuple[float, float]:
        """Return the mean's 95% interval, within the values that the metric can take."""
        half_width = self.half_width()
        if METRICS[self.metric].needs in ("labels", "ranks"):
            half_width = max(half_width, UNSEEN_MISTAKES / self.test_rows.mean())
        low = self.mean - half_width
        high = self.mean + half_width
        if self.metric not in SIGNED_METRICS:
            low = max(low, 0.0)
        if METRICS[self.metric].greater_is_better:
            high = min(high, 1.0)
        return low, high

    def clearly_beats(self, other: "Runs") -> bool:
        """Return whether the 95% interval of the advantage over another method lies above zero."""
        advantage = self.mean - other.mean if METRICS[self.metric].greater_is_better else other.mean - self.mean
        if not np.array_equal(self.test_rows, other.test_rows):  # the splits differ, so the runs cannot be paired
            return bool(advantage > np.hypot(self.half_width(), other.half_width()))
        jackknives = [ours - theirs for ours, theirs in zip(self.jackknives, other.jackknives, strict=True)]
        difference = replace(self, scores=self.scores - other.scores, jackknives=jackknives)
        return bool(advantage > max(difference.half_width(), NEGLIGIBLE * self.half_width()))
