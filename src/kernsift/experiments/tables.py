"""Tables on disk: a job's own, and the tidy ones of an experiment."""

import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kernsift.data.files import atomic

Tables = dict[str, pd.DataFrame]
TEXT_COLUMNS = ("method", "object", "function", "for_class", "label", "text", "status", "chosen")
FORMULA = r"^(?=[=+\-@\t\r'])(?![-+]?[\d.]+$)"


class Collected(NamedTuple):
    tables: Tables
    headline: str
    model: Path | None = None


def save_job(folder: Path, tables: dict[str, Any], facts: Path | None = None) -> None:
    """Tables are data frames or lists of rows. They are written last, since they mark the job as done."""
    folder.mkdir(parents=True, exist_ok=True)
    if facts is not None:
        shutil.copyfile(facts / "facts.json", folder / "facts.json")
    with atomic(folder / "tables.json") as scratch:
        scratch.write_text(json.dumps({name: pd.DataFrame(table).to_dict("list") for name, table in tables.items()}))


def load_jobs(folders: list[Path]) -> Tables:
    """Each table, joined across the jobs that have it. The column `job` is a position in `folders`."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for number, folder in enumerate(folders):
        for name, columns in json.loads((folder / "tables.json").read_text()).items():
            parts.setdefault(name, []).append(pd.DataFrame(columns).assign(job=number))
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def write_tsv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_tsv` removes."""
    table = table.drop(columns="job", errors="ignore")
    for name in table.columns.intersection(TEXT_COLUMNS):
        table[name] = table[name].astype("string").str.replace(FORMULA, "'", regex=True)
    with atomic(path) as scratch:
        table.to_csv(scratch, sep="\t", index=False, float_format="%.7g")


def read_tsv(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, sep="\t", dtype=dict.fromkeys(TEXT_COLUMNS, str), keep_default_na=False, na_values=[""])
    for name in table.columns.intersection(TEXT_COLUMNS):
        table[name] = table[name].fillna("").str.removeprefix("'")
    return table


def main_metric(table: pd.DataFrame) -> str:
    return "mse" if "mse" in table else "accuracy"


def summarise(scores: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Means over the repeats, with the main metric's spread. One repeat that did not finish marks them all."""
    groups, metric = scores.groupby(keys, sort=False), main_metric(scores)
    measured = scores.select_dtypes("number").columns.difference([*keys, "job", "split", "seed"], sort=False)
    summary = groups[list(measured)].mean()
    if metric in scores:
        summary.insert(1, f"{metric}_sd", groups[metric].std())
    summary["repeats"] = groups.size()
    if "status" in scores:
        summary["status"] = groups["status"].agg(lambda states: next((s for s in states if s != "done"), "done"))
        summary.loc[summary["status"] != "done", summary.columns.difference(["status", "repeats"])] = np.nan
    return summary.reset_index()


def describe(row: pd.Series) -> str:
    """A summary row's quality and size, for a headline."""
    quality = f"mean squared error {row['mse']:.4g}" if "mse" in row else f"accuracy {row['accuracy']:.2%}"
    quality += f" and AUC {row['auc']:.3f}" if pd.notna(row.get("auc")) else ""
    return quality + (f" with {row['objects']:,.0f} objects" if row.get("objects", 0) > 0 else "")
