"""The figure that compares the cells of a study."""

import math
from itertools import cycle
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kernsift.figures.style import COLOURS, MARKERS, logarithmic, message, score_title, short, title
from kernsift.model.metrics import METRICS

PANELS_ACROSS = 3
LOGARITHMIC_SPAN = 8  # values that span this factor get a logarithmic axis


def study(summary: pd.DataFrame, cells: list[dict[str, Any]], setting_keys: list[str], column: str) -> Figure:
    """Draw a curve for one varied setting, heat maps for more, and ranks if only the data varies.

    Parameters
    ----------
    summary : DataFrame
        A row for each cell and method.
    cells : list of dict
        The values of the varied keys in each cell.
    setting_keys : list of str
        The varied keys that are settings. The others, such as the data, define problems whose scores do not compare.
    column : str
        The summary's column to show.
    """
    if summary[column].isna().all():
        return message("No method finished.")
    keys = [key for key in setting_keys if key != "methods"]  # methods are told apart anyway
    problem_keys = [key for key in cells[0] if key not in setting_keys]
    rows = summary.assign(
        problem=[_joined(cells[cell], problem_keys) for cell in summary["cell"]],
        x=[cells[cell][keys[-1]] if keys else "" for cell in summary["cell"]],
        y=[_joined(cells[cell], keys[:-1]) for cell in summary["cell"]],
    )
    if len(keys) > 1:
        return _heat_maps(rows, column, keys)
    if keys:
        return _curves(rows, column, keys[0])
    return _ranks(rows, column)


def _joined(values: dict[str, Any], keys: list[str]) -> str:
    return ", ".join(_label(values[key]) for key in keys)


def _label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _axis_title(rows: pd.DataFrame, column: str) -> str:
    return score_title(rows) if column == "score" else title(column)


def _lower_is_better(rows: pd.DataFrame, column: str) -> bool:
    if column != "score":  # a time or a rank
        return True
    metrics = rows["metric"].dropna()
    return metrics.empty or not METRICS[metrics.iloc[0]].greater_is_better


def _grid(count: int, height: float) -> tuple[Figure, list[Any]]:
    n_across = min(count, PANELS_ACROSS)
    n_down = math.ceil(count / n_across)
    figure = Figure((max(10, 3.8 * n_across), 0.6 + height * n_down), layout="constrained")
    return figure, [figure.add_subplot(n_down, n_across, position + 1) for position in range(count)]


def _curves(rows: pd.DataFrame, column: str, key: str) -> Figure:
    """A panel for each problem with a line for each method, and one of mean ranks if there are several problems."""
    shown = [(problem, part, column) for problem, part in rows.groupby("problem", sort=False)]
    if "mean_rank" in rows:
        shown.append(("over all of them", rows, "mean_rank"))
    figure, grid = _grid(len(shown), height=3.3)
    values = list(dict.fromkeys(rows["x"]))
    is_numeric = all(isinstance(value, Real) for value in values)
    places = {value: value if is_numeric else place for place, value in enumerate(values)}
    looks = dict(zip(rows["method"].unique(), zip(cycle(COLOURS), cycle(MARKERS)), strict=False))
    for axes, (heading, part, measure) in zip(grid, shown, strict=True):
        for method, runs in part.groupby("method", sort=False):
            colour, marker = looks[method]
            line = runs.assign(place=runs["x"].map(places)).drop_duplicates("place", keep="last").sort_values("place")
            axes.plot(line["place"], line[measure], marker=marker, markersize=4, color=colour, label=short(method))
            if measure == "score":
                axes.fill_between(line["place"], line["low"], line["high"], color=colour, alpha=0.1, linewidth=0)
        axes.set(title=short(heading), xlabel=key, ylabel=_axis_title(part, measure))
        if is_numeric and 0 < LOGARITHMIC_SPAN * min(values) <= max(values):
            logarithmic(axes, "x")
        axes.set_xticks(list(places.values()), [short(_label(value), 20) for value in values])
        if not is_numeric:
            axes.tick_params(axis="x", labelrotation=20)
        if measure == "mean_rank":
            axes.invert_yaxis()
    figure.legend(*grid[-1].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _heat_maps(rows: pd.DataFrame, column: str, keys: list[str]) -> Figure:
    """A heat map for each method, of the last key against the others. With several problems it shows mean ranks."""
    if "mean_rank" in rows:
        column = "mean_rank"
    rows = rows.assign(place=rows[column].rank(ascending=_lower_is_better(rows, column)))
    methods = rows.groupby("method", sort=False)
    figure, grid = _grid(len(methods), height=1.4 + 0.35 * rows["y"].nunique())
    for axes, (method, runs) in zip(grid, methods, strict=True):
        numbers, ranks = (runs.pivot_table(name, "y", "x", sort=False, dropna=False) for name in (column, "place"))
        _draw_table(axes, numbers, ranks, len(rows))
        heading = f"{short(method, 30)}: {_axis_title(rows, column)}"
        axes.set(title=heading, xlabel=keys[-1], ylabel=", ".join(keys[:-1]))
    return figure


def _ranks(rows: pd.DataFrame, column: str) -> Figure:
    """A table of problems by methods, coloured by the rank within each problem."""
    table = rows.pivot_table(column, "problem", "method", sort=False, dropna=False)
    ranks = table.copy()
    for problem, part in rows.groupby("problem"):
        ranks.loc[problem] = table.loc[problem].rank(ascending=_lower_is_better(part, column))
    headings = {
        problem: ", ".join(filter(None, [short(problem, 35), _axis_title(part, column).removeprefix("test ")]))
        for problem, part in rows.groupby("problem")
    }
    table, ranks = table.rename(index=headings), ranks.rename(index=headings)
    if "mean_rank" in rows and column == "score":
        table.loc["mean rank"] = ranks.loc["mean rank"] = rows.groupby("method")["mean_rank"].mean()
    figure = Figure((max(8, 4 + 0.9 * table.shape[1]), 1.9 + 0.28 * len(table)), layout="constrained")
    axes = figure.add_subplot()
    _draw_table(axes, table, ranks, table.shape[1])
    axes.tick_params(axis="x", labelrotation=20)
    axes.set(title="the darker, the better the rank in its row")
    return figure


def _draw_table(axes: Any, numbers: pd.DataFrame, ranks: pd.DataFrame, last_rank: int) -> None:
    """Write numbers on cells that are darker for a better rank. One poor score would flatten a scale of the scores."""
    goodness = (last_rank - ranks.to_numpy(float)) / max(last_rank - 1, 1)
    axes.imshow(goodness, cmap="Blues", vmin=-0.1, vmax=1.2, aspect="auto")
    for (row, column), number in np.ndenumerate(numbers.to_numpy(float)):
        colour = "white" if goodness[row, column] > 0.65 else "black"
        axes.text(column, row, "none" if np.isnan(number) else f"{number:.4g}", ha="center", va="center", color=colour)
    axes.set_xticks(range(numbers.shape[1]), [short(_label(value), 30) for value in numbers.columns])
    axes.set_yticks(range(numbers.shape[0]), [short(value, 60) for value in numbers.index])
    axes.grid(False)
