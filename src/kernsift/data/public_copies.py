"""Turning the public copy of a real table into the form that the catalogue keeps."""

import gzip
from pathlib import Path

import pandas as pd

from kernsift.data.files import DataError, atomic
from kernsift.data.formats.arff import Arff
from kernsift.data.formats.grid import Dialect
from kernsift.data.real_tables import RealTable


def convert(source: Path, table: RealTable, target: Path) -> None:
    """Write a gzipped CSV file with a header and the label last, as `target`. Cells keep their spelling."""
    try:
        cells = _cells(source, table).drop(columns=list(table.dropped))
        cells["target"] = cells.pop(table.label or cells.columns[-1])
    except (KeyError, ValueError, EOFError, gzip.BadGzipFile) as error:
        raise DataError(
            f"{source}: not the table that was expected ({error}); delete it to download it again"
        ) from None
    with atomic(target) as scratch:
        cells.to_csv(scratch, index=False, compression={"method": "gzip", "compresslevel": 1})


def _cells(source: Path, table: RealTable) -> pd.DataFrame:
    if table.url.endswith(".arff"):
        arff = Arff(source, Dialect(), set())
        return pd.DataFrame([cells for _, cells in arff.records()], columns=arff.names)
    return pd.read_csv(
        source,
        sep=r"\s+" if source.name.endswith((".tsv.gz", ".txt")) else ",",
        names=[*table.names, "target"] if table.names else None,
        dtype=str,
        keep_default_na=False,
        na_values=["", "NA"],
    )
