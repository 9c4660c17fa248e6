"""Figures of one model's predictions on test rows."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

from kernsift.compute.arrays import Array
from kernsift.figures.style import COLOURS, GREY, panels, short

NUMBERED_CLASSES = 7  # with more, the counts do not fit in the cells of a confusion matrix
NAMED_CLASSES = 26
ROWS_PER_BIN = 20  # the fewest that give a useful share in a calibration curve
MAX_BINS = 10


def diagnostics(
    truth: Array,
    labels: Array,
    classes: Array | None = None,
    ranks: Array | None = None,
    probabilities: Array | None = None,
) -> Figure:
    """Draw a classifier's confusion matrix, ROC, precision-recall and calibration, or a regressor's residuals.

    Parameters
    ----------
    truth, labels : ndarray of shape (n_rows,)
        The true and the predicted class numbers, or values.
    classes : ndarray of shape (n_classes,), optional
        The names of the classes; None for regression.
    ranks, probabilities : ndarray of shape (n_rows, n_classes), optional
        Values that rise with the belief in each class, and the probability of each.
    """
    if classes is None:
        return _residuals(truth, labels)
    figure, (confusion, roc, precision, calibration) = panels(4, width=12, height=3.7)
    _draw_confusion(confusion, truth, labels, classes)
    roc.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
    precision.set(title="precision-recall", xlabel="recall", ylabel="precision")
    calibration.set(title="calibration", xlabel="predicted probability", ylabel="observed share")
    for axes in (roc, precision, calibration):
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8)

    if ranks is None:
        _say(roc, "the model gives only labels")
        _say(precision, "the model gives only labels")
    else:
        for code in _shown_classes(truth, len(classes)):
            is_positive = truth == code
            false_rates, true_rates, _ = roc_curve(is_positive, ranks[:, code])
            roc.plot(false_rates, true_rates, label=f"{short(classes[code], 20)} against the rest")
            precisions, recalls, _ = precision_recall_curve(is_positive, ranks[:, code])
            precision.step(recalls, precisions, where="post")
        figure.legend(*roc.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    if probabilities is None:
        _say(calibration, "the model gives no probabilities")
    else:
        _draw_calibration(calibration, truth, probabilities, len(classes))
    return figure


def _shown_classes(truth: Array, n_classes: int) -> list[int]:
    """The rarer of two classes, or the commonest of many. A curve needs test rows on both sides."""
    counts = np.bincount(truth, minlength=n_classes)[:n_classes]
    codes = [int(counts.argmin())] if n_classes == 2 else sorted(np.argsort(-counts)[: len(COLOURS)])
    return [code for code in codes if 0 < counts[code] < len(truth)]


def _draw_confusion(axes: Any, truth: Array, labels: Array, classes: Array) -> None:
    codes = np.arange(len(classes))
    counts = confusion_matrix(truth, labels, labels=codes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set(title="confusion matrix", xlabel="predicted", ylabel="true")
    axes.grid(False)
    if len(classes) <= NAMED_CLASSES:
        names = [short(name, 12) for name in classes]
        crowded = len(classes) * max(map(len, names)) > 24  # characters that fit side by side
        axes.set_xticks(codes, names, rotation=90 if crowded else 0)
        axes.set_yticks(codes, names)
        axes.tick_params(labelsize=9 if len(classes) <= len(COLOURS) else 6)
    if len(classes) <= NUMBERED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, count, ha="center", va="center", color=colour, fontsize=9 if len(classes) < 5 else 6)


def _draw_calibration(axes: Any, truth: Array, probabilities: Array, n_classes: int) -> None:
    """With two classes, the probability of the rarer one. With more, that of the most probable."""
    if n_classes == 2:
        rarer = int(np.bincount(truth, minlength=2)[:2].argmin())
        happened, chances = truth == rarer, probabilities[:, rarer]
    else:
        happened, chances = truth == probabilities.argmax(axis=1), probabilities.max(axis=1)
        axes.set(xlabel="probability of the likeliest class")
    n_bins = int(np.clip(len(truth) // ROWS_PER_BIN, 2, MAX_BINS))
    observed, predicted = calibration_curve(happened, chances.clip(0, 1), n_bins=n_bins, strategy="quantile")
    axes.plot(predicted, observed, "o-", markersize=3)


def _say(axes: Any, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", transform=axes.transAxes, backgroundcolor="white")


def _residuals(truth: Array, predicted: Array) -> Figure:
    figure, (against, residual, histogram) = panels(3, width=11)
    against.plot(truth, predicted, ".", markersize=4, alpha=0.5)
    against.axline((truth.mean(), truth.mean()), slope=1, color=GREY, linewidth=1)
    against.set(title="predictions", xlabel="observed", ylabel="predicted")
    residual.plot(predicted, truth - predicted, ".", markersize=4, alpha=0.5)
    residual.axhline(0, color=GREY, linewidth=1)
    residual.set(title="residuals", xlabel="predicted", ylabel="observed less predicted")
    histogram.hist(truth - predicted, bins="sqrt")
    histogram.set(title="spread of the residuals", xlabel="observed less predicted", ylabel="test rows")
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator(5))
    return figure
