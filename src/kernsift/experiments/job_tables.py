"""The tables that a job leaves for later stages."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from kernsift.data.files import atomic

Tables = dict[str, pd.DataFrame]


def save_tables(folder: Path, tables: dict[str, Any]) -> None:
    """Write tables, each a data frame or anything that makes one, with their types and every digit."""
    columns = {name: pd.DataFrame(table).to_dict("list") for name, table in tables.items()}
    with atomic(folder / "tables.json") as scratch:
        scratch.write_text(json.dumps(columns))


def failure_of(folder: Path) -> str | None:
    """Return the status of a job's first run that did not finish, or None if they all did."""
    return next((status for status in load_tables(folder)["scores"]["status"] if status != "done"), None)


def load_tables(folder: Path) -> Tables:
    """Return the tables that `save_tables` wrote."""
    columns = json.loads((folder / "tables.json").read_text())
    return {name: pd.DataFrame(table) for name, table in columns.items()}
