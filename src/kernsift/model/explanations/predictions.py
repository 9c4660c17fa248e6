"""Why a model gives each row its answer."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from kernsift.compute.arrays import Array, spans
from kernsift.compute.progress import progress
from kernsift.data.sources import ArraySource, Objects, take
from kernsift.model.examples import evenly_spaced, numbered, row_names
from kernsift.model.explanations.mixing import Pool, background_of, class_scores, has_columns
from kernsift.model.explanations.objects import Pushes, identify, values_of
from kernsift.model.explanations.shapley import shapley_values
from kernsift.model.heads import Probabilities, Vote
from kernsift.model.predictor import Model

MIXED_ROWS = 1 << 14  # that are scored to explain one row; with many columns, fewer background rows are used
MOST_COLUMNS = 4096  # time and memory grow with the square of their number
BLOCK_ROWS = 64


@dataclass(frozen=True)
class Explanation:
    """The reasons for some predictions. In every table, ``row`` is the position of the explained row.

    Attributes
    ----------
    predictions : pandas.DataFrame
        For each row: its ``name``, the ``prediction``, the ``score`` that is explained and its ``base``, which is the
        mean score of the background rows. A classifier adds ``for_class``, the class that the score speaks for, and
        the ``probability`` of the prediction if it has one.
    contributions : pandas.DataFrame
        For each row and ``column``: the row's ``value`` and the ``contribution``, largest first. A row's
        contributions add up to its score less its base. The table is empty if the objects have no columns.
    objects : pandas.DataFrame
        For each row, the objects that push its score hardest towards the answer: their ``training_row``, ``push``,
        ``resemblance``, ``name`` and ``label``. The push is what the object adds to this row's score beyond what it
        adds to the background's. It may push because the row resembles it more than usual, or less.
    object_values : pandas.DataFrame
        The values of those objects, line by line, where the model keeps them.
    """

    predictions: pd.DataFrame
    contributions: pd.DataFrame
    objects: pd.DataFrame
    object_values: pd.DataFrame


def explain_predictions(
    model: Model, X: Any, background: Any = None, n_objects: int = 5, rows: Array | None = None
) -> Explanation:
    """Explain the rows of X, or some of them. The other parameters are those of `Learner.explain_predictions`."""
    source = model.inputs.source(X)
    rows = np.arange(len(source)) if rows is None else rows
    if not len(rows):
        raise ValueError("there are no rows to explain")
    typical = _fewer_if_wide(model, background_of(model, background))
    if typical is None and has_columns(model):
        raise ValueError(
            "this model keeps no training rows to compare with: give it some typical rows as the background "
            "(--background FILE)"
        )
    bases = np.nan if typical is None else _scores(model, typical).mean(axis=0)
    pushes = Pushes(model, typical)
    # Sparse rows are mixed one at a time, since each brings columns of its own.
    one_by_one = sparse.issparse(typical) or sparse.issparse(source.rows(rows[:1]))
    blocks = spans(len(rows), 1 if one_by_one else BLOCK_ROWS)

    predictions, contributions, objects = [], [], []
    for block in progress(blocks, len(blocks), "explaining"):
        batch = model.inputs.conform(source.rows(rows[block]))
        answers, columns = _answers(model, batch, bases)
        predictions.append(answers)
        if has_columns(model):
            contributions += _contributions(model, batch, typical, columns, rows[block])
        strongest = pushes.strongest(batch, columns, _towards_answer(model, answers), n_objects)
        objects.append(strongest.assign(row=rows[block][strongest["row"]]))

    table = pd.concat(predictions, ignore_index=True)
    table.insert(0, "row", rows)
    table.insert(1, "name", row_names(source, model.inputs, rows) or numbered(rows))
    deciding = pd.concat(objects, ignore_index=True)
    training_rows = deciding["training_row"].to_numpy()
    no_columns = pd.DataFrame(columns=["row", "column", "value", "contribution"])
    return Explanation(
        predictions=table,
        contributions=pd.concat(contributions or [no_columns], ignore_index=True),
        objects=deciding.join(identify(model, training_rows)),
        object_values=values_of(model, training_rows),
    )


def _fewer_if_wide(model: Model, background: Objects) -> Objects:
    """Halve the background until a row can be explained with `MIXED_ROWS` mixed ones."""
    if background is None or not has_columns(model):
        return background
    chosen = background
    while chosen.shape[0] > 1:
        width = len(np.unique(chosen.indices)) if sparse.issparse(chosen) else chosen.shape[1]
        if 2 * width * chosen.shape[0] <= MIXED_ROWS:
            break
        chosen = take(background, evenly_spaced(background.shape[0], chosen.shape[0] // 2))
    return chosen


def _scores(model: Model, objects: Objects) -> Array:
    return np.concatenate(list(model.stream(ArraySource(objects), class_scores(model))))


def _answers(model: Model, objects: Objects, bases: Any) -> tuple[pd.DataFrame, Array]:
    """What the model says about some rows, and which column of their `class_scores` is explained."""
    head = model.head
    outputs = np.concatenate(list(model.stream(ArraySource(objects), np.asarray)))
    scores = class_scores(model)(outputs)
    each = np.arange(len(scores))
    columns = np.zeros(len(scores), np.intp)
    table = pd.DataFrame({"prediction": head.labels(outputs)})
    if isinstance(head, Probabilities):
        table["probability"] = head.probabilities(outputs)[each, head.codes(outputs)]
    if isinstance(head, Vote) and len(head.classes) == 2:
        table["for_class"] = head.classes[1]
    elif isinstance(head, Vote):
        columns = head.codes(outputs)
        table["for_class"] = table["prediction"]
    table["score"] = scores[each, columns]
    table["base"] = np.broadcast_to(bases, scores.shape)[each, columns]
    return table, columns


def _towards_answer(model: Model, answers: pd.DataFrame) -> Array:
    """+1 where a higher score speaks for the row's answer, and -1 where a lower one does."""
    if model.classes_ is None:
        return np.where(answers["score"] < answers["base"], -1, 1)
    return np.where(answers["prediction"] == answers["for_class"], 1, -1)


def _contributions(
    model: Model, batch: Objects, background: Objects, columns: Array, rows: Array
) -> list[pd.DataFrame]:
    pool = Pool(model, background, batch)
    n_background, n_columns = background.shape[0], pool.table.shape[1]
    if n_columns > MOST_COLUMNS:
        raise ValueError(f"contributions are computed for up to {MOST_COLUMNS:,} columns, and there are {n_columns:,}")
    values = pool.table.iloc[n_background:].to_numpy(object)
    tables = []
    for position, (row, column) in enumerate(zip(rows, columns, strict=True)):
        shares = shapley_values(partial(_game, pool, n_background + position, column), n_columns, n_background)
        order = np.argsort(-np.abs(shares), kind="stable")
        table = {"row": row, "column": pool.table.columns[order], "value": values[position, order]}
        tables.append(pd.DataFrame({**table, "contribution": shares[order]}))
    return tables


def _game(pool: Pool, explained: int, column: int, others: Array, own: Array) -> Array:
    origins = np.where(own, np.int16(explained), others[:, None].astype(np.int16))
    finish = class_scores(pool.model)
    return pool.scores(origins, lambda outputs: finish(outputs)[:, column])
