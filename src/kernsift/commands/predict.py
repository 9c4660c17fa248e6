"""kernsift predict"""

import csv
import sys
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kernsift.commands.opening import blaming, open_model, open_new_data, print_notices
from kernsift.compute.arrays import MEGABYTE, Array
from kernsift.data.files import DataError
from kernsift.data.labels import unknown_labels
from kernsift.data.proteins import WindowSource, states_of_classes
from kernsift.data.reading import known_labels
from kernsift.data.sources import RowSource
from kernsift.model.heads import Head, OutlierScore, Probabilities
from kernsift.model.predictor import Model
from kernsift.model.scoring import score
from kernsift.model.structure import fasta_lines, ss2_lines, structure_scores

DECIMALS = 6


class Block(NamedTuple):
    """The answers for a block of rows. Those that nothing needs are None."""

    labels: Array
    decision: Array | None
    probabilities: Array | None


def predict(
    model: str,
    data: str,
    scores: bool,
    probabilities: bool,
    names: bool,
    output_format: str,
    functions: list[str] | None,
    device: str,
    memory_mb: float | None,
    **options: Any,
) -> None:
    """Print a line for each row of `data`, and the metrics of those that have labels."""
    loaded = open_model(model, functions, device)
    loaded.memory_mb = memory_mb or loaded.memory_mb
    with blaming(model):
        if output_format != "labels":
            _check_structure(loaded, output_format, probabilities or scores or names)
        if probabilities := probabilities or output_format == "ss2":
            loaded.head.require_probabilities()
    source = open_new_data(data, options, loaded)
    if output_format != "labels" and not isinstance(source, WindowSource):
        raise DataError(f"{data}: --output-format {output_format} is for protein chains")
    is_classifier = loaded.classes_ is not None
    is_calibrated = isinstance(loaded.head, Probabilities)
    is_ranked = _can_rank(loaded, source)
    with_decision = is_classifier and (scores or (is_ranked and not is_calibrated))
    with_probabilities = is_calibrated and (probabilities or is_ranked)

    kept = []
    done = 0
    with blaming(data):
        for block in loaded.stream(source, partial(_answer, loaded.head, with_decision, with_probabilities)):
            if output_format != "labels":
                kept.append(block)
                continue
            rows = np.arange(done, done + len(block.labels))
            done += len(rows)
            columns = [source.names(rows)] if names else []
            columns.append(_spelt(loaded, block.labels))
            if probabilities:
                columns += _rounded_columns(block.probabilities)
            if scores and is_classifier:
                columns += _rounded_columns(block.decision)
            _print_columns(columns)
            if source.labels is not None:
                kept.append(block if is_ranked else Block(block.labels, None, None))
    if output_format != "labels":
        _print_structure(loaded, source, kept, output_format)
    if source.labels is not None and not isinstance(loaded.head, OutlierScore):
        _print_metrics(loaded, source, data, kept)


def _check_structure(model: Model, output_format: str, has_columns: bool) -> None:
    if has_columns:
        raise ValueError(f"--output-format {output_format} has no room for --probabilities, --scores or --names")
    if model.classes_ is None or (output_format == "ss2" and states_of_classes(model.classes_) is None):
        raise ValueError(f"--output-format {output_format} needs a model of protein chains trained with --states 3")


def _print_structure(model: Model, source: Any, blocks: list[Any], output_format: str) -> None:
    labels, classes = np.concatenate([block.labels for block in blocks]), np.asarray(model.classes_)
    if output_format == "fasta":
        lines = fasta_lines(source, labels, classes)
    else:
        lines = ss2_lines(source, labels, np.concatenate([block.probabilities for block in blocks]), classes)
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _can_rank(model: Model, source: RowSource) -> bool:
    """Whether there are labels to score, and the budget has room for every row's value for every class."""
    if source.labels is None or model.classes_ is None:
        return False
    return len(model.classes_) == 2 or 8 * len(source) * len(model.classes_) < model.memory_mb * MEGABYTE / 8


def _answer(head: Head, with_decision: bool, with_probabilities: bool, outputs: Array) -> Block:
    decision = head.decision(outputs) if with_decision else None
    probabilities = head.probabilities(outputs) if with_probabilities else None
    return Block(head.labels(outputs), decision, probabilities)


def _spelt(model: Model, labels: Array) -> list[Any]:
    """The labels as the training file wrote them."""
    if model.classes_ is None or "spellings" not in model.about:
        return labels.tolist()
    return np.array(model.about["spellings"], object)[np.searchsorted(model.classes_, labels)].tolist()


def _rounded_columns(values: Any) -> list[Any]:
    return np.atleast_2d(values.T).round(DECIMALS).tolist()


def _print_columns(columns: list[Any]) -> None:
    if len(columns) == 1:
        sys.stdout.write("".join(f"{value}\n" for value in columns[0]))
    else:
        csv.writer(sys.stdout, delimiter="\t", lineterminator="\n").writerows(zip(*columns, strict=True))


def _print_metrics(model: Model, source: RowSource, path: str, blocks: list[Block]) -> None:
    """Score the rows whose label the model knows, on standard error."""
    classes = model.classes_
    rows, truth = known_labels(source, path, classes)
    if classes is not None:
        unknown, notices = unknown_labels(truth, classes)
        print_notices(notices)
        rows, truth = rows[~unknown], truth[~unknown].astype(classes.dtype)
    if not len(rows):
        return

    def joined(pieces: tuple[Any, ...]) -> Any:
        return None if pieces[0] is None else np.concatenate(pieces)[rows]

    predicted, decision, probabilities = map(joined, zip(*blocks, strict=True))
    metrics = score(truth, predicted, decision, classes, probabilities)
    listed = ", ".join(f"{name} {value:.4g}" for name, value in metrics.items() if not np.isnan(value))
    if isinstance(source, WindowSource) and classes is not None and states_of_classes(classes):
        structure = structure_scores(source, predicted, classes)
        listed += "".join(f", {name} {value:.2%}" for name, value in structure.items())
    print(f"{listed} on {len(rows):,} rows", file=sys.stderr)
