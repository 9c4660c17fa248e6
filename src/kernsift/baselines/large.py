"""The methods that a large-scale experiment can name."""

from typing import Any, NamedTuple


class LargeMethod(NamedTuple):
    title: str
    settings: tuple[str, ...] = ()
    ours: bool = False
    in_memory: bool = False


_SAMPLING = ("n_estimators", "sample_size", "subsample_size", "sampling", "multiclass", "max_seconds", "memory_mb")
LARGE_METHODS = {
    "mean_rule": LargeMethod("mean rule", _SAMPLING, ours=True),
    "subsample": LargeMethod("SVM on a subsample", ("sample_size",), ours=True),
    "exact": LargeMethod("ExactSVC", ("memory_mb",), ours=True),
    "streaming": LargeMethod("streaming relevance", ("max_objects", "functions", "memory_mb"), ours=True),
    "libsvm": LargeMethod("LIBSVM", in_memory=True),
    "onedal": LargeMethod("oneDAL", in_memory=True),
    "bagging": LargeMethod("bagged LIBSVM", ("n_estimators",), in_memory=True),
    "sgd": LargeMethod("SGD", in_memory=True),
    "averaged_sgd": LargeMethod("averaged SGD", in_memory=True),
    "nystroem": LargeMethod("Nystroem and ridge", ("max_objects",), in_memory=True),
    "block_minimisation": LargeMethod("block minimisation", ("blocks", "sweeps")),
}


def make_large(
    name: str, svm: dict[str, Any], rows: int, seed: int, own: dict[str, Any], shared: dict[str, Any]
) -> Any:
    """`svm` holds C, kernel, gamma, degree, coef0 and class_weight; `own` the method's settings; `shared` the
    device and the embedding of kernsift's learners.
    """
    from sklearn.ensemble import BaggingClassifier
    from sklearn.linear_model import RidgeClassifier, SGDClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    from kernsift.baselines.block_minimisation import BlockMinimisation
    from kernsift.baselines.nystroem import ScaledNystroem
    from kernsift.estimators.exact_svc import ExactSVC
    from kernsift.estimators.mean_rule import MeanRuleSVC
    from kernsift.estimators.streaming import StreamingRelevanceClassifier

    weights = svm["class_weight"]
    match name:
        case "mean_rule":
            return MeanRuleSVC(**svm, **own, **shared, random_state=seed)
        case "subsample":
            return MeanRuleSVC(**svm, **own, **shared, n_estimators=1, sampling="random", random_state=seed)
        case "exact":
            return ExactSVC(**svm, **own, **shared)
        case "streaming":
            return StreamingRelevanceClassifier(**own, class_weight=weights, random_state=seed, device=shared["device"])
        case "libsvm":
            return SVC(**svm, cache_size=1000)
        case "onedal":
            from sklearnex.svm import SVC as OneDalSVC

            return OneDalSVC(**svm, cache_size=1000)
        case "bagging":
            return BaggingClassifier(SVC(**svm, cache_size=1000), **own, random_state=seed)
        case "sgd" | "averaged_sgd":
            return SGDClassifier(
                alpha=1 / (svm["C"] * rows), average=name != "sgd", class_weight=weights, random_state=seed
            )
        case "nystroem":
            kernel = {key: svm[key] for key in ("kernel", "gamma", "degree", "coef0")}
            features = ScaledNystroem(**kernel, n_components=own.get("max_objects", 1000), random_state=seed)
            return make_pipeline(features, RidgeClassifier(0.1 / svm["C"], class_weight=weights))
    return BlockMinimisation(svm["C"], **own, embedding=shared["embedding"], random_state=seed)
