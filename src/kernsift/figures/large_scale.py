"""Figures of quality, time and speed-up on large data."""

from matplotlib.figure import Figure

from kernsift.figures.style import GREY, Tables, logarithmic, panels, quality_against, short, title


def accuracy_by_time(tables: Tables) -> Figure:
    """Draw each method's score against its training time."""
    return quality_against(tables["summary"], "fit_seconds")


def accuracy_by_size(tables: Tables) -> Figure:
    """Draw each method's score against the objects that it keeps."""
    return quality_against(tables["summary"], "objects")


def scaling(tables: Tables) -> Figure:
    """Draw time, speed-up and efficiency against the number of workers."""
    summary = tables["summary"]
    figure, panes = panels(3)
    for axes, column in zip(panes, ("fit_seconds", "speed_up", "efficiency"), strict=True):
        for threads, rows in summary.groupby("threads"):
            (line,) = axes.plot(rows["workers"], rows[column], "o-", label=f"{threads} thread(s) a worker")
            if column == "fit_seconds":
                axes.plot(
                    rows["workers"], rows["sampling_seconds"], "s:", color=line.get_color(), label="of which sampling"
                )
        axes.set(xlabel="workers", title=title(column), xticks=summary["workers"].unique())
    workers = sorted(summary["workers"].unique())
    panes[1].plot(workers, [count / workers[0] for count in workers], "--", color=GREY)
    panes[2].axhline(1, linestyle="--", color=GREY)
    for axes in panes:
        axes.set_ylim(bottom=0)
    figure.legend(*panes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def matrix_steps(tables: Tables) -> Figure:
    """Draw the time of each matrix step against the size."""
    figure, (axes,) = panels(1, width=9, height=4)
    for (method, device), rows in tables["summary"].groupby(["method", "device"], sort=False):
        axes.plot(
            rows["size"], rows["seconds"], "o-", label=method if device == "cpu" else f"{method}\n{short(device)}"
        )
    axes.set(xlabel="side of the matrix", ylabel="seconds")
    for which in "xy":
        logarithmic(axes, which)
    figure.legend(loc="outside right center")
    return figure
