"""The tables that users open."""

from pathlib import Path

import pandas as pd

from kernsift.data.files import atomic

# The start of a text that a spreadsheet would run as a formula, or whose own apostrophe would be lost.
FORMULA = r"^(?=[=+\-@\t\r'])(?![-+]?[\d.]+$)"


def write_tsv(path: Path, table: pd.DataFrame) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    escaped = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        is_text = table[name].map(lambda value: isinstance(value, str)).astype(bool)
        texts = table.loc[is_text, name].astype(object)
        escaped.loc[is_text, name] = texts.replace(FORMULA, "'", regex=True)
    with atomic(path) as scratch:
        escaped.to_csv(scratch, sep="\t", index=False, float_format="%.7g")


def read_cells(path: Path) -> pd.DataFrame:
    """Return the cells of a table that `write_tsv` wrote, all as text, without the added apostrophes."""
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    return table.map(lambda cell: cell.removeprefix("'"))
