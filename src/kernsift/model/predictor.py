"""A trained model: an expansion, with what turns inputs into objects and scores into answers."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kernsift.compare.comparers import CustomComparer, VectorComparer
from kernsift.compute.arrays import MEGABYTE, Array
from kernsift.compute.devices import choose_backend
from kernsift.compute.progress import progress
from kernsift.compute.records import record
from kernsift.compute.threads import map_threads, thread_count
from kernsift.data.sources import BLOCK_BYTES, RowSource
from kernsift.model import (
    local,  # noqa: F401  (registers its record)
    storage,
)
from kernsift.model.examples import Examples
from kernsift.model.expansion import Expansion, Part
from kernsift.model.heads import Head
from kernsift.model.held_out import HeldOutScore
from kernsift.model.inputs import Inputs
from kernsift.model.libsvm_export import write_libsvm_model

COPIES = 6  # of a block, between reading it and scoring it
BLOCK_WORK = 2e8  # multiplications that are worth a block, and so a thread, of their own
FEWEST_BLOCK_ROWS = 1792  # a smaller block would spend its time on reading the model's objects
LEAST_ROW_BYTES = 64  # as in RowSource.blocks


@record("model")
@dataclass
class Model:
    """Everything that prediction needs, and all that a model file holds. An estimator keeps it as ``model_``.

    Attributes
    ----------
    expansion : Expansion
        The weighted comparisons, which give each row its scores.
    head : Head
        What turns the scores into answers.
    inputs : Inputs
        What the model takes, and how its training file was read.
    about : dict
        The learner, what it chose and what it was trained on, as plain values.
    held_out : HeldOutScore or None
        How well it did on held-out rows.
    examples : Examples or None
        The training rows that explanations show.
    device : {"auto", "cpu", "opencl"}
        Where predictions are computed. It is not saved.
    memory_mb : float
        The memory that prediction may use. It is not saved.
    """

    expansion: Expansion
    head: Head
    inputs: Inputs
    about: dict[str, Any] = field(default_factory=dict)
    held_out: HeldOutScore | None = None
    examples: Examples | None = None
    device: str = field(default="auto", metadata={"saved": False})
    memory_mb: float = field(default=256, metadata={"saved": False})

    @property
    def classes_(self) -> Array | None:
        """The labels of a classifier, or None."""
        return self.head.classes

    def predict(self, X: Any) -> Array:
        """Return a label or a value for each row. X is what training took, or a row source."""
        return np.concatenate(list(self.stream(X, self.head.labels)))

    def decision_function(self, X: Any) -> Array:
        """Return the decision values of each row."""
        return np.concatenate(list(self.stream(X, self.head.decision)))

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class for each row."""
        return np.concatenate(list(self.stream(X, self.head.probabilities)))

    def stream(self, X: Any, finish: Callable[[Array], Any]) -> Iterator[Any]:
        """Yield ``finish(scores)`` for each block of rows in order, within `memory_mb`."""
        source = self.inputs.source(X, self.about.get("learner", "the model"))
        if not len(source):
            return iter([finish(np.zeros((0, len(self.expansion.intercept))))])
        backend = choose_backend(self.device, len(source) * self.expansion.cost)

        def score(block: slice) -> Any:
            objects = self.inputs.conform(source.rows(block))
            return finish(self.expansion.scores(objects, backend))

        on_device = backend.name != "cpu"
        has_user_code = any(isinstance(part.comparer, CustomComparer) for part in self.expansion.parts)
        blocks = self._blocks(source, on_device)
        # A device takes one block at a time, and a user's function may not be safe on threads.
        if on_device or has_user_code or len(blocks) == 1:
            return progress(map(score, blocks), len(blocks), "predicting")
        return progress(map_threads(score, blocks), len(blocks), "predicting")

    def _blocks(self, source: RowSource, on_device: bool) -> list[slice]:
        """A device gets the largest blocks that the budget allows. Threads get many small ones."""
        if len(source) == 1:
            return [slice(0, 1)]
        read_bytes = max(source.row_bytes, LEAST_ROW_BYTES)
        prepared_bytes = max(map(_prepared_row_bytes, self.expansion.parts), default=0)
        row_bytes = read_bytes + prepared_bytes + 8 * len(self.expansion.intercept)
        rows = self.memory_mb * MEGABYTE / COPIES / row_bytes
        if not on_device:
            worthwhile = max(FEWEST_BLOCK_ROWS, BLOCK_WORK / max(self.expansion.cost, 1))
            rows = min(rows / thread_count(), BLOCK_BYTES / row_bytes, worthwhile)
        return source.blocks(rows * read_bytes)

    def explain(self, identifiers: Any = None) -> Any:
        """Return a data frame with a row for each weight. `identifiers` names the training rows, in their order."""
        from kernsift.model.explanations.objects import weight_table  # imports pandas

        return weight_table(self, identifiers)

    def save(self, path: str | os.PathLike[str], examples: bool = True) -> None:
        """Write one file, whole or not at all, with or without the `examples`. A user's function is never saved."""
        storage.save(path, self if examples else replace(self, examples=None))

    def export_onnx(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model in ONNX's standard operators."""
        from kernsift.model.onnx import write_onnx  # imports onnx, which is optional

        write_onnx(path, self.expansion, self.head, self.inputs)

    def export_libsvm(self, path: str | os.PathLike[str]) -> None:
        """Write an SVM in LIBSVM's model format."""
        base = 0 if self.inputs.layout.get("zero_based") else 1
        write_libsvm_model(path, self.expansion, self.head, base, self.about)


def _prepared_row_bytes(part: Part) -> float:
    """The memory of one row, once it is ready to be compared with a part's objects."""
    if isinstance(part.comparer, VectorComparer):
        _, points = part.placed
        return points.nbytes / max(len(points), 1)
    return 8 * len(part.numbers)
