"""The settings of a run: defaults, validation and descriptions. The Snakefile imports this, so it stays light."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)

from kernsift.baselines import METHODS
from kernsift.baselines.large import LARGE_METHODS
from kernsift.data.catalogue import CATALOGUE


class ConfigError(ValueError):
    """One line that names the key."""


def _nearest(word: str, choices: Any) -> str:
    near = difflib.get_close_matches(word, list(map(str, choices)), 1, cutoff=0.5)
    return f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(map(str, choices))}"


def _one_of(choices: Any) -> AfterValidator:
    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(f"{name!r} is unknown; {_nearest(name, choices)}")
        return name

    return AfterValidator(check)


def _existing(path: str) -> str:
    if not (file := Path(path).expanduser()).is_file():
        others = [other.name for other in file.parent.iterdir()] if file.parent.is_dir() else []
        near = "".join(
            f"; did you mean {str(file.parent / name)!r}?" for name in difflib.get_close_matches(file.name, others, 1)
        )
        raise ValueError(f"there is no file {path!r}{near}")
    return str(file)


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,79}", name) or name.casefold() in ("published", "logs", "report.html"):
        raise ValueError(
            f"{name!r} cannot name a folder; use letters, digits, '_', '.' and '-', and not 'published' or 'logs'"
        )
    return name


def _scheduler(value: str) -> str:
    if value not in ("local", "threads", "slurm") and not re.fullmatch(r"(tcp|tls)://\S+:\d+", value):
        raise ValueError(f"{value!r} is not local, threads, slurm or an address such as tcp://host:8786")
    return value


def _either(word: Any, other: Any) -> Any:
    """A union of a word and something else, whose errors speak only of the one that was given."""
    members = Annotated[word, Tag("*word")] | Annotated[other, Tag("*other")]
    return Annotated[members, Discriminator(lambda value: "*word" if isinstance(value, str) else "*other")]


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


def _quoted(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("YAML reads yes, no, true and false as switches; put the label in quotes")
    return value


def _word_or_number(word: str, **limits: Any) -> Any:
    """YAML reads 1e-3 as a string, so any string but the word is taken as a number."""
    members = Annotated[str, Tag("*word")] | Annotated[Number, Field(**limits), Tag("*other")]
    return Annotated[members, Discriminator(lambda value: "*word" if value == word else "*other")]


File = Annotated[str, AfterValidator(_existing)]
Number = Annotated[float, BeforeValidator(_not_a_switch)]
Whole = Annotated[int, BeforeValidator(_not_a_switch)]
Count = Annotated[Whole, Field(ge=1)]
Positive = Annotated[Number, Field(gt=0)]
Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Named = BeforeValidator(lambda value: {"method": value} if isinstance(value, str) else value)
Gamma: Any = _word_or_number("scale", gt=0)
Selectivity: Any = _word_or_number("cv", ge=0, le=1)
FunctionSelectivity: Any = _word_or_number("auto", ge=0, le=1)
Ridge: Any = _word_or_number("auto", ge=0)


def setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {_nearest(str(key), cls.model_fields)}")
        return given


class Files(Closed):
    """Your own data."""

    train: Annotated[list[File], Listed, Field(min_length=1)] = setting(..., "The file; for matrices, one or more.")
    test: Annotated[list[File], Listed] = setting([], "Test data of the same form. Without it, rows are held out.")
    test_rows: Count | None = setting(None, "Use this many rows at the end of `train` as the test data.")
    format: Literal["auto", "libsvm", "table", "chains", "matrices"] = setting(
        "auto", "`auto` goes by the file's ending."
    )
    task: Literal["auto", "classification", "regression"] = setting(
        "auto", "`auto` is regression if the labels are many numbers."
    )
    label: str | None = setting(None, "Tables: the label column.")
    group: str | None = setting(None, "Tables: rows with one value here stay on one side of a split.")
    identifier: str | None = setting(None, "Tables: the column that names rows in explanations.")
    categorical: Annotated[list[str], Listed] = setting(
        [], "Tables: columns that are categories though they look like numbers."
    )
    text: Annotated[list[str], Listed] = setting([], "Tables: columns of free text.")
    features: list[str] | None = setting(None, "Tables: the columns to use; by default all the others.")
    label_case: Literal["check", "keep", "ignore"] = setting(
        "check", "Whether labels that differ only in case are an error, distinct or one."
    )
    delimiter: str | None = setting(None, "Tables: the separator, if it is not found.")
    quote: str | None = setting(None, "Tables: the quotation mark; empty for none.")
    decimal: Literal[".", ","] | None = setting(
        None, "Tables: the decimal mark. Beside semicolons a comma is understood."
    )
    skip: Annotated[Whole, Field(ge=0)] | None = setting(None, "Tables: lines above the header, if they are not found.")
    header: bool | None = setting(None, "Tables: whether there is a header, if that is not found.")
    encoding: str = setting("utf-8", "Tables: the text encoding, such as `cp1252` or `utf-16`.")
    zero_based: bool | None = setting(None, "libsvm: whether indices start at 0; by default, if `train` uses index 0.")
    labels: File | None = setting(None, "Chains: FASTA of the structure states. Matrices: a label a line.")
    test_labels: File | None = setting(None, "The same for `test`.")


class FunctionSettings(Closed):
    """A comparison function."""

    form: Literal[
        "linear", "polynomial", "rbf", "distance", "squared_distance", "exponential", "inverse_power", "cosine", "edit"
    ] = setting(..., "`cosine` is of TF-IDF vectors, and `edit` is Levenshtein distance; both take one column of text.")
    name: str | None = setting(None, "What tables and figures call it.")
    columns: Annotated[list[int | str], Listed] | None = setting(None, "Names, or positions from 0; by default all.")
    standardise: bool = setting(True, "Whether features are scaled first.")
    gamma: Gamma = setting("scale", "`scale` is one over the summed variance.")
    degree: Annotated[Number, Field(ge=0)] | None = setting(None, "Of `polynomial` (2) and `inverse_power` (1).")


Reference = Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")]
Family = Literal["auto", "protein", "blosum", "thesis"]
OneFunction: Any = _either(Reference, FunctionSettings)
Functions: Any = _either(Family, Annotated[list[OneFunction], Field(min_length=1)])
Data: Any = _either(Annotated[str, _one_of(CATALOGUE)], Files)
FUNCTIONS = "`auto`, `protein`, `blosum`, `thesis`, or a list of functions and `module:function` names."


class Experiment(Closed):
    """Every experiment."""

    name: Annotated[str, AfterValidator(_plain_name)] = setting(..., "Its folder under `results`.")
    kind: str = setting(..., "`sweep`, `large_scale`, `scaling`, `baselines`, `learning_curve` or `matrix_steps`.")


class OnData(Experiment):
    """Every experiment on data."""

    data: Data = setting(..., "A name from the catalogue, or your own data.")
    positive: Annotated[str, BeforeValidator(_quoted)] | None = setting(None, "Set this label against all the others.")
    split_by: Literal["auto", "rows", "groups", "near_duplicates"] = setting(
        "auto", "What stays on one side of a split; `auto` is groups, or else exact copies (in data under 32 MB)."
    )
    test_share: Annotated[Number, Field(gt=0, lt=1)] = setting(0.25, "The share held out, where there is no test data.")
    train_size: Annotated[Whole, Field(ge=2)] | None = setting(
        None, "Train on this many rows. Split by rows, all the rest are tested."
    )


class Sweep(OnData):
    """`kind: sweep`: a relevance machine along its path, and the model that cross-validation picks."""

    kind: Literal["sweep"]
    splits: Count = setting(3, "Random splits, each a job.")
    functions: Functions = setting("auto", FUNCTIONS)
    path: list[Annotated[Number, Field(ge=0, le=1)]] | None = setting(
        None, "The selectivities to show; by default from 1 to past the chosen one.", min_length=1
    )
    mu: list[Annotated[Number, Field(ge=0, lt=1)]] | None = setting(
        None, "Show these values of mu instead, with beta = 1 - mu as in the thesis.", min_length=1
    )
    selectivity: Selectivity = setting("cv", "Of the chosen model.")
    function_selectivity: FunctionSelectivity = setting(
        "auto", "The group term; `auto` drops functions by cross-validation."
    )
    beta: Ridge = setting("auto", "The ridge term; `auto` cross-validates it.")
    C: Positive = setting(1.0, "The weight of the hinge loss.")
    class_weight: Literal["balanced"] | None = setting(None, "`balanced` weighs classes equally.")
    max_objects: Count | None = setting(None, "A budget for the chosen model.")
    max_functions: Count | None = setting(None, "A budget for the chosen model.")
    rule: Literal["best", "one_se"] = setting("best", "`one_se` takes the sparsest model within a standard error.")
    folds: Annotated[Whole, Field(ge=2)] = setting(5, "Of the cross-validation inside each split.")
    memory_mb: Positive | None = setting(None, "Larger work is refused; by default 70% of the machine's memory.")


class LargeMethod(Closed):
    """A method of a `large_scale` experiment: its name alone, or these keys."""

    method: Annotated[str, _one_of(LARGE_METHODS)] = setting(
        ..., ", ".join(f"`{name}`" for name in LARGE_METHODS) + "."
    )
    n_estimators: Count | None = setting(None, "`mean_rule` (8) and `bagging` (10).")
    sample_size: Count | None = setting(None, "`mean_rule` and `subsample` (5,000).")
    subsample_size: Count | None = setting(None, "`mean_rule` (300).")
    sampling: Literal["smart", "random"] | None = setting(None, "`mean_rule` (smart).")
    multiclass: Literal["ovo", "ovr"] | None = setting(None, "`mean_rule` (ovo).")
    max_seconds: Positive | None = setting(None, "`mean_rule`: its time budget.")
    memory_mb: Positive | None = setting(None, "`mean_rule`, `exact` and `streaming`: their memory budget.")
    max_objects: Count | None = setting(None, "`streaming` and `nystroem` (1,000).")
    functions: Functions | None = setting(None, f"`streaming`: {FUNCTIONS}")
    blocks: Count | None = setting(None, "`block_minimisation` (30).")
    sweeps: Count | None = setting(None, "`block_minimisation` (1).")

    @property
    def own(self) -> dict[str, Any]:
        return {key: value for key, value in self if key != "method" and value is not None}

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        if stray := [key for key in self.own if key not in LARGE_METHODS[self.method].settings]:
            raise ValueError(
                f"{self.method} takes no {stray[0]!r}; "
                f"it takes {', '.join(LARGE_METHODS[self.method].settings) or 'nothing'}"
            )
        return self


class Svm(OnData):
    """`large_scale` and `scaling`."""

    kernel: Literal["rbf", "poly", "linear"] = setting("rbf", "Of the SVMs.")
    C: Positive = setting(1.0, "Of the SVMs.")
    gamma: Gamma = setting("scale", "As in scikit-learn.")
    degree: Count = setting(3, "Of `poly`.")
    coef0: Number = setting(0.0, "Of `poly`.")
    class_weight: Literal["balanced"] | None = setting(None, "`balanced` weighs classes equally.")
    standardise: bool | None = setting(None, "Scale features for the SVMs; by default, all but libsvm files.")
    seeds: Count = setting(1, "Repeats of each measurement.")
    time_limit: Positive = setting(3600, "Seconds for each; past it the method shows as over the limit.")
    memory_limit_mb: Positive | None = setting(None, "The same for the anonymous memory of all its processes.")


class LargeScale(Svm):
    """`kind: large_scale`: classifiers on one large file, timed one at a time."""

    kind: Literal["large_scale"]
    methods: list[Annotated[LargeMethod, Named]] = setting(
        ["subsample", "mean_rule", "streaming"], "What to run.", min_length=1, validate_default=True
    )


class Scaling(Svm):
    """`kind: scaling`: the mean rule's speed-up and efficiency."""

    kind: Literal["scaling"]
    workers: list[Count] = setting([1, 2], "Numbers of worker processes.", min_length=1)
    threads: list[Count] = setting([1], "Numbers of threads in each.", min_length=1)
    n_estimators: Count = setting(8, "Samples.")
    sample_size: Count = setting(5000, "Rows in a sample.")
    subsample_size: Count = setting(300, "Rows in a subsample.")


