"""Protein chains with their secondary structure: FASTA, the PDB's ss.txt, or alternating lines."""

import os
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from kernsift.data.files import DataError
from kernsift.data.formats.fasta import Entry, numbered_lines, read_entries
from kernsift.data.proteins import STATE_OF_LETTER, WINDOW, Chain, WindowSource

# Histidines at the end of a line, after at most a linker. A true chain ends in coil, and so its states do not.
HIS_TAG = re.compile(r"[GSLETPI]*H{5,14}[GS]{0,3}")
# Half of the amino acids share a letter with a state, so a sequence keeps to those for this long once in a million.
TELLING_LENGTH = 20


def open_source(paths: Sequence[Path], options: dict[str, Any], like: Any) -> WindowSource:
    """Open chains for the command line or a config. Three states are learned and scored on every residue."""
    states = options.get("states", 2) if like is None else like.layout.get("states", 2)
    return open_chains(paths[0], options.get("labels"), ends=options["ends"] or states == 3, states=states)


def open_chains(
    path: str | os.PathLike[str],
    structures: str | os.PathLike[str] | None = None,
    *,
    ends: bool = False,
    states: int = 2,
) -> WindowSource:
    """Open protein chains as windows of 35 residues, each labelled by the state of its centre.

    Parameters
    ----------
    path : str or path
        FASTA, the PDB's ss.txt, or lines that alternate residues and states. In FASTA the states may follow the
        residues of each record, on as many lines.
    structures : str or path, default=None
        A second FASTA file, with the states under the same record names.
    ends : bool, default=False
        Whether chains are padded, so that the 17 residues at each end get windows too.
    states : {2, 3}, default=2
        The labels are strand and other, or helix, strand and coil.

    Returns
    -------
    WindowSource

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "a.fasta").write_text(">a\\nMKVL\\nCEHC\\n")
    ...     open_chains(Path(folder, "a.fasta"), ends=True, states=3).labels.tolist()
    ['coil', 'strand', 'helix', 'coil']
    """
    source = WindowSource(read_chains(Path(path), Path(structures) if structures else None), ends, states)
    if not len(source):
        raise DataError(f"{path}: no chain has the {WINDOW} residues that a window needs")
    return source


def read_chains(path: Path, structures: Path | None = None) -> list[Chain]:
    """Return the chains of a file in any of the forms that `open_chains` takes."""
    entries = read_entries(path)
    if not entries:
        return [_with_states_below(entry) for entry in _alternating(path)]
    if any(name.endswith(":secstr") for name in entries) and structures is None:
        return [
            _of_pdb(entry, entries) for name, entry in entries.items() if not name.endswith((":secstr", ":disorder"))
        ]
    if structures is not None:
        others = read_entries(structures)
        if absent := [name for name in entries if name not in others]:
            raise DataError(f"{structures}: no record named {absent[0]!r}, which {path} has")
        return [
            _chain(entry, entry.filled, "".join(others[name].filled), others[name]) for name, entry in entries.items()
        ]
    if _have_states(list(entries.values())):
        return [_with_states_below(entry) for entry in entries.values()]
    return [Chain(name, entry.residues(entry.filled), None) for name, entry in entries.items()]


def _alternating(path: Path) -> list[Entry]:
    lines = [(number, line.upper()) for number, line in numbered_lines(path) if line.strip()]
    if not lines:
        raise DataError(f"{path}: the file has no chains")
    if len(lines) % 2:
        raise DataError(f"{path}, line {lines[-1][0]}: expected FASTA, or a line of states under each chain")
    pairs = enumerate(zip(lines[::2], lines[1::2], strict=True), 1)
    return [Entry(path, f"chain{k}", number, [residues, states]) for k, ((number, residues), (_, states)) in pairs]


def _halves(entry: Entry) -> tuple[str, str]:
    lines = entry.filled
    return "".join(lines[: len(lines) // 2]).removesuffix("*"), "".join(lines[len(lines) // 2 :])


def _have_states(entries: list[Entry]) -> bool:
    """Whether the second half of each record's lines holds states. This is decided once for the whole file."""
    matching = 0
    for first, second in map(_halves, entries):
        if first and set(second) <= set(STATE_OF_LETTER) and not HIS_TAG.fullmatch(second):
            if len(second) >= TELLING_LENGTH and 2 * len(second) > len(first):
                return True
            matching += len(first) == len(second)
    return 2 * matching > len(entries)


def _with_states_below(entry: Entry) -> Chain:
    residues, states = _halves(entry)
    if not residues:
        raise entry.error(f"{entry.name!r} has no state for each residue, but others do")
    return _chain(entry, [residues], states, entry)


def _of_pdb(entry: Entry, entries: dict[str, Entry]) -> Chain:
    """The PDB pairs records named 1ABC:A:sequence and 1ABC:A:secstr, and writes coil as a blank."""
    name = entry.name.removesuffix(":sequence")
    if f"{name}:secstr" not in entries:
        raise entry.error(f"{entry.name!r} has no record {name + ':secstr'!r}")
    other = entries[f"{name}:secstr"]
    states = "".join(other.lines)
    if len(states) != len("".join(entry.filled)):  # an editor has removed the blanks at the ends of lines
        pairs = zip_longest(entry.filled, other.lines, fillvalue="")
        states = "".join(line.rstrip().ljust(len(residues)) for residues, line in pairs)
    return _chain(entry, entry.filled, states.replace(" ", "C"), other)._replace(name=name)


def _chain(entry: Entry, lines: list[str], states: str, holder: Entry) -> Chain:
    """Check a chain. `holder` is the record that the states came from."""
    residues = entry.residues(lines)
    if strange := set(states) - set(STATE_OF_LETTER):
        raise holder.error(f"{min(strange)!r} in {entry.name!r} is not a structure state")
    if len(states) != len(residues):
        raise holder.error(f"{entry.name!r} has {len(residues)} residues but {len(states)} states")
    return Chain(entry.name, residues, states)
