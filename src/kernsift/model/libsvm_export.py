"""Writing an SVM in LIBSVM's model format."""

import os
from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compare import Raw
from kernsift.compare.comparers import StackComparer, VectorComparer
from kernsift.compute.arrays import Array, spans
from kernsift.compute.forms import Kind
from kernsift.data.files import atomic
from kernsift.data.formats.libsvm import write_rows
from kernsift.model.expansion import Expansion, Part
from kernsift.model.heads import Head, OutlierScore, Probabilities, Vote
from kernsift.model.pairwise import pair_layout

KERNEL_TYPES = {Kind.LINEAR: "linear", Kind.POLYNOMIAL: "polynomial", Kind.RBF: "rbf", Kind.SIGMOID: "sigmoid"}


def write_libsvm_model(
    path: str | os.PathLike[str], expansion: Expansion, head: Head, base: int, about: dict[str, Any]
) -> None:
    """Write the model whole or not at all, with feature indices from `base`. Raise ValueError if it has no such form.

    `about` may name the `svm_type`, and give a regression's `noise`: the scale of a Laplace law of its errors.
    """
    if len(expansion.parts) != 1:
        raise ValueError("LIBSVM's format holds one kernel, on features that are not scaled")
    part = expansion.parts[0]
    default_type = (
        "c_svc" if isinstance(head, Vote) else "one_class" if isinstance(head, OutlierScore) else "epsilon_svr"
    )
    header: dict[str, Any] = {"svm_type": about.get("svm_type", default_type)} | _kernel_header(part)
    header |= {"nr_class": 2, "total_sv": len(part.numbers), "rho": -expansion.intercept}
    order, coef = np.arange(len(part.numbers)), part.weights[0]
    if isinstance(head, Vote):
        header |= _class_header(head)
        classes, coef = _by_class(part, len(head.classes))
        order = np.argsort(classes, kind="stable")
        header["nr_sv"] = np.bincount(classes, minlength=len(head.classes))
    elif "noise" in about:
        header["probA"] = about["noise"]

    with atomic(path) as scratch, open(scratch, "w") as file:
        for key, values in header.items():
            print(key, *np.atleast_1d(values).tolist(), file=file)
        print("SV", file=file)
        for span in spans(len(order), 1024):
            rows = order[span]
            weights = np.array([" ".join(map(repr, row)) for row in coef[rows].tolist()])
            if isinstance(part.comparer, StackComparer):  # an object is its serial number, as feature 0
                write_rows(file, sparse.csr_array(part.stored[rows, None] + 1.0), weights, digits=17, base=0)
            else:
                write_rows(file, sparse.csr_array(part.stored[rows]), weights, digits=17, base=base)


def _kernel_header(part: Part) -> dict[str, Any]:
    comparer = part.comparer
    if isinstance(comparer, StackComparer) and comparer.layer == 0:
        return {"kernel_type": "precomputed"}
    is_plain = isinstance(comparer, VectorComparer) and comparer.embedding == Raw() and len(comparer.forms) == 1
    if not isinstance(comparer, VectorComparer) or not is_plain or comparer.forms[0].kind not in KERNEL_TYPES:
        raise ValueError(
            "LIBSVM's format holds one linear, polynomial, RBF, sigmoid or precomputed kernel, "
            "on features that are not scaled"
        )
    form = comparer.forms[0]
    header: dict[str, Any] = {"kernel_type": KERNEL_TYPES[form.kind]}
    if form.kind == Kind.POLYNOMIAL:
        header["degree"] = int(form.degree)
    if form.kind != Kind.LINEAR:
        header["gamma"] = form.gamma
    if form.kind in (Kind.POLYNOMIAL, Kind.SIGMOID):
        header["coef0"] = form.coef0
    return header


def _class_header(head: Vote) -> dict[str, Any]:
    labels = head.classes
    if len(labels) > 2 and not head.pairwise:
        raise ValueError("LIBSVM's format holds classifiers of two classes, or of more by one against one")
    if labels.dtype.kind not in "biuf" or (labels % 1).any() or np.abs(labels.astype(float)).max() >= 2**31:
        raise ValueError("LIBSVM's format needs whole numbers as labels")
    if len(labels) == 2:  # there a positive score means the first label
        labels = labels[::-1]
    header: dict[str, Any] = {"nr_class": len(labels), "label": labels.astype(int)}
    if isinstance(head, Probabilities):
        n_pairs = len(labels) * (len(labels) - 1) // 2
        header |= {"probA": -np.broadcast_to(head.slope, n_pairs), "probB": -np.broadcast_to(head.offset, n_pairs)}
    return header


def _by_class(part: Part, n_classes: int) -> tuple[Array, Array]:
    """Each object's class in LIBSVM's order, and its weights against the other classes."""
    if part.class_sizes is None:
        return pair_layout(part.weights[0], n_classes)
    return np.repeat(np.arange(n_classes), part.class_sizes), part.weights[0]
