"""The sections of a config that name a method and give its settings."""

import inspect
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kernsift.baselines.large import LARGE_METHODS, large_method
from kernsift.baselines.references import is_reference, resolve
from kernsift.baselines.table import METHODS, baseline_method
from kernsift.config.data import ABOUT_FUNCTIONS, Functions
from kernsift.config.values import Count, Number, Positive, Section, setting, suggestion


def _method_of(table: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if is_reference(name):
            try:
                kind = resolve(name)
            except ModuleNotFoundError as error:
                raise ValueError(f"{name} cannot be imported: {error}") from None
            if not inspect.isclass(kind) or not all(hasattr(kind, part) for part in ("fit", "predict", "get_params")):
                raise ValueError(f"{name} is not a scikit-learn estimator class, with fit, predict and get_params")
        elif name not in table:
            raise ValueError(f"{name!r} is unknown; {suggestion(name, table)}")
        return name

    return AfterValidator(check)


def _check_arguments(method: str, reference: str, names: Iterable[str]) -> None:
    """Refuse a name that the estimator class does not take. The class is imported only if there is a name."""
    for name in names:
        parameters = inspect.signature(resolve(reference)).parameters
        takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
        if name not in parameters and not takes_any:
            raise ValueError(f"{method} takes no {name!r}; {suggestion(name, parameters)}")


def _exponent_as_number(value: Any) -> Any:
    """YAML reads 1e-3 as a string."""
    if isinstance(value, str) and "e" in value.lower():
        with suppress(ValueError):
            return float(value)
    return value


Argument = Annotated[Any, BeforeValidator(_exponent_as_number)]
Named = BeforeValidator(lambda value: {"method": value} if isinstance(value, str) else value)


class LargeSettings(Section):
    """Settings of the `large_scale` methods.

    Each of these keys can be given to one method. It can also be given to the experiment, and then applies to every
    method that takes it.
    """

    n_estimators: Count | None = setting(None, "The number of SVMs in `mean_rule` (8) and `bagging` (10).")
    sample_size: Count | None = setting(None, "The rows in a sample of `mean_rule` and `subsample` (5,000).")
    subsample_size: Count | None = setting(None, "The rows in a subsample of `mean_rule` (300).")
    sampling: Literal["smart", "random"] | None = setting(None, "How `mean_rule` draws its samples (`smart`).")
    multiclass: Literal["ovo", "ovr"] | None = setting(None, "How `mean_rule` treats several classes (`ovo`).")
    max_seconds: Positive | None = setting(None, "The time budget of `mean_rule`.")
    memory_mb: Positive | None = setting(None, "The memory budget of kernsift's learners.")
    max_objects: Count | None = setting(None, "The most objects that `auto`, `streaming` and `nystroem` may keep.")
    functions: Functions | None = setting(
        None, f"What `streaming` uses in place of a learned function: {ABOUT_FUNCTIONS}"
    )
    epsilon: Annotated[Number, Field(ge=0)] | None = setting(None, "The error that an SVR ignores (0.1).")
    blocks: Count | None = setting(None, "The blocks of `block_minimisation` (30).")
    sweeps: Count | None = setting(None, "The passes of `block_minimisation` (1).")

    def given_settings(self) -> dict[str, Any]:
        """Return those of these settings that have a value."""
        values = self.model_dump(include=set(LargeSettings.model_fields))
        return {key: value for key, value in values.items() if value is not None}


class LargeMethod(LargeSettings):
    """A method of a `large_scale` experiment.

    Give its name alone, or a mapping with these keys and any of the settings above.
    """

    method: Annotated[str, _method_of(LARGE_METHODS)] = setting(
        ...,
        ", ".join(f"`{name}`" for name in LARGE_METHODS) + ", or your own estimator as `module:Class`.",
    )
    settings: dict[str, Argument] = setting({}, "The arguments of `boosting`, or of your own estimator.")

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        about = large_method(self.method)
        given = list(self.given_settings())
        if self.settings:
            given.append("settings")
        for key in given:
            if key not in about.settings:
                raise ValueError(f"{self.method} takes no {key!r}; it takes {', '.join(about.settings) or 'none'}")
        _check_arguments(self.method, str(about.classifier), self.settings)
        return self


class Baseline(Section):
    """A method of a `baselines` or `learning_curve` experiment.

    Give its name alone, or a mapping with these keys.
    """

    method: Annotated[str, _method_of(METHODS)] = setting(
        ...,
        "A name from [the table of baselines](methods.md#baselines), or your own estimator as `module:Class`.",
    )
    settings: dict[str, Argument] = setting({}, "Fixed arguments of the estimator.")
    grid: dict[str, list[Argument]] | None = setting(None, "Arguments to tune, in place of the method's own grid.")

    @model_validator(mode="after")
    def _arguments_exist(self) -> Self:
        _check_arguments(self.method, baseline_method(self.method).reference, [*self.settings, *(self.grid or ())])
        return self
