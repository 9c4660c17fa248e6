"""Near-duplicate texts by closed sets (Ignatov and Kuznetsov).

Each text gets a fixed number of hashes of its shingles. A cluster is a closed set: all the texts that share
some set of at least `threshold` hashes.
"""

import zlib
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from kernsift.compute.arrays import Array, spans

HASHES, THRESHOLD, SHINGLE = 32, 22, 5


def sketch(texts: Sequence[str], hashes: int = HASHES) -> Array:
    """For each text and each hash function, the least hash of its runs of letters, whatever their case."""
    factors, offsets = np.random.default_rng(0).integers(2**63, size=(2, hashes), dtype=np.uint64)
    out = np.empty((len(texts), hashes), np.uint64)
    for row, text in enumerate(texts):
        plain = " ".join(text.casefold().split()).encode()
        shingles = [zlib.crc32(plain[at : at + SHINGLE]) for at in range(max(1, len(plain) - SHINGLE + 1))]
        out[row] = (np.array(shingles, np.uint64)[:, None] * (factors | np.uint64(1)) + offsets).min(axis=0)
    return out


def duplicate_groups(sketches: Array, threshold: int = THRESHOLD) -> Array:
    """A group number for each text. Clusters that overlap are joined, so that none can straddle a split."""
    distinct, which = np.unique(sketches, axis=0, return_inverse=True)
    items = np.unique(distinct, return_inverse=True)[1].ravel()
    incidence = sparse.csr_array(
        (np.ones(len(items), np.int16), items, np.arange(0, len(items) + 1, distinct.shape[1]))
    )
    by_item = incidence.T.tocsr()
    links = sparse.vstack([incidence[span] @ by_item >= threshold for span in spans(len(distinct), 512)])
    return connected_components(links, directed=False)[1][which.ravel()]


def closed_sets(sketches: Array, threshold: int = THRESHOLD) -> list[list[int]]:
    """Every cluster of two or more texts, largest first. A family of templates can have very many."""
    groups, clusters = duplicate_groups(sketches, threshold), []
    for group in np.flatnonzero(np.bincount(groups) > 1):
        texts = {int(row): frozenset(sketches[row].tolist()) for row in np.flatnonzero(groups == group)}
        shared: set[frozenset[int]] = set()
        for own in set(texts.values()):
            shared |= {common for other in (own, *shared) if len(common := own & other) >= threshold}
        clusters += [[row for row, own in texts.items() if common <= own] for common in shared]
    return sorted((rows for rows in clusters if len(rows) > 1), key=lambda rows: (-len(rows), rows))
