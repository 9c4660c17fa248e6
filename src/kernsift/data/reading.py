"""Opening a user's file in any format, and making sense of its labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError
from kernsift.data.formats import find_format, likely_kind, suggestion
from kernsift.data.labels import as_numbers, like_classes, likely_task, meaning
from kernsift.data.sources import RowSource

COLUMN_OPTIONS = ("label", "group", "identifier", "features", "categorical", "text", "keep")
DIALECT = ("delimiter", "quote", "decimal", "skip", "header", "encoding", "sheet")
FEW_CLASSES = 30


def open_file(paths: Sequence[str], options: dict[str, Any], like: Any = None, ends: bool = False) -> RowSource:
    """Open data of any format.

    Parameters
    ----------
    paths : sequence of str
        The file. Only precomputed matrices come in several.
    options : dict
        The keys of a config's own data, which are the reading options of the command line too.
    like : Inputs, default=None
        The `inputs` of a model, if these are test or new rows for it. They are then read by its rules.
    ends : bool, default=False
        Whether the residues near the ends of a protein chain get windows too.

    Returns
    -------
    RowSource
        Its `notices` are for the user to see.
    """
    path = Path(paths[0])
    options = {key: value for key, value in options.items() if value not in (None, [], ())}
    kind = _kind(paths, options, like) if options.get("format", "auto") == "auto" else options["format"]
    if kind != "matrices" and len(paths) > 1:
        raise DataError(f"{paths[1]}: only matrices come in several files")
    if kind != "table" and like is None and (stray := [key for key in COLUMN_OPTIONS if key in options]):
        raise DataError(f"{path}: {stray[0]} names a table's column, and this file is read as {kind}")
    if kind != "chains" and like is None and options.get("states", 2) != 2:
        raise DataError(f"{path}: states is for protein chains, and this file is read as {kind}")
    found = find_format(path, kind)
    try:
        if kind == "table":
            return _open_table(path, options, like)
        return found.load().open_source(list(map(Path, paths)), options | {"ends": ends}, like)
    except DataError as error:
        hint = suggestion(path, kind) if kind in ("table", "libsvm", "chains") else ""
        raise DataError(f"{error}{hint}") from None


def dialect_of(options: dict[str, Any]) -> dict[str, Any]:
    """Return those of the options that say how a table's cells are set apart."""
    return {key: options[key] for key in DIALECT if key in options}


def _kind(paths: Sequence[str], options: dict[str, Any], like: Any) -> str:
    path = Path(paths[0])
    if like is not None and (trained := like.layout.get("format")):
        if trained == "table" and (likely := likely_kind(path)) not in (None, "table"):
            raise DataError(f"{path}: the model was trained on a table, and this file looks like the format {likely}")
        return trained
    kind = find_format(path).kind
    if len(paths) > 1 or ("labels" in options and kind == "table"):
        return "matrices"
    if kind == "chains" and "labels" in options and likely_kind(Path(options["labels"])) != "chains":
        return "sequences"
    return kind


def _open_table(path: Path, options: dict[str, Any], like: Any) -> RowSource:
    from kernsift.data.tables import open_table  # imports pandas

    settings: dict[str, Any] = dialect_of(options) | {"date_order": options.get("date_order")}
    if like is None:
        return open_table(path, **{key: options[key] for key in COLUMN_OPTIONS if key in options}, **settings)
    for key in ("label", "identifier", "header"):
        settings[key] = options.get(key, like.layout.get(key))
    return open_table(path, unlabelled=True, like=like, **settings)


def spelt_like(source: RowSource, path: str, classes: Array | None) -> Array:
    """Return a file's labels spelt as the classes are, or with no classes as numbers. Every row needs one."""
    known, labels = known_labels(source, path, classes)
    if source.labels is None:
        raise DataError(f"{path}: the data has no labels")
    if len(known) < len(source):
        raise DataError(f"{path}: row {np.setdiff1d(np.arange(len(source)), known)[0] + 1} has no label")
    return labels


def known_labels(source: RowSource, path: str, classes: Array | None) -> tuple[Array, Array]:
    """Return the numbers of the rows that have a label, and those labels as `spelt_like` gives them."""
    labels = source.labels_for(classes)
    if labels is None:
        return np.zeros(0, np.intp), np.zeros(0)
    known = np.flatnonzero(labels != "") if labels.dtype.kind == "U" else np.arange(len(labels))
    try:
        return known, like_classes(labels[known], classes)
    except ValueError as error:
        raise DataError(f"{path}: {error}") from None


def training_labels(source: RowSource, path: str, options: dict[str, Any]) -> tuple[Array, bool]:
    """Return the labels to learn, and whether they are for regression.

    Raises
    ------
    DataError
        If the labels could as well be amounts as classes and ``options["task"]`` does not say, or if two classes
        differ only in spelling and ``options["label_case"]`` does not say.
    """
    if source.labels is None:
        advice = "" if source.layout.get("format") == "libsvm" else "; give their file as labels (--labels)"
        raise DataError(f"{path}: there are no labels to learn from{advice}")
    distinct, counts = np.unique(source.labels, return_counts=True)
    task = options.get("task") or "auto"
    if task == "auto" and source.layout.get("label") not in source.layout.get("categorical", ()):
        numbers = as_numbers(distinct, with_units=len(distinct) > FEW_CLASSES)
        task = "classification" if numbers is None else likely_task(numbers, counts)
        if numbers is not None and task is None:
            raise DataError(
                f"{path}: the labels are {len(distinct)} whole numbers from {numbers.min():g} to {numbers.max():g}, "
                "which could be amounts or classes; set task (--task regression or --task classification)"
            )
    if task == "regression":
        return spelt_like(source, path, None), True
    if distinct.dtype.kind == "f":
        return source.labels.astype(str if (distinct % 1).any() else np.int64), False
    if len(distinct) > max(FEW_CLASSES, len(source) / 2):
        raise DataError(
            f"{path}: {len(distinct):,} of {len(source):,} labels are distinct; "
            "set label (--label) to the right column, or correct its numbers"
        )
    classes = _spellings(distinct[np.argsort(-counts, kind="stable")], options.get("label_case", "check"), path)
    return (source.labels if len(classes) == len(distinct) else like_classes(source.labels, classes)), False


def _spellings(commonest_first: Array, case: str, path: str) -> Array:
    """The usual spelling of each class."""
    numbers = as_numbers(commonest_first)
    usual: dict[Any, str] = {}
    for label in commonest_first.tolist():
        first = usual.setdefault(label if case == "keep" else meaning(label), label)
        # 1 and 1.0 are one class, but codes such as 1.1 and 1.10 may be two.
        if first != label and case == "check" and (numbers is None or (numbers % 1).any()):
            raise DataError(
                f"{path}: the labels {first!r} and {label!r} differ only in case or in how a number is written; "
                "set label_case (--label-case) to ignore or keep"
            )
    return np.array(list(usual.values()))
