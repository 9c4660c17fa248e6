"""A whole model as an ONNX graph of standard operators, in double precision."""

import os

from kernsift.data.files import atomic
from kernsift.model.expansion import Expansion
from kernsift.model.heads import Head
from kernsift.model.inputs import Inputs


def write_onnx(path: str | os.PathLike[str], expansion: Expansion, head: Head, inputs: Inputs) -> None:
    """Write the graph, or raise ValueError with the reason why there can be none."""
    try:
        from kernsift.model.onnx.graph import Graph
    except ModuleNotFoundError as error:
        raise RuntimeError(f"export to ONNX needs the package {error.name}: pip install onnx") from None
    from kernsift.model.onnx.columns import Columns
    from kernsift.model.onnx.expansions import expansion_scores
    from kernsift.model.onnx.heads import add_outputs

    graph = Graph()
    add_outputs(graph, head, expansion_scores(expansion, Columns(graph, inputs)))
    metadata = {} if head.classes is None else {"classes": head.classes.tolist()}
    contents = graph.serialised(metadata)
    with atomic(path) as scratch:
        scratch.write_bytes(contents)
