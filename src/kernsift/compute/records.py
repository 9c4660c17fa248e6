"""The classes that a model file may hold, each under a tag that outlives the name of its class."""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

CLASS_OF_TAG: dict[str, type] = {}
TAG_OF_CLASS: dict[type, str] = {}


def record(tag: str) -> Callable[[Class], Class]:
    """Let a model file hold instances of a dataclass.

    Every field is saved, except those declared with ``field(metadata={"saved": False})``. The tag and the names of
    the fields are the file format: changing them after a release takes a step in `kernsift.model.migrations`. A new
    field needs none if its default is right for older files.

    Parameters
    ----------
    tag : str
        The name of the record in model files. No two classes share one.

    Returns
    -------
    callable
        A class decorator, to be placed above ``@dataclass``.
    """

    def register(cls: Class) -> Class:
        if tag in CLASS_OF_TAG:
            raise TypeError(f"the tag {tag!r} already belongs to {CLASS_OF_TAG[tag].__name__}")
        CLASS_OF_TAG[tag] = cls
        TAG_OF_CLASS[cls] = tag
        return cls

    return register
