"""Dates and times in their usual spellings, as seconds since 1970 in UTC."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernsift.compute.arrays import Array

DAY = 86_400
YEARS = (1500, 2300)  # beyond them, three numbers are more likely a code
CENTURY_PIVOT = 69  # as in POSIX, 69 is 1969 and 68 is 2068
MONTH_NAMES = "january|february|march|april|may|june|july|august|september|october|november|december"
MONTHS = [name[:3] for name in MONTH_NAMES.split("|")]
MONTH = "|".join([MONTH_NAMES, "sept", *MONTHS])
# Hours east of UTC. Names that stand for several zones, such as CST and IST, are left out.
ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "jst": 9, "est": -5, "edt": -4, "pst": -8, "pdt": -7}
CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?\pZ*(?P<half>[ap]m)? ?"
    rf"(?P<zone>{'|'.join(ZONES)})? ?(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
)
DATE = rf"(?P<first>\d{{1,4}}|{MONTH})[-/., ]+(?P<middle>\d{{1,4}}|{MONTH})(?:[-/., ]+(?P<last>\d{{4}}|\d\d?))?\.?"
MOMENT = rf"^(?:{DATE})?(?:(?:^|t|,? +|, at | at |[:_]){CLOCK})?$"
# Other spellings, each rewritten towards "31 jan 2024 12:00".
REWRITES = [
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", ""),
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"^(\d{4})[_年](\d\d?)[_月](\d\d?)日?", r"\1-\2-\3"),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (rf"^({MONTH})-(\d\d)$", r"\1 1 \2"),  # as Excel shows a month
    (rf"^(\d+)({MONTH})(\d)", r"\1 \2 \3"),
    (r"^([a-z]{3} +\d+) (\d+:.*) (\d{4})$", r"\1 \3 \2"),
    (r"^(\d{4})(\d\d)(\d\d)[t ]?(\d\d):?(\d\d):?(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),
    *((rf"^(\d{{4}})[- ]?q{quarter + 1}$", rf"\1-{3 * quarter + 1}") for quarter in range(4)),
]


def iso_seconds(words: Any) -> Array | None:
    """Return the seconds if all the words are ISO 8601 dates, which is quick to find out."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            words[:1].cast(pa.timestamp("us", zone))  # a cast that fails still visits every word
            return words.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    return None


def seconds_by_order(words: Any, apply_offsets: bool = True) -> dict[str, Array]:
    """Read words as dates, times or both, in each order of day, month and year.

    Parameters
    ----------
    words : pyarrow.Array of str
        The text. A time with no date counts from midnight, and one with no zone is in UTC.
    apply_offsets : bool, default=True
        Whether a time zone that is written moves the time to UTC.

    Returns
    -------
    dict of str to ndarray
        For "dmy", "mdy" and "ymd", the seconds of each word, or NaN. A word that shows its own order, by a month's
        name or by starting with a year of four digits, is the same in all three.
    """
    words = pc.ascii_lower(words)
    for pattern, replacement in REWRITES:
        words = pc.replace_substring_regex(words, pattern, replacement)
    found = pc.extract_regex(words, MOMENT)
    fields = dict(zip((field.name for field in found.type), found.flatten(), strict=True))
    clock = _clock(fields, apply_offsets)
    # With a short year, 1.2.10 or 3-1-12 is more likely a version or a code.
    is_code = pc.match_substring_regex(words, r"^(\d[-. ]\d\d?|\d\d[-. ]\d)[-. ]\d\d?$")
    clock[is_code.to_numpy(zero_copy_only=False)] = np.nan
    return {order: _days(fields, order) * DAY + clock for order in ("dmy", "mdy", "ymd")}


def compact_seconds(numbers: Array) -> Array:
    """Return the seconds of numbers such as 20240131, and NaN for those that are no such date."""
    return days_since_1970(numbers // 10_000, numbers // 100 % 100, numbers % 100) * DAY


def days_since_1970(year: Array, month: Array, day: Array) -> Array:
    """Return the number of each day, or NaN if the calendar has no such day."""
    valid = (year >= YEARS[0]) & (year <= YEARS[1]) & (month >= 1) & (month <= 12) & (day >= 1) & (day % 1 == 0)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).view("M8[M]")
    start, end = (first.astype("M8[D]").view(np.int64) for first in (months, months + 1))
    return np.where(valid & (day <= end - start), start + day - 1, np.nan)


def _days(fields: dict[str, Any], order: str) -> Array:
    """The day of each date. `order` settles only those that do not show their own."""
    parts = [fields[name] for name in ("first", "middle", "last")]
    lengths = np.array([_numbers(pc.utf8_length(part)) for part in parts])
    names = np.array([_numbers(pc.index_in(pc.utf8_slice_codeunits(part, 0, 3), pa.array(MONTHS))) for part in parts])
    named = ~np.isnan(names)
    values = np.where(named, names + 1, [_numbers(pc.if_else(pc.utf8_is_digit(part), part, None)) for part in parts])
    no_day = lengths[2] == 0
    values[2, no_day] = 1
    year_first = (lengths[0] == 4) & ~named[0]
    orders = np.select([year_first, no_day, named[0], named[1]], ["ymd", "myd", "mdy", "dmy"], order)
    rows = np.arange(len(orders))
    at_year, at_month, at_day = (np.strings.find(orders, letter) for letter in "ymd")
    year = values[at_year, rows]
    is_short = (lengths[at_year, rows] == 2) & ~no_day
    year = np.where(is_short, year + np.where(year < CENTURY_PIVOT, 2000, 1900), year)
    days = days_since_1970(year, values[at_month, rows], values[at_day, rows])
    return np.where(lengths[0] == 0, 0, days)


def _clock(fields: dict[str, Any], apply_offsets: bool) -> Array:
    """The seconds since midnight in UTC, or 0 for a date with no time."""

    def number(name: str) -> Array:
        return np.nan_to_num(_numbers(pc.if_else(pc.equal(fields[name], ""), None, fields[name])))

    def choose(name: str, values: dict[str, int]) -> Array:
        positions = pc.index_in(fields[name], pa.array(list(values))).fill_null(-1).to_numpy()
        return np.array([*values.values(), 0])[positions]

    hour = number("hour")
    hour = np.where(choose("half", {"am": 1, "pm": 1}), hour % 12 + choose("half", {"pm": 12}), hour)
    if apply_offsets:
        hour -= choose("zone", ZONES)
        hour -= choose("sign", {"+": 1, "-": -1}) * (number("zone_hour") + number("zone_minute") / 60)
    return np.round(3600 * hour) + 60 * number("minute") + number("second")


def _numbers(array: Any) -> Array:
    return array.cast(pa.float64()).to_numpy(zero_copy_only=False)
