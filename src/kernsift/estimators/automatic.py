"""A good model with no settings: the learner is chosen by the data's size, and its settings on held-out rows."""

from typing import Any

from kernsift.compare.families import default_embedding
from kernsift.data.sources import RowSource
from kernsift.estimators.mean_rule import MeanRuleSVC
from kernsift.estimators.relevance import RelevanceClassifier, RelevanceRegressor
from kernsift.estimators.streaming import StreamingRelevanceClassifier, StreamingRelevanceRegressor
from kernsift.estimators.svc import SVC

RELEVANCE_UP_TO = 2000  # rows
EXACT_UP_TO = 100_000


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
    tuned: dict[str, Any] = {
        "C": "cv",
        "gamma": "cv",
        "embedding": default_embedding(source.rows(slice(0, 1))),
    } | settings
    return (SVC if learner == "exact" else MeanRuleSVC)(**tuned, probability=True, random_state=seed)
