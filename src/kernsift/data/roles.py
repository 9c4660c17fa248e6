"""What each column of a table is for: a feature, the label, the group, or the name of the row."""

import difflib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kernsift.data.columns.counters import is_reserved
from kernsift.data.files import DataError
from kernsift.data.formats.grid import Grid
from kernsift.data.formats.header import LABEL_NAMES, NUMBER

PLAIN_LABEL_NAMES = ("label", "target")  # the others name features too: a class of ticket, or the y beside an x
FEW_CLASSES = 30


@dataclass(frozen=True)
class Choices:
    """What the user has said about a table's columns. `open_table` describes each."""

    label: str | None = None
    group: str | None = None
    identifier: str | None = None
    features: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    keep: Sequence[str] = ()
    date_order: str | None = None
    unlabelled: bool = False


class Roles:
    """The positions of a table's columns, by name and by what they are for.

    A column with no name is called column1, column2 and so on, by its place. `layout` is the training file's.

    Attributes
    ----------
    label, group, identifier : int or None
        The label of a table with no header is None until `choose_end` is called.
    others : list of int
        The columns that have none of these roles.
    ends : list of int
        The first and last column, if one of them has yet to be chosen as the label.
    """

    def __init__(self, grid: Grid, choices: Choices, layout: dict[str, Any]) -> None:
        self.path, self.named = grid.path, any(grid.names)
        self.names = [name or f"column{k + 1}" for k, name in enumerate(grid.names)]
        if self.named and not grid.names[0]:
            taken = sum(name.startswith("Unnamed: 0") for name in self.names)
            self.names[0] = f"Unnamed: 0.{taken}" if taken else "Unnamed: 0"  # as pandas calls it
        if not self.named and layout.get("width") == len(self.names) + 1:  # training's columns, less its label
            trained = [*self.names, f"column{layout['width']}"]
            self.names = [name for name in trained if name != layout["label"]][: len(self.names)]
        self._exactly: dict[str, list[int]] = defaultdict(list)
        self._loosely: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(self.names):
            self._exactly[name].append(position)
            self._loosely[name.casefold()].append(position)

        self.label, self.group, self.identifier = (
            self.get(name) if name is None or choices.unlabelled else self.find(name, role)
            for role, name in (("label", choices.label), ("group", choices.group), ("identifier", choices.identifier))
        )
        self.others = [k for k in range(len(self.names)) if k not in (self.label, self.group, self.identifier)]
        self.blank = {k for k in self.others if not grid.names[k] and not any(row[k].strip() for row in grid.top)}
        self.ends: list[int] = []
        candidates = [k for k in self.others if k not in self.blank and not is_reserved(self.names[k])]
        if self.label is None and not choices.unlabelled and candidates:
            if self.named:
                self._set_label(self._by_name(candidates, grid.top))
            else:
                self.ends = [candidates[0], candidates[-1]]

    def get(self, name: str | None) -> int | None:
        """Return the position of a column, or None if there is none of that name."""
        found = [] if name is None else self._exactly.get(name) or self._loosely.get(name.strip().casefold(), [])
        if len(found) > 1:
            raise DataError(f"{self.path}: two columns are named {name!r}")
        return found[0] if found else None

    def find(self, name: str, role: str) -> int:
        """Return the position of a column that must be there. `role` says in the message what it was wanted for."""
        if (position := self.get(name)) is not None:
            return position
        near = difflib.get_close_matches(name, self.names, 1)
        hint = f"the header found is {self.names[:8]}; see skip, delimiter and header"
        raise DataError(f"{self.path}: no {role} column {name!r}; {f'did you mean {near[0]!r}?' if near else hint}")

    def choose_end(self, starts: list[str], ends: list[str]) -> None:
        """Take as the label whichever of `ends` has fewer distinct values, given those of each, or ask."""
        first, last = self.ends
        starts_with_words = not any(map(NUMBER.fullmatch, starts))
        ends_with_counts = 2 < len(ends) <= FEW_CLASSES and all(map(str.isdigit, ends))
        if starts_with_words and ends_with_counts and len(starts) <= FEW_CLASSES:
            raise self._which(first, last)
        if FEW_CLASSES < len(starts) < len(ends) and any("." in word for word in starts):  # two measurements
            raise self._which(first, last)
        self._set_label(first if len(starts) < len(ends) else last)

    def _set_label(self, position: int) -> None:
        self.label = position
        self.others.remove(position)

    def _by_name(self, candidates: list[int], top: list[list[str]]) -> int:
        last = candidates[-1]
        named = [k for k in candidates if self.names[k].casefold() in LABEL_NAMES]
        for preferred in (PLAIN_LABEL_NAMES, ("class", "outcome")):
            named = [k for k in named if self.names[k].casefold() in preferred] or named
        if len(named) > 1:
            raise self._which(named[0], named[-1])
        found = named[0] if named else last
        name = self.names[found].casefold()
        if found == last or name in PLAIN_LABEL_NAMES:
            return found

        def holds_classes(position: int) -> bool:
            cells = [row[position].strip() for row in top]
            return not any(map(NUMBER.fullmatch, cells)) or 4 * len(set(cells)) <= len(cells)

        is_coordinate = name == "y" and "x" in self._loosely and len(candidates) > 2
        leads = found == candidates[0] and holds_classes(found)
        if is_coordinate or (holds_classes(last) and not leads):
            raise self._which(found, last)
        return found

    def _which(self, one: int, other: int) -> DataError:
        names = f"{self.names[one]!r} or {self.names[other]!r}"
        return DataError(f"{self.path}: the label could be {names}; set label (--label) to one of them")
