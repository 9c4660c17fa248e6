"""The functions that a learner uses when it is given none."""

import math

import numpy as np

from kernsift.compare.comparers import VectorComparer, summed_variance
from kernsift.compare.embeddings import Embedding
from kernsift.compare.functions import RBF, Distance, Function, Linear
from kernsift.compare.proteins import Window, are_windows, protein_functions
from kernsift.compare.robust import Robust
from kernsift.compare.text import TfIdf
from kernsift.compute.cpu import CPU
from kernsift.compute.forms import Form, Kind
from kernsift.data.sources import Objects, take

WIDEST = 1 / 64  # the gamma, relative to the data's spread, of an RBF that acts like a low polynomial
MAX_WIDTHS = 7  # of the other RBFs
MAX_DEFAULT_FUNCTIONS = MAX_WIDTHS + 3


def default_embedding(objects: Objects) -> Embedding:
    if objects.ndim == 2:
        return Robust()
    return Window("one-hot") if are_windows(objects) else TfIdf()


def default_functions(objects: Objects) -> list[Function]:
    if objects.ndim == 2:
        return vector_functions(objects)
    if not all(isinstance(item, str | bytes) for item in objects):
        raise ValueError("these objects are neither vectors nor strings: pass functions=[...] that compare them")
    return protein_functions() if are_windows(objects) else text_functions()


def text_functions(column: str | None = None) -> list[Function]:
    """TF-IDF cosines of words and of letter triples."""
    return [
        Linear(embedding=TfIdf(column), name="cosine of words"),
        Linear(embedding=TfIdf(column, letters=3), name="cosine of letter triples"),
    ]


def vector_functions(objects: Objects, embedding: Embedding | None = None) -> list[Function]:
    """On standardised features: the dot product, the distance, and RBFs a factor of four or more apart, from
    one as wide as the data to one as narrow as the gaps between neighbours.
    """
    embedding = embedding or default_embedding(objects)
    count = objects.shape[0]
    vectors = embedding.fit(objects).transform(objects)
    probes = take(vectors, np.unique(np.linspace(0, count - 1, 100).astype(int)))
    squares = -VectorComparer([0], embedding, [Form(Kind.SQUARED_DISTANCE)]).matrices(probes, vectors, CPU)[0]
    squares[squares <= 0] = np.inf
    gap = np.median(np.partition(squares, rank := min(3, count - 1), axis=1)[:, rank])
    narrowest = np.clip(summed_variance(vectors) / gap, 1, 1e5)
    powers = np.arange(-1, round(np.log(narrowest) / np.log(4)) + 1)
    relatives = [WIDEST, *(4.0 ** powers[:: math.ceil(len(powers) / MAX_WIDTHS)]).tolist()]
    return [
        Linear(embedding=embedding, name="dot product"),
        Distance(embedding=embedding, name="distance"),
        *(RBF(embedding=embedding, relative=r, name=f"RBF {r:g}") for r in relatives),
    ]
