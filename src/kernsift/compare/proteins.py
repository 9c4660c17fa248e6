"""Embeddings of protein windows, and the functions on them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from kernsift.compare.embeddings import Embedding
from kernsift.compare.functions import RBF, Distance, Function, Linear
from kernsift.compute.arrays import Array, spans
from kernsift.compute.records import record
from kernsift.data.proteins import REACH, WINDOW
from kernsift.data.sources import Objects

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
# Henikoff and Henikoff (1992), in the order above: the lower triangle, row by row.
BLOSUM62 = """
 4
-1  5
-2  0  6
-2 -2  1  6
 0 -3 -3 -3  9
-1  1  0  0 -3  5
-1  0  0  2 -4  2  5
 0 -2  0 -1 -3 -2 -2  6
-2  0  1 -1 -3  0  0 -2  8
-1 -3 -3 -3 -1 -3 -3 -4 -3  4
-1 -2 -3 -4 -1 -2 -3 -4 -3  2  4
-1  2  0 -1 -3  1  1 -2 -1 -3 -2  5
-1 -1 -2 -3 -1  0 -2 -3 -2  1  2 -1  5
-2 -3 -3 -3 -2 -3 -3 -3 -1  0  0 -3  0  6
-1 -2 -2 -1 -3 -1 -1 -2 -2 -3 -3 -1 -2 -4  7
 1 -1  1  0 -1  0  0  0 -1 -2 -2  0 -1 -2 -1  4
 0 -1  0 -1 -1 -1 -1 -2 -2 -1 -1 -1 -1 -2 -1  1  5
-3 -3 -4 -4 -2 -2 -3 -2 -2 -3 -2 -3 -1  1 -4 -3 -2 11
-2 -2 -2 -3 -2 -1 -2 -3  2 -1 -1 -2 -1  3 -3 -2 -2  2  7
 0 -3 -3 -3 -1 -2 -2 -3 -3  3  1 -2  1 -1 -2 -2  0 -3 -1  4
"""
# Five scales, a line each, in hundredths: the leading components of how each residue, at each offset, shifts
# the odds of strand and of helix. benchmarks/protein_scales.py derives them, from chains that share no run of
# seven residues with RS126 or CB513.
SCALES = """
  15    2  -76  -85   50  -10  -29  -90  -10   97   62  -25   48   55 -146  -46   -6   54   49   91
  93   49   -8    2  -45   73   84  -80   -8  -37   61   52   64  -28  -38  -25  -58  -23  -37  -91
   7  -20  -25   10    2  -11    7  -56  -14    7   10  -45   19    4   72    4    6   36   -9   -4
   6  -14   11   39    5   -7   18  -17    7  -14  -15  -32    2   -2  -46   38   26    7   -8   -5
  14   -8   18    9   32   -8  -21   13    5    6   14  -18   17   -4   -1   -7  -23  -11  -14  -11
