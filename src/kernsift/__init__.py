"""Small exact models from pairwise comparisons, and kernel SVMs on files larger than memory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kernsift.data.formats.chains import open_chains
    from kernsift.data.formats.libsvm import open_libsvm
    from kernsift.data.tables import open_table
    from kernsift.estimators.automatic import AutoClassifier, AutoRegressor
    from kernsift.estimators.loaded import load_model
    from kernsift.estimators.local import LocalClassifier, LocalRegressor
    from kernsift.estimators.mean_rule import MeanRuleSVC
    from kernsift.estimators.relevance import RelevanceClassifier, RelevanceRegressor
    from kernsift.estimators.streaming import StreamingRelevanceClassifier, StreamingRelevanceRegressor
    from kernsift.estimators.svc import ExactSVC

# Names load on first use, so that prediction and the command line never pay for scikit-learn.
_HOMES = {
    "AutoClassifier": "estimators.automatic",
    "AutoRegressor": "estimators.automatic",
    "LocalClassifier": "estimators.local",
    "LocalRegressor": "estimators.local",
    "RelevanceClassifier": "estimators.relevance",
    "RelevanceRegressor": "estimators.relevance",
    "StreamingRelevanceClassifier": "estimators.streaming",
    "StreamingRelevanceRegressor": "estimators.streaming",
    "MeanRuleSVC": "estimators.mean_rule",
    "ExactSVC": "estimators.svc",
    "open_libsvm": "data.formats.libsvm",
    "open_table": "data.tables",
    "open_chains": "data.formats.chains",
    "load_model": "estimators.loaded",
}
__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "ExactSVC",
    "LocalClassifier",
    "LocalRegressor",
    "MeanRuleSVC",
    "RelevanceClassifier",
    "RelevanceRegressor",
    "StreamingRelevanceClassifier",
    "StreamingRelevanceRegressor",
    "load_model",
    "open_chains",
    "open_libsvm",
    "open_table",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kernsift' has no attribute {name!r}")
    return getattr(import_module(f"kernsift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
