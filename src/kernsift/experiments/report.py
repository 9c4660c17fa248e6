"""The stage that writes a run's one-page report, and the overview of its answers."""

import base64
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from kernsift.data.files import atomic
from kernsift.experiments.dispatch import Context, read_json
from kernsift.experiments.save import remove_earlier_run
from kernsift.experiments.tsv import read_cells, write_tsv

SHOWN_ROWS = 200
TEXTBOOK = ("geometry", "variates", "separability")  # figures and tables that are shown only when asked for
NAMES = ("method", "object", "function", "for_class", "label", "text", "data", "positive")  # never numbers to round
OVERVIEW = [
    "experiment",
    "kind",
    "data",
    "recommended",
    "metric",
    "score",
    "low",
    "high",
    "trivial",
    "baseline",
    "baseline_score",
    "objects",
    "bytes",
    "command",
    "verdict",
]


def run(context: Context) -> None:
    """Write ``report.html`` and ``overview.tsv`` from the experiments' saved files."""
    remove_earlier_run(context.folder)
    sections = [
        _section(context.folder / name, context.settings["captions"]) for name in context.settings["experiments"]
    ]
    overview = [
        {"experiment": section["name"], "kind": section["experiment"]["kind"], **answer}
        for section in sections
        for answer in section["answers"] or [{"verdict": " ".join(section["notes"])}]
    ]
    write_tsv(context.folder / "overview.tsv", pd.DataFrame(overview).reindex(columns=OVERVIEW))

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"number": _number, "bytes": _bytes}
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    with atomic(context.folder / "report.html") as scratch:
        scratch.write_text(template.render(sections=sections), encoding="utf-8")


def _section(folder: Path, captions: dict[str, str]) -> dict[str, Any]:
    record = read_json(folder / "settings.json")
    hidden = () if record["experiment"].get("textbook") else TEXTBOOK
    tables = [_table(folder, name) for name in record["tables"] if name not in hidden]
    return record | {
        "name": folder.name,
        "figures": {name: _figure(folder, name, captions) for name in record["figures"] if name not in hidden},
        "tables": [table for table in tables if table["n_rows"]],
        "settings": json.dumps(record["experiment"], indent=1, ensure_ascii=False),
    }


def _figure(folder: Path, name: str, captions: dict[str, str]) -> dict[str, str]:
    return {
        "png": base64.b64encode((folder / f"{name}.png").read_bytes()).decode(),
        "caption": captions[name.partition("-")[0]],
    }


def _table(folder: Path, name: str) -> dict[str, Any]:
    cells = read_cells(folder / f"{name}.tsv")
    shown = cells.loc[:, (cells != "").any()].head(SHOWN_ROWS).copy()
    for column in shown.columns.difference(NAMES):
        shown[column] = shown[column].map(_rounded)
    return {
        "name": name,
        "columns": [column.replace("_", " ") for column in shown.columns],
        "rows": shown.to_numpy().tolist(),
        "n_rows": len(cells),
    }


def _rounded(cell: str) -> str:
    with suppress(ValueError):
        return _number(float(cell))
    return cell


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def _bytes(count: int) -> str:
    return f"{count / 1e3:,.0f} kB" if count < 1e6 else f"{count / 1e6:,.1f} MB"
