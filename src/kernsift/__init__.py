"""Small exact models from pairwise comparisons, and kernel SVMs on files larger than memory."""

from importlib import import_module
from typing import Any

# Names load on first use, so that prediction and the command line never pay for scikit-learn.
_HOMES = {
    "RelevanceClassifier": "estimators.relevance",
    "RelevanceRegressor": "estimators.relevance",
    "StreamingRelevanceClassifier": "estimators.streaming",
    "StreamingRelevanceRegressor": "estimators.streaming",
    "MeanRuleSVC": "estimators.mean_rule",
    "ExactSVC": "estimators.exact_svc",
    "open_libsvm": "data.formats.libsvm",
    "open_table": "data.tables",
    "open_chains": "data.formats.chains",
    "load_model": "model.predictor",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kernsift' has no attribute {name!r}")
    return getattr(import_module(f"kernsift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