class Baseline(Closed):
    """A method of a `baselines` or `learning_curve` experiment: its name alone, or these keys."""

    method: Annotated[str, _one_of(METHODS)] = setting(..., "A name from the table of baselines.")
    settings: dict[str, Any] = setting({}, "Fixed arguments of the estimator.")
    grid: dict[str, list[Any]] | None = setting(None, "Arguments to tune, in place of the method's own grid.")


class Compared(OnData):
    """`baselines` and `learning_curve`."""

    methods: list[Annotated[Baseline, Named]] = setting(..., "What to run.", min_length=1)
    splits: Count = setting(5, "Random splits, the same for every method.")
    time_limit: Positive = setting(600, "Seconds for each method; past it the method shows as over the limit.")


class Baselines(Compared):
    """`kind: baselines`: methods ranked on the same splits, each tuned inside them."""

    kind: Literal["baselines"]
    folds: Annotated[Whole, Field(ge=2)] = setting(3, "Of the cross-validation inside each split.")


class LearningCurve(Compared):
    """`kind: learning_curve`: quality, time and size against training size, with untuned methods."""

    kind: Literal["learning_curve"]
    sizes: list[Annotated[Whole, Field(ge=4)]] | None = setting(
        None, "Training sizes; by default five, halving from all the rows.", min_length=1
    )


