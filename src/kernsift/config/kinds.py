"""The keys of each kind of experiment."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from kernsift.baselines.large import large_method
from kernsift.baselines.table import baseline_method
from kernsift.config.data import ABOUT_FUNCTIONS, Data, Functions
from kernsift.config.methods import Baseline, LargeMethod, LargeSettings, Named
from kernsift.config.studies import Experiment
from kernsift.config.values import (
    Count,
    Folds,
    Label,
    Listed,
    Number,
    Positive,
    Whole,
    one_of,
    setting,
    words_or_number,
)

METRIC_NAMES = (
    "auto",
    "accuracy",
    "balanced_accuracy",
    "auc",
    "mcc",
    "average_precision",
    "log_loss",
    "mse",
    "r2",
    "mae",
)
METRIC_SYNONYMS = {"roc_auc": "auc", "logloss": "log_loss", "squared_error": "mse", "absolute_error": "mae"}
MetricName = Annotated[str, AfterValidator(lambda name: METRIC_SYNONYMS.get(name, name)), one_of(METRIC_NAMES)]
Cost: Any = words_or_number("cv", gt=0)
Gamma: Any = words_or_number("scale", "cv", gt=0)
Selectivity: Any = words_or_number("cv", ge=0, le=1)
FunctionSelectivity: Any = words_or_number("auto", ge=0, le=1)
Ridge: Any = words_or_number("auto", ge=0)


class OnData(Experiment):
    """Every experiment on data."""

    data: Data = setting(..., "A name from [the catalogue](#the-catalogue), or [your own data](#your-own-data).")
    positive: Label | None = setting(None, "Set this label against all the others.")
    metric: MetricName = setting(
        "auto",
        "What methods are tuned for and compared on: `log_loss`, `auc`, `average_precision`, `accuracy`, "
        "`balanced_accuracy`, `mcc`, `mse` (or `squared_error`), `mae` (or `absolute_error`) or `r2`. "
        "[Studies](studies.md#the-metric) says what `auto` takes.",
    )
    class_weight: Literal["balanced"] | None = setting(None, "`balanced` weighs the classes equally in training.")
    split_by: Literal["auto", "rows", "groups", "near_duplicates"] = setting(
        "auto",
        "What stays on one side of a split. `auto` takes groups, stretches of rows in time order, or exact copies.",
    )
    test_share: Annotated[Number, Field(gt=0, lt=1)] = setting(0.25, "The share held out, where there is no test data.")
    train_size: Annotated[Whole, Field(ge=2)] | None = setting(
        None,
        "Train on this many rows. If the split is by rows, all the other rows are tested.",
    )


class Sweep(OnData):
    """`kind: sweep`.

    A relevance machine along its path from few objects to many, and the model that cross-validation picks.
    """

    kind: Literal["sweep"]
    splits: Count = setting(3, "The number of random splits. Each is a job.")
    functions: Functions = setting("auto", ABOUT_FUNCTIONS)
    path: list[Annotated[Number, Field(ge=0, le=1)]] | None = setting(
        None,
        "The selectivities to show; by default from 1 to past the chosen one.",
        min_length=1,
    )
    mu: list[Annotated[Number, Field(ge=0, lt=1)]] | None = setting(
        None,
        "Show these values of mu instead, with beta = 1 - mu as in the thesis.",
        min_length=1,
    )
    selectivity: Selectivity = setting("cv", "The selectivity of the chosen model.")
    function_selectivity: FunctionSelectivity = setting(
        "auto",
        "The group term; `auto` drops functions by cross-validation.",
    )
    beta: Ridge = setting("auto", "The ridge term; `auto` cross-validates it.")
    loss: Literal["logistic", "hinge"] | None = setting(
        None,
        "The loss for classes: `logistic`, or the thesis's `hinge`. It is `hinge` by default if `mu` is given.",
    )
    C: Positive = setting(1.0, "The weight of the loss for classes.")
    max_objects: Count | None = setting(None, "The most objects that the chosen model may keep.")
    max_functions: Count | None = setting(None, "The most functions that the chosen model may keep.")
    rule: Literal["best", "one_se"] = setting("best", "`one_se` takes the sparsest model within a standard error.")
    folds: Folds = setting(5, "The folds of the cross-validation inside each split.")
    memory_mb: Positive | None = setting(None, "Larger work is refused; by default 70% of the machine's memory.")


class Timed(OnData):
    """`large_scale` and `scaling`."""

    kernel: Literal["rbf", "poly", "linear"] = setting("rbf", "The kernel of the SVMs.")
    C: Cost = setting(1.0, "The SVMs' weight of the loss. `cv` tunes it on the training rows.")
    gamma: Gamma = setting("scale", "The kernel's width, as in scikit-learn. `cv` tunes it on the training rows.")
    degree: Count = setting(3, "The degree of `poly`.")
    coef0: Number = setting(0.0, "The constant of `poly`.")
    standardise: bool | None = setting(
        None,
        "Whether to scale features for the SVMs; by default, all but libsvm files. An SVR's `C` and `epsilon` are then "
        "for a standardised target.",
    )
    seeds: Count = setting(1, "The number of repeats of each measurement.")
    time_limit: Positive = setting(3600, "The seconds for each. Past them, the method shows as over the limit.")
    memory_limit_mb: Positive | None = setting(None, "The same for the anonymous memory of all its processes.")


class LargeScale(Timed, LargeSettings):
    """`kind: large_scale`.

    Classifiers or regressors on one large file, timed one at a time.
    """

    kind: Literal["large_scale"]
    methods: Annotated[list[Annotated[LargeMethod, Named]], Listed] = setting(
        ["subsample", "mean_rule", "streaming"],
        "What to run.",
        min_length=1,
    )

    def unused_keys(self) -> set[str]:
        taken = {key for method in self.methods for key in large_method(method.method).settings}
        return self.given_settings().keys() - taken


class Scaling(Timed):
    """`kind: scaling`.

    The mean rule's speed-up and efficiency.
    """

    kind: Literal["scaling"]
    workers: Annotated[list[Count], Listed] = setting([1, 2], "Numbers of worker processes.", min_length=1)
    threads: Annotated[list[Count], Listed] = setting([1], "Numbers of threads in each.", min_length=1)
    n_estimators: Count = setting(8, "The number of samples.")
    sample_size: Count = setting(5000, "The rows in a sample.")
    subsample_size: Count = setting(300, "The rows in a subsample.")


class Compared(OnData):
    """`baselines` and `learning_curve`."""

    methods: Annotated[list[Annotated[Baseline, Named]], Listed] = setting(..., "What to run.", min_length=1)
    splits: Count = setting(5, "The number of random splits, which are the same for every method.")
    max_objects: Count | None = setting(None, "The most objects that `auto`, `relevance` and `streaming` may keep.")
    C: Cost | None = setting(None, "Fixes C for the SVMs and `logistic`. `cv` tunes it on the training rows.")
    gamma: Gamma | None = setting(None, "The same for the gamma of the RBF SVMs.")
    time_limit: Positive = setting(600, "The seconds for each method. Past them, it shows as over the limit.")

    def given_settings(self) -> dict[str, Any]:
        """Return the settings that go to every method that takes them."""
        return self.model_dump(include={"max_objects", "C", "gamma"}, exclude_none=True)

    def unused_keys(self) -> set[str]:
        taken = {key for method in self.methods for key in baseline_method(method.method).shared}
        return self.given_settings().keys() - taken


class Baselines(Compared):
    """`kind: baselines`.

    Methods ranked on the same splits, each tuned inside them.
    """

    kind: Literal["baselines"]
    folds: Folds = setting(3, "The folds of the cross-validation inside each split.")
    textbook: bool = setting(False, "Whether the report shows Fisher's canonical variates and Cover's probability.")


class LearningCurve(Compared):
    """`kind: learning_curve`.

    Quality, time and size against the number of training rows, with untuned methods.
    """

    kind: Literal["learning_curve"]
    sizes: Annotated[list[Annotated[Whole, Field(ge=4)]], Listed] | None = setting(
        None,
        "The training sizes; by default five, halving from all the rows.",
        min_length=1,
    )


class MatrixSteps(Experiment):
    """`kind: matrix_steps`.

    The time of a naive product, the OpenCL kernel, the BLAS and a Cholesky solve, against the size of the matrices.
    """

    kind: Literal["matrix_steps"]
    sizes: Annotated[list[Count], Listed] = setting(
        [128, 256, 512, 1024],
        "The sides of the square matrices.",
        min_length=1,
    )


AnyExperiment = Sweep | LargeScale | Scaling | Baselines | LearningCurve | MatrixSteps
