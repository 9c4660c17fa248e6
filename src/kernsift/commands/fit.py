"""kernsift fit"""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.commands.describing import choices, listed, quality, size, training_rows_held
from kernsift.commands.opening import blaming, print_notices
from kernsift.compute.budget import processor_limit
from kernsift.data.files import DataError
from kernsift.data.formats.libsvm import LibsvmSource
from kernsift.data.reading import open_file, training_labels
from kernsift.data.sources import Subset
from kernsift.estimators.automatic import choose_learner
from kernsift.experiments.functions import make_functions
from kernsift.model.predictor import Model
from kernsift.parallel import cluster


def fit(
    data: str,
    model: str,
    learner: str,
    functions: list[str] | None,
    max_objects: int | None,
    class_weight: str | None,
    no_examples: bool,
    seed: int,
    scheduler: str | None,
    device: str,
    memory_mb: float | None,
    **options: Any,
) -> None:
    _check_target(Path(model))
    whole = open_file([data, *options.get("matrix", ())], options)
    print_notices(whole.notices)
    labels, regression = training_labels(whole, data, options)
    source = Subset(whole, np.arange(len(whole)), labels)
    settings = {"max_objects": max_objects, "class_weight": class_weight, "memory_mb": memory_mb, "device": device}
    with cluster(scheduler, processor_limit()) if scheduler else nullcontext(), blaming(data):
        estimator = choose_learner(
            source, regression, learner, seed, functions=make_functions(functions, source), **settings
        )
        trained: Model = estimator.fit(source).model_
    if isinstance(whole, LibsvmSource) and trained.classes_ is not None:
        trained.about["spellings"] = [whole.spelling(int(np.argmax(labels == label))) for label in trained.classes_]
    trained.about["file"] = Path(data).name
    if no_examples:
        trained.examples = None
    trained.save(model)
    print(*_describe(trained, source, model), sep="\n", file=sys.stderr)


def _check_target(path: Path) -> None:
    """Before the work, and so that swapped arguments cannot overwrite the data."""
    if path.is_dir() or not os.access(next(folder for folder in path.absolute().parents if folder.exists()), os.W_OK):
        raise DataError(f"{path}: a model cannot be written here")
    if path.exists() and path.stat().st_size:
        with open(path, "rb") as file:
            if b"header.npy" not in file.read(64):
                raise DataError(f"{path}: this file exists and is not a kernsift model, so it will not be overwritten")


def _describe(model: Model, source: Subset, path: str) -> list[str]:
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
