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

Tables = dict[str, pd.DataFrame]

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444", "#8c564b", "#7f3fbf", "#999933"]
GREY = "#777777"
TITLES = {
    "mse": "mean squared error",
    "auc": "AUC",
    "fit_seconds": "fit time, seconds",
    "predict_microseconds": "prediction time, microseconds a row",
    "model_bytes": "model size, bytes",
    "objects": "objects in the model",
}


def styled() -> AbstractContextManager[Any]:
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
    figure = Figure((width, height), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def title(column: str) -> str:
    return TITLES.get(column, column.replace("_", " "))


def short(text: Any, length: int = 45) -> str:
    """A label on one line. A leading underscore would hide it from a legend."""
    line = " ".join(str(text).split())
    return " " * line.startswith("_") + (line if len(line) <= length else f"{line[: length - 1]}…")


def logarithmic(axes: Any, which: str) -> None:
    """Call it after plotting. Ticks are plain numbers, since mathematical text is off."""
    axis = getattr(axes, f"{which}axis")
    if not 0 < axis.get_data_interval()[1] < np.inf:
        return
    getattr(axes, f"set_{which}scale")("log")
    decades = np.ptp(np.log10(getattr(axes, f"get_{which}lim")()))
    room = 5 if which == "x" and len(axes.figure.axes) > 2 else 10  # labels that fit
    steps = range(1, 10) if 9 * decades < 0.6 * room else (1, 2, 5) if 3 * decades < 0.7 * room else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=room if steps == (1,) else 99))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}" if 1 <= value < 1e7 else f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def quality_against(summary: pd.DataFrame, metric: str, cost: str) -> Figure:
    """A marker for each method. One with nothing to plot stays in the legend, with the reason."""
    figure, (axes,) = panels(1, height=max(4.0, 0.8 + 0.19 * len(summary)))
    for (_, row), colour, marker in zip(summary.iterrows(), cycle(COLOURS), cycle("osD^vPX"), strict=False):
        label = short(row["method"], 60)
        if row["status"] != "done" or not row[cost] > 0:
            axes.plot(
                [],
                [],
                " ",
                label=f"{label}: {short(row['status'], 30) if row['status'] != 'done' else 'keeps no objects'}",
            )
        else:
            axes.errorbar(row[cost], row[metric], np.nan_to_num(row[f"{metric}_sd"]), color=colour, elinewidth=0.8)
            axes.plot(row[cost], row[metric], marker, color=colour, label=label)
    axes.set(xlabel=title(cost), ylabel=f"test {title(metric)}")
    logarithmic(axes, "x")
    figure.legend(loc="outside right center")
    return figure
