"""kernsift fit"""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.commands.describing import choices, listed, quality, size, training_rows_held
from kernsift.commands.learners import make_learner
from kernsift.commands.opening import blaming, print_notices
from kernsift.compute.budget import processor_limit
from kernsift.data.files import DataError
from kernsift.data.formats.libsvm import LibsvmSource
from kernsift.data.reading import open_file, training_labels
from kernsift.data.sources import RowSource, Subset
from kernsift.estimators.refitting import score_by_refitting
from kernsift.experiments.functions import make_functions
from kernsift.model.predictor import Model
from kernsift.parallel import cluster

# The options that go to the estimator as they are. The remaining ones say how to read the file.
SETTINGS = ("max_objects", "metric", "class_weight", "C", "gamma", "kernel", "random_state", "memory_mb", "device")


def fit(
    data: str,
    model: str,
    learner: str,
    functions: list[str] | None,
    no_examples: bool,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Train a model on the file `data`, save it as `model`, and say on standard error what it is and how good."""
    settings = {name: options.pop(name) for name in SETTINGS}
    _check_target(Path(model))
    whole = open_file([data, *options.get("matrix", ())], options)
    print_notices(whole.notices)
    labels, regression = training_labels(whole, data, options)
    source = Subset(whole, np.arange(len(whole)), labels)

    workers = cluster(scheduler, processor_limit()) if scheduler else nullcontext()
    with workers, blaming(data):
        settings["functions"] = make_functions(functions, source)
        estimator = make_learner(learner, source, regression, settings)
        trained = estimator.fit(source).model_
        if trained.held_out is None:
            trained.held_out = score_by_refitting(estimator, source)

    trained.about["file"] = Path(data).name
    if isinstance(whole, LibsvmSource) and trained.classes_ is not None:
        first_rows = [int(np.argmax(labels == label)) for label in trained.classes_]
        trained.about["spellings"] = [whole.spelling(row) for row in first_rows]
    if no_examples:
        trained.examples = None
    trained.save(model)
    print(*_describe(trained, source, model), sep="\n", file=sys.stderr)


def _check_target(path: Path) -> None:
    """Check before the work, and so that swapped arguments cannot overwrite the data."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not os.access(folder, os.W_OK):
        raise DataError(f"{path}: a model cannot be written here")
    if path.exists() and path.stat().st_size:
        with open(path, "rb") as file:
            if b"header.npy" not in file.read(64):  # a zip starts with the name of its first member
                raise DataError(f"{path}: this file exists and is not a kernsift model, so it will not be overwritten")


def _describe(model: Model, source: RowSource, path: str) -> list[str]:
    task = "regression" if model.classes_ is None else f"{len(model.classes_)} classes"
    label = f" in the column {source.layout['label']!r}" if source.layout.get("label") else ""
    words = [column.name for column in model.inputs.columns if not (column.is_numeric or column.is_set_aside)]
    kinds = f" (not numbers: {listed(words)})" if words else ""
    remedy = "" if model.examples is None else " (--no-examples leaves names and raw values out)"
    return [
        f"data: {len(source):,} rows, {source.width:,} features{kinds}, {task}{label}",
        f"chose: {choices(model)}",
        f"kept: {size(model)}",
        *(f"{heading}: {text}" for heading, text in quality(model)),
        f"saved: {path}, which holds {training_rows_held(model)}{remedy}",
    ]
