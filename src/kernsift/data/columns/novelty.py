"""What new rows hold that training never saw."""

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.data.columns.cells import Cells
from kernsift.data.columns.column import MATCHING, Column, fingerprints


def novelty(column: Column, content: Array | Cells) -> list[str]:
    """Return a notice if a column holds unseen categories, or numbers far outside training.

    A number is far if it lies beyond the training range by more than the width of that range.
    """
    if column.seen is None:
        return []
    if isinstance(content, Cells):
        found = fingerprints(map(MATCHING[column.matching], content.words.to_pylist()))
        unseen = ~np.isin(found, column.seen) & (content.counts > 0)
        rows, examples = content.counts[unseen].sum(), content.words.filter(unseen)[:3].to_pylist()
        what = f"categories that training never saw, such as {', '.join(repr(word[:40]) for word in examples)}"
    else:
        low, high = column.seen
        rows = np.count_nonzero((content < 2 * low - high) | (content > 2 * high - low))
        show = _as_date if column.kind == "date" else "{:.6g}".format
        what = f"values far outside training's {show(low)} to {show(high)}"
    if not rows:
        return []
    return [f"in {rows:,} {'row' if rows == 1 else 'rows'}, the column {column.name!r} holds {what}"]


def _as_date(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s").astype("M8[D]"))
