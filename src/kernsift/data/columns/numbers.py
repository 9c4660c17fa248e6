"""Numbers as people write them: with a decimal comma, thousands marks, a currency or a unit."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernsift.compute.arrays import Array
from kernsift.data.columns.cells import Cells, matches

BLANK = r"[ \x{a0}\x{202f}]"
THOUSANDS = {".": r"[,'\x{2019} \x{a0}\x{202f}]", ",": r"[.'\x{2019} \x{a0}\x{202f}]"}  # by the decimal mark
DIGITS = {
    mark: rf"(?:(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    for mark, group in THOUSANDS.items()
}
SYMBOL = r"A-Za-z%$\x{22}'\x{a1}-\x{202e}\x{2030}-\x{9fff}"  # Unicode's own classes take long to compile
UNIT = rf"[{SYMBOL}][{SYMBOL}/^. ]{{0,19}}[23]?"
AMOUNT = rf"^(?P<digits>[-+]?(?:{DIGITS['.']}|{DIGITS[',']})){BLANK}*(?P<unit>(?:{UNIT})?)$"
# Other ways to write an amount, each rewritten towards "-1.5 unit".
REWRITES = [
    (r"^\x{2212}", "-"),
    (r"^\((.+)\)$", r"-\1"),
    (rf"^([-+]?)((?:R|US|CA|A)?\p{{Sc}}|USD|EUR|GBP|CHF|Rs\.?){BLANK}*(.+)$", r"\1\3 \2"),
    (r"^(?i:true)$", "1"),
    (r"^(?i:false)$", "0"),
]


def plain_numbers(words: Any) -> Array | None:
    """Return the words as numbers if all are written as a program writes them, which is quick to find out."""
    with suppress(pa.ArrowInvalid):
        words[:1].cast(pa.float64())  # a cast that fails still visits every word
        numbers = words.cast(pa.float64()).to_numpy()
        if np.isfinite(numbers).all():
            return numbers
    return None


def split_amounts(words: Any) -> tuple[Any, Any]:
    """Return each word's digits, with their sign and marks, and its unit. Both are null if it is no amount."""
    for pattern, replacement in REWRITES:
        words = pc.replace_substring_regex(words, pattern, replacement)
    digits, units = pc.extract_regex(words, AMOUNT).flatten()
    return digits, units


def fits(digits: Any, decimal: str) -> Array:
    """Return which digits can be read with this decimal mark."""
    return matches(digits, rf"^[-+]?{DIGITS[decimal]}$")


def proven_decimal(digits: Any) -> str | None:
    """Return the decimal mark that most of the digits prove, as 1,5 does and 1,500 does not."""
    point, comma = fits(digits, "."), fits(digits, ",")
    lead = np.count_nonzero(comma & ~point) - np.count_nonzero(point & ~comma)
    if lead == 0:
        return None
    return "," if lead > 0 else "."


def to_numbers(cells: Cells, digits: Any, decimal: str | None, name: Any) -> Array:
    """Return the number for each word's digits, or NaN. With no `decimal`, digits such as 1,500 are refused."""
    if decimal is None:
        cause = f"in the column {name!r} may have a decimal comma or a thousands comma; set decimal (--decimal)"
        cells.refuse(matches(digits, ",") & fits(digits, ".") & fits(digits, ","), cause)
        decimal = "."
    bare = pc.replace_substring_regex(pc.if_else(fits(digits, decimal), digits, None), THOUSANDS[decimal], "")
    numbers = pc.replace_substring(bare, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)
