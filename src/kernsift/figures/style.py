"""The look that all figures share."""

from contextlib import AbstractContextManager
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from kernsift.model.metrics import METRICS

Tables = dict[str, pd.DataFrame]

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444", "#8c564b", "#7f3fbf", "#999933"]
MARKERS = "osD^vPX"
GREY = "#777777"
TITLES = {
    **{name: metric.title for name, metric in METRICS.items()},
    "mean_rank": "mean rank (1 is best)",
    "fit_seconds": "fit time, seconds",
    "predict_microseconds": "prediction time, microseconds a row",
    "model_bytes": "model size, bytes",
    "objects": "objects in the model",
}


def styled() -> AbstractContextManager[Any]:
    """Return a context in which figures have this project's look."""
    return matplotlib.rc_context(
        {
            "text.parse_math": False,  # a user's $ is a dollar
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.formatter.useoffset": False,
            "axes.titlesize": 10,
            "grid.color": "#e8e8e8",
            "font.size": 9,
            "legend.frameon": False,
            "savefig.dpi": 110,
        }
    )


def panels(count: int, width: float = 10, height: float = 3.6) -> tuple[Figure, list[Any]]:
    """Return a figure with a row of axes. Sizes are in inches."""
    figure = Figure((width, height), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def message(text: str) -> Figure:
    """Return a figure that only says why there is nothing to draw."""
    figure = Figure((10, 1))
    figure.text(0.5, 0.4, text, ha="center")
    return figure


def title(column: str) -> str:
    """Return what an axis calls a table's column."""
    return TITLES.get(column, column.replace("_", " "))


def score_title(summary: pd.DataFrame) -> str:
    """Return what an axis calls the score of these rows of a summary."""
    metrics = summary["metric"].dropna()
    return f"test {title(metrics.iloc[0])}" if len(metrics) else "test score"


def short(text: Any, length: int = 45) -> str:
    """Return a label on one line, cut to a length."""
    line = " ".join(str(text).split())
    if line.startswith("_"):  # which would hide it from a legend
        line = f" {line}"
    return line if len(line) <= length else f"{line[: length - 1]}…"


def logarithmic(axes: Any, which: str) -> None:
    """Make the "x" or "y" axis logarithmic, after plotting. Ticks are plain numbers, since mathematical text is off."""
    axis = getattr(axes, f"{which}axis")
    if not 0 < axis.get_data_interval()[1] < np.inf:
        return
    getattr(axes, f"set_{which}scale")("log")
    decades = np.ptp(np.log10(getattr(axes, f"get_{which}lim")()))
    is_narrow = which == "x" and len(axes.figure.axes) > 2
    max_labels = 4 if is_narrow else 7
    if 9 * decades < max_labels:
        locator = LogLocator(subs=range(1, 10), numticks=99)
    elif 3 * decades < max_labels + 1:
        locator = LogLocator(subs=(1, 2, 5), numticks=99)
    else:
        locator = LogLocator(numticks=max_labels + 1)
    axis.set_major_locator(locator)
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}" if 1000 <= value < 1e7 else f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def quality_against(summary: pd.DataFrame, cost: str) -> Figure:
    """Return a figure with a marker for each method. One with nothing to plot stays in the legend, with the reason."""
    figure, (axes,) = panels(1, height=max(4.0, 0.8 + 0.19 * len(summary)))
    for (_, row), colour, marker in zip(summary.iterrows(), cycle(COLOURS), cycle(MARKERS), strict=False):
        label = short(row["method"], 60)
        if row["status"] != "done":
            axes.plot([], [], " ", label=f"{label}: {short(row['status'], 30)}")
        elif not row[cost] > 0:
            axes.plot([], [], " ", label=f"{label}: keeps no objects")
        else:
            axes.vlines(row[cost], row["low"], row["high"], color=colour, linewidth=0.8)
            axes.plot(row[cost], row["score"], marker, color=colour, label=label)
    axes.set(xlabel=title(cost), ylabel=score_title(summary))
    logarithmic(axes, "x")
    figure.legend(loc="outside right center")
    return figure
