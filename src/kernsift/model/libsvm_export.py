"""An SVM in LIBSVM's model format."""

import os

import numpy as np
from scipy import sparse

from kernsift.compare import Raw
from kernsift.compare.comparers import VectorComparer
from kernsift.compute.arrays import Array, spans
from kernsift.compute.forms import Form, Kind
from kernsift.data.files import atomic
from kernsift.data.formats.libsvm import write_rows
from kernsift.model.expansion import Expansion
from kernsift.model.heads import Head, Vote

KERNELS = {Kind.LINEAR: "linear", Kind.POLYNOMIAL: "polynomial", Kind.RBF: "rbf"}


def pairwise_layout(weights: Array, sides: list[tuple[int, int | None]], count: int) -> tuple[Array, Array]:
    """LIBSVM's layout of (objects, pairs) weights: each object's class, and its (classes - 1) coefficients."""
    rows, pairs = np.nonzero(weights)
    first, second = np.array(sides)[pairs].T
    own, other = np.where(weights[rows, pairs] > 0, [first, second], [second, first])
    owners, coef = np.zeros(len(weights), np.intp), np.zeros((count - 1, len(weights)))
    owners[rows], coef[other - (other > own), rows] = own, weights[rows, pairs]
    return owners, coef


def write_libsvm_model(path: str | os.PathLike[str], expansion: Expansion, head: Head, base: int) -> None:
    if not isinstance(head, Vote) or (len(head.classes) > 2 and not head.pairwise):
        raise ValueError("LIBSVM's format holds classifiers of two classes, or of more by one against one")
    classes = head.classes
    if classes.dtype.kind not in "biuf" or (classes % 1).any() or np.abs(classes.astype(float)).max() >= 2**31:
        raise ValueError("LIBSVM's format needs whole numbers as labels")
    comparer = expansion.parts[0].comparer if len(expansion.parts) == 1 else None
    plain = isinstance(comparer, VectorComparer) and comparer.embedding == Raw() and len(comparer.forms) == 1
    form: Form | None = comparer.forms[0] if plain and isinstance(comparer, VectorComparer) else None
    if form is None or form.kind not in KERNELS:
        raise ValueError("LIBSVM's format holds one linear, polynomial or RBF kernel, on features that are not scaled")
    part, sides = expansion.parts[0], head.sides()
    if len(classes) == 2:  # there a positive score means the first label
        classes, sides = classes[::-1], [(0, 1)]
    owners, coef = pairwise_layout(part.weights[0], sides, len(classes))
    order = np.argsort(owners, kind="stable")
    header = {
        "svm_type": ["c_svc"],
        "kernel_type": [KERNELS[form.kind]],
        "degree": [int(form.degree)],
        "gamma": [form.gamma],
        "coef0": [form.coef0],
        "nr_class": [len(classes)],
        "total_sv": [len(order)],
        "rho": (-expansion.intercept).tolist(),
        "label": classes.astype(int).tolist(),
        "nr_sv": np.bincount(owners, minlength=len(classes)).tolist(),
    }
    with atomic(path) as scratch, open(scratch, "w") as file:
        file.writelines(f"{key} {' '.join(map(str, values))}\n" for key, values in header.items())
        file.write("SV\n")
        for span in spans(len(order), 1024):
            leading = np.array([" ".join(map(repr, row)) for row in coef[:, order[span]].T.tolist()])
            write_rows(file, sparse.csr_array(part.stored[order[span]]), leading, digits=17, base=base)
