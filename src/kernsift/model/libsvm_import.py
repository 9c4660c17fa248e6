"""Reading an SVM in LIBSVM's model format."""

import os
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from kernsift.compare import Raw
from kernsift.compare.comparers import StackComparer, VectorComparer
from kernsift.compute.arrays import Array, Matrix
from kernsift.compute.forms import Form
from kernsift.data.files import DataError
from kernsift.model.expansion import Expansion, Part
from kernsift.model.heads import Head, Number, OutlierScore, Probabilities, Vote
from kernsift.model.inputs import Inputs
from kernsift.model.libsvm_export import KERNEL_TYPES
from kernsift.model.predictor import Model

KINDS = {name: kind for kind, name in KERNEL_TYPES.items()}
HEADS: dict[str, Head] = {"one_class": OutlierScore(), "epsilon_svr": Number(), "nu_svr": Number()}
SCORE_TOLERANCE = 1e-7  # below the last digit that matters in LIBSVM's output


def read_libsvm_model(path: str | os.PathLike[str]) -> Model:
    """Open a model that LIBSVM, or `write_libsvm_model`, wrote.

    Feature k of the file is column k of the model, so its data must be read with ``zero_based=True``. With a
    precomputed kernel, the model takes a column for each training row up to its last support vector.
    """
    with open(path, encoding="utf-8-sig") as file:
        try:
            return _read(line.split() for line in file if line.strip())
        except KeyError as error:
            raise DataError(f"{path}: not a LIBSVM model: it lacks, or wrongly has, {error}") from None
        except (ValueError, IndexError, OverflowError) as error:
            raise DataError(f"{path}: not a LIBSVM model, or truncated or damaged ({error})") from None


def _read(lines: Iterator[list[str]]) -> Model:
    header = {}
    for key, *values in lines:
        if key == "SV":
            break
        header[key] = values
    svm_type, kernel_type = header["svm_type"][0], header["kernel_type"][0]
    n_classes = int(header["nr_class"][0])
    n_pairs = n_classes * (n_classes - 1) // 2
    if n_classes < 2:
        raise ValueError("it has fewer than two classes")

    def numbers(key: str, count: int) -> Array:
        values = np.array(header[key], np.float64)
        if len(values) != count or not np.isfinite(values).all():
            raise ValueError(f"{key} should have {count} finite number(s)")
        return values

    coef, vectors = _support_vectors(lines, n_classes - 1)
    if len(coef) != numbers("total_sv", 1)[0]:
        raise ValueError(f"it has {len(coef)} support vectors, and total_sv is {header['total_sv'][0]}")

    about: dict[str, str | float] = {"learner": "LIBSVM's model", "svm_type": svm_type}
    class_sizes, head = None, HEADS.get(svm_type)
    if head is None:
        if svm_type not in ("c_svc", "nu_svc"):
            raise KeyError(svm_type)
        labels = numbers("label", n_classes).astype(np.int64)
        head = Vote(labels[::-1] if n_classes == 2 else labels, "ovo")
        if "probA" in header:
            head = Probabilities(
                head.classes, "ovo", slope=-numbers("probA", n_pairs), offset=-numbers("probB", n_pairs)
            )
        sizes = numbers("nr_sv", n_classes).astype(np.intp)
        if sizes.sum() != len(coef) or sizes.min() < 0:
            raise ValueError("nr_sv does not add up to total_sv")
        class_sizes = sizes if n_classes > 2 else None
    elif "probA" in header:
        about["noise"] = float(numbers("probA", 1)[0])

    if kernel_type == "precomputed":
        rows = vectors[:, [0]].toarray().ravel().astype(np.intp) - 1
        if rows.min(initial=0) < 0:
            raise ValueError("a support vector has no serial number")
        part = Part(StackComparer([0], 0), rows, rows, coef[None], 0.0, class_sizes)
        inputs = Inputs("stack", (int(rows.max(initial=0)) + 1, 1))
    else:
        settings = {key: float(numbers(key, 1)[0]) for key in ("gamma", "coef0", "degree") if key in header}
        comparer = VectorComparer([0], Raw(), [Form(KINDS[kernel_type], **settings)])
        part = Part(comparer, vectors, np.arange(len(coef)), coef[None], SCORE_TOLERANCE, class_sizes)
        inputs = Inputs("vectors", vectors.shape[1:], layout={"zero_based": True})
    return Model(Expansion([part] if len(coef) else [], -numbers("rho", n_pairs), [kernel_type]), head, inputs, about)


def _support_vectors(lines: Iterator[list[str]], n_weights: int) -> tuple[Array, Matrix]:
    """Each line has an object's weights, and then its index:value pairs."""
    weights, features = [], [np.zeros((0, 2))]
    for words in lines:
        weights.append(np.array(words[:n_weights], np.float64))
        pairs = " ".join(words[n_weights:]).replace(":", " ").split()
        features.append(np.array(pairs, np.float64).reshape(len(words) - n_weights, 2))
    coef = np.array(weights).reshape(len(weights), n_weights)
    indices, values = np.concatenate(features).T
    if not (np.isfinite(coef).all() and np.isfinite(values).all() and (indices >= 0).all()):
        raise ValueError("a support vector has a negative index, or a value that is not finite")
    starts = np.cumsum([len(each) for each in features])
    shape = len(coef), int(indices.max(initial=0)) + 1
    vectors = sparse.csr_array((values.copy(), indices.astype(np.int64), starts), shape)
    vectors.sum_duplicates()
    return coef, vectors
