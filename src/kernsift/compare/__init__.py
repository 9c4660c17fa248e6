"""Comparison functions, and the embeddings that turn objects into vectors for them."""

from kernsift.compare.embeddings import Embedding, Raw, Standardised
from kernsift.compare.families import text_functions, vector_functions
from kernsift.compare.functions import (
    RBF,
    Custom,
    Distance,
    EditDistance,
    Exponential,
    Function,
    InversePower,
    Linear,
    Polynomial,
    SquaredDistance,
)
from kernsift.compare.learned import Learned
from kernsift.compare.proteins import Window, blosum_functions, protein_functions, thesis_functions
from kernsift.compare.robust import Robust
from kernsift.compare.tables import Table
from kernsift.compare.text import TfIdf

__all__ = [
    "RBF",
    "Custom",
    "Distance",
    "EditDistance",
    "Embedding",
    "Exponential",
    "Function",
    "InversePower",
    "Learned",
    "Linear",
    "Polynomial",
    "Raw",
    "Robust",
    "SquaredDistance",
    "Standardised",
    "Table",
    "TfIdf",
    "Window",
    "blosum_functions",
    "protein_functions",
    "text_functions",
    "thesis_functions",
    "vector_functions",
]
