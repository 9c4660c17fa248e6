"""kernsift svm-predict"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError, atomic
from kernsift.data.formats import libsvm_kernel
from kernsift.data.formats.libsvm import open_libsvm
from kernsift.data.sources import RowSource
from kernsift.model.heads import Number, Probabilities
from kernsift.model.libsvm_import import read_libsvm_model


def svm_predict(data: str, model: str, output: str, probability: bool, quiet: bool) -> None:
    """Write a line for each row, and print the score, as LIBSVM's svm-predict does."""
    refuse_to_overwrite(output, data, model)
    svm = read_libsvm_model(model)
    head = svm.head
    if probability and not isinstance(head, Probabilities) and "noise" not in svm.about:
        raise DataError(f"{model}: -b 1 needs a classifier or a regression that was trained with -b 1")
    if isinstance(head, Probabilities):
        head = replace(head, keep_vote=not probability)
    if svm.inputs.kind == "stack":
        source: RowSource = libsvm_kernel.open_source([Path(data)], {}, svm.inputs)
    else:
        source = open_libsvm(data, zero_based=True)

    with_columns = probability and isinstance(head, Probabilities)
    columns = slice(None, None, -1) if len(svm.expansion.intercept) == 1 else slice(None)  # in the model file's order

    def answer(scores: Array) -> Array:
        labels = head.labels(scores)[:, None]
        return np.hstack([labels, head.probabilities(scores)[:, columns]]) if with_columns else labels

    predicted = []
    with _writing(output) as file:
        if with_columns and head.classes is not None:
            print("labels", *head.classes[columns], file=file)
        for block in svm.stream(source, answer):
            line = "%.17g" + " %g" * (block.shape[1] - 1) + "\n"
            file.write(line * len(block) % tuple(block.ravel().tolist()))
            predicted.append(block[:, 0].copy())
    if quiet:
        return
    if probability and "noise" in svm.about:
        print(f"Errors follow the Laplace distribution e^(-|z|/sigma)/(2sigma), sigma={svm.about['noise']:g}")
    if source.labels is not None:
        _print_score(source.labels, np.concatenate(predicted), isinstance(head, Number))


def refuse_to_overwrite(output: str, *inputs: str) -> None:
    if os.path.exists(output) and any(os.path.samefile(output, path) for path in inputs):
        raise DataError(f"{output}: this file is also an input, so it will not be overwritten")


def squared_errors(truth: Array, predicted: Array) -> tuple[float, float]:
    """The mean squared error, and the squared correlation, which is NaN if either side is constant."""
    covariance = np.mean((truth - truth.mean()) * (predicted - predicted.mean()))
    variances = truth.var() * predicted.var()
    return float(np.mean((truth - predicted) ** 2)), float(covariance**2 / variances) if variances else np.nan


@contextmanager
def _writing(path: str) -> Iterator[TextIO]:
    """A file is written whole or not at all. But a device or a link, such as /dev/null, must not be replaced."""
    if os.path.exists(path) and (os.path.islink(path) or not os.path.isfile(path)):
        with open(path, "w") as file:
            yield file
    else:
        with atomic(path) as scratch, open(scratch, "w") as file:
            yield file


def _print_score(truth: Array, predicted: Array, regression: bool) -> None:
    if regression:
        error, correlation = squared_errors(truth, predicted)
        print(f"Mean squared error = {error:g} (regression)")
        print(f"Squared correlation coefficient = {correlation:g} (regression)")
    else:
        right = np.count_nonzero(predicted == truth)
        print(f"Accuracy = {100 * right / len(truth):g}% ({right}/{len(truth)}) (classification)")
