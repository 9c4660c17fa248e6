"""Protein chains, and the windows of residues that are their objects."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernsift.compute.arrays import Array
from kernsift.data.files import digest
from kernsift.data.sources import RowSource

WINDOW = 35
REACH = WINDOW // 2
# The three states, each with DSSP's letters for it as EVA reduces them, and with the usual marks for coil.
LETTERS = {"H": "HGI", "E": "EB", "C": "CTSLP-.~_ "}
STATE_OF_LETTER = {letter: state for state, letters in LETTERS.items() for letter in letters}
LABELS = {2: {"H": "other", "E": "strand", "C": "other"}, 3: {"H": "helix", "E": "strand", "C": "coil"}}
STATE_OF_WORD = {"HELIX": "H", "ALPHA": "H", "STRAND": "E", "SHEET": "E", "BETA": "E", "COIL": "C", "LOOP": "C"}


class Chain(NamedTuple):
    """A protein: a letter for each residue, and one of DSSP's for its state if that is known."""

    name: str
    residues: str
    states: str | None


def states_of_classes(classes: Array | None) -> list[str] | None:
    """Return H, E or C for each class of a model, or None unless all three are there, by name or by DSSP's letters.

    Examples
    --------
    >>> states_of_classes(np.array(["coil", "helix", "strand"])), states_of_classes(np.array(["other", "strand"]))
    (['C', 'H', 'E'], None)
    """
    known = STATE_OF_LETTER | STATE_OF_WORD | {"OTHER": "C"}
    names = [] if classes is None else classes.astype(str).tolist()
    states = [known.get(name.upper(), "?") for name in names]
    return states if set(states) == set(LETTERS) else None


class WindowSource(RowSource):
    """Windows of 35 residues as byte strings, labelled by the state of their centres and grouped by chain.

    Parameters
    ----------
    chains : list of Chain
        The proteins.
    ends : bool, default=False
        Whether chains are padded with the unknown residue X, so that every residue has a window.
    states : {2, 3}, default=2
        The labels are strand and other, or helix, strand and coil.
    """

    width = WINDOW
    groups: Array

    def __init__(self, chains: list[Chain], ends: bool = False, states: int = 2) -> None:
        if states not in LABELS:
            raise ValueError(f"states must be 2 or 3, not {states!r}")
        self.chains, self.ends, self.states = chains, ends, states
        self.text = self._joined([chain.residues for chain in chains])
        lengths = np.array([len(chain.residues) + (2 * REACH if ends else 0) for chain in chains], np.intp)
        counts = np.maximum(lengths - 2 * REACH, 0)
        self.groups = np.repeat(np.arange(len(chains), dtype=np.int32), counts)
        self.offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        self.starts = self.offsets + np.repeat(np.cumsum(lengths) - lengths, counts)
        if all(chain.states for chain in chains):
            self.labels = self._labelled({letter: LABELS[states][state] for letter, state in STATE_OF_LETTER.items()})

    def __len__(self) -> int:
        return len(self.starts)

    def rows(self, numbers: Array | slice) -> Array:
        return sliding_window_view(self.text, WINDOW)[self.starts[numbers]].view(f"S{WINDOW}")[:, 0]

    def names(self, numbers: Array) -> list[str]:
        """Return the chain and the residue's number, from 1, of each window's centre."""
        centres = self.offsets[numbers] + (1 if self.ends else REACH + 1)
        return [f"{self.chains[c].name}:{at}" for c, at in zip(self.groups[numbers], centres, strict=True)]

    def labels_for(self, classes: Array | None) -> Array | None:
        """Return the known states as a model of three or more states calls them, or else `labels`."""
        states = states_of_classes(classes)
        if self.labels is None or classes is None or states is None:
            return self.labels
        names = classes.astype(str).tolist()
        of_letter = {name.upper(): name for name in names}
        # A letter that is no class of its own goes to the class of its state.
        of_state = {state: of_letter.get(state, name) for state, name in zip(states, names, strict=True)}
        return self._labelled({key: of_letter.get(key, of_state[state]) for key, state in STATE_OF_LETTER.items()})

    @property
    def row_bytes(self) -> float:
        return 2048.0  # once embedded

    @property
    def layout(self) -> dict[str, Any]:
        return {"format": "chains", "states": self.states}

    def fingerprint(self) -> object:
        return digest(self.chains, self.ends, self.states)

    def _joined(self, texts: list[Any]) -> Array:
        padding = "X" * (REACH if self.ends else 0)
        return np.frombuffer("".join(padding + text + padding for text in texts).encode(), np.uint8)

    def _labelled(self, label_of_letter: dict[str, str]) -> Array:
        table = np.array([label_of_letter.get(chr(code), "") for code in range(128)])
        return table[self._joined([chain.states for chain in self.chains])[self.starts + REACH]]


def without_relatives(chains: list[Chain], others: list[Chain], length: int = 7) -> list[Chain]:
    """Return the chains that share no run of `length` residues with any of the others."""

    def runs(chain: Chain) -> set[str]:
        return {chain.residues[at : at + length] for at in range(len(chain.residues) - length + 1)}

    seen = set().union(*map(runs, others))
    return [chain for chain in chains if seen.isdisjoint(runs(chain))]
