"""Reading a model file, and giving it back the user's own functions, which a file never holds."""

import os
from dataclasses import replace
from typing import Any

from kernsift.compare.comparers import CustomComparer
from kernsift.compare.functions import Custom, Function, as_functions
from kernsift.model import storage
from kernsift.model.predictor import Model


def read_model(path: str | os.PathLike[str], functions: Any = None, device: str = "auto") -> Model:
    """Read a model, without importing scikit-learn. The parameters are those of `kernsift.load_model`."""
    model = storage.load(path, Model)
    model.device = device
    if not needs_functions(model):
        return model
    given = [] if functions is None or isinstance(functions, str) else as_functions(functions)
    supplied = _by_position(model, given)
    parts = []
    for part in model.expansion.parts:
        if isinstance(part.comparer, CustomComparer):
            function = supplied.get(part.comparer.positions[0])
            if not isinstance(function, Custom):
                names = ", ".join(map(repr, own_function_names(model)))
                raise ValueError(
                    f"{path} was trained with your own {names}: pass functions=[...] (or --function) again"
                )
            part = replace(part, comparer=replace(part.comparer, function=function.function))
        parts.append(part)
    return replace(model, expansion=replace(model.expansion, parts=parts))


def needs_functions(model: Model) -> bool:
    """Return whether the model cannot predict until it is given the user's own functions."""
    comparers = [part.comparer for part in model.expansion.parts]
    return any(isinstance(comparer, CustomComparer) and comparer.function is None for comparer in comparers)


def own_function_names(model: Model) -> list[str]:
    """Return the names of the user's own functions among those that training was given."""
    return [model.expansion.functions[position] for position in model.about.get("custom_functions", [])]


def bare_name(name: str) -> str:
    """Return a function's name without its module."""
    return name.rpartition(":")[2]


def _by_position(model: Model, given: list[Function]) -> dict[int, Function]:
    """Match functions to their positions in training's list. They are either the user's own, or the whole list."""
    positions = model.about.get("custom_functions", [])
    if len(given) != len(positions):
        return dict(enumerate(given)) if len(given) == len(model.expansion.functions) else {}
    by_name = {bare_name(function.label): function for function in given}
    wanted = [bare_name(name) for name in own_function_names(model)]
    if sorted(wanted) == sorted(by_name):
        given = [by_name[name] for name in wanted]
    return dict(zip(positions, given, strict=True))
