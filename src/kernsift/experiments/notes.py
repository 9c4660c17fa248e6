"""Sentences on what an experiment found, besides its recommended model."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from kernsift.experiments.job_tables import Tables


def notes(settings: dict[str, Any], tables: Tables) -> list[str]:
    """Return the notes on a whole experiment. Those that are particular to its kind are about its first cell."""
    experiment, cells = settings["experiment"], settings["cells"]
    summary = tables["summary"]
    sentences = []
    if "mean_rank" in summary and summary["mean_rank"].notna().any():
        best = summary.loc[summary["mean_rank"].idxmin()]
        details = [f"{key} {value}" for key, value in cells[best["cell"]].items() if key in settings["setting_keys"]]
        title = ", ".join([best["method"], *details])
        sentences.append(f"Over the whole study, “{title}” has the best mean rank, {best['mean_rank']:.3g}.")
    if "status" in summary and (failed := summary.loc[summary["status"] != "done", "method"].unique().tolist()):
        sentences.append(f"Did not finish: {'; '.join(failed)}. The summary says why.")
    if experiment["kind"] in BY_KIND:
        first_cell = {name: table[table["cell"] == 0] for name, table in tables.items()}
        found = BY_KIND[experiment["kind"]](experiment, first_cell)
        sentences += [f"{sentence} That is in the first cell." for sentence in found] if len(cells) > 1 else found
    return sentences


def _scaling(experiment: dict[str, Any], tables: Tables) -> list[str]:
    summary = tables["summary"].dropna(subset="speed_up")
    if summary.empty:
        return []
    most = summary[summary["threads"] == summary["threads"].min()].iloc[-1]
    sentences = [
        f"With {most['workers']} worker(s) the fit takes {most['fit_seconds']:.3g} s: "
        f"speed-up {most['speed_up']:.2f}, efficiency {most['efficiency']:.2f}."
    ]
    if "processors" in summary and (summary["workers"] * summary["threads"] > summary["processors"]).any():
        sentences.append("Some points had more threads than processors.")
    return sentences


def _learning_curve(experiment: dict[str, Any], tables: Tables) -> list[str]:
    exponents = tables["summary"].set_index("method")["fit_seconds_exponent"].dropna()
    growth = ", ".join(f"{method} {exponent:.2f}" for method, exponent in exponents.items())
    return [f"Fit time grows as this power of the rows: {growth}."] if growth else []


def _near_duplicates(experiment: dict[str, Any], tables: Tables) -> list[str]:
    duplicates = tables["near_duplicates"]
    if duplicates.empty:
        return []
    found = f"{len(duplicates):,} training texts are near-duplicates, in {duplicates['group'].nunique():,} groups."
    if experiment["split_by"] == "near_duplicates":
        return [f"{found} No group is split."]
    return [f"{found} split_by: near_duplicates would keep them whole."]


def _matrix_steps(experiment: dict[str, Any], tables: Tables) -> list[str]:
    times: pd.DataFrame = tables["summary"]
    n_steps = times.groupby("size")["method"].transform("size")
    size = times.loc[n_steps == n_steps.max(), "size"].max()  # the largest at which every step ran
    steps = [f"{row.method} ({row.device}) {row.seconds:.3g} s" for row in times[times["size"] == size].itertuples()]
    return [f"At size {size:,}: {'; '.join(steps)}."]


BY_KIND: dict[str, Callable[[dict[str, Any], Tables], list[str]]] = {
    "scaling": _scaling,
    "learning_curve": _learning_curve,
    "baselines": _near_duplicates,
    "matrix_steps": _matrix_steps,
}
