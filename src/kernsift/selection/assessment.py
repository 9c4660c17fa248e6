"""Judging candidates by their held-out scores, the one rule for "better", and the score that a model reports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.fitting.training import Training
from kernsift.model.heads import Head, Probabilities, Vote
from kernsift.model.held_out import Estimate, HeldOutScore
from kernsift.model.metrics import METRICS, Answers, Metric, deal_blocks, get_metric, jackknife_error, leave_each_out
from kernsift.selection.calibration import calibrate, sharpen
from kernsift.selection.thresholds import choose_thresholds, needs_threshold, undo_class_weights, weights_as_thresholds

PARTS = 5  # of the held-out rows; each is answered by the choice and the calibration that the others make
CLEAR_ERRORS = 2.0  # the standard errors by which a model must beat the trivial answer
FEW_ROWS = 30  # held-out rows, or rows of a class, below which only a large effect can show


@dataclass(frozen=True)
class Verdict:
    """How one candidate did on some held-out rows. All its losses are the metric, signed so that lower is better.

    Attributes
    ----------
    loss : float
    head : Head
        The candidate's head, calibrated and with any thresholds.
    tie_break : float
        The log loss or the squared error, for metrics such as accuracy that often tie.
    without_block, without_part : ndarray
        The loss with each block, or each part, of the rows left out.
    scores, plain_head
        What was judged.
    """

    loss: float
    head: Head
    tie_break: float
    without_block: Array
    without_part: Array
    scores: Array
    plain_head: Head

    @property
    def error(self) -> float:
        """The standard error of the loss."""
        return jackknife_error(self.without_block)


@dataclass(frozen=True)
class HeldOut:
    """The scores of a learner's chosen candidate on rows that it did not train on.

    Attributes
    ----------
    rows : ndarray of shape (n_rows,)
        Row numbers in the training data: one held-out split, or all the folds' held-out rows joined.
    scores : ndarray of shape (n_rows, n_outputs)
    rivals : sequence of Verdict, default=()
        The verdicts on all the candidates of the search, the chosen one too, on these same rows. With them, the
        reported score is not flattered by the luck of the winner.
    """

    rows: Array
    scores: Array
    rivals: Sequence[Verdict] = ()


def judge(data: Training, rows: Array, scores: Array, metric: Metric | str, head: Head) -> Verdict:
    """Calibrate a candidate on held-out rows, and score it there.

    Parameters
    ----------
    data : Training
    rows : ndarray of shape (n_rows,)
        The held-out rows. Verdicts can be compared only if these are the same.
    scores : ndarray of shape (n_rows, n_outputs)
        The candidate's outputs for them.
    metric : Metric or str
    head : Head
        What the outputs mean: `Number`, `Vote` for margins, or `Probabilities` for logits.

    Returns
    -------
    Verdict
    """
    sample = _Sample(data, rows, metric)
    fitted = sample.fit_head(head, scores, slice(None))
    answers = _answers(fitted, scores)
    loss = sample.metric.weighted(sample.truth, answers)
    sign = -1 if sample.metric.greater_is_better else 1
    return Verdict(
        loss=sign * loss(sample.weights),
        head=fitted,
        tie_break=get_metric("auto", data.classes)(sample.truth, answers, sample.weights),
        without_block=sign * leave_each_out(loss, sample.blocks, sample.weights),
        without_part=sign * leave_each_out(loss, sample.parts, sample.weights),
        scores=scores,
        plain_head=head,
    )


def is_better(candidate: Verdict, incumbent: Verdict, errors: float = 0.0) -> bool:
    """Return whether `candidate` beats `incumbent`, by more than `errors` standard errors of their difference.

    Where the metric ties, or has no value on these rows, the log loss or the squared error decides.
    """
    gain = incumbent.loss - candidate.loss
    if errors > 0:
        return bool(gain > errors * jackknife_error(incumbent.without_block - candidate.without_block))
    if gain == 0 or np.isnan(gain):
        return candidate.tie_break < incumbent.tie_break
    return gain > 0


def choose(verdicts: Sequence[Verdict], rule: str = "best") -> int:
    """Return the position of the winner among candidates that are listed from the simplest up.

    The rule "one_se" takes the first that is within a standard error of the best. Any other takes the best.
    """
    best = 0
    for position, verdict in enumerate(verdicts):
        if is_better(verdict, verdicts[best]):
            best = position
    if rule != "one_se":
        return best
    limit = verdicts[best].loss + verdicts[best].error
    return next((position for position, verdict in enumerate(verdicts) if verdict.loss <= limit), best)


def assess(
    data: Training, held_out: HeldOut, metric: Metric | str, head: Head, keep_vote: bool = False
) -> tuple[Head, HeldOutScore]:
    """Return a learner's final head, and the score to report for it.

    The head is calibrated on all the held-out rows. The score must not profit from that, nor from the choice among
    rivals, so each fifth of the rows is answered by the rival, calibration and thresholds that the rest choose.
    `keep_vote` asks for LIBSVM's labels and probabilities, unless the metric needs a threshold.
    """
    sample = _Sample(data, held_out.rows, metric, keep_vote)
    answers = _unflattered_answers(sample, held_out, head)
    familiar = METRICS["r2" if data.classes is None else "accuracy"]
    reported = [sample.metric] if sample.metric is familiar else [sample.metric, familiar]
    estimates = [sample.estimate(each, answers) for each in reported]
    warning = None if sample.beats_trivial(sample.metric, answers) else _likely_cause(sample, answers)
    score = HeldOutScore(estimates, len(np.unique(held_out.rows)), data.units.kind, warning)
    return sample.fit_head(head, held_out.scores, slice(None)), score


def unassessed_head(data: Training, head: Head) -> Head:
    """Return the final head of a learner that held no rows out."""
    if isinstance(head, Probabilities) and head.thresholds is None and data.class_weights is not None:
        return undo_class_weights(head, data.class_weights)
    return head


class _Sample:
    """Held-out rows with their truth and weights, dealt by whole units into blocks and parts."""

    def __init__(self, data: Training, rows: Array, metric: Metric | str, keep_vote: bool = False) -> None:
        self.data = data
        self.metric = metric if isinstance(metric, Metric) else get_metric(metric, data.classes)
        self.keep_vote = keep_vote and not needs_threshold(self.metric)
        self.truth = data.targets[rows]
        self.weights = data.sample_weights(rows)
        self.blocks = deal_blocks(data.units.of(rows))
        self.parts = self.blocks % PARTS

    @cached_property
    def class_shares(self) -> Array:
        sizes = np.bincount(self.data.targets, self.data.sample_weights(slice(None)))
        return sizes / sizes.sum()

    def fit_head(self, head: Head, scores: Array, used: Array | slice) -> Head:
        """Calibrate a classifier's head, and set its thresholds, on the `used` ones among the held-out rows."""
        plain = unassessed_head(self.data, head)
        if not isinstance(plain, Vote):
            return plain
        scores, truth, weights = scores[used], self.truth[used], self.weights[used]
        calibrated = calibrate(plain, scores, truth, weights)
        if self.keep_vote:
            return replace(calibrated, keep_vote=True)
        calibrated = sharpen(calibrated, scores, truth, weights)
        thresholds = None
        if needs_threshold(self.metric) and len(truth):
            probabilities = calibrated.probabilities(scores)
            thresholds = choose_thresholds(self.metric, self.class_shares, probabilities, truth, weights)
        elif self.data.class_weights is not None:
            thresholds = weights_as_thresholds(self.data.class_weights)
        return replace(calibrated, thresholds=thresholds, keep_vote=False)

    def trivial_answers(self, metric: Metric) -> Answers:
        """The best answers that ignore the columns."""
        n_rows = len(self.truth)
        if self.data.classes is not None:
            shares = self.class_shares
            probabilities = np.broadcast_to(shares, (n_rows, len(shares)))
            return Answers(np.full(n_rows, shares.argmax()), probabilities, probabilities)
        targets, weights = self.data.targets, self.data.weights
        if metric.name == "mae":
            return Answers(np.full(n_rows, np.quantile(targets, 0.5, weights=weights, method="inverted_cdf")))
        return Answers(np.full(n_rows, np.average(targets, weights=weights)))

    def estimate(self, metric: Metric, answers: Answers) -> Estimate:
        value = metric.weighted(self.truth, answers)
        error = jackknife_error(leave_each_out(value, self.blocks, self.weights))
        trivial = metric(self.truth, self.trivial_answers(metric), self.weights)
        return Estimate(metric.name, value(self.weights), error, trivial)

    def beats_trivial(self, metric: Metric, answers: Answers) -> bool:
        ours = metric.weighted(self.truth, answers)
        trivial = metric.weighted(self.truth, self.trivial_answers(metric))
        sign = 1 if metric.greater_is_better else -1
        gain = sign * (ours(self.weights) - trivial(self.weights))
        differences = leave_each_out(ours, self.blocks, self.weights) - leave_each_out(
            trivial, self.blocks, self.weights
        )
        return bool(gain > CLEAR_ERRORS * jackknife_error(differences))


