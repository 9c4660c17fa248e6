"""The top level of a config, and the one-line message for a mistake in it."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, ValidationError, model_validator

from kernsift.config.kinds import AnyExperiment
from kernsift.config.values import Count, Section, Whole, setting, suggestion

KIND_NAMES = [get_args(model.model_fields["kind"].annotation)[0] for model in get_args(AnyExperiment)]


class ConfigError(ValueError):
    """A mistake in a config. The message is one line that names the key."""


def _scheduler(value: str) -> str:
    if value not in ("local", "threads", "slurm") and not re.fullmatch(r"(tcp|tls)://\S+:\d+", value):
        raise ValueError(f"{value!r} is not local, threads, slurm or an address such as tcp://host:8786")
    return value


class Config(Section):
    """The top level."""

    experiments: list[Annotated[AnyExperiment, Field(discriminator="kind")]] = setting(
        ...,
        "Your list replaces the demonstration.",
        min_length=1,
    )
    results: Annotated[str, Field(pattern=r"^[^{}]+$")] = setting("results", "The folder to write to.")
    seed: Annotated[Whole, Field(ge=0, lt=2**31)] = setting(0, "The seed of every split and sample.")
    device: Literal["auto", "cpu", "opencl"] = setting("auto", "Where matrix steps run.")
    scheduler: Annotated[str, AfterValidator(_scheduler)] = setting(
        "local",
        "Where large-scale training runs: `local`, `threads`, `slurm` or `tcp://host:port`.",
    )
    workers: Count | None = setting(None, "The number of Dask workers; by default one for each core of the run.")
    jobqueue: dict[str, Any] = setting({}, "With `scheduler: slurm`, arguments of dask-jobqueue's `SLURMCluster`.")
    wait_seconds: Count = setting(600, "How long to wait for the Dask workers before giving up.")

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        names = [experiment.name.casefold() for experiment in self.experiments]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two experiments are named {name!r}")
        return self


def validate(given: Any) -> Config:
    """Check a config, and fill in its defaults.

    Parameters
    ----------
    given : dict
        The contents of a YAML file.

    Raises
    ------
    ConfigError
        About the first thing that is wrong.

    Examples
    --------
    >>> config = validate({"experiments": [{"name": "a", "kind": "sweep", "data": "digits", "vary": {"C": [1, 10]}}]})
    >>> [cell.values for cell in config.experiments[0].cells()]
    [{'C': 1}, {'C': 10}]
    """
    try:
        return Config.model_validate(given)
    except ValidationError as errors:
        error = errors.errors()[0]
    key = _key(error["loc"])
    if error["type"] in ("union_tag_invalid", "union_tag_not_found"):
        key += ".kind"
    raise ConfigError(f"{key}: {_cause(error)}" if key else _cause(error))


def _key(location: tuple[int | str, ...]) -> str:
    """Pydantic's location of an error, without the tags by which it tells the members of a union apart."""
    steps = [step for step in location if step not in KIND_NAMES and not str(step).startswith("*")]
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")


def _cause(error: Any) -> str:
    context = error.get("ctx", {})
    found = error["input"]
    match error["type"]:
        case "value_error":
            return str(context["error"])
        case "missing":
            return "this key is required"
        case "union_tag_invalid":
            return f"{context['tag']!r} is unknown; {suggestion(context['tag'], KIND_NAMES)}"
        case "union_tag_not_found":
            return f"this key is required; choose from {', '.join(KIND_NAMES)}"
        case "literal_error":
            choices = re.findall("'([^']*)'", context["expected"])
            return f"{found!r} is unknown; {suggestion(str(found), choices)}"
    message = error["msg"]
    return f"{message[0].lower()}{message[1:]}, not {found!r:.60}"
