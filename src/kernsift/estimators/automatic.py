"""A good model with no settings: the learner is chosen by the data's size, and its settings on held-out rows."""

from functools import cache
from typing import Any

import numpy as np

from kernsift.compare import RBF, Embedding
from kernsift.compare.comparers import summed_variance
from kernsift.compare.families import default_embedding
from kernsift.compute.arrays import Array
from kernsift.data.sources import RowSource
from kernsift.estimators.exact_svc import ExactSVC
from kernsift.estimators.mean_rule import MeanRuleSVC
from kernsift.estimators.relevance import RelevanceClassifier, RelevanceRegressor
from kernsift.estimators.streaming import StreamingRelevanceClassifier, StreamingRelevanceRegressor
from kernsift.selection.splits import make_folds

RELEVANCE_UP_TO = 2000  # rows
EXACT_UP_TO = 100_000
TUNING_ROWS = 20_000
HELD_OUT_ROWS = 5000  # folds are scored until they hold this many
C_STEP, GAMMA_STEP = 4.0, 3.0


def choose_learner(source: RowSource, regression: bool, learner: str = "auto", seed: int = 0, **settings: Any) -> Any:
    """An unfitted learner. `settings` may hold functions, max_objects, class_weight, memory_mb and device."""
    settings = {name: value for name, value in settings.items() if value is not None}
    sparse_model = (
        regression or "functions" in settings or "max_objects" in settings or source.rows(slice(0, 1)).ndim != 2
    )
    if learner == "auto" and not sparse_model and len(source) <= EXACT_UP_TO:
        learner = "exact"
    elif learner == "auto":
        learner = (
            "relevance" if len(source) <= RELEVANCE_UP_TO or source.layout.get("format") == "matrices" else "streaming"
        )
    if regression and "class_weight" in settings:
        raise ValueError("class weights do not apply to regression")
    if learner == "relevance":
        return (RelevanceRegressor if regression else RelevanceClassifier)(random_state=seed, **settings)
    if learner == "streaming":
        return (StreamingRelevanceRegressor if regression else StreamingRelevanceClassifier)(
            random_state=seed, **settings
        )
    if sparse_model:
        raise ValueError(
            f"the {learner} learner classifies vectors, and takes no functions or object budget; "
            "use relevance or streaming"
        )
    tuned = tune_svm(source, seed, settings.get("class_weight")) | settings
    return ExactSVC(**tuned) if learner == "exact" else MeanRuleSVC(**tuned, random_state=seed)


def tune_svm(source: RowSource, seed: int, class_weight: Any = None) -> dict[str, Any]:
    """The scaling, C and gamma of an RBF SVM, by climbing a logarithmic grid from the usual defaults."""
    assert source.labels is not None
    rows = np.sort(np.random.default_rng(seed).permutation(len(source))[:TUNING_ROWS])
    objects, (classes, codes) = source.rows(rows), np.unique(source.labels[rows], return_inverse=True)
    embedding: Embedding = default_embedding(objects)
    vectors = embedding.fit(objects).transform(objects)
    usual = RBF().form(lambda: summed_variance(vectors)).gamma
    folds = make_folds(5, codes, None if source.groups is None else source.groups[rows], seed, True, objects)
    folds = [fold for fold in folds if len(np.unique(codes[fold[0]])) > 1][: -(-5 * HELD_OUT_ROWS // len(rows))]
    costs = 1 / np.bincount(codes)[codes] if class_weight == "balanced" else np.ones(len(codes))

    def settings(point: tuple[int, int]) -> dict[str, Any]:
        return {"C": C_STEP ** point[0], "gamma": usual * GAMMA_STEP ** point[1], "class_weight": class_weight}

    @cache
    def error(point: tuple[int, int]) -> float:
        total = 0.0
        for kept, held_out in folds:
            svm = ExactSVC(**settings(point), tol=0.01).fit(vectors[kept], codes[kept])
            total += float(costs[held_out] @ _mistakes(svm, vectors[held_out], codes[held_out], len(classes)))
        return total

    best = (1, 0)
    while True:
        # The good settings lie along a ridge of larger C and smaller gamma, so diagonal moves are tried too.
        moves = [(best[0] + a, best[1] + b) for a, b in ((0, 1), (0, -1), (1, 0), (-1, 0), (1, -1), (-1, 1))]
        better = (m for m in moves if -3 <= m[0] <= 6 and -6 <= m[1] <= 5 and error(m) < 0.998 * error(best))
        if (step := next(better, None)) is None:
            return settings(best) | {"embedding": embedding}
        best = step


def _mistakes(svm: ExactSVC, vectors: Any, codes: Array, classes: int) -> Array:
    """With two classes, a near miss counts in part, which steadies the choice on little data."""
    if classes > 2:
        return svm.predict(vectors) != codes
    scores = svm.decision_function(vectors)
    return 0.5 - 0.5 * np.tanh(5 * (2 * codes - 1) * scores / (np.sqrt(np.mean(scores**2)) + 1e-300))
