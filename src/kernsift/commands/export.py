"""kernsift export"""

from pathlib import Path

from kernsift.commands.opening import blaming, check_output
from kernsift.data.files import DataError
from kernsift.model import storage
from kernsift.model.predictor import Model

FORMAT_OF_ENDING = {".onnx": "onnx", ".model": "libsvm", ".libsvm": "libsvm"}


def export(model: str, file: str, format: str | None) -> None:
    """Write a model for another program."""
    check_output(file, model)
    loaded = storage.load(model, Model)
    format = format or FORMAT_OF_ENDING.get(Path(file).suffix.lower())
    if format is None:
        raise DataError(f"{file}: its ending names no format; use .onnx or .model, or give --format")
    with blaming(model):
        if format == "onnx":
            loaded.export_onnx(file)
        else:
            loaded.export_libsvm(file)
