"""Protein chains, and the windows of residues that are their objects."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernsift.compute.arrays import Array
from kernsift.data.files import DataError, digest, read_text
from kernsift.data.sources import RowSource

WINDOW = 35
REACH = WINDOW // 2
STRAND_STATES, OTHER_STATES = "EB", "HGITSCLP-.~_"  # DSSP's letters, and the usual marks for coil
STRAND, OTHER = "strand", "other"


class Chain(NamedTuple):
    name: str
    residues: str
    states: str | None


class WindowSource(RowSource):
    """Windows of 35 residues as byte strings, labelled by whether the centre is strand and grouped by chain.

    With `ends`, chains are padded with the unknown residue X, so that every residue has a window.
    """

    width = WINDOW

    def __init__(self, chains: list[Chain], ends: bool = False) -> None:
        self.chains, self.ends = chains, ends
        padding = "X" * (REACH if ends else 0)
        self.text = np.frombuffer("".join(padding + c.residues + padding for c in chains).encode(), np.uint8)
        lengths = np.array([len(chain.residues) + 2 * len(padding) for chain in chains], np.intp)
        counts = np.maximum(lengths - 2 * REACH, 0)
        self.groups = np.repeat(np.arange(len(chains), dtype=np.int32), counts)
        self.offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        self.starts = self.offsets + np.repeat(np.cumsum(lengths) - lengths, counts)
        if all(chain.states for chain in chains):
            states = np.frombuffer("".join(f"{padding}{c.states}{padding}" for c in chains).encode(), np.uint8)
            self.labels = np.where(np.isin(states[self.starts + REACH], list(STRAND_STATES.encode())), STRAND, OTHER)

    def __len__(self) -> int:
        return len(self.starts)

    def rows(self, numbers: Array | slice) -> Array:
        return sliding_window_view(self.text, WINDOW)[self.starts[numbers]].view(f"S{WINDOW}")[:, 0]

    def names(self, numbers: Array) -> list[str]:
        """Chain and residue number, from 1, of each window's centre."""
        assert self.groups is not None
        centres = self.offsets[numbers] + (1 if self.ends else REACH + 1)
        return [f"{self.chains[c].name}:{at}" for c, at in zip(self.groups[numbers], centres, strict=True)]

    @property
    def row_bytes(self) -> float:
        return 2048.0  # once embedded

    @property
    def layout(self) -> dict[str, Any]:
        return {"format": "chains"}

    def fingerprint(self) -> object:
        return digest(self.chains, self.ends)


def open_chains(
    path: str | os.PathLike[str], structures: str | os.PathLike[str] | None = None, *, ends: bool = False
) -> WindowSource:
    """The windows of a file of chains: see `read_chains`."""
    source = WindowSource(read_chains(Path(path), Path(structures) if structures else None), ends)
    if not len(source):
        raise DataError(f"{path}: no chain has the {WINDOW} residues that a window needs")
    return source


def read_chains(path: Path, structures: Path | None = None) -> list[Chain]:
    """Read FASTA, or lines that alternate residues and states.

    In FASTA the states come from a second file with the same record names, or follow the residues in
    each record, on as many lines.
    """
    records = _records(path)
    states = {record.name: record for record in _records(structures)} if structures else {}
    chains = []
    for record in records:
        lines, labels, where = record.lines, None, (path, record)
        if structures:
            if record.name not in states:
                raise DataError(f"{structures}: no record named {record.name!r}, which {path} has")
            labels, where = "".join(states[record.name].lines), (structures, states[record.name])
        elif record.paired or _ends_in_states(lines):
            lines, labels = lines[: len(lines) // 2], "".join(lines[len(lines) // 2 :])
        residues = "".join(lines).removesuffix("*")
        if found := re.search("[^A-Z]", residues):
            raise DataError(f"{path}, line {record.line}: {found[0]!r} in {record.name!r} is not a residue")
        if not residues:
            raise DataError(f"{path}, line {record.line}: {record.name!r} has no residues")
        if labels is not None:
            place = f"{where[0]}, line {where[1].line}"
            if strange := set(labels) - set(STRAND_STATES + OTHER_STATES):
                raise DataError(f"{place}: {min(strange)!r} in {record.name!r} is not a structure state")
            if len(labels) != len(residues):
                raise DataError(f"{place}: {record.name!r} has {len(residues)} residues but {len(labels)} states")
        chains.append(Chain(record.name, residues, labels))
    if len({chain.states is None for chain in chains}) > 1:
        record = records[[chain.states for chain in chains].index(None)]
        raise DataError(f"{path}, line {record.line}: {record.name!r} has no state for each residue, but others do")
    return chains


def without_relatives(chains: list[Chain], others: list[Chain], length: int = 7) -> list[Chain]:
    """The chains that share no run of `length` residues with any of the others."""

    def runs(chain: Chain) -> set[str]:
        return {chain.residues[at : at + length] for at in range(len(chain.residues) - length + 1)}

    seen = set().union(*map(runs, others))
    return [chain for chain in chains if seen.isdisjoint(runs(chain))]


class _Record(NamedTuple):
    name: str
    line: int
    lines: list[str]
    paired: bool = False


def _records(path: Path) -> list[_Record]:
    lines = [(n, line.strip()) for n, line in enumerate(read_text(path).splitlines(), 1)]
    lines = [(n, line) for n, line in lines if line and line[0] not in ";#"]
    if not lines:
        raise DataError(f"{path}: the file has no chains")
    if not any(line.startswith(">") for _, line in lines):
        if len(lines) % 2:
            raise DataError(f"{path}, line {lines[-1][0]}: expected FASTA, or a line of states under each chain")
        pairs = enumerate(zip(lines[::2], lines[1::2], strict=True), 1)
        return [_Record(f"chain{k}", n, [a.upper(), b.upper()], True) for k, ((n, a), (_, b)) in pairs]
    records: dict[str, _Record] = {}
    name = None
    for number, line in lines:
        if line.startswith(">"):
            name = (line[1:].split() or [f"chain{len(records) + 1}"])[0]
            if name in records:
                raise DataError(f"{path}, line {number}: a second record is named {name!r}")
            records[name] = _Record(name, number, [])
        elif name is None:
            raise DataError(f"{path}, line {number}: text before the first '>' header")
        else:
            records[name].lines.append("".join(line.split()).upper())
    return list(records.values())


def _ends_in_states(lines: list[str]) -> bool:
    first, second = "".join(lines[: len(lines) // 2]), "".join(lines[len(lines) // 2 :])
    # A real sequence almost never goes ten residues on these letters alone; a short last line may.
    alike = len(second) >= 10 or len(first) == len(second)
    return (
        len(lines) > 1 and alike and set(second) <= set(STRAND_STATES + OTHER_STATES) and 2 * len(second) > len(first)
    )
