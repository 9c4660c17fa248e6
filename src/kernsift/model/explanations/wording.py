"""Values and explanations as text for people."""

from numbers import Integral, Real
from typing import Any

import pandas as pd

LONGEST_TEXT = 60  # characters of one value


def plain(value: Any) -> str:
    """Return a value on one short line, without control characters.

    Examples
    --------
    >>> [plain(value) for value in (0.123456, 250000.0, None, "two\\nlines")]
    ['0.1235', '250000', '(missing)', 'two lines']
    """
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "(missing)"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e12 else f"{value:.4g}"
    text = str(value).removesuffix(" 00:00:00")[: LONGEST_TEXT + 1]
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 3] + "..."


def aligned(table: pd.DataFrame, indent: str = "  ") -> list[str]:
    """Return a table as lines of aligned text, under its header."""
    cells = [[plain(name) for name in table.columns], *(list(map(plain, row)) for row in table.to_numpy(object))]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def score_in_words(answer: pd.Series) -> str:
    """Return what the score is, for one line of an explanation's predictions."""
    return f"score for class {plain(answer['for_class'])}" if "for_class" in answer else "score"
