"""A trained model: an expansion, with what turns inputs into objects and scores into labels."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kernsift.compare.comparers import CustomComparer, VectorComparer
from kernsift.compare.functions import Custom, as_functions
from kernsift.compute.arrays import MEGABYTE, Array
from kernsift.compute.devices import choose_backend
from kernsift.compute.progress import progress
from kernsift.compute.records import record
from kernsift.compute.threads import map_threads, thread_count
from kernsift.data.sources import BLOCK_BYTES, RowSource
from kernsift.model import storage
from kernsift.model.expansion import Expansion
from kernsift.model.heads import Head, Vote
from kernsift.model.held_out import HeldOutScore
from kernsift.model.inputs import Inputs
from kernsift.model.libsvm_export import write_libsvm_model

COPIES = 6  # of a block, between reading it and scoring it
SHARE_ABOVE = 2e8  # multiplications that are worth a block, and so a thread, of their own


@record("model")
@dataclass
class Model:
    expansion: Expansion
    head: Head
    inputs: Inputs
    about: dict[str, Any] = field(default_factory=dict)  # the learner, and what it chose
    held_out: HeldOutScore | None = None
    device: str = field(default="auto", metadata={"saved": False})
    memory_mb: float = field(default=256, metadata={"saved": False})

    @property
    def classes_(self) -> Array | None:
        return self.head.classes

    def predict(self, X: Any) -> Array:
        """X is what training took, or a row source, which is read a block at a time within `memory_mb`."""
        return np.concatenate(list(self.stream(X, self.head.labels)))

    def decision_function(self, X: Any) -> Array:
        return np.concatenate(list(self.stream(X, self.head.decision)))

    def predict_proba(self, X: Any) -> Array:
        return np.concatenate(list(self.stream(X, self.head.probabilities)))

    def stream(self, X: Any, finish: Callable[[Array], Any]) -> Iterator[Any]:
        """`finish(scores)` for each block of rows, in order."""
        source = self.inputs.source(X, self.about.get("learner", "the model"))
        if not len(source):
            return iter([finish(np.zeros((0, len(self.expansion.intercept))))])
        backend = choose_backend(self.device, len(source) * self.expansion.cost)

        def score(block: slice) -> Any:
            return finish(self.expansion.scores(self.inputs.conform(source.rows(block)), backend))

        # A user's function may not be safe on threads, and a device takes one block at a time.
        serial = backend.name != "cpu" or any(isinstance(p.comparer, CustomComparer) for p in self.expansion.parts)
        blocks = self._blocks(source, large=backend.name != "cpu")
        results = map(score, blocks) if serial or len(blocks) == 1 else map_threads(score, blocks)
        return progress(results, len(blocks), "predicting")

    def _blocks(self, source: RowSource, large: bool) -> list[slice]:
        if len(source) == 1:
            return [slice(0, 1)]
        parts = self.expansion.parts
        widest = max(
            (
                p.placed[1].nbytes / len(p.numbers) if isinstance(p.comparer, VectorComparer) else 8 * len(p.numbers)
                for p in parts
            ),
            default=0,
        )
        row_bytes = max(source.row_bytes, 64) + widest + 8 * len(self.expansion.intercept)
        budget = self.memory_mb * MEGABYTE / COPIES
        if not large:
            budget = min(
                budget / thread_count(), BLOCK_BYTES, row_bytes * max(1792, SHARE_ABOVE / max(self.expansion.cost, 1))
            )
        return source.blocks(budget * max(source.row_bytes, 64) / row_bytes)

    def explain(self, identifiers: Any = None) -> Any:
        """A data frame with a row for each weight. `identifiers` names the training rows, in their order."""
        import pandas as pd

        functions, rows, outputs, weights = self.expansion.terms()
        names = rows if identifiers is None else np.asarray(identifiers, object)[rows]
        table = {"object": names, "row": rows, "function": np.array(self.expansion.functions, object)[functions]}
        if isinstance(self.head, Vote):
            classes = self.head.classes
            sides = [
                f"{classes[i]}" + (f" against {classes[j]}" if self.head.pairwise and j else "")
                for i, j in self.head.sides()
            ]
            table["for_class"] = np.array(sides, object)[outputs]
        return pd.DataFrame({**table, "weight": weights}).sort_values(["row", "function"], ignore_index=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all. A user's function is not saved: pass it to `load_model`."""
        storage.save(path, self)

    def export_libsvm(self, path: str | os.PathLike[str]) -> None:
        """Write an SVM in LIBSVM's model format."""
        write_libsvm_model(path, self.expansion, self.head, 0 if self.inputs.layout.get("zero_based") else 1)


def bare_name(name: str) -> str:
    """A function's name without its module."""
    return name.rpartition(":")[2]


def load_model(path: str | os.PathLike[str], functions: Any = None, device: str = "auto") -> Model:
    """Open a saved model. No code in or named by the file is run.

    If training used your own functions, pass them again: the whole list, or just your own. These are matched
    by name if they have the same names as in training, and otherwise by order.
    """
    model = storage.load(path, Model)
    given = [] if functions is None or isinstance(functions, str) else as_functions(functions)
    own = model.about.get("custom_functions", [])
    supplied = dict(enumerate(given)) if len(given) == len(model.expansion.functions) else {}
    if len(given) == len(own):
        supplied = dict(zip(own, given, strict=True))
        by_name = {bare_name(function.label): function for function in given}
        wanted = [bare_name(model.expansion.functions[position]) for position in own]
        if sorted(wanted) == sorted(by_name):
            supplied = {position: by_name[name] for position, name in zip(own, wanted, strict=True)}
    parts = []
    for part in model.expansion.parts:
        if isinstance(part.comparer, CustomComparer):
            function = supplied.get(part.comparer.positions[0])
            if not isinstance(function, Custom):
                names = ", ".join(repr(model.expansion.functions[position]) for position in own)
                raise ValueError(
                    f"{path} was trained with your own {names}: pass functions=[...] (or --function) again"
                )
            part = replace(part, comparer=replace(part.comparer, function=function.function))
        parts.append(part)
    return replace(model, expansion=replace(model.expansion, parts=parts), device=device)
