import numpy as np
import pytest
from sklearn import metrics

from kernsift.model.metrics import METRICS, Answers, deal_blocks, get_metric, jackknife_error, leave_each_out
from kernsift.model.scoring import score


def predictions(random, n_classes):
    truth = random.integers(n_classes, size=300)
    odds = np.round(random.random((300, n_classes)) + 0.3 * np.eye(n_classes)[truth], 1) + 0.1  # with ties
    return truth, odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_weighted_metrics_of_classes_equal_scikit_learns(random, n_classes):
    truth, probabilities = predictions(random, n_classes)
    guess, weights = probabilities.argmax(axis=1), random.integers(3, size=300) * random.random(300)
    ranked = (np.eye(n_classes)[truth], probabilities) if n_classes > 2 else (truth, probabilities[:, 1])
    wanted = {
        "accuracy": metrics.accuracy_score(truth, guess, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess, sample_weight=weights),
        "mcc": metrics.matthews_corrcoef(truth, guess, sample_weight=weights),
        "auc": metrics.roc_auc_score(*ranked, sample_weight=weights),
        "average_precision": metrics.average_precision_score(*ranked, sample_weight=weights),
        "log_loss": metrics.log_loss(truth, probabilities, sample_weight=weights),
    }
    answers = Answers(guess, probabilities, probabilities)
    assert {name: METRICS[name](truth, answers, weights) for name in wanted} == pytest.approx(wanted)


def test_metrics_of_numbers_equal_scikit_learns(random):
    truth, guess = random.normal(size=(2, 100))
    wanted = {
        "mse": metrics.mean_squared_error(truth, guess),
        "r2": metrics.r2_score(truth, guess),
        "mae": metrics.mean_absolute_error(truth, guess),
    }
    assert score(truth, guess) == pytest.approx(wanted)


def test_the_scorer_takes_labels_and_decision_values():
    truth, guess = np.array(["b", "a", "b", "unknown"]), np.array(["b", "a", "a", "b"])
    found = score(truth, guess, np.array([2.0, -1.0, -0.5, 1.0]), np.array(["a", "b"]))
    assert (found["accuracy"], found["balanced_accuracy"], found["auc"]) == (0.5, 0.5, 0.75)
    assert np.isnan(found["log_loss"])


@pytest.mark.parametrize("copies", [1, 10])
def test_the_standard_error_is_that_of_the_independent_rows(random, copies):
    right = np.repeat(random.random(400) < 0.8, copies).astype(int)
    accuracy = METRICS["accuracy"].weighted(np.ones(len(right), int), Answers(right))
    blocks = deal_blocks(np.repeat(np.arange(400), copies))
    error = jackknife_error(leave_each_out(accuracy, blocks, np.ones(len(right))))
    assert error == pytest.approx(np.sqrt(0.8 * 0.2 / 400), rel=0.25)


def test_a_metric_of_the_other_task_is_refused():
    with pytest.raises(ValueError, match="regression must be auto or one of mse, r2, mae, not 'auc'"):
        get_metric("auc", None)
