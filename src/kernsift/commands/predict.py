"""kernsift predict"""

import csv
import sys
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError
from kernsift.data.reading import open_file, spelt_like
from kernsift.data.sources import Subset
from kernsift.experiments.functions import own_function
from kernsift.model.predictor import Model, bare_name, load_model
from kernsift.model.scoring import score


def predict(
    model: str,
    data: str,
    scores: bool,
    names: bool,
    functions: list[str] | None,
    device: str,
    memory_mb: float | None,
    **options: Any,
) -> None:
    loaded = load_model(model, functions and [own_function(reference) for reference in functions], device)
    _check_functions(loaded, functions or [], model)
    loaded.memory_mb = memory_mb or loaded.memory_mb
    source = open_file([data, *options.get("matrix", ())], options, loaded.inputs, ends=True)
    head, classes = loaded.head, loaded.classes_
    spellings = None if classes is None else np.array(loaded.about.get("spellings", classes), object)
    # Several decision values a row would outgrow the memory budget, so AUC is reported for two classes only.
    ranked, done = classes is not None and len(classes) == 2, 0
    kept: list[tuple[Array, Array]] = []
    writer = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    try:
        for labels, decision in loaded.stream(source, lambda block: (head.labels(block), head.decision(block))):
            columns = [labels.tolist() if classes is None else spellings[np.searchsorted(classes, labels)]]  # type: ignore[index]
            if scores and classes is not None:
                columns += decision.reshape(len(labels), -1).T.round(6).tolist()
            if names:
                columns.insert(0, source.names(np.arange(done, done + len(labels))))
            if len(columns) == 1:
                sys.stdout.write("\n".join(map(str, columns[0])) + "\n")
            else:
                writer.writerows(zip(*columns, strict=True))
            done += len(labels)
            if source.labels is not None:
                kept.append((labels, decision if ranked else decision[:0]))
    except ValueError as error:
        raise error if isinstance(error, DataError) else DataError(f"{data}: {error}") from None
    if source.labels is not None:
        predicted, decision = map(np.concatenate, zip(*kept, strict=True))
        known = np.flatnonzero(source.labels != "") if source.labels.dtype.kind == "U" else np.arange(done)
        truth = spelt_like(Subset(source, known), data, classes)
        metrics = score(truth, predicted[known], decision[known] if ranked else None, classes)
        print(
            ", ".join(f"{name} {value:.4g}" for name, value in metrics.items() if not np.isnan(value)),
            f"on {len(known):,} rows",
            file=sys.stderr,
        )


def _check_functions(loaded: Model, given: list[str], path: str) -> None:
    """A module may move, but a function of another name is a slip that would go unseen."""
    names = [loaded.expansion.functions[position] for position in loaded.about.get("custom_functions", [])]
    needed = [name for name in names if ":" in name]  # those that a command or config named
    if lacking := [name for name in needed if given and bare_name(name) not in map(bare_name, given)]:
        raise DataError(f"{path} was trained with {lacking[0]}, not with {', '.join(given)}")
