"""Figures of a selectivity sweep."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kernsift.figures.style import COLOURS, GREY, Tables, logarithmic, panels, short, title

SHOWN = 20


def path(tables: Tables) -> Figure:
    points, summary = tables["path"], tables["summary"].set_index("method")
    points = points[points.groupby("point")["split"].transform("size") == points["split"].nunique()]
    by_point, ours = points.groupby("point"), summary.iloc[0]
    # The thesis's values of mu crowd near 1 and include 0, so they are spaced evenly.
    listed = bool((points["mu"] == 0).any())
    x = by_point["point"].first() if listed else by_point["selectivity"].mean()
    columns = [*(["mse"] if "mse" in points else ["accuracy", "auc"]), "objects", "functions"]
    figure, panes = panels(len(columns), width=11)
    for axes, column in zip(panes, columns, strict=True):
        values, first = by_point[column], axes is panes[0]
        axes.fill_between(x, values.min(), values.max(), alpha=0.18, linewidth=0)
        axes.plot(x, values.mean(), "o-", markersize=3, label="path: mean and range of the splits" * first)
        axes.axhline(ours[column], color=COLOURS[1], label="the chosen model" * first)
        if column not in ("objects", "functions"):
            for name, style, colour in zip(
                summary.index[1:], ("--", "-.", ":"), (GREY, COLOURS[2], COLOURS[3]), strict=True
            ):
                axes.axhline(summary.loc[name, column], linestyle=style, color=colour, label=name * first)
        else:
            axes.set_ylim(bottom=0)
            axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(
            xlabel="selectivity",
            title=f"relevant {column}" if column in ("objects", "functions") else f"test {title(column)}",
        )
        if listed:
            axes.set_xticks(x, [f"{mu:g}" for mu in by_point["mu"].mean()], rotation=45)
            axes.set_xlabel("mu")
        else:
            logarithmic(axes, "x")
        if column == "mse":
            logarithmic(axes, "y")
    figure.legend(loc="outside lower center", ncols=5)
    return figure


def explanation(tables: Tables) -> Figure:
    figure, (left, right) = panels(2, width=11, height=4.8)
    terms = tables["objects"].query("split == 0")
    weights = terms.assign(size=terms["weight"].abs()).pivot_table("size", "object", "function", "sum", fill_value=0)
    functions = tables["functions"].groupby("function", sort=False)[["share_of_folds", "kept"]].mean().head(SHOWN)
    if len(terms):
        weights = weights.loc[weights.sum(axis=1).nlargest(SHOWN).index]
        starts = weights.cumsum(axis=1) - weights
        for name in weights:
            left.barh(range(len(weights)), weights[name], left=starts[name], label=short(name, 30))
        left.set_yticks(range(len(weights)), [short(name, 30) for name in weights.index])
        left.invert_yaxis()
        left.legend(loc="lower right")
    left.set(
        title=f"the heaviest of {terms['object'].nunique()} relevant objects, first split", xlabel="absolute weight"
    )
    places = np.arange(len(functions))
    right.barh(places - 0.2, functions["share_of_folds"], 0.4, color=GREY, label="of the folds")
    right.barh(places + 0.2, functions["kept"], 0.4, color="#222222", label="of the splits' final models")
    right.set_yticks(places, [short(name, 30) for name in functions.index])
    right.invert_yaxis()
    right.set(title="how often each function was kept", xlabel="share", xlim=(0, 1))
    right.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2)
    return figure


def fit(tables: Tables) -> Figure:
    rows = tables["fit"]
    if "x" in rows:
        return _curve(rows)
    figure, (axes,) = panels(1, width=7)
    if "observed" in rows:
        axes.plot(rows["observed"], rows["predicted"], ".", alpha=0.6)
        axes.axline((rows["observed"].mean(),) * 2, slope=1, color=GREY, linewidth=1)
        axes.set(xlabel="observed", ylabel="predicted", title="test rows, first split")
        return figure
    two = rows["label"].nunique() <= 2
    groups: Any = rows.groupby("label" if two else rows["right"].map({True: "right", False: "wrong"}))
    for name, group in groups:
        axes.hist(group["score"], np.histogram_bin_edges(rows["score"], 30), alpha=0.6, label=short(name))
    axes.set(xlabel="decision value" if two else "lead of the winning class", ylabel="test rows, first split")
    axes.legend()
    return figure


def _curve(rows: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(2)
    line = rows[rows["role"] == "curve"]
    left.plot(line["x"], line["predicted"], color=COLOURS[0], label="fitted curve")
    right.axhline(0, color=COLOURS[0])
    marks: dict[str, dict[str, Any]] = {
        "train": {"marker": ".", "color": "#222222", "label": "training rows"},
        "test": {"marker": "x", "color": GREY, "markersize": 3, "label": "test rows"},
        "relevant": {
            "marker": "o",
            "color": COLOURS[1],
            "markersize": 8,
            "fillstyle": "none",
            "markeredgewidth": 1.6,
            "label": "relevant objects",
        },
    }
    for role, mark in marks.items():
        chosen = rows[rows["role"] == role]
        left.plot(chosen["x"], chosen["observed"], linestyle="none", **mark)
        right.plot(chosen["x"], chosen["observed"] - chosen["predicted"], linestyle="none", **mark)
    left.set(xlabel="input", ylabel="target", title="the fit, first split")
    right.set(xlabel="input", title="residuals")
    left.legend()
    return figure
