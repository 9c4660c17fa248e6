"""Heads: what turns the outputs of an expansion into answers.

Every method takes ``scores``, the outputs for a block of rows, of shape (rows, outputs).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.compute.records import record
from kernsift.model.pairwise import count_votes, couple


class NoProbabilities(ValueError, AttributeError):
    """A model was asked for probabilities that it lacks. It is an AttributeError too, so that ``hasattr`` works."""


class Head(ABC):
    """What all heads share.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,) or None
        The labels that a classifier can give. Other heads have None.
    """

    classes: Array | None

    @abstractmethod
    def labels(self, scores: Array) -> Array:
        """Return the answer for each row."""

    def decision(self, scores: Array) -> Array:
        """Return the decision values: one for each row, or a row of them where there are more than two classes."""
        return scores[:, 0]

    def probabilities(self, scores: Array) -> Array:
        """Return the probability of each class, of shape (rows, classes)."""
        if self.classes is None:
            raise NoProbabilities("this model is not a classifier, so it has no probabilities")
        raise NoProbabilities(
            "this model has no probabilities, because its scores were never calibrated: it was saved by kernsift 0.1, "
            "or is an SVM trained without them. Train it again to get them"
        )

    def require_probabilities(self) -> None:
        """Raise `NoProbabilities`, with the reason, unless this head has them."""
        if not isinstance(self, Probabilities):
            self.probabilities(np.zeros((0, 1)))


@record("number")
@dataclass(frozen=True)
class Number(Head):
    """The one output is the prediction."""

    classes = None

    def labels(self, scores: Array) -> Array:
        return scores[:, 0]


@record("outlier_score")
@dataclass(frozen=True)
class OutlierScore(Head):
    """The one output is positive for an ordinary row, which is labelled +1. An outlier is labelled -1."""

    classes = None

    def labels(self, scores: Array) -> Array:
        return np.where(scores[:, 0] > 0, 1, -1)


@record("vote")
@dataclass(frozen=True)
class Vote(Head):
    """The outputs vote for a class.

    With two classes there is one output, and a positive score means the second class.

    Parameters
    ----------
    classes : ndarray of shape (n_classes,)
        The labels, in the order of their numbers.
    scheme : {"ovr", "ovo"}, default="ovr"
        With more than two classes, "ovr" has an output for each class and the largest wins. "ovo" has an output for
        each pair i < j in order. A positive score is a vote for i, and ties go to the first class, as in LIBSVM.
    by_pair : bool, default=False
        Whether the decision values of "ovo" are the pairs' own scores, and not one value for each class.
    break_ties : bool, default=False
        Whether ties of "ovo" go to the class with the largest margins instead.

    Examples
    --------
    >>> Vote(np.array(["no", "yes"])).labels(np.array([[-0.5], [2.0]])).tolist()
    ['no', 'yes']
    """

    classes: Array
    scheme: Literal["ovr", "ovo"] = "ovr"
    by_pair: bool = False
    break_ties: bool = field(default=False, kw_only=True)

    @property
    def pairwise(self) -> bool:
        """Whether there is an output for each of several pairs of classes."""
        return self.scheme == "ovo" and len(self.classes) > 2

    def sides(self) -> list[tuple[int, int | None]]:
        """Return each output's positive class and its negative one. None stands for all the other classes."""
        count = len(self.classes)
        if count == 2:
            return [(1, 0)]
        if self.pairwise:
            return list(combinations(range(count), 2))
        return [(positive, None) for positive in range(count)]

    def codes(self, scores: Array) -> Array:
        """Return the number of each row's class."""
        if len(self.classes) == 2:
            return (scores[:, 0] > 0).astype(np.intp)
        if not self.pairwise:
            return scores.argmax(axis=1)
        if self.break_ties:
            return self._votes_with_margins(scores).argmax(axis=1)
        votes, _ = count_votes(scores, len(self.classes))
        return votes.argmax(axis=1)

    def labels(self, scores: Array) -> Array:
        return self.classes[self.codes(scores)]

    def decision(self, scores: Array) -> Array:
        if len(self.classes) == 2:
            return scores[:, 0]
        if not self.pairwise or self.by_pair:
            return scores
        return self._votes_with_margins(scores)

    def _votes_with_margins(self, scores: Array) -> Array:
        """As in scikit-learn, the margins break ties: squeezed into (-1/3, 1/3), they never outweigh a vote."""
        votes, margins = count_votes(scores, len(self.classes), zero_to_first=True)
        return votes + margins / (3 * (np.abs(margins) + 1))


@record("probabilities")
@dataclass(frozen=True)
class Probabilities(Vote):
    """The outputs give a probability for each class, and these choose the label.

    Each output becomes a logit, ``slope * score + offset``. One logit is the log odds of the second of two classes.
    A logit for each class goes through the softmax function. A logit for each pair gives the odds within that pair,
    and the pairs are coupled as in LIBSVM, whose ``probA`` and ``probB`` are minus the slope and minus the offset.

    Parameters
    ----------
    classes, scheme, by_pair, break_ties
        As for `Vote`.
    slope, offset : float or ndarray of shape (n_outputs,), default=1 and 0
        The calibration. The defaults suit scores that are logits already.
    thresholds : ndarray of shape (n_classes,), default=None
        The label is the class whose probability is the largest multiple of its threshold. So with two classes,
        ``[1 - t, t]`` chooses the second where its probability is above t. None chooses the most probable class.
    keep_vote : bool, default=False
        Whether labels and decision values stay those of the vote, as in scikit-learn's SVC.
    sharpness : float, default=1
        Coupled probabilities are raised to this power, and scaled to sum to one again. LIBSVM's are those of 1.

    Examples
    --------
    >>> head = Probabilities(np.array(["no", "yes"]), thresholds=np.array([0.8, 0.2]))
    >>> head.probabilities(np.array([[-1.0]])).round(2)
    array([[0.73, 0.27]])
    >>> head.labels(np.array([[-1.0]])).tolist()
    ['yes']
    """

    slope: Array | float = 1.0
    offset: Array | float = 0.0
    thresholds: Array | None = None
    keep_vote: bool = False
    sharpness: float = 1.0

    def probabilities(self, scores: Array) -> Array:
        logits = self._class_logits(scores)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def codes(self, scores: Array) -> Array:
        if self.keep_vote:
            return super().codes(scores)
        return self._preferences(scores).argmax(axis=1)

    def decision(self, scores: Array) -> Array:
        if self.keep_vote or (self.pairwise and self.by_pair):
            return super().decision(scores)
        preferences = self._preferences(scores)
        if len(self.classes) == 2:
            return preferences[:, 1] - preferences[:, 0]
        return preferences

    def _class_logits(self, scores: Array) -> Array:
        """The logarithm of each class's probability, up to a constant in each row."""
        logits = self.slope * scores + self.offset
        if len(self.classes) == 2:
            return np.column_stack([np.zeros(len(logits)), logits])
        if self.pairwise:
            return self.sharpness * np.log(couple(logits, len(self.classes)))
        return logits

    def _preferences(self, scores: Array) -> Array:
        """A value for each class, of which the largest gives the label."""
        logits = self._class_logits(scores)
        if self.thresholds is None:
            return logits
        return logits - np.log(self.thresholds)
