"""Sentences about a model, which `kernsift fit` and `kernsift inspect` share."""

from collections.abc import Iterable
from typing import Any

from kernsift.compare import Learned, Raw
from kernsift.compare.comparers import StackComparer, VectorComparer
from kernsift.model.predictor import Model

SETTINGS = ("C", "gamma", "selectivity", "beta", "cells")  # those of a model's `about` that are worth showing


def listed(items: Iterable[Any], most: int = 8) -> str:
    """Return the first few items with commas, and the number of the others."""
    words = [str(item) if str(item).isprintable() else repr(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return ", ".join(words)


def choices(model: Model) -> str:
    """Return the learner, its settings and its embeddings."""
    about = model.about
    settings = [f"{name} {about[name]:.4g}" for name in SETTINGS if isinstance(about.get(name), int | float)]
    comparers = [part.comparer for part in model.expansion.parts if isinstance(part.comparer, VectorComparer)]
    embeddings = sorted({f"embedding {type(comparer.embedding).__name__}" for comparer in comparers})
    return ", ".join([about.get("learner", "an unknown learner"), *settings, *embeddings])


def have_moved(model: Model) -> bool:
    """Return whether training moved objects off their rows, so that each is shown by its nearest training row."""
    return any(
        isinstance(getattr(part.comparer, "embedding", None), Learned) and (part.numbers < 0).any()
        for part in model.expansion.parts
    )


def size(model: Model) -> str:
    """Return the numbers of objects, and the functions that compare them."""
    expansion = model.expansion
    functions = dict.fromkeys(expansion.functions[position] for position in expansion.relevant_functions)
    objects = f"{len(expansion.relevant_objects):,} objects"
    if have_moved(model):
        count = sum(int((part.numbers >= 0).sum()) for part in expansion.parts)
        objects = f"{count:,} objects, at or near {len(expansion.relevant_objects):,} training rows"
    return f"{objects}; functions: {listed(functions) or 'none'}"


def quality(model: Model) -> list[tuple[str, str]]:
    """Return the held-out score and any warning, each with its heading."""
    if model.held_out is None:
        return [("held out", "no score, because this model was trained without holding rows out")]
    lines = [("held out", str(model.held_out))]
    if model.held_out.warning:
        lines.append(("warning", f"this model is no better than the trivial answer: {model.held_out.warning}"))
    return lines


def training_rows_held(model: Model) -> str:
    """Return what a reader of the model's file can learn about the training rows."""
    examples = model.examples
    if examples is not None and examples.values is not None:
        return f"the names, labels and values of {len(examples.kept_rows):,} training rows; treat it as you do the data"
    comparers = [part.comparer for part in model.expansion.parts if not isinstance(part.comparer, StackComparer)]
    if not comparers:
        return "no values of training rows" if examples is None else "the names and labels of its objects"
    if all(isinstance(each, VectorComparer) and type(each.embedding) is not Raw for each in comparers):
        return "its objects as vectors, from which their values may be worked out; treat it as you do the data"
    return "the values of its objects, which it needs to predict; treat it as you do the data"
