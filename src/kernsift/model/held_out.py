"""How good a model is: its scores on rows that it was not trained on."""

from dataclasses import dataclass

from kernsift.compute.records import record
from kernsift.model.metrics import METRICS


@record("estimate")
@dataclass(frozen=True)
class Estimate:
    """One metric on held-out rows.

    Attributes
    ----------
    metric : str
        The metric's name.
    value : float
        The model's score.
    error : float
        The standard error of `value`.
    trivial : float
        The score of the trivial answer, which ignores the columns: the classes' shares, or the mean or median.
    """

    metric: str
    value: float
    error: float
    trivial: float

    def __str__(self) -> str:
        title = METRICS[self.metric].title
        return f"{title} {self.value:.4g} +- {self.error:.2g} (trivial answer: {self.trivial:.4g})"


@record("held_out_score")
@dataclass(frozen=True)
class HeldOutScore:
    """A model's quality, estimated during training.

    The estimate comes from models that were trained like this one, but without the rows on which they were scored.

    Attributes
    ----------
    estimates : list of Estimate
        The metric that chose the model comes first. Accuracy or R2 follows it.
    n_rows : int
        The number of rows that were held out.
    split : {"rows", "groups", "copies", "stretches"}
        What was held out whole.
    warning : str or None
        The likely cause, if the model is not clearly better than the trivial answer.

    Examples
    --------
    >>> print(HeldOutScore([Estimate("accuracy", 0.91, 0.012, 0.6)], 500, "groups"))
    accuracy 0.91 +- 0.012 (trivial answer: 0.6), on 500 rows in whole groups
    """

    estimates: list[Estimate]
    n_rows: int
    split: str
    warning: str | None = None

    def __str__(self) -> str:
        manner = {
            "rows": "",
            "groups": " in whole groups",
            "copies": ", with copies kept together",
            "stretches": " in stretches, because neighbouring rows are alike",
        }
        return f"{', '.join(map(str, self.estimates))}, on {self.n_rows:,} rows{manner[self.split]}"