class MatrixSteps(Experiment):
    """`kind: matrix_steps`: a naive product, the OpenCL kernel, the BLAS and Cholesky, against size."""

    kind: Literal["matrix_steps"]
    sizes: list[Count] = setting([128, 256, 512, 1024], "Sides of the square matrices.", min_length=1)


AnyExperiment = Sweep | LargeScale | Scaling | Baselines | LearningCurve | MatrixSteps
KINDS = {get_args(model.model_fields["kind"].annotation)[0]: model for model in get_args(AnyExperiment)}


class Config(Closed):
    """The top level."""

    experiments: list[Annotated[AnyExperiment, Field(discriminator="kind")]] = setting(
        ..., "Your list replaces the demonstration.", min_length=1
    )
    results: Annotated[str, Field(pattern=r"^[^{}]+$")] = setting("results", "The folder to write to.")
    seed: Annotated[Whole, Field(ge=0, lt=2**31)] = setting(0, "Of every split and sample.")
    device: Literal["auto", "cpu", "opencl"] = setting("auto", "Where matrix steps run.")
    scheduler: Annotated[str, AfterValidator(_scheduler)] = setting(
        "local", "For large-scale training: `local`, `threads`, `slurm` or `tcp://host:port`."
    )
    workers: Count | None = setting(None, "Dask workers; by default one for each core of the run.")
    jobqueue: dict[str, Any] = setting({}, "With `scheduler: slurm`, arguments of dask-jobqueue's `SLURMCluster`.")

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        names = [experiment.name.casefold() for experiment in self.experiments]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two experiments are named {repeated[0]!r}")
        return self


def validate(model: Any, given: Any) -> Any:
    """`model(**given)`, or a ConfigError about the first thing that is wrong."""
    try:
        return model.model_validate(given)
    except ValidationError as errors:
        error = errors.errors()[0]
    steps = [step for step in error["loc"] if step not in KINDS and not str(step).startswith("*")]
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    context, found = error.get("ctx", {}), error["input"]
    match error["type"]:
        case "value_error":
            cause = str(context["error"])
        case "missing":
            cause = "this key is required"
        case "union_tag_invalid":
            key, cause = f"{key}.kind", f"{context['tag']!r} is unknown; {_nearest(context['tag'], KINDS)}"
        case "union_tag_not_found":
            key, cause = f"{key}.kind", f"this key is required; choose from {', '.join(KINDS)}"
        case "literal_error":
            choices = re.findall("'([^']*)'", context["expected"])
            cause = f"{found!r} is unknown; {_nearest(str(found), choices)}"
        case _:
            cause = f"{error['msg'][0].lower()}{error['msg'][1:]}, not {found!r:.60}"
    raise ConfigError(f"{key}: {cause}" if key else cause)