"""
POSITIONS = np.arange(-REACH, REACH + 1)
PERIODS = (1 / 2, 1 / 3.6)
_CODES = np.full(256, len(AMINO_ACIDS), np.uint8)  # any other letter is unknown
_CODES[list((AMINO_ACIDS + AMINO_ACIDS.lower()).encode())] = [*range(len(AMINO_ACIDS))] * 2


def residue_table(code: str) -> Array:
    """A row for each amino acid, less the mean row, and then zeros for an unknown residue."""
    table = np.eye(len(AMINO_ACIDS))
    if code == "blosum":
        table[np.tril_indices_from(table)] = [float(score) for score in BLOSUM62.split()]
        table += np.tril(table, -1).T
    elif code == "scales":
        table = np.array(SCALES.split(), float).reshape(-1, len(AMINO_ACIDS)).T / 100
    elif code != "one-hot":
        raise ValueError(f"code must be 'blosum', 'scales' or 'one-hot', not {code!r}")
    return np.vstack([table - table.mean(axis=0), np.zeros(table.shape[1])])


def are_windows(objects: Objects) -> bool:
    return all(isinstance(item, str | bytes) and len(item) == WINDOW and item.isalpha() for item in objects.tolist())


@record("window")
@dataclass(frozen=True)
class Window(Embedding):
    """A window of 35 residues, with e(j) the code of the residue at j = -17..17, centred and at unit RMS norm.

    With no frequencies it is e(j) exp(-|j| / decay) for |j| <= reach. Otherwise it is made of
    Z(f) = sum_j e(j) exp(-j^2 / (2 sigma^2)) exp(2 pi i f j): real and imaginary parts for each of
    `frequencies`, and |Z| for each of `amplitudes`.
    """

    code: Literal["blosum", "scales", "one-hot"] = "blosum"
    reach: int = 6
    decay: float | None = None
    frequencies: tuple[float, ...] = ()
    amplitudes: tuple[float, ...] = ()
    sigma: float | None = None
    centre: Any = field(default=None, compare=False, repr=False)
    scale: Any = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("frequencies", "amplitudes"):
            object.__setattr__(self, name, tuple(getattr(self, name)))

    def fit(self, objects: Objects) -> Self:
        vectors = replace(self, centre=0.0, scale=1.0).transform(objects)
        return replace(self, centre=vectors.mean(axis=0), scale=float(np.sqrt(vectors.var(axis=0).sum())) or 1.0)

    def transform(self, objects: Objects) -> Array:
        codes, table = residue_codes(objects), residue_table(self.code)
        count = len(self.amplitudes)
        out = np.empty((len(codes), len(self._mixing) - count, table.shape[1]))
        used = np.flatnonzero(self._mixing.any(axis=0))
        for span in spans(len(codes), 256):
            mixed = self._mixing[:, used] @ table[codes[span][:, used]]
            out[span] = mixed[:, count:]
            out[span, :count] = np.sqrt(mixed[:, :count] ** 2 + mixed[:, count : 2 * count] ** 2)
        vectors = out.reshape(len(codes), out.shape[1] * out.shape[2])
        vectors -= self.centre
        vectors /= self.scale
        return vectors

    @cached_property
    def _mixing(self) -> Array:
        """Weights over positions: the amplitudes' real parts, their imaginary parts, then the linear outputs."""
        if not self.frequencies + self.amplitudes:
            return np.diag(np.exp(-np.abs(POSITIONS) / (self.decay or np.inf)))[np.abs(POSITIONS) <= self.reach]
        taper = np.exp(-(POSITIONS**2) / (2 * (self.sigma or np.inf) ** 2))
        rows = []
        for chosen in (self.amplitudes, self.frequencies):
            waves = taper * np.exp(2j * np.pi * np.outer(chosen, POSITIONS))
            rows += [waves.real, waves.imag]
        rows[-1] = rows[-1][np.array(self.frequencies) != 0]
        return np.vstack(rows)


def residue_codes(objects: Objects) -> Array:
    """Return the number of each residue, of shape (windows, 35). An unknown one is 20."""
    try:
        letters = np.ascontiguousarray(objects, "S").ravel()
    except (UnicodeEncodeError, ValueError, TypeError):
        letters = np.array([b""])
    if len(letters) != objects.shape[0] or (np.strings.str_len(letters) != WINDOW).any():
        raise ValueError(f"protein windows must be strings of {WINDOW} letters")
    return _CODES[letters.astype(f"S{WINDOW}", copy=False).view(np.uint8).reshape(-1, WINDOW)]


def thesis_functions() -> list[Function]:
    """Razin's six, reconstructed: three forms on the central 13 residues and on harmonics of all 35."""
    embeddings = {"positions": Window("one-hot"), "Fourier": Window("one-hot", frequencies=_harmonics(6))}
    return [
        form(embedding=embedding, name=f"{part}, {kind}")
        for part, embedding in embeddings.items()
        for form, kind in ((Linear, "dot product"), (Distance, "distance"), (RBF, "RBF"))
    ]


def protein_functions() -> list[Function]:
    """Six RBFs of 35-letter windows, chosen for strand prediction on chains unrelated to RS126 and CB513."""
    embeddings = {"positions": Window("scales", reach=8, decay=6)}
    for sigma in (2, 3.5, 6):  # the mean, and the strength of the strand's and the helix's periods
        embeddings[f"periods, sigma {sigma}"] = Window("scales", frequencies=(0,), amplitudes=PERIODS, sigma=sigma)
    for sigma, count in ((4, 5), (8, 3)):
        embeddings[f"Fourier, sigma {sigma}"] = Window("scales", frequencies=_harmonics(count), sigma=sigma)
    return [RBF(0.5, embedding=embedding, name=name) for name, embedding in embeddings.items()]


def blosum_functions() -> list[Function]:
    """Six functions on BLOSUM62 and one-hot codes, chosen on CB513 chains outside RS126."""
    periods = Window(frequencies=(0,), amplitudes=PERIODS, sigma=3)
    return [
        RBF(1.0, embedding=Window(decay=10), name="BLOSUM positions, RBF"),
        Distance(embedding=Window(decay=6), name="BLOSUM positions, distance"),
        Distance(embedding=Window("one-hot", decay=6), name="one-hot positions, distance"),
        Distance(embedding=Window(frequencies=_harmonics(5), sigma=4), name="BLOSUM Fourier, distance"),
        RBF(1.0, embedding=periods, name="BLOSUM periods, RBF"),
        RBF(1.0, embedding=Window("one-hot", frequencies=_harmonics(5), sigma=4), name="one-hot Fourier, RBF"),
    ]


def _harmonics(count: int) -> tuple[float, ...]:
    return tuple(k / WINDOW for k in range(count))
