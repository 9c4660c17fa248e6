"""The kinds of value that a config holds, and the base of all its sections."""

import difflib
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)


def suggestion(word: str, choices: Collection[Any]) -> str:
    """Return the end of a message about an unknown word: the nearest choice, or else all of them."""
    names = [str(choice) for choice in choices]
    nearest = difflib.get_close_matches(word, names, n=1, cutoff=0.5)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"


def one_of(choices: Collection[str]) -> AfterValidator:
    """Return a check that a name is among the choices."""

    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(f"{name!r} is unknown; {suggestion(name, choices)}")
        return name

    return AfterValidator(check)


def word_or(word: Any, other: Any) -> Any:
    """Return a union of a word and another type, whose errors speak only of the member that was given."""
    members = Annotated[word, Tag("*word")] | Annotated[other, Tag("*other")]
    return Annotated[members, Discriminator(lambda value: "*word" if isinstance(value, str) else "*other")]


def words_or_number(*words: str, **limits: Any) -> Any:
    """Return a union of some words and a number. YAML reads 1e-3 as a string, so any other string is a number."""
    members = Annotated[str, Tag("*word")] | Annotated[Number, Field(**limits), Tag("*other")]
    return Annotated[members, Discriminator(lambda value: "*word" if value in words else "*other")]


def setting(default: Any, description: str, **limits: Any) -> Any:
    """Declare a key, with the description that the manual shows. A default of ``...`` makes it required."""
    return Field(default, description=description, **limits)


def _existing(path: str) -> str:
    file = Path(path).expanduser()
    if file.is_file():
        return str(file)
    message = f"there is no file {path!r}"
    neighbours = [other.name for other in file.parent.iterdir()] if file.parent.is_dir() else []
    for name in difflib.get_close_matches(file.name, neighbours, n=1):
        message += f"; did you mean {str(file.parent / name)!r}?"
    raise ValueError(message)


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


def _quoted(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("YAML reads yes, no, true and false as switches; put the label in quotes")
    return value


File = Annotated[str, AfterValidator(_existing)]
Label = Annotated[str, BeforeValidator(_quoted)]
Number = Annotated[float, BeforeValidator(_not_a_switch)]
Whole = Annotated[int, BeforeValidator(_not_a_switch)]
Count = Annotated[Whole, Field(ge=1)]
Folds = Annotated[Whole, Field(ge=2)]
Positive = Annotated[Number, Field(gt=0)]
Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class Section(BaseModel):
    """A mapping in a config, which refuses keys that it does not know."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
        validate_default=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}; {suggestion(str(key), cls.model_fields)}")
        return given
