"""The keys that every experiment has, and `vary`, which makes a study of it."""

import itertools
import json
import re
from typing import Annotated, Any, NamedTuple, Self, get_args, get_origin

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from kernsift.config.values import Listed, Section, setting, suggestion

RESERVED_NAMES = ("published", "logs", "report.html", "overview.tsv")  # these are in the results folder already
FIXED_KEYS = ("name", "kind", "vary")
IN_STUDY = "cell"  # the context in which one cell is validated
MAX_CELLS = 10_000  # Snakemake needs minutes to plan many more jobs


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,79}", name) or name.casefold() in RESERVED_NAMES:
        raise ValueError(
            f"{name!r} cannot name a folder; use letters, digits, '_', '.' and '-', and not 'published' or 'logs'"
        )
    return name


class Cell(NamedTuple):
    """One combination of a study's varied values.

    Attributes
    ----------
    values : dict
        Each varied key's value, as tables show it.
    experiment : Experiment
        The experiment with those values, and nothing left to vary.
    """

    values: dict[str, Any]
    experiment: Any


class Experiment(Section):
    """Every experiment."""

    name: Annotated[str, AfterValidator(_folder_name)] = setting(..., "The name of its folder under `results`.")
    kind: str = setting(..., "`sweep`, `large_scale`, `scaling`, `baselines`, `learning_curve` or `matrix_steps`.")
    vary: dict[str, Annotated[list[Any], Listed, Field(min_length=1)]] = setting(
        {},
        "A list of values for any of the experiment's other keys. Every combination is a cell of "
        "[a study](studies.md). `data.KEY` varies one key of your own data.",
    )

    @model_validator(mode="before")
    @classmethod
    def _start_from_first_cell(cls, given: Any) -> Any:
        """Take a list of values for a single-valued key as varied, and give each varied key its first value."""
        if not isinstance(given, dict) or not isinstance(given.get("vary", {}), dict):
            return given
        variable = [key for key in cls.model_fields if key not in FIXED_KEYS]
        vary = dict(given.get("vary", {}))
        for key in variable:
            if isinstance(given.get(key), list) and not _takes_list(cls.model_fields[key].annotation):
                vary.setdefault(key, given[key])
        first = {}
        for key, values in vary.items():
            if str(key).partition(".")[0] not in variable:
                raise ValueError(f"vary: {key!r} cannot be varied; {suggestion(str(key), variable)}")
            if values == []:
                raise ValueError(f"vary: {key!r} has no values")
            first[key] = values[0] if isinstance(values, list) else values
        return _with_values(given, first) | {"vary": vary}

    @model_validator(mode="after")
    def _check_every_cell(self, info: ValidationInfo) -> Self:
        if info.context != IN_STUDY:
            unused = set.intersection(*(cell.experiment.unused_keys() for cell in self.cells()))
            if unused:
                raise ValueError(f"none of the methods takes {min(unused)!r}")
        return self

    def unused_keys(self) -> set[str]:
        """Return the keys that were given for the methods, and that none of them takes."""
        return set()

    def cells(self) -> list[Cell]:
        """Return a cell for each combination of the varied values. The last key changes fastest."""
        if not self.vary:
            return [Cell({}, self)]
        combinations = list(itertools.islice(itertools.product(*self.vary.values()), MAX_CELLS + 1))
        if len(combinations) > MAX_CELLS:
            raise ValueError(f"vary: a study can have at most {MAX_CELLS:,} cells")
        fixed = self.model_dump(exclude={"vary"})
        cells = []
        for combination in combinations:
            values = dict(zip(self.vary, combination, strict=True))
            experiment = self.model_validate(_with_values(fixed, values), context=IN_STUDY)
            shown = {key: _shown(value, getattr(experiment, key, value)) for key, value in values.items()}
            cells.append(Cell(shown, experiment))
        if len({repr(cell.values) for cell in cells}) < len(cells):
            raise ValueError("vary: a value is listed twice")
        return cells


def _takes_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(_takes_list(member) for member in get_args(annotation))


def _with_values(settings: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    changed = dict(settings)
    for path in sorted(values):  # so that "data" comes before "data.label"
        key, _, inner = path.partition(".")
        if not inner:
            changed[key] = values[path]
        elif isinstance(changed.get(key), dict):
            changed[key] = changed[key] | {inner: values[path]}
        else:
            raise ValueError(f"vary: {path!r} needs {key} to be a mapping")
    return changed


def _shown(given: Any, validated: Any) -> Any:
    """A number as it was understood, and anything else in few words."""
    if isinstance(validated, int | float) and not isinstance(validated, bool):
        return int(validated) if float(validated).is_integer() else validated
    return describe_value(given)


def describe_value(value: Any) -> str:
    """Return a config's value as a table or a figure shows it.

    Examples
    --------
    >>> describe_value({"train": "mine.csv", "label": "y"})
    'mine.csv (label y)'
    >>> describe_value([{"form": "rbf"}, "mine:gap"])
    'rbf, mine:gap'
    """
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return ", ".join(describe_value(item) for item in value)
    if not isinstance(value, dict):
        return "none" if value is None else json.dumps(value, default=str)
    leading = [key for key in ("train", "method", "form") if key in value]
    details = ", ".join(f"{key} {describe_value(item)}" for key, item in value.items() if key not in leading)
    if not leading:
        return details
    name = describe_value(value[leading[0]])
    return f"{name} ({details})" if details else name
