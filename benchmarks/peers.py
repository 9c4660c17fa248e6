"""The peers that several benchmarks share. Optional ones are imported when they are called."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kernsift.compute.threads import thread_count


def onedal(**settings):
    from sklearnex.svm import SVC as OneDalSVC

    model = OneDalSVC(**settings, cache_size=4000)
    model.n_jobs = thread_count()
    return model


def relevance_vectors(regression):
    import fastrvm

    machine = (fastrvm.RVR if regression else fastrvm.RVC)(fit_intercept=True, max_iter=1000, n_jobs=1)
    return Pipeline([("scale", StandardScaler()), ("rvm", machine)])


def grid_search(width, svm=None):
    """Standardising, and a 5-fold search of 5 x 5 settings."""
    grid = {"svc__C": [0.1, 1, 10, 100, 1000], "svc__gamma": np.array([0.1, 0.3, 1, 3, 10]) / width}
    steps = [("scale", StandardScaler()), ("svc", svm or SVC(cache_size=2000))]
    return GridSearchCV(Pipeline(steps), grid, n_jobs=thread_count())
