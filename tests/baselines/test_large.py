import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from kernsift.baselines.large import make_large
from kernsift.compare import Table
from kernsift.data.sources import ArraySource

SVM = {"C": 1.0, "kernel": "rbf", "gamma": "scale", "degree": 3, "coef0": 0.0}


def test_nystroem_gets_the_svms_kernel(rings):
    X, y = rings(300)
    features = make_large("nystroem", False, SVM | {"max_objects": 50}, {"random_state": 0}).fit(16 * X, y)[0]
    assert features.gamma == pytest.approx(SVC().fit(16 * X, y)._gamma)


def test_block_minimisation_scales_and_encodes_a_table(random):
    x = random.normal(size=2000)
    source = ArraySource(pd.DataFrame({"x": 1e3 + x / 100, "kind": np.resize(["a", "b"], 2000)}), x > 0)
    model = make_large("block_minimisation", False, {}, {"embedding": Table(), "random_state": 0}).fit(source)
    assert np.mean(model.predict(source) == source.labels) > 0.97
