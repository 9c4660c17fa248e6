"""The run's one-page report, and the copy of its small results that is kept in git."""

import base64
import json
import shutil
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from kernsift.data.files import atomic
from kernsift.experiments.dispatch import Context
from kernsift.experiments.location import WORKFLOW
from kernsift.experiments.plan import KINDS
from kernsift.experiments.tables import read_tsv

SHOWN_ROWS = 100
PUBLISHED_BELOW = 100_000  # bytes of a table
# These quote the data's own rows, which are not this project's to pass on.
UNPUBLISHED = ("near_duplicates.tsv", "fit.tsv", "variates.tsv")


def report(context: Context, results: str, names: list[str]) -> None:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string((files("kernsift.experiments") / "report.html").read_text(encoding="utf-8"))
    with atomic(context.output) as scratch:
        scratch.write_text(
            template.render(experiments=[_section(Path(results) / name) for name in names]), encoding="utf-8"
        )


def _section(folder: Path) -> dict[str, Any]:
    record = json.loads((folder / "settings.json").read_text())
    kind = KINDS[record["experiment"]["kind"]]
    figures = [
        {
            "png": base64.b64encode((folder / f"{name}.png").read_bytes()).decode(),
            "caption": (WORKFLOW / "workflow" / "report" / f"{name}.rst").read_text().strip(),
        }
        for name in kind.figures
    ]
    tables = []
    for name in kind.tables:
        if len(table := read_tsv(folder / f"{name}.tsv").dropna(axis=1, how="all")):
            rows = [[_cell(value) for value in row] for row in table.head(SHOWN_ROWS).itertuples(index=False)]
            tables.append(
                {
                    "name": name,
                    "columns": [c.replace("_", " ") for c in table.columns],
                    "rows": rows,
                    "count": len(table),
                }
            )
    return record | {
        "name": folder.name,
        "figures": figures,
        "tables": tables,
        "settings": json.dumps(record["experiment"], indent=1, ensure_ascii=False),
    }


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if pd.isna(value) else f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def publish(context: Context, results: str, names: list[str]) -> None:
    for name in names:
        target = Path(results) / "published" / name
        shutil.rmtree(target, ignore_errors=True)
        for path in context.inputs:
            small = path.suffix != ".tsv" or path.stat().st_size < PUBLISHED_BELOW
            if path.parent.name == name and small and path.name not in UNPUBLISHED:
                with atomic(target / path.name) as scratch:
                    shutil.copyfile(path, scratch)
