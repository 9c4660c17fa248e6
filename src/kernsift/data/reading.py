"""Opening a user's file in any format, and making sense of its labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import OPENERS, DataError
from kernsift.data.labels import as_numbers, like_classes, meaning
from kernsift.data.sources import RowSource

ENDINGS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".parquet", ".pq"), "table"),
    **dict.fromkeys((".fasta", ".fa", ".faa", ".fas", ".pro", ".data"), "chains"),
    **dict.fromkeys((".npy", ".npz"), "matrices"),
}
COLUMN_OPTIONS = ("label", "group", "identifier", "features", "categorical", "text")
DIALECT = ("delimiter", "quote", "decimal", "skip", "header", "encoding")


def format_of(paths: Sequence[str], options: dict[str, Any]) -> str:
    if options.get("format", "auto") != "auto":
        return options["format"]
    path = Path(paths[0].lower())
    ending = (path.with_suffix("") if path.suffix in OPENERS else path).suffix
    if ending in (".xls", ".xlsx", ".ods"):
        raise DataError(f"{paths[0]}: a workbook cannot be read; save the sheet as CSV")
    found = ENDINGS.get(ending, "table" if options.get("label") else "libsvm")
    return "matrices" if len(paths) > 1 or (options.get("labels") and found == "table") else found


def open_file(paths: Sequence[str], options: dict[str, Any], like: Any = None, ends: bool = False) -> RowSource:
    """`options` are those of a config's own data. `like` is the `Inputs` of training, for test or new data."""
    layout = {} if like is None else like.layout
    kind = (
        format_of(paths, options)
        if options.get("format", "auto") != "auto"
        else layout.get("format") or format_of(paths, options)
    )
    dialect = {key: options[key] for key in DIALECT if options.get(key) is not None}
    labels = Path(options["labels"]) if options.get("labels") else None
    if kind != "matrices" and len(paths) > 1:
        raise DataError(f"{paths[1]}: only matrices come in several files")
    if kind != "table" and like is None and (stray := [key for key in COLUMN_OPTIONS if options.get(key)]):
        raise DataError(f"{paths[0]}: {stray[0]} names a table's column, and this file is read as {kind}")
    match kind:
        case "table":
            from kernsift.data.tables import open_table

            roles: dict[str, Any] = {key: options.get(key) for key in ("label", "group", "identifier", "features")}
            words: dict[str, Any] = {key: options.get(key, ()) for key in ("categorical", "text")}
            if like is not None:
                roles |= {
                    "label": roles["label"] or layout.get("label"),
                    "identifier": roles["identifier"] or layout.get("identifier"),
                    "features": list(map(str, like.names)) or None,
                    "group": None,
                }
                words = {"categorical": layout.get("categorical", []), "trained_width": layout.get("width")}
                dialect.setdefault("header", layout.get("header"))
            return open_table(paths[0], **roles, **words, unlabelled=like is not None, **dialect)
        case "chains":
            from kernsift.data.proteins import open_chains

            return open_chains(paths[0], labels, ends=ends)
        case "matrices":
            from kernsift.data.matrices import open_matrices

            return open_matrices(list(map(Path, paths)), labels, layout, **dialect)
    from kernsift.data.libsvm import open_libsvm

    try:
        source = open_libsvm(paths[0], zero_based=options.get("zero_based"))
        return source if like is None else source.aligned(like)
    except DataError as error:
        guessed = like is None and options.get("format", "auto") == "auto" and ", line 1:" in str(error)
        raise DataError(f"{error}; if it is not a libsvm file, set format" if guessed else str(error)) from None


def spelt_like(source: RowSource, path: str, classes: Array | None) -> Array:
    """A file's labels, as `like_classes` gives them."""
    if source.labels is None:
        raise DataError(f"{path}: the data has no labels")
    if source.labels.dtype.kind == "U" and len(rows := np.flatnonzero(source.labels == "")):
        raise DataError(f"{path}: row {rows[0] + 1} has no label")
    try:
        return like_classes(source.labels, classes)
    except ValueError as error:
        raise DataError(f"{path}: {error}") from None


def training_labels(source: RowSource, path: str, options: dict[str, Any]) -> tuple[Array, bool]:
    """The labels to learn, and whether they are for regression."""
    if source.labels is None:
        raise DataError(
            f"{path}: there are no labels to learn from"
            + "; give their file as labels" * (source.layout.get("format") != "libsvm")
        )
    distinct, counts = np.unique(source.labels, return_counts=True)
    numbers, task = as_numbers(distinct), options.get("task", "auto")
    if task == "auto" and numbers is not None:
        # Many classes are numbered from 0 or 1 with no gap, and none is as rare as the ends of a measurement.
        numbered = np.isin(numbers, np.arange(len(numbers) + 1)).all() and 20 * counts.min() > counts.max()
        many = 10 if (numbers % 1).any() else max(30, min(len(source) / 20, 1000) * numbered)
        task = "regression" if len(distinct) > many else "classification"
    if task == "regression":
        return spelt_like(source, path, None), True
    if distinct.dtype.kind == "f":
        return source.labels.astype(str if (distinct % 1).any() else np.int64), False
    if len(distinct) > max(30, len(source) / 2):
        raise DataError(
            f"{path}: {len(distinct):,} of {len(source):,} labels are distinct; "
            "set label to the right column, or correct its numbers"
        )
    usual: dict[Any, str] = {}
    case = options.get("label_case", "check")
    for label in distinct[np.argsort(-counts, kind="stable")].tolist():
        first = usual.setdefault(meaning(label) if case != "keep" else label, label)
        # 1 and 1.0 are one class, but codes such as 1.1 and 1.10 may be two.
        if first != label and case == "check" and (numbers is None or (numbers % 1).any()):
            raise DataError(
                f"{path}: the labels {first!r} and {label!r} differ only in case or in how a number is written; "
                "set label_case to ignore or keep"
            )
    return (
        source.labels if len(usual) == len(distinct) else like_classes(source.labels, np.array(list(usual.values())))
    ), False
