"""Whole sequences in FASTA, each with one label. They are read as a table of one column."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kernsift.data.columns.cells import Cells
from kernsift.data.columns.inference import Hints, read_column
from kernsift.data.conversion import Contents
from kernsift.data.files import DataError
from kernsift.data.formats.fasta import numbered_lines, read_entries
from kernsift.data.tables import TableSource


def open_source(paths: Sequence[Path], options: dict[str, Any], like: Any) -> TableSource:
    """Open a FASTA file, with the labels in the file ``options["labels"]`` if there is one."""
    entries = read_entries(paths[0])
    if not entries:
        raise DataError(f"{paths[0]}: expected FASTA, with a line that starts with '>' above each sequence")
    sequences = pd.Series([entry.residues(entry.filled, also=r"*.\-") for entry in entries.values()])
    cells = [Cells.of(sequences, ()), Cells(pa.array(list(entries), pa.large_string()), np.arange(len(entries)))]
    roles = {"identifier": 1}
    if "labels" in options:
        cells.append(Cells.of(pd.Series(_read_labels(Path(options["labels"]), list(entries))), ()))
        roles["label"] = 2
    columns = list(like.columns) if like else [read_column("sequence", sequences, Hints(text=["sequence"]))[0]]
    contents = Contents([each.words for each in cells], {"sequence": 0}, roles, columns, {"format": "sequences"})
    return TableSource(contents, [each.codes for each in cells])


def _read_labels(path: Path, names: list[str]) -> list[str]:
    """Lines of a record's name and its label, in any order, or else a label on each line, in the records' order."""
    lines = [line.strip() for _, line in numbered_lines(path) if line.strip()]
    for separator in (r"[,;\t]", r"\s+"):
        pairs = [
            [cell.strip(' "') for cell in re.split(separator, line.removeprefix(">"), maxsplit=1)] for line in lines
        ]
        named = [(pair[0].split()[0], pair[1]) for pair in pairs if len(pair) == 2 and pair[0]]
        label_of = dict(named)
        if label_of.keys() & set(names):
            if absent := [name for name in names if not label_of.get(name)]:
                raise DataError(f"{path}: no label for the record {absent[0]!r}")
            if twice := [name for name, label in named if label != label_of[name]]:
                raise DataError(f"{path}: the record {twice[0]!r} has two labels")
            return [label_of[name] for name in names]
    if len(lines) != len(names):
        advice = "give one a line, or on each line a record's name and its label"
        raise DataError(f"{path}: {len(lines)} labels for {len(names)} sequences; {advice}")
    return lines
