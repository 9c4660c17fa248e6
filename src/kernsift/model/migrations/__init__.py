"""Bring the records of an older model file up to today's format, one version at a time.

A file is first read as a tree of `Stored` records, whose other values are ordinary arrays, lists and dicts. Each
module of this package declares steps with `upgrades`. A step gets the fields of one record, with the records inside
them already upgraded, and returns that record in the next format. Steps name tags and fields, never classes, so they
stay true whatever becomes of the code.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass
class Stored:
    """A record as a file holds it."""

    tag: str
    fields: dict[str, Any]


Step = Callable[[dict[str, Any]], Stored]
STEPS: dict[tuple[int, str], Step] = {}

# Format 1 named each record after its class. Those without a step of their own only change their tag.
TAGS_OF_FORMAT_1 = {
    "Raw": "raw",
    "Standardised": "standardised",
    "Table": "table_embedding",
    "TfIdf": "tf_idf",
    "Window": "window",
    "Form": "form",
    "VectorComparer": "vector_comparer",
    "EditComparer": "edit_comparer",
    "CustomComparer": "custom_comparer",
    "StackComparer": "stack_comparer",
    "Part": "part",
    "Expansion": "expansion",
    "Inputs": "inputs",
}


def upgrades(tag: str, version: int = 1) -> Callable[[Step], Step]:
    """Declare the step that takes the record `tag` from format `version` to the next."""

    def register(step: Step) -> Step:
        STEPS[version, tag] = step
        return step

    return register


def upgrade(tree: Any, version: int) -> Any:
    """Return the contents of a file of format `version` in the next format."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")

    def upgrade_record(tag: str, fields: dict[str, Any]) -> Stored:
        if (version, tag) in STEPS:
            return STEPS[version, tag](fields)
        return Stored(TAGS_OF_FORMAT_1[tag] if version == 1 else tag, fields)

    return map_records(tree, upgrade_record)


def map_records(tree: Any, function: Callable[[str, dict[str, Any]], Any]) -> Any:
    """Replace each `Stored` in a tree by ``function(tag, fields)``, from the leaves up."""
    if isinstance(tree, Stored):
        return function(tree.tag, map_records(tree.fields, function))
    if isinstance(tree, dict):
        return {key: map_records(value, function) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return type(tree)(map_records(item, function) for item in tree)
    return tree
