"""The functions that a learner uses when it is given none."""

import math

import numpy as np

from kernsift.compare.comparers import VectorComparer, summed_variance
from kernsift.compare.embeddings import Embedding
from kernsift.compare.functions import RBF, Distance, Function, Linear
from kernsift.compare.proteins import Window, are_windows, protein_functions
from kernsift.compare.robust import Robust
from kernsift.compare.text import TfIdf
from kernsift.compute.arrays import Matrix
from kernsift.compute.cpu import CPU
from kernsift.compute.forms import Form, Kind
from kernsift.data.sources import Objects, take

# An RBF's gamma is given relative to the summed variance of the vectors.
WIDEST = 1 / 64  # an RBF this wide acts like a low polynomial, and so extrapolates a smooth trend
WIDTH_STEP = 4.0  # the least ratio between the gammas of the other RBFs
MAX_WIDTHS = 7  # of those
MAX_GAMMA = 1e5
MAX_DEFAULT_FUNCTIONS = MAX_WIDTHS + 3
N_PROBES = 100  # rows from which the gap between neighbours is measured
NEIGHBOUR = 3  # the gap is the distance to the nearest row after this many


def default_embedding(objects: Objects) -> Embedding:
    """Return the unfitted embedding that suits vectors and tables, protein windows, or other strings."""
    if objects.ndim == 2:
        return Robust()
    return Window("one-hot") if are_windows(objects) else TfIdf()


def default_functions(objects: Objects) -> list[Function]:
    """Return the functions that suit these training objects, of which there are at most `MAX_DEFAULT_FUNCTIONS`."""
    if objects.ndim == 2:
        return vector_functions(objects)
    if not all(isinstance(item, str | bytes) for item in objects):
        raise ValueError("these objects are neither vectors nor strings: pass functions=[...] that compare them")
    return protein_functions() if are_windows(objects) else text_functions()


def text_functions(column: str | None = None) -> list[Function]:
    """Return the cosines between the TF-IDF vectors of words, and of letter triples.

    Parameters
    ----------
    column : str, default=None
        The column of a table that holds the text. None means that the objects are the strings.

    Returns
    -------
    list of Function

    Examples
    --------
    >>> [function.label for function in text_functions()]
    ['cosine of words', 'cosine of letter triples']
    """
    return [
        Linear(embedding=TfIdf(column), name="cosine of words"),
        Linear(embedding=TfIdf(column, letters=3), name="cosine of letter triples"),
    ]


def vector_functions(objects: Objects, embedding: Embedding | None = None) -> list[Function]:
    """Return the dot product, the distance, and RBFs from wider than the data to as narrow as its gaps.

    Parameters
    ----------
    objects : array, sparse matrix or data frame
        The training objects, which decide the narrowest RBF.
    embedding : Embedding, default=None
        What the functions compare. None means the robustly scaled features.

    Returns
    -------
    list of Function

    Examples
    --------
    >>> [function.label for function in vector_functions(np.eye(5))]
    ['dot product', 'distance', 'RBF 0.015625', 'RBF 0.25', 'RBF 1']
    """
    embedding = embedding or default_embedding(objects)
    vectors = embedding.fit(objects).transform(objects)
    narrowest = np.clip(summed_variance(vectors) / _squared_gap(vectors, embedding), 1, MAX_GAMMA)
    powers = np.arange(-1, round(math.log(narrowest, WIDTH_STEP)) + 1)
    stride = math.ceil(len(powers) / MAX_WIDTHS)
    gammas = [WIDEST, *(WIDTH_STEP ** powers[::stride]).tolist()]
    return [
        Linear(embedding=embedding, name="dot product"),
        Distance(embedding=embedding, name="distance"),
        *(RBF(embedding=embedding, relative=gamma, name=f"RBF {gamma:g}") for gamma in gammas),
    ]


def _squared_gap(vectors: Matrix, embedding: Embedding) -> float:
    """The typical squared distance from a row to its near neighbours, not counting its copies."""
    n_rows = vectors.shape[0]
    probes = take(vectors, np.unique(np.linspace(0, n_rows - 1, N_PROBES).astype(int)))
    comparer = VectorComparer([0], embedding, [Form(Kind.SQUARED_DISTANCE)])
    squares = -comparer.matrices(probes, vectors, CPU)[0]
    squares[squares <= 0] = np.inf
    rank = min(NEIGHBOUR, n_rows - 1)
    return float(np.median(np.partition(squares, rank, axis=1)[:, rank]))
