"""A held-out score for a learner that chose nothing, and so held no rows out itself."""

import numpy as np
from sklearn.base import clone

from kernsift.data.sources import RowSource, Subset
from kernsift.estimators.base import Learner
from kernsift.model.held_out import HeldOutScore
from kernsift.selection.assessment import HeldOut, assess
from kernsift.selection.splits import hold_out

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 20_000  # rows; more would hardly narrow the standard error


def score_by_refitting(estimator: Learner, source: RowSource) -> HeldOutScore | None:
    """Train a copy of the estimator without some rows, and score it on them.

    The result is None if there are too few rows to split, or if they are comparisons with all the training rows.
    """
    if source.layout.get("format") == "matrices":
        return None
    data = estimator._training(source, None, None, None)
    kept, held = hold_out(data, HELD_OUT_SHARE, seed=0, max_rows=MOST_HELD_OUT)
    if len(kept) < 2 or not len(held):
        return None
    model = clone(estimator).fit(Subset(source, kept)).model_
    scores = np.concatenate(list(model.stream(Subset(source, held), np.asarray)))
    _, score = assess(data, HeldOut(held, scores), estimator._metric(data), model.head)
    return score
