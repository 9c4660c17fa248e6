"""From the arguments of `fit` to checked training data."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from kernsift.compute.arrays import Array
from kernsift.data.labels import MOST_CLASSES
from kernsift.data.sources import RowSource
from kernsift.fitting.training import Training
from kernsift.model.inputs import Inputs


def check_training(
    source: RowSource, inputs: Inputs, y: Any, sample_weight: Any, groups: Any, classification: bool, class_weight: Any
) -> Training:
    """Check the labels, weights and groups against the rows, and number the classes. Raise ValueError if they fail."""
    y = column_or_1d(y, warn=True)
    weights = np.broadcast_to(1.0, y.shape) if sample_weight is None else np.asarray(sample_weight, np.float64)
    groups = None if groups is None else np.asarray(groups)
    for name, values in (("y", y), ("sample_weight", weights), ("groups", groups)):
        if values is not None and values.shape != (len(source),):
            raise ValueError(
                f"X has {len(source)} rows, but {name} has shape {values.shape}: inconsistent numbers of samples"
            )
    if len(source) < 2:
        raise ValueError(f"training needs at least two rows, and there is {len(source)} sample(s)")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("sample_weight must be finite and not negative, with at least one non-zero weight")
    if not classification:
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return Training(source, inputs, values, weights, groups, None)

    classes, codes = _number_classes(y)
    factors = _class_factors(class_weight, classes, codes, weights)
    if factors is not None:
        weights = weights * factors[codes]
    if not weights.all():
        # A class with no weight is left out. Its rows take no part, and get some other class's number.
        present = np.bincount(codes, weights) > 0
        renumbered = np.maximum(np.cumsum(present) - 1, 0).astype(codes.dtype)
        classes, codes = classes[present], renumbered[codes]
        factors = None if factors is None else factors[present]
    if len(classes) < 2:
        raise ValueError(f"training needs two classes with some weight, and there is {len(classes)} class")
    return Training(source, inputs, codes, weights, groups, classes, factors)


def _number_classes(y: Array) -> tuple[Array, Array]:
    """The classes in sorted order, and each row's position among them."""
    if y.dtype == object and not all(isinstance(label, str) for label in y):
        if not all(isinstance(label, Real | np.bool_) for label in y):
            raise ValueError("Unknown label type: y mixes kinds of label, or has missing ones")
        y = np.array(y.tolist())
    classes = np.unique(y)
    if classes.dtype.kind not in "biuSUO":
        check_array(classes, ensure_2d=False, input_name="y")  # refuses NaN and infinity
        if (classes % 1).any():
            check_classification_targets(classes)  # refuses fractions, in the words that scikit-learn's users know
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}; is this regression?")
    return classes, np.searchsorted(classes, y).astype(np.int16)


def _class_factors(class_weight: Any, classes: Array, codes: Array, weights: Array) -> Array | None:
    """The factor that `class_weight` gives each class."""
    if class_weight is None:
        return None
    if isinstance(class_weight, dict):
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        # As in scikit-learn, a class that a fold happens to lack is no error if all the others are named.
        if unknown and not all(label in class_weight for label in labels):
            raise ValueError(f"class_weight names {unknown[0]!r}, which is not among the classes {labels}")
        factors = np.array([class_weight.get(label, 1.0) for label in labels], float)
    elif class_weight == "balanced":
        totals = np.bincount(codes, weights)
        even_share = totals.sum() / np.count_nonzero(totals)
        factors = np.divide(even_share, totals, out=np.zeros(len(totals)), where=totals > 0)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
    if not (np.isfinite(factors).all() and factors.min() >= 0):
        raise ValueError("class weights must be finite and not negative")
    return factors
