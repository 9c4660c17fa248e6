"""kernsift svm-train"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.commands.svm_predict import refuse_to_overwrite, squared_errors
from kernsift.compute.arrays import Array
from kernsift.compute.budget import memory_budget
from kernsift.data.files import DataError
from kernsift.data.formats import libsvm_kernel
from kernsift.data.formats.libsvm import open_libsvm
from kernsift.data.sources import RowSource
from kernsift.estimators.validation import check_training
from kernsift.fitting.svm.settings import USUAL_MEMORY_MB, SvmSettings
from kernsift.fitting.svm.training import check_convergence, make_kernel, train_exact
from kernsift.fitting.training import Training
from kernsift.model.expansion import Expansion
from kernsift.model.heads import Head, Number, OutlierScore, Vote
from kernsift.model.inputs import Inputs
from kernsift.model.libsvm_export import write_libsvm_model
from kernsift.objectives import svm_duals
from kernsift.selection.assessment import HeldOut
from kernsift.selection.calibration import calibrate
from kernsift.selection.svm import score_held_out

PROBLEMS: dict[str, Any] = {  # each dual, with the settings that it takes
    "c_svc": (svm_duals.c_classification, ["C"]),
    "nu_svc": (svm_duals.nu_classification, ["nu"]),
    "one_class": (svm_duals.one_class, ["nu"]),
    "epsilon_svr": (svm_duals.epsilon_regression, ["C", "epsilon"]),
    "nu_svr": (svm_duals.nu_regression, ["C", "nu"]),
}


def svm_train(data: str, model: str | None, svm_type: str, probability: bool, cv: int | None, **flags: Any) -> None:
    """Train as LIBSVM's svm-train does, and write its model file; or with `cv`, print the cross-validated score."""
    if flags["class_weight"] and svm_type != "c_svc":
        raise ValueError("-wi weighs the classes of C-SVC (-s 0) only")
    if probability and svm_type == "one_class":
        raise ValueError("-b 1 cannot be honoured for the one-class SVM (-s 2), which has no probabilities here")
    model = model or f"{Path(data).name}.model"
    if cv is None:
        refuse_to_overwrite(model, data)

    if flags["kernel"] == "precomputed":
        source: RowSource = libsvm_kernel.open_source([Path(data)], {}, None)
    else:
        source = open_libsvm(data, zero_based=True)  # so that index k is column k, whichever index is the first
    training, head = _training(source, data, svm_type, flags["class_weight"])
    settings = _settings(svm_type, source.width, flags)
    kernel = make_kernel(training, settings).holding_all()

    def held_out() -> HeldOut:
        return score_held_out(
            training, settings, kernel, lambda kernel, rows: train_exact(kernel, training, settings, rows), 0, cv
        )

    if cv is not None:
        _print_cross_validation(source, head, held_out())
        return
    about: dict[str, Any] = {"svm_type": svm_type}
    if probability:
        scored = held_out()
        truth = training.targets[scored.rows]
        if isinstance(head, Vote):
            head = calibrate(head, scored.scores, truth, np.ones(len(truth)))
        else:
            about["noise"] = np.abs(truth - scored.scores[:, 0]).mean()
    machine = train_exact(kernel, training, settings, training.usable())
    check_convergence(machine, settings)
    part = machine.part(kernel, settings.tol)
    if settings.kernel == "precomputed":
        part = replace(part, stored=np.array(source.layout["serials"])[machine.rows] - 1)
    write_libsvm_model(model, Expansion([part], machine.intercept, [kernel.name]), head, 0, about)
    if not flags["quiet"]:
        print(f"optimization finished, #iter = {machine.steps.sum()}\nTotal nSV = {len(machine.rows)}")


def _settings(svm_type: str, width: int, flags: dict[str, Any]) -> SvmSettings:
    problem, names = PROBLEMS[svm_type]
    return SvmSettings(
        problem,
        {name: flags[name] for name in names},
        kernel=flags["kernel"],
        gamma=flags["gamma"] or 1 / max(width - 1, 1),
        degree=flags["degree"],
        coef0=flags["coef0"],
        tol=flags["tol"],
        memory_mb=max(memory_budget(None, USUAL_MEMORY_MB), flags["cache_mb"]),
    )


def _training(
    source: RowSource, name: str, svm_type: str, class_weight: dict[int, float] | None
) -> tuple[Training, Head]:
    labels, inputs = source.labels, Inputs.describe(source)
    if svm_type == "one_class":
        return check_training(source, inputs, np.zeros(len(source)), None, None, False, None), OutlierScore()
    if labels is None:
        raise DataError(f"{name}: the rows have no labels")
    if svm_type.endswith("svr"):
        return check_training(source, inputs, labels, None, None, False, None), Number()
    if (labels % 1).any():
        raise DataError(f"{name}: classes must be whole numbers; for regression, use -s 3 or -s 4")

    weights = {}
    for label, weight in (class_weight or {}).items():
        if label in labels:
            weights[label] = weight
        else:
            print(f"kernsift: -w{label} is not used, because no row has that label", file=sys.stderr)
    training = check_training(source, inputs, labels, None, None, True, weights or None)
    assert training.classes is not None
    order = _libsvm_order(training.classes, training.targets)
    classes, codes = training.classes[order], np.argsort(order)[training.targets]
    return replace(training, classes=classes, targets=codes, class_weights=None), Vote(classes, "ovo")


def _libsvm_order(classes: Array, codes: Array) -> Array:
    """The order of the classes that makes the model's label line LIBSVM's. It settles ties, and orders the output.

    There labels come in order of appearance, but +1 before -1. Of two labels, the first is our second class.
    """
    if classes.tolist() == [-1, 1]:
        return np.arange(2)
    order = np.argsort(np.unique(codes, return_index=True)[1])
    return order[::-1] if len(order) == 2 else order


def _print_cross_validation(source: RowSource, head: Head, held_out: HeldOut) -> None:
    if source.labels is None:
        raise DataError("-v needs rows with labels")
    truth, predicted = source.labels[held_out.rows], head.labels(held_out.scores)
    if isinstance(head, Number):
        error, correlation = squared_errors(truth, predicted)
        print(f"Cross Validation Mean squared error = {error:g}")
        print(f"Cross Validation Squared correlation coefficient = {correlation:g}")
    else:
        print(f"Cross Validation Accuracy = {100 * np.mean(predicted == truth):g}%")
