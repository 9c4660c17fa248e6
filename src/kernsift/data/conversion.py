"""A table's cells as a matrix of numbers. One column is converted at a time, so the table need not fit in memory."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from kernsift.compute.arrays import Array
from kernsift.data.columns.cells import Cells, matches
from kernsift.data.columns.column import GAP_WORDS, CellError, Column
from kernsift.data.columns.counters import is_reserved
from kernsift.data.columns.inference import Hints, read_column
from kernsift.data.columns.novelty import novelty
from kernsift.data.columns.numbers import plain_numbers
from kernsift.data.files import DataError
from kernsift.data.formats.grid import Grid, TextGrid
from kernsift.data.labels import MOST_CLASSES, likely_task
from kernsift.data.roles import Choices, Roles
from kernsift.data.table_rows import Rows

NO_LABEL = GAP_WORDS - {"none", "-"}  # those two often name a class
ONLY_DIGITS = r"^[-+\d.,eE]+$"


@dataclass
class Contents:
    """What the columns of a converted table's matrix are.

    Attributes
    ----------
    words : list of (pyarrow.Array or None)
        For each column of the matrix, None if it holds numbers. Otherwise it holds positions in these words, or -1.
    features : dict of str to int
        Where each feature is in the matrix.
    roles : dict of str to int
        Where the "label", "group" and "identifier" are, if there are any.
    columns : list of Column
        The rules by which the features were read.
    layout, notices
        As for `RowSource`.
    """

    words: list[Any] = field(default_factory=list)
    features: dict[str, int] = field(default_factory=dict)
    roles: dict[str, int] = field(default_factory=dict)
    columns: list[Column] = field(default_factory=list)
    layout: dict[str, Any] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


class Conversion:
    """Reads a grid into `contents`, and hands each column of the matrix to `write`.

    Parameters
    ----------
    grid : Grid
        The cells.
    choices : Choices
        What the user has said about the columns.
    like : Inputs or None
        A model's inputs, whose rules then apply. With None they are inferred.
    write : callable
        It takes an array with a value for each row.
    scratch : Path or None
        A file for the cells of a large table.
    """

    def __init__(
        self, grid: Grid, choices: Choices, like: Any, write: Callable[[Array], object], scratch: Path | None
    ) -> None:
        self.grid, self.choices, self.write = grid, choices, write
        self.trained: dict[str, Any] = like.layout if like else {}
        self.rules = {str(column.name): column for column in like.columns} if like else {}
        self.roles = roles = Roles(grid, choices, self.trained)
        self.contents = Contents(notices=list(grid.notices))
        self.hints = Hints(
            categorical={*self._listed("categorical"), *grid.categorical},
            text=self._listed("text"),
            keep=self._listed("keep") | set(choices.features or ()),
            decimal=grid.decimal or (self.trained.get("decimal") if isinstance(grid, TextGrid) else None),
            date_order=choices.date_order,
        )
        worded = [name for name, column in self.rules.items() if column.kind != "number"]
        named = map(roles.get, (*self.hints.categorical, *self.hints.text, *worded))
        as_text = {k for k in (roles.label, roles.group, roles.identifier, *roles.ends, *named) if k is not None}
        self.rows = Rows(grid, as_text, scratch, aligned=choices.unlabelled)
        with self.rows.locating():
            self._add_roles()
            if like is not None and like.names:
                self._apply_rules(list(map(str, like.names)))
            else:
                self._infer_features(keep_all=choices.unlabelled or like is not None)
        self._describe()

    def _listed(self, option: str) -> set[str]:
        return {self.roles.names[self.roles.find(name, option)] for name in getattr(self.choices, option)}

    def _store(self, content: Array | Cells) -> int:
        """Add a column to the matrix, and return its place there."""
        self.contents.words.append(content.words if isinstance(content, Cells) else None)
        self.write(content.codes if isinstance(content, Cells) else content)
        return len(self.contents.words) - 1

    def _add_roles(self) -> None:
        roles, places = self.roles, self.contents.roles
        self.rows.refuse_summary()
        if roles.ends:
            roles.choose_end(*(self.rows.cells(k).words[: MOST_CLASSES + 1].to_pylist() for k in roles.ends))
        if roles.label is not None and (labels := self._labels(roles.label)) is not None:
            places["label"] = self._store(labels)
        if roles.group is not None:
            places["group"] = self._store(self._filled(self.rows.cells(roles.group), roles.group))
        if roles.identifier is not None:
            places["identifier"] = self._store(self.rows.cells(roles.identifier))

    def _filled(self, cells: Cells, position: int) -> Cells:
        if (gaps := cells.codes < 0).any():
            cause = f"no value in the column {self.roles.names[position]!r}; fill it in or remove the row"
            raise CellError(int(gaps.argmax()), cause)
        return cells

    def _labels(self, position: int) -> Array | Cells | None:
        """The labels as they are written, or as numbers if they are plainly amounts. None if new rows have none."""
        name, cells = self.roles.names[position], self.rows.cells(position)
        if not self.choices.unlabelled:
            self._filled(cells, position)
        numbers = None
        if name not in (*self.hints.categorical, *self.trained.get("categorical", ())):
            cells = self._without_gaps(cells, name)
            numbers = plain_numbers(cells.words)
        values = cells.codes if numbers is None else cells.by_row(numbers, np.nan)
        self.hints = replace(self.hints, labels=values)
        if not len(cells.words):
            return None
        if numbers is None or cells.codes.min() < 0 or likely_task(numbers, cells.counts) != "regression":
            return cells
        may_be_codes = len(np.unique(numbers)) < len(numbers) <= MOST_CLASSES  # such as 1.1 beside 1.10
        return cells if may_be_codes else values

    def _without_gaps(self, labels: Cells, name: str) -> Cells:
        """Labels with words such as NA as gaps, which only new rows may have, and numbers with a decimal point."""
        measured = matches(labels.without(GAP_WORDS).words[:MOST_CLASSES], ONLY_DIGITS)
        are_numbers = len(measured) > 0 and measured.all()
        gaps = GAP_WORDS if are_numbers else NO_LABEL
        if not self.choices.unlabelled:
            advice = "fill it in, or list the column as categorical (--categorical) if that is a class"
            labels.refuse(labels.among(gaps), f"stands for no value in the column {name!r}; {advice}")
        labels = labels.without(gaps)
        if are_numbers and self.hints.decimal == ",":
            pointed = pc.replace_substring_regex(labels.words, r"\.(\d{3})\b", r"\1")  # thousands
            return replace(labels, words=pc.replace_substring(pointed, ",", "."))
        return labels

    def _infer_features(self, keep_all: bool) -> None:
        roles, choices = self.roles, self.choices
        if choices.features is None:
            # A column with no name and nothing in it comes of a separator at the end of each line.
            names = [roles.names[k] for k in roles.others if k not in roles.blank or len(self.rows.cells(k).words)]
        else:
            names = list(choices.features)
        if not names:
            raise DataError(f"{self.grid.path}: found only one column, {roles.names[0][:60]!r}; set delimiter")
        if keep_all or len(names) == 1:
            unreserved = [name for name in names if not is_reserved(name)]
            self.hints = replace(self.hints, keep={*self.hints.keep, *(unreserved or names[-1:])})
        name_of = self._positions(names)

        def infer(position: int, values: Any) -> tuple[Column, Array | Cells]:
            column, content = read_column(name_of[position], values, self.hints)
            return column, self._checked(content, position)

        found = {column.name: (column, self._store(content)) for column, content in self.rows.map(infer, list(name_of))}
        if all(column.is_set_aside for column, _ in found.values()):  # never the only feature
            self.hints = replace(self.hints, keep=names[-1:])
            ((column, content),) = self.rows.map(infer, list(name_of)[-1:])
            found[column.name] = column, self._store(content)
        used = sum(not column.is_set_aside for column, _ in found.values())
        for column, place in found.values():
            self._adopt(column, place, is_only=used == 1)

    def _checked(self, content: Array | Cells, position: int) -> Array | Cells:
        if isinstance(content, Cells):
            self.grid.check(content, position)
        return content

    def _adopt(self, column: Column, place: int, is_only: bool) -> None:
        contents, name = self.contents, column.name
        if column.kind == "number" and column.note:
            if not is_only:
                word = shlex.quote(name)
                advice = f"set keep (--keep {word}) to use it, or identifier (--identifier {word}) to set it aside"
                raise DataError(f"{self.grid.path}: {column.note}; {advice}")
        elif column.note:
            advice = f"; to use it, set keep (--keep {shlex.quote(name)})" if column.is_set_aside else ""
            contents.notices.append(column.note + advice)
        if column.is_set_aside and "identifier" not in contents.roles:
            contents.roles["identifier"], self.roles.identifier = place, self.roles.get(name)
        # Other names stay among the features, where only a function that asks for them, such as edit distance, looks.
        if not (column.kind == "counter" or (column.is_set_aside and is_reserved(name))):
            contents.features[name] = place
            contents.columns.append(replace(column, note=""))

    def _apply_rules(self, trained: list[str]) -> None:
        """Read a model's features by its rules, and note what is new in them."""
        aside = {name for name, column in self.rules.items() if column.is_set_aside}
        names = [name for name in trained if name not in aside or self.roles.get(name) is not None]
        name_of = self._positions(names)

        def read(position: int, values: Any) -> Array | Cells:
            name = name_of[position]
            if name in self.rules and name not in aside:
                return self._checked(self._by_rule(self.rules[name], values), position)
            return self._checked(self._as_written(name, values), position)

        for name, content in zip(name_of.values(), self.rows.map(read, list(name_of)), strict=True):
            self.contents.features[name] = self._store(content)
            self.contents.notices += novelty(self.rules[name], content) if name in self.rules else []
        self.contents.columns = [self.rules[name] for name in names if name in self.rules]

    def _by_rule(self, column: Column, values: Any) -> Array | Cells:
        if not column.is_numeric:
            return Cells.of(values)
        order = self.choices.date_order if column.kind == "date" else None
        column = replace(column, decimal=self.hints.decimal or column.decimal, date_order=order or column.date_order)
        return column.numbers(values)

    def _as_written(self, name: str, values: Any) -> Array | Cells:
        """A column that has no rule is numbers if it is plainly so, and otherwise left for the model to read."""
        if values.dtype.kind not in "biufmM" and not matches((cells := Cells.of(values)).words, ONLY_DIGITS).all():
            return cells
        with suppress(CellError):
            return Column(name, "number", decimal=self.hints.decimal).numbers(values)
        return Cells.of(values)

    def _positions(self, names: list[str]) -> dict[int, str]:
        positions = {self.roles.find(name, "feature"): name for name in names}
        if self.roles.label in positions:
            name = self.roles.names[self.roles.label]
            raise DataError(f"{self.grid.path}: the label column {name!r} is among the features; set label")
        if len(positions) < len(names):
            twin = next(name for name in names if name not in positions.values())
            raise DataError(f"{self.grid.path}: no feature column {twin!r}, though one differs from it only in case")
        return positions

    def _describe(self) -> None:
        roles, contents = self.roles, self.contents
        label = roles.names[roles.label] if roles.label is not None and "label" in contents.roles else None
        worded = [name for name, place in contents.features.items() if contents.words[place] is not None]
        contents.layout = {
            "format": "table",
            "label": label,
            "identifier": None if roles.identifier is None else roles.names[roles.identifier],
            "categorical": [*worded, label] if label in self.hints.categorical else worded,
            "width": len(roles.names),
            "header": None if roles.named else False,
            "decimal": self.hints.decimal,
        }
