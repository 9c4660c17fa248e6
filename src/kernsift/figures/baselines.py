"""Figures that compare methods, and that show what the data looks like to a linear one."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import bdtr

from kernsift.figures.style import (
    COLOURS,
    GREY,
    Tables,
    logarithmic,
    message,
    panels,
    quality_against,
    score_title,
    short,
    title,
)

COSTS = ("fit_seconds", "predict_microseconds", "model_bytes")


def ranking(tables: Tables) -> Figure:
    """Draw each method's score with its interval, best first."""
    summary = tables["summary"]
    figure, (axes,) = panels(1, width=10, height=1.3 + 0.25 * len(summary))
    places = np.arange(len(summary))
    axes.hlines(places, summary["low"], summary["high"], color=COLOURS[0])
    axes.plot(summary["score"], places, "o")
    for place, status in zip(places, summary["status"], strict=True):
        if status != "done":
            axes.text(
                0.01, place, short(status, 80), transform=axes.get_yaxis_transform(), va="center", color=COLOURS[1]
            )
    axes.set_yticks(places, [short(name) for name in summary["method"]])
    axes.set(xlabel=f"{score_title(summary)}, with its 95% confidence interval", ylim=(len(summary) - 0.5, -0.5))
    return figure


def cost(tables: Tables) -> Figure:
    """Draw each method's score against its prediction time."""
    return quality_against(tables["summary"], "predict_microseconds")


def geometry(tables: Tables) -> Figure:
    """Draw the training rows along Fisher's canonical variates, and Cover's probability of separating them."""
    figure, (left, right) = panels(2, height=4)
    _draw_variates(left, tables["variates"].dropna(axis=1, how="all"))
    _draw_separability(right, tables["separability"])
    return figure


def _draw_variates(axes: Any, variates: pd.DataFrame) -> None:
    x, y = variates.columns.drop(["label", "value"], errors="ignore")[:2]
    if "label" in variates:
        for label, rows in variates.groupby("label"):
            axes.plot(rows[x], rows[y], ".", alpha=0.6, label=short(label, 20))
        if variates["label"].nunique() <= len(COLOURS):
            axes.legend()
    else:
        axes.figure.colorbar(axes.scatter(variates[x], variates[y], 8, variates["value"]), label="target")
    axes.set(xlabel=x, ylabel=y, title="training rows")


def _draw_separability(axes: Any, separability: pd.DataFrame) -> None:
    separability = separability.assign(load=separability["rows"] / (separability["dimensions"] + 1))
    ours, simulated = separability.iloc[0], separability.iloc[1:]
    loads = np.geomspace(0.5, max(5, 1.3 * ours["load"]), 200)
    for dimensions, colour in ((int(simulated["dimensions"].iloc[0]), GREY), (int(ours["dimensions"]), COLOURS[0])):
        rows = np.unique((loads * (dimensions + 1)).astype(int)).clip(1)
        probability = bdtr(np.minimum(dimensions, rows - 1), rows - 1, 0.5)
        axes.plot(rows / (dimensions + 1), probability, color=colour, label=f"{dimensions:,} dimensions")
    axes.plot(simulated["load"], simulated["simulated"], "x", color=GREY, label="simulated")
    label = f"this data: {ours['rows']:,.0f} rows"
    axes.plot(ours["load"], ours["probability"], "*", color=COLOURS[1], markersize=12, label=label)
    axes.set(xlabel="rows for each dimension, offset included", title="chance that random labels are separable (Cover)")
    logarithmic(axes, "x")
    axes.legend()


def curves(tables: Tables) -> Figure:
    """Draw each method's score, times and size against the number of training rows."""
    scores = tables["scores"].query("status == 'done'")
    if scores.empty:
        return message("No method finished.")
    exponents = tables["summary"].set_index("method")
    figure, (quality, *cost_axes) = panels(4, width=12, height=4.2)
    for method, runs in scores.groupby("method", sort=False):
        by_size = runs.groupby(runs.groupby("split").cumcount())
        rows = by_size["rows"].mean()
        mean, spread = by_size["score"].mean(), by_size["score"].std()
        (line,) = quality.plot(rows, mean, "o-", markersize=3, label=short(method))
        quality.fill_between(rows, mean - spread, mean + spread, color=line.get_color(), alpha=0.15, linewidth=0)
        for axes, column in zip(cost_axes, COSTS, strict=True):
            exponent = exponents.loc[method, f"{column}_exponent"]
            axes.plot(rows, by_size[column].mean(), "o-", markersize=3, label=f"{exponent:.2f}")
    quality.set(xlabel="training rows", title=score_title(scores))
    logarithmic(quality, "x")
    for axes, column in zip(cost_axes, COSTS, strict=True):
        axes.set(xlabel="training rows", title=title(column))
        logarithmic(axes, "x")
        logarithmic(axes, "y")
        axes.legend(title="exponent", loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3, handlelength=1)
    figure.legend(*quality.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure
