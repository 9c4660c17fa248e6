"""The streaming relevance machine beside Nystroem features, the mean rule and random objects."""

import numpy as np
from harness import main, row, timed
from problems import noisy, real
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from kernsift import MeanRuleSVC, StreamingRelevanceClassifier
from kernsift.compare import RBF


def million():
    (X, y), (X_test, y_test) = noisy(1_000_000), noisy(100_000, part=1)
    StreamingRelevanceClassifier([RBF(0.03)], 200).fit(X[:80_000], y[:80_000])
    models = {
        "streaming, the same kernel": StreamingRelevanceClassifier([RBF(0.03)]),
        "streaming, no settings": StreamingRelevanceClassifier(),
        "mean rule (32; 5,000)": MeanRuleSVC(10, gamma=0.03, n_estimators=32),
        "Nystroem and ridge": make_pipeline(
            Nystroem(gamma=0.03, n_components=1000, random_state=0), RidgeClassifier(0.01, copy_X=False)
        ),
    }
    for name, model in models.items():
        seconds, _ = timed(lambda: model.fit(X, y))
        objects = len(model.model_.expansion.relevant_objects) if hasattr(model, "model_") else 1000
        row(name, seconds=seconds, accuracy=100 * model.score(X_test, y_test), objects=objects)


def real_sets():
    for name, budget in (("ijcnn1", 500), ("mnist", 1000)):
        X, y, X_test, y_test, settings = real(name)
        for label, functions in (("no settings", None), ("the SVM's kernel", [RBF(settings["gamma"])])):
            seconds, model = timed(lambda: StreamingRelevanceClassifier(functions, budget).fit(X, y))
            row(
                f"{name}, {label}",
                seconds=seconds,
                accuracy=100 * model.score(X_test, y_test),
                objects=len(model.relevant_objects_),
            )
        features = Nystroem(gamma=settings["gamma"], n_components=len(model.relevant_objects_), random_state=0)
        random = make_pipeline(features, LinearSVC(C=settings["C"])).fit(X, y)
        row(f"{name}, as many random objects", accuracy=100 * np.mean(random.predict(X_test) == y_test))


if __name__ == "__main__":
    main(million, real_sets)
