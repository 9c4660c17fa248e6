"""Opening a saved model and the files that it is applied to, as every command does."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kernsift.data.files import DataError
from kernsift.data.reading import open_file
from kernsift.data.sources import RowSource
from kernsift.experiments.functions import own_function
from kernsift.model.loading import bare_name, own_function_names, read_model
from kernsift.model.predictor import Model


def open_model(path: str, references: list[str] | None, device: str = "auto") -> Model:
    """Read a model, with the user's own functions that `references` name as module:function."""
    references = references or []
    model = read_model(path, [own_function(reference) for reference in references] or None, device)
    # A module may move, but a function of another name is a slip that would go unseen.
    given = [bare_name(reference) for reference in references]
    for name in own_function_names(model):
        if given and ":" in name and bare_name(name) not in given:
            raise DataError(f"{path} was trained with {name}, not with {', '.join(references)}")
    return model


def open_new_data(path: str, options: dict[str, Any], model: Model) -> RowSource:
    """Open a file by the rules that the model was trained with."""
    source = open_file([path, *options.get("matrix", ())], options, model.inputs, ends=True)
    print_notices(source.notices)
    return source


def print_notices(notices: Iterable[str]) -> None:
    """Tell the user what a reader noticed, on standard error."""
    for notice in notices:
        print(f"note: {notice}", file=sys.stderr)


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Put a file's name in front of a complaint about its contents."""
    try:
        yield
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"{path}: {error}") from None


def check_output(path: str, *inputs: str | None) -> None:
    """Refuse to write over a file that the command reads."""
    if Path(path).exists() and any(Path(path).samefile(each) for each in inputs if each):
        raise DataError(f"{path}: this file is read by the command, so it will not be overwritten")
