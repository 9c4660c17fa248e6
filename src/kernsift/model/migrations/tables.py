"""Format 1 read every table by one set of rules. Now each column carries its own, and these are format 1's."""

from typing import Any

from kernsift.model.migrations import Stored, upgrades


def _number(name: Any) -> Stored:
    """An ISO date was a number of seconds with its time zone ignored, and 1_000 was a thousand."""
    rules = {"date_order": "ymd", "apply_offsets": False, "digit_separator": "_"}
    return Stored("column", {"name": name, "kind": "number", **rules})


def _category(name: Any) -> Stored:
    return Stored("column", {"name": name, "kind": "category", "matching": "folded"})


@upgrades("Table")
def table_with_encoding(fields: dict[str, Any]) -> Stored:
    numeric = []
    for name in fields.pop("numeric"):
        column = _number(name)
        column.fields["whole_seconds"] = True
        numeric.append(Stored("numeric", {"column": column, "part": "value"}))
    categories = [
        # The counts were not saved. Each category was seen at least twice.
        Stored("categories", {"column": _category(name), "values": values, "counts": [2] * len(values)})
        for name, values in fields.pop("categories")
    ]
    encoding = Stored("encoding", {"numeric": numeric, "categories": categories, "texts": fields.pop("documents")})
    return Stored("table_embedding", {**fields, "encoding": encoding})


@upgrades("Inputs")
def inputs_with_columns(fields: dict[str, Any]) -> Stored:
    """A model that was trained on a data frame kept no record of its columns' kinds, and so gets none here."""
    layout = fields["layout"]
    if layout.get("format") == "table":
        words = layout["categorical"]
        fields["columns"] = [_category(name) if name in words else _number(name) for name in fields["names"]]
    return Stored("inputs", fields)


@upgrades("TfIdf")
def tf_idf_by_its_usual_name(fields: dict[str, Any]) -> Stored:
    fields["idf"] = fields.pop("rarity")
    return Stored("tf_idf", fields)
