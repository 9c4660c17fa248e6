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

HASHES = 32  # for each text
THRESHOLD = 22  # shared hashes, which is about 70% of the shingles
SHINGLE = 5  # letters
BLOCK_ROWS = 512  # compared with all the others at a time


def sketch(texts: Sequence[str], hashes: int = HASHES) -> Array:
    """Return, for each text and each hash function, the least hash of its runs of letters, whatever their case."""
    factors, offsets = np.random.default_rng(0).integers(2**63, size=(2, hashes), dtype=np.uint64)
    odd_factors = factors | np.uint64(1)  # so that multiplying modulo 2^64 loses nothing
    sketches = np.empty((len(texts), hashes), np.uint64)
    for row, text in enumerate(texts):
        plain = " ".join(text.casefold().split()).encode()
        starts = range(max(1, len(plain) - SHINGLE + 1))
        shingles = np.array([zlib.crc32(plain[start : start + SHINGLE]) for start in starts], np.uint64)
        sketches[row] = (shingles[:, None] * odd_factors + offsets).min(axis=0)
    return sketches


def duplicate_groups(sketches: Array, threshold: int = THRESHOLD) -> Array:
    """Return a group number for each text. Clusters that overlap are joined, so that none can straddle a split.

    Examples
    --------
    >>> groups = duplicate_groups(sketch(["Call now for a prize", "see you at noon", "call now  for a prize"]))
    >>> bool(groups[0] == groups[2] != groups[1])
    True
    """
    distinct, distinct_of_text = np.unique(sketches, axis=0, return_inverse=True)
    hash_numbers = np.unique(distinct, return_inverse=True)[1].ravel()
    row_starts = np.arange(0, len(hash_numbers) + 1, distinct.shape[1])
    has_hash = sparse.csr_array((np.ones(len(hash_numbers), np.int16), hash_numbers, row_starts))
    by_hash = has_hash.T.tocsr()
    links = sparse.vstack([has_hash[block] @ by_hash >= threshold for block in spans(len(distinct), BLOCK_ROWS)])
    return connected_components(links, directed=False)[1][distinct_of_text.ravel()]


def closed_sets(sketches: Array, threshold: int = THRESHOLD) -> list[list[int]]:
    """Return every cluster of two or more texts, largest first. A family of templates can have very many."""
    groups = duplicate_groups(sketches, threshold)
    clusters = []
    for group in np.flatnonzero(np.bincount(groups) > 1):
        hashes = {int(row): frozenset(sketches[row].tolist()) for row in np.flatnonzero(groups == group)}
        intersections: set[frozenset[int]] = set()
        for own in set(hashes.values()):
            with_own = {own, *(own & other for other in intersections)}
            intersections |= {common for common in with_own if len(common) >= threshold}
        for common in intersections:
            clusters.append([row for row, own in hashes.items() if common <= own])
    return sorted((rows for rows in clusters if len(rows) > 1), key=lambda rows: (-len(rows), rows))
