"""kernsift explain"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernsift.commands.describing import have_moved
from kernsift.commands.opening import blaming, check_output, open_model, open_new_data, print_notices
from kernsift.compute.arrays import Array, spans
from kernsift.data.files import DataError, atomic
from kernsift.model.explanations.predictions import BLOCK_ROWS, Explanation, explain_predictions
from kernsift.model.explanations.wording import aligned, plain, score_in_words

PRINTED_COLUMNS = 20  # the others are summed
PRINTED_VALUES = 4  # of each object, in the columns that matter most to the row


def explain(
    model: str,
    data: str,
    rows: list[int] | None,
    objects: int,
    background: str | None,
    as_json: bool,
    figure: str | None,
    functions: list[str] | None,
    **options: Any,
) -> None:
    """Print, for each row of `data`, each column's contribution and the objects that decide the answer."""
    loaded = open_model(model, functions)
    source = open_new_data(data, options, loaded)
    chosen = _chosen_rows(rows, len(source), data)
    if objects < 0:
        raise ValueError(f"--objects must be 0 or more, not {objects}")
    if figure:
        check_output(figure, model, data, background)
        if len(chosen) != 1:
            raise ValueError("a figure shows one row: choose it with --row")
    typical = open_new_data(background, options, loaded) if background else None
    if objects and have_moved(loaded):
        print_notices(["training moved the objects off their rows, so each is shown by its nearest training row"])
    for block in spans(len(chosen), BLOCK_ROWS):
        with blaming(data):
            explanation = explain_predictions(loaded, source, typical, objects, chosen[block])
        for parts in _by_row(explanation):
            print(_as_json(*parts) if as_json else _as_text(*parts))
        if figure:
            _draw(explanation, Path(figure))


def _chosen_rows(numbers: list[int] | None, n_rows: int, path: str) -> Array:
    if not numbers:
        return np.arange(n_rows)
    for number in numbers:
        if not 1 <= number <= n_rows:
            raise DataError(f"{path}: there is no row {number}; the rows are numbered from 1 to {n_rows:,}")
    return np.unique(numbers) - 1


def _by_row(explanation: Explanation) -> Iterator[tuple[pd.Series, pd.DataFrame, pd.DataFrame, pd.DataFrame]]:
    """Each row's answer, contributions, objects and their values."""
    for _, answer in explanation.predictions.astype(object).iterrows():
        contributions = explanation.contributions[explanation.contributions["row"] == answer["row"]]
        own = explanation.objects["row"] == answer["row"]
        objects = explanation.objects.loc[own, ["name", "label", "push", "resemblance"]].dropna(axis=1, how="all")
        yield answer, contributions.drop(columns="row"), objects, explanation.object_values[own]


def _as_text(answer: pd.Series, contributions: pd.DataFrame, objects: pd.DataFrame, values: pd.DataFrame) -> str:
    lines = [f"{plain(answer['name'])}: {plain(answer['prediction'])}"]
    if "probability" in answer:
        lines[0] += f" (probability {answer['probability']:.3f})"
    lines.append(f"  {score_in_words(answer)}: {plain(answer['score'])}")
    if len(contributions):
        total = contributions["contribution"].sum()
        lines[1] += f" = base {plain(answer['base'])} + contributions {plain(total)}"
        shown, rest = contributions[:PRINTED_COLUMNS].copy(), contributions[PRINTED_COLUMNS:]
        if len(rest):
            shown.loc[-1] = [f"the others ({len(rest)})", "", rest["contribution"].sum()]
        lines += aligned(shown, "    ")
    if len(objects):
        telling = [name for name in contributions["column"] if name in values.columns] or values.columns
        lines.append("  objects that decide it:")
        lines += aligned(pd.concat([objects, values[telling].iloc[:, :PRINTED_VALUES]], axis=1), "    ")
    return "\n".join(lines) + "\n"


def _as_json(answer: pd.Series, contributions: pd.DataFrame, objects: pd.DataFrame, values: pd.DataFrame) -> str:
    def converted(table: Any, orient: str) -> Any:
        return json.loads(table.to_json(orient=orient, date_format="iso", double_precision=15))

    line = converted(answer, "index")
    line["row"] += 1
    line["contributions"] = converted(contributions, "records")
    line["objects"] = converted(objects, "records")
    for described, own_values in zip(line["objects"], converted(values, "records"), strict=False):
        described["values"] = own_values
    return json.dumps(line)


def _draw(explanation: Explanation, path: Path) -> None:
    from kernsift.figures.explanations import plot_contributions  # imports Matplotlib

    with atomic(path) as scratch:
        plot_contributions(explanation).savefig(scratch, format=path.suffix[1:] or "png", dpi=150)
