"""Figures that compare methods, and that show what the data looks like to a linear one."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import bdtr

from kernsift.figures.style import COLOURS, GREY, Tables, logarithmic, panels, quality_against, short, title


def _metric(tables: Tables) -> str:
    return "mse" if "mse" in tables["summary"] else "accuracy"


def ranking(tables: Tables) -> Figure:
    summary, metric = tables["summary"], _metric(tables)
    figure, (axes,) = panels(1, width=8, height=1.3 + 0.25 * len(summary))
    places = np.arange(len(summary))
    axes.hlines(places, summary["low"], summary["high"], color=COLOURS[0])
    axes.plot(summary[metric], places, "o")
    for place, status in zip(places, summary["status"], strict=True):
        if status != "done":
            axes.text(
                0.01, place, short(status, 90), transform=axes.get_yaxis_transform(), va="center", color=COLOURS[1]
            )
    axes.set_yticks(places, [short(name) for name in summary["method"]])
    axes.set(xlabel=f"test {title(metric)}, with its 95% confidence interval", ylim=(len(summary) - 0.5, -0.5))
    return figure


def cost(tables: Tables) -> Figure:
    return quality_against(tables["summary"], _metric(tables), "predict_microseconds")


def geometry(tables: Tables) -> Figure:
    figure, (left, right) = panels(2, height=4)
    variates = tables["variates"]
    x, y = variates.columns[:2]
    if "label" in variates:
        for label, rows in variates.groupby("label"):
            left.plot(rows[x], rows[y], ".", alpha=0.6, label=short(label, 20))
        if variates["label"].nunique() <= len(COLOURS):
            left.legend()
    else:
        figure.colorbar(left.scatter(variates[x], variates[y], 8, variates["value"]), label="target")
    left.set(xlabel=x, ylabel=y, title="training rows")
    separability = tables["separability"].assign(load=lambda table: table["rows"] / (table["dimensions"] + 1))
    ours, simulated = separability.iloc[0], separability.iloc[1:]
    for size, colour in ((int(simulated["dimensions"].iloc[0]), GREY), (int(ours["dimensions"]), COLOURS[0])):
        rows = np.unique((np.geomspace(0.5, max(5, 1.3 * ours["load"]), 200) * (size + 1)).astype(int)).clip(1)
        right.plot(
            rows / (size + 1),
            bdtr(np.minimum(size, rows - 1), rows - 1, 0.5),
            color=colour,
            label=f"{size:,} dimensions",
        )
    right.plot(simulated["load"], simulated["simulated"], "x", color=GREY, label="simulated")
    right.plot(
        ours["load"],
        ours["probability"],
        "*",
        color=COLOURS[1],
        markersize=12,
        label=f"this data: {ours['rows']:,.0f} rows",
    )
    right.set(
        xlabel="rows for each dimension, offset included", title="chance that random labels are separable (Cover)"
    )
    logarithmic(right, "x")
    right.legend()
    return figure


def curves(tables: Tables) -> Figure:
    scores, summary = tables["scores"].query("status == 'done'"), tables["summary"].set_index("method")
    columns = [_metric(tables), "fit_seconds", "predict_microseconds", "model_bytes"]
    figure, panes = panels(4, width=12, height=4.2)
    for axes, column in zip(panes, columns, strict=True):
        for method, runs in scores.groupby("method", sort=False):
            mean, spread = (runs.groupby("rows")[column].agg(name) for name in ("mean", "std"))
            if column == columns[0]:
                (line,) = axes.plot(mean, "o-", markersize=3, label=short(method))
                axes.fill_between(
                    mean.index, mean - spread, mean + spread, color=line.get_color(), alpha=0.15, linewidth=0
                )
            else:
                axes.plot(mean, "o-", markersize=3, label=f"{summary.loc[method, f'{column}_exponent']:.2f}")
        axes.set(xlabel="training rows", title=title(column))
        logarithmic(axes, "x")
        if column != columns[0] and len(scores):
            logarithmic(axes, "y")
            axes.legend(
                title="exponent",
                loc="upper center",
                bbox_to_anchor=(0.5, -0.16),
                ncols=3,
                columnspacing=0.8,
                handlelength=1,
            )
    figure.legend(*panes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure
