"""Figures of a selectivity sweep."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kernsift.figures.style import COLOURS, GREY, Tables, logarithmic, panels, short, title
from kernsift.model.metrics import METRICS

SHOWN = 20  # objects and functions
BETTER_SHARE = 0.75  # of a path's points, which its axis must cover


def path(tables: Tables) -> Figure:
    """Draw the score against the number of objects, and how selectivity sets the objects and the functions."""
    points, summary = tables["path"], tables["summary"]
    in_every_split = points.groupby("point")["split"].transform("size") == points["split"].nunique()
    points = points[in_every_split]
    figure = Figure((11, 3.9), layout="constrained")
    quality, *counts = figure.subplots(1, 3, width_ratios=(2, 1, 1))
    _draw_quality(quality, points, summary)
    for axes, column in zip(counts, ("objects", "functions"), strict=True):
        _draw_count(axes, points, column)
    figure.legend(*quality.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _draw_quality(axes: Any, points: pd.DataFrame, summary: pd.DataFrame) -> None:
    chosen, trivial, linear, on_random_objects = (row for _, row in summary.iterrows())
    metric = chosen["metric"] if points[chosen["metric"]].notna().any() else "auc"  # the hinge gives no log loss
    by_point = points[points.groupby("point")["objects"].transform("min") > 0].groupby("point")
    line = by_point[["objects", metric]].mean().assign(least=by_point[metric].min(), most=by_point[metric].max())
    line = line.sort_values("objects")
    axes.fill_between(line["objects"], line["least"], line["most"], alpha=0.18, linewidth=0)
    axes.plot(line["objects"], line[metric], "o-", markersize=3, label="path: mean and range of the splits")
    axes.plot(chosen["objects"], chosen[metric], "*", markersize=13, color=COLOURS[1], label="the chosen model")
    axes.plot(on_random_objects["objects"], on_random_objects[metric], "x", color=COLOURS[3], label="random objects")
    axes.axhline(linear[metric], linestyle="-.", color=COLOURS[2], label=f"linear: {linear[metric]:.4g}")
    axes.axhline(trivial[metric], linestyle="--", color=GREY, label=f"{trivial['method']}: {trivial[metric]:.4g}")
    axes.set(xlabel="relevant objects", title=f"test {title(metric)}")
    logarithmic(axes, "x")

    # The axis covers the better models. Those with hardly any objects, and the trivial answer, would flatten them.
    greater_is_better = METRICS[metric].greater_is_better
    means = line[metric].dropna().sort_values(ascending=not greater_is_better)
    shown = line.loc[means.index[: math.ceil(BETTER_SHARE * len(means))], ["least", "most"]].to_numpy().ravel()
    better_of = max if greater_is_better else min
    shown = np.append(shown, [chosen[metric], on_random_objects[metric], better_of(chosen[metric], linear[metric])])
    margin = 0.15 * (np.nanmax(shown) - np.nanmin(shown))
    if margin > 0:
        axes.set_ylim(max(np.nanmin(shown) - margin, min(0, np.nanmin(shown))), np.nanmax(shown) + margin)


def _draw_count(axes: Any, points: pd.DataFrame, column: str) -> None:
    by_point = points.groupby("point")
    # The thesis's values of mu crowd near 1 and include 0, so they are spaced evenly.
    evenly_spaced = bool((points["mu"] == 0).any())
    x = by_point["point"].first() if evenly_spaced else by_point["selectivity"].mean()
    axes.fill_between(x, by_point[column].min(), by_point[column].max(), alpha=0.18, linewidth=0)
    axes.plot(x, by_point[column].mean(), "o-", markersize=3)
    axes.set(xlabel="mu" if evenly_spaced else "selectivity", title=f"relevant {column}")
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    if evenly_spaced:
        axes.set_xticks(x, [f"{mu:g}" for mu in by_point["mu"].mean()], rotation=45)
    else:
        logarithmic(axes, "x")


def explanation(tables: Tables) -> Figure:
    """Draw the weights of the heaviest objects, and how often each function was kept."""
    figure, (left, right) = panels(2, width=11, height=4.8)
    _draw_weights(left, tables["objects"].query("split == 0"))
    _draw_functions(right, tables["functions"])
    return figure


def _draw_weights(axes: Any, terms: pd.DataFrame) -> None:
    axes.set(title=f"the heaviest of {terms['object'].nunique()} relevant objects, first split")
    axes.set(xlabel="absolute weight")
    if terms.empty:
        return
    weights = terms.assign(size=terms["weight"].abs()).pivot_table("size", "object", "function", "sum", fill_value=0)
    weights = weights.loc[weights.sum(axis=1).nlargest(SHOWN).index]
    starts = weights.cumsum(axis=1) - weights
    for function in weights:
        axes.barh(range(len(weights)), weights[function], left=starts[function], label=short(function, 30))
    axes.set_yticks(range(len(weights)), [short(name, 30) for name in weights.index])
    axes.invert_yaxis()
    axes.legend(loc="lower right")


def _draw_functions(axes: Any, functions: pd.DataFrame) -> None:
    shares = functions.groupby("function", sort=False)[["share_of_folds", "kept"]].mean().head(SHOWN)
    places = np.arange(len(shares))
    axes.barh(places - 0.2, shares["share_of_folds"], 0.4, color=GREY, label="of the folds")
    axes.barh(places + 0.2, shares["kept"], 0.4, color="#222222", label="of the splits' final models")
    axes.set_yticks(places, [short(name, 30) for name in shares.index])
    axes.invert_yaxis()
    axes.set(title="how often each function was kept", xlabel="share", xlim=(0, 1))
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2)


def fit(tables: Tables) -> Figure:
    """Draw the first split's predictions: decision values by class, a fitted curve, or predicted against observed."""
    rows = tables["fit"].dropna(axis=1, how="all")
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
