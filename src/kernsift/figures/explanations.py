"""Figures that explain a model and its predictions."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from kernsift.figures.style import COLOURS, GREY, short, styled
from kernsift.model.explanations.inspection import Inspection
from kernsift.model.explanations.predictions import Explanation
from kernsift.model.explanations.wording import plain, score_in_words

PANELS_ACROSS = 4
NAMED_OBJECTS = 8  # on the map; more names would cover each other


def plot_contributions(explanation: Explanation, row: int | None = None, n_columns: int = 12) -> Figure:
    """Draw the steps from the base to one row's score, a bar for each column.

    Parameters
    ----------
    explanation : Explanation
        From an estimator's ``explain_predictions``.
    row : int, default=None
        The position of the explained row. By default it is the first.
    n_columns : int, default=12
        The columns that get a bar of their own. The others share one.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from kernsift import ExactSVC
    >>> model = ExactSVC().fit([[0.0, 1.0], [1.0, 0.0]], ["low", "high"])
    >>> figure = plot_contributions(model.explain_predictions([[0.9, 0.2]]))
    >>> figure.axes[0].get_title()
    'row 1: high'
    """
    predictions = explanation.predictions.set_index("row")
    row = predictions.index[0] if row is None else row
    answer = predictions.loc[row]
    table = explanation.contributions[explanation.contributions["row"] == row]
    if table.empty:
        raise ValueError("this model's objects have no columns, so there are no contributions to draw")
    shown, rest = table[:n_columns], table[n_columns:]
    labels = [
        short(f"{column} = {plain(value)}") for column, value in zip(shown["column"], shown["value"], strict=True)
    ]
    steps = shown["contribution"].tolist()
    if len(rest):
        labels.append(f"the others ({len(rest)})")
        steps.append(rest["contribution"].sum())
    starts = answer["base"] + np.cumsum(steps) - steps
    with styled():
        figure = Figure((8, 1.4 + 0.3 * len(steps)), layout="constrained")
        axes = figure.subplots()
        axes.use_sticky_edges = False
        colours = [COLOURS[1] if step > 0 else COLOURS[0] for step in steps]
        bars = axes.barh(range(len(steps)), steps, left=starts, color=colours, tick_label=labels)
        axes.bar_label(bars, [f"{step:+.3g}" for step in steps], padding=3)
        axes.axvline(answer["base"], color=GREY, linestyle="--", label=f"base {plain(answer['base'])}")
        axes.axvline(answer["score"], color="black", linewidth=1, label=f"score {plain(answer['score'])}")
        axes.margins(x=0.12)
        axes.invert_yaxis()
        axes.set(title=short(f"{answer['name']}: {plain(answer['prediction'])}", 80), xlabel=score_in_words(answer))
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def plot_importance(inspection: Inspection, n_columns: int = 20) -> Figure:
    """Draw how much the most important columns matter.

    Parameters
    ----------
    inspection : Inspection
        From an estimator's ``inspect``.
    n_columns : int, default=20

    Returns
    -------
    matplotlib.figure.Figure
    """
    table = inspection.importance[:n_columns]
    with styled():
        figure = Figure((7, 0.8 + 0.25 * len(table)), layout="constrained")
        axes = figure.subplots()
        axes.barh(range(len(table)), table["importance"], tick_label=[short(name) for name in table["column"]])
        axes.invert_yaxis()
        axes.set(xlabel=f"mean change in the {inspection.response} when the value is swapped for another row's")
    return figure


def plot_effects(inspection: Inspection, n_columns: int = 12) -> Figure:
    """Draw the effect of each of the most important columns, all on one scale.

    Parameters
    ----------
    inspection : Inspection
        From an estimator's ``inspect``.
    n_columns : int, default=12

    Returns
    -------
    matplotlib.figure.Figure
        With more than ten classes, it shows the ten that the columns move most.
    """
    effects = {name: inspection.effect(name) for name in inspection.importance["column"][:n_columns]}
    if not effects:
        raise ValueError("effects are measured on background rows with columns, and this model has none")
    swings = np.sum([np.ptp(effect.to_numpy(), axis=0) for effect in effects.values()], axis=0)
    shown = np.sort(np.argsort(-swings)[: len(COLOURS)])
    classes = next(iter(effects.values())).columns[shown]
    across = min(len(effects), PANELS_ACROSS)
    down = math.ceil(len(effects) / across)
    with styled():
        figure = Figure((1 + 2.5 * across, 0.6 + 2.6 * down), layout="constrained")
        panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
        for axes, (name, effect) in zip(panels, effects.items(), strict=False):
            _draw_effect(axes, effect.iloc[:, shown])
            axes.set_title(short(name, 30))
        for axes in panels[len(effects) :]:
            axes.remove()
        figure.supylabel(f"mean {inspection.response}", fontsize="medium")
        if inspection.model.classes_ is not None:
            names = [short(f"class {name}", 26) for name in classes]
            figure.legend(panels[0].get_lines(), names, loc="outside upper center", ncols=min(len(names), 5))
    return figure


def _draw_effect(axes: Any, effect: pd.DataFrame) -> None:
    if effect.index.dtype.kind not in "iufM":
        axes.plot(effect.to_numpy(), "o", markersize=4)
        axes.set_xlim(-0.5, len(effect) - 0.5)
        axes.set_xticks(range(len(effect)), [short(plain(value), 14) for value in effect.index], rotation=90)
        return
    axes.plot(effect.index, effect.to_numpy(), marker=".")
    if effect.index.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.locator_params(axis="x", nbins=4)


def plot_map(inspection: Inspection) -> Figure:
    """Draw the objects in the space in which they are compared. Colour is the label, and area grows with the weight.

    Parameters
    ----------
    inspection : Inspection
        From an estimator's ``inspect``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    table = inspection.map
    if table.empty:
        raise ValueError("a map needs at least three objects that are compared as vectors")
    areas = 10 + 140 * table["weight"] / table["weight"].max()
    style: dict[str, Any] = {"alpha": 0.75, "linewidths": 0}
    with styled():
        figure = Figure((8, 6), layout="constrained")
        axes = figure.subplots()
        if table["label"].isna().any():
            axes.scatter(table["x"], table["y"], areas, GREY, **style)
        elif inspection.model.classes_ is None:
            figure.colorbar(axes.scatter(table["x"], table["y"], areas, table["label"], **style), label="label")
        else:
            for number, (label, own) in enumerate(table.groupby("label")):
                marker = "os^D"[number // len(COLOURS) % 4]
                axes.scatter(
                    own["x"], own["y"], areas[own.index], marker=marker, label=short(f"class {label}", 26), **style
                )
            if table["label"].nunique() <= 4 * len(COLOURS):
                figure.legend(loc="outside right center", ncols=math.ceil(table["label"].nunique() / 20))
        for _, heavy in table.nlargest(NAMED_OBJECTS, "weight").iterrows():
            axes.annotate(short(heavy["name"], 20), (heavy["x"], heavy["y"]), (6, 4), textcoords="offset points")
        axes.set(xlabel="first principal component", ylabel="second principal component")
    return figure
