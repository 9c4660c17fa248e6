"""Predicted secondary structure, scored and written as that field does it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.proteins import LABELS, Chain, WindowSource, states_of_classes

SS2_STATES = "CHE"  # the order of PSIPRED's columns


def as_states(labels: Array, classes: Array) -> Array:
    """Return H, E or C for each label. A model of strand and other gives E and -.

    Raises
    ------
    ValueError
        If the classes are not states of secondary structure.
    """
    states = states_of_classes(classes)
    if states is None and set(classes.tolist()) == set(LABELS[2].values()):
        states = ["E" if name == LABELS[2]["E"] else "-" for name in classes.tolist()]
    if states is None:
        raise ValueError("the model's classes are not helix, strand and coil, or H, E and C; train with --states 3")
    return np.array(states)[np.searchsorted(classes, labels)]


def segment_overlap(observed: Array, predicted: Array, chains: Array) -> float:
    """Return SOV, which rewards whole segments in about the right places, and punishes broken ones.

    This is the definition of 1999, summed over the segments of all the chains before it is normalised.

    Parameters
    ----------
    observed, predicted : ndarray of shape (n_residues,)
        The state of each residue.
    chains : ndarray of shape (n_residues,)
        The chain of each residue. No segment crosses from one to the next.

    Returns
    -------
    float
        From 0 to 1.

    References
    ----------
    A. Zemla, C. Venclovas, K. Fidelis and B. Rost (1999). A modified definition of Sov, a segment-based measure for
    protein secondary structure prediction assessment. Proteins 34, 220-223.

    Examples
    --------
    >>> observed, predicted = np.array(list("CHHHHHHHHHHC")), np.array(list("CCCHHHHHHCCC"))
    >>> round(segment_overlap(observed, predicted, np.zeros(12)), 3)
    0.806
    """
    own, other = _segments(observed, chains), _segments(predicted, chains)
    own_lengths, other_lengths = np.bincount(own), np.bincount(other)
    agree = observed == predicted
    pairs, overlap = np.unique(np.stack([own[agree], other[agree]]), axis=1, return_counts=True)
    length, other_length = own_lengths[pairs[0]], other_lengths[pairs[1]]
    extent = length + other_length - overlap
    allowance = np.minimum.reduce([extent - overlap, overlap, length // 2, other_length // 2])
    missed = np.delete(own_lengths, pairs[0]).sum()
    return float(((overlap + allowance) / extent * length).sum() / (length.sum() + missed))


def structure_scores(source: WindowSource, labels: Array, classes: Array) -> dict[str, float]:
    """Return Q3, the share of residues in the right one of three states, and SOV, for a label for each window."""
    observed = as_states(np.asarray(source.labels_for(classes)).astype(classes.dtype), classes)
    predicted = as_states(labels, classes)
    return {"Q3": float(np.mean(observed == predicted)), "SOV": segment_overlap(observed, predicted, source.groups)}


def fasta_lines(source: WindowSource, labels: Array, classes: Array) -> Iterator[str]:
    """Yield a FASTA record of states for each chain. `source` must have a window for every residue."""
    states = as_states(labels, classes)
    for chain, span in _spans(source):
        yield f">{chain.name}"
        yield "".join(states[span])


def ss2_lines(source: WindowSource, labels: Array, probabilities: Array, classes: Array) -> Iterator[str]:
    """Yield PSIPRED's vertical format for each chain: a residue, its state, and the chances of C, H and E."""
    of_class = as_states(classes, classes)
    chances = probabilities @ (of_class[:, None] == np.array(list(SS2_STATES)))
    states = as_states(labels, classes)
    for chain, span in _spans(source):
        yield f"# PSIPRED VFORMAT (kernsift) {chain.name}"
        yield ""
        rows = zip(chain.residues, states[span].tolist(), chances[span].tolist(), strict=True)
        for number, (residue, state, (coil, helix, strand)) in enumerate(rows, 1):
            yield f"{number:4d} {residue} {state}  {coil:6.3f} {helix:6.3f} {strand:6.3f}"


def _segments(states: Array, chains: Array) -> Array:
    """The number of each residue's segment."""
    starts = (states[1:] != states[:-1]) | (chains[1:] != chains[:-1])
    return np.append(0, np.cumsum(starts))


def _spans(source: WindowSource) -> Iterator[tuple[Chain, slice]]:
    ends = np.cumsum([0, *(len(chain.residues) for chain in source.chains)])
    return zip(source.chains, (slice(*pair) for pair in pairwise(ends)), strict=True)
