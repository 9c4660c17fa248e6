"""The most memory that fitting a relevance machine can take, apart from the training objects themselves."""

from kernsift.compute.arrays import MEGABYTE
from kernsift.compute.threads import thread_count
from kernsift.fitting.growth import FINAL_SAMPLE
from kernsift.fitting.secondary import BLOCK

BYTES = 8  # of a number
MAX_TRIALS = 100  # of a search, each of which keeps its held-out scores
FIXED_MB = 4  # for all that does not grow with the problem


def needed_mb(
    n_rows: int, n_candidates: int, n_functions: int, n_outputs: int, n_folds: int, max_size: int | None
) -> float:
    """Return the memory for a model that is grown to `max_size`, or with None for one at a given selectivity.

    The parts are counted in vectors that have a number for each row.
    """
    n_columns = n_functions * n_candidates
    # While it is filled, the matrix has one block of raw comparisons beside it, and the tiles that make them.
    comparing = (n_functions + 2) * min(BLOCK, n_candidates)
    at_once = max(min(n_folds, thread_count()), 1)
    if max_size is None:
        # At worst the working set has every column, and is being enlarged. A fold copies its own columns too.
        n_copies = 3 if n_folds else 2
        newton_system = (12 + 4 * n_outputs) * min(n_rows, n_columns)
        solving = at_once * (n_copies * n_columns + newton_system + 40 * n_outputs)
    else:
        # Each fold keeps its chosen columns. A round also holds sampled ones, weighted copies, and the Hessian.
        size, sampled = min(max_size, n_columns), min(FINAL_SAMPLE, n_columns)
        solving = n_folds * (size + n_outputs) + at_once * (8 * size + sampled + 20 * n_outputs)
    results = (MAX_TRIALS + 3 * n_functions) * n_outputs
    return BYTES * n_rows * (n_columns + max(comparing, solving) + results) / MEGABYTE + FIXED_MB
