"""The stage that draws an experiment's figures."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kernsift.data.files import atomic
from kernsift.experiments.dispatch import Context, read_json, read_record
from kernsift.experiments.job_tables import load_tables
from kernsift.figures import FIGURES
from kernsift.figures.diagnostics import diagnostics
from kernsift.figures.study import study
from kernsift.figures.style import message, short, styled

TITLE_LENGTH = 120


def run(context: Context) -> None:
    """Draw the study, the diagnostics of each recommended model, and the kind's own figures of its first's cell."""
    folder = context.work / context.settings["tables"]
    settings = read_record(folder)["settings"]
    answers = read_json(folder / "settings.json")["answers"]
    tables = load_tables(folder)
    name = settings["experiment"]["name"]

    shown_cell = answers[0].get("cell", 0) if answers else 0
    of_cell = {key: table[table["cell"] == shown_cell].drop(columns="cell") for key, table in tables.items()}
    cell_title = ", ".join([name, *(f"{key} {value}" for key, value in settings["cells"][shown_cell].items())])
    with styled():
        for figure in settings["figures"]:
            if figure in FIGURES:
                _save(FIGURES[figure](of_cell), cell_title, context.folder / f"{figure}.png")
        if "study" in settings["figures"]:
            drawn = study(tables["summary"], settings["cells"], settings["setting_keys"], settings["compared_on"])
            _save(drawn, name, context.folder / "study.png")
        for answer in answers:
            title = f"{name}: {answer['recommended'] or 'no model'}, on {answer['data']}"
            _save(_diagnostics(answer, context.work), title, context.folder / f"{answer['figure']}.png")


def _diagnostics(answer: dict[str, Any], work: Path) -> Figure:
    if answer["recommended"] is None:
        return message(answer["verdict"])
    with np.load(work / answer["job"] / "predictions.npz") as predictions:
        return diagnostics(**predictions)


def _save(figure: Figure, title: str, path: Path) -> None:
    figure.suptitle(short(title, TITLE_LENGTH), x=0.01, ha="left", fontweight="bold")
    with atomic(path) as scratch:
        figure.savefig(scratch, format="png", metadata={"Software": None})