def _answers(head: Head, scores: Array) -> Answers:
    if not isinstance(head, Probabilities):
        return Answers(head.labels(scores))
    probabilities = head.probabilities(scores)
    if head.keep_vote:
        return Answers(head.codes(scores), probabilities, probabilities)
    preferences = probabilities if head.thresholds is None else probabilities / head.thresholds
    return Answers(preferences.argmax(axis=1), probabilities, probabilities)


def _unflattered_answers(sample: _Sample, held_out: HeldOut, head: Head) -> Answers:
    """Answer each part of the rows with choices that were made without it."""
    pieces = []
    for part in range(sample.parts.max() + 1):
        scores, plain = held_out.scores, head
        losses = np.array([rival.without_part[part] for rival in held_out.rivals])
        if not np.isnan(losses).all():
            winner = held_out.rivals[int(np.nanargmin(losses))]
            scores, plain = winner.scores, winner.plain_head
        inside = sample.parts == part
        pieces.append(_answers(sample.fit_head(plain, scores, ~inside), scores[inside]))
    original_order = np.argsort(np.argsort(sample.parts, kind="stable"))
    labels = np.concatenate([piece.labels for piece in pieces])[original_order]
    if sample.data.classes is None:
        return Answers(labels)
    probabilities = np.concatenate([np.asarray(piece.probabilities) for piece in pieces])[original_order]
    return Answers(labels, probabilities, probabilities)


def _likely_cause(sample: _Sample, answers: Answers) -> str:
    """Why a model may have failed to beat the trivial answer."""
    data = sample.data
    if sample.metric.name == "accuracy" and sample.beats_trivial(METRICS["log_loss"], answers):
        return (
            "its probabilities are informative, but a rarer class is seldom the most probable one; "
            "the metric balanced_accuracy or mcc sets a threshold for it"
        )
    if len(sample.truth) < FEW_ROWS:
        return f"only {len(sample.truth)} rows could be held out, which is too few to tell"
    if data.classes is not None:
        sizes = np.bincount(sample.truth, minlength=len(data.classes))
        if len(sample.truth) - sizes.max() < FEW_ROWS:
            return "too few rows are outside the commonest class to learn from or to tell"
        if np.median(sizes) < 3:
            return "most classes have only a row or two; the label may be a name or an amount"
    if data.units.kind == "groups":
        return "the columns may say nothing about the label that carries over from one group to another"
    if data.units.kind == "stretches":
        return "the columns may say nothing about the label that carries over from one stretch of rows to another"
    return "the columns may say nothing about the label; check that it is the right column, and lines up with them"
