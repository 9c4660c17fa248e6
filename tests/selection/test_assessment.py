import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss, matthews_corrcoef
from sklearn.svm import SVC

from kernsift.data.sources import ArraySource
from kernsift.fitting.training import Training
from kernsift.model.heads import Number, Probabilities, Vote
from kernsift.model.inputs import Inputs
from kernsift.selection.assessment import HeldOut, assess, choose, is_better, judge, unassessed_head
from kernsift.selection.calibration import calibrate

TWO = np.arange(2)


def training(targets, classes=None, class_weights=None):
    X = np.random.default_rng(1).normal(size=(len(targets), 1))
    weights = np.ones(len(X)) if class_weights is None else class_weights[targets]
    return Training(ArraySource(X), Inputs.describe(X), targets, weights, None, classes, class_weights)


def draw(random, probabilities):
    return (random.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)).sum(axis=1)


@pytest.mark.parametrize("scale", [1e-4, 1.0, 100.0])
def test_a_sigmoid_is_a_logistic_regression_on_the_score(random, scale):
    x = random.normal(size=(20_000, 1))
    codes = (random.random(len(x)) < expit(2 * x[:, 0] - 3)).astype(int)
    scores = scale * x - 1
    found = calibrate(Vote(TWO), scores, codes, np.ones(len(x))).probabilities(scores)
    np.testing.assert_allclose(found, LogisticRegression(C=1e9).fit(x, codes).predict_proba(x), atol=3e-3)


@pytest.mark.parametrize("scheme", ["ovr", "ovo"])
def test_several_classes_get_their_true_probabilities(random, scheme):
    logits = 1.5 * random.normal(size=(8000, 4))
    truth = softmax(logits + [1, 0, 0, -1], axis=1)
    first, second = np.triu_indices(4, 1)
    scores = 0.3 * (logits if scheme == "ovr" else logits[:, first] - logits[:, second])
    head = calibrate(Vote(np.arange(4), scheme), scores, draw(random, truth), np.ones(8000))
    assert np.abs(head.probabilities(scores) - truth).mean() < 0.01


def test_coupled_probabilities_are_sharpened_unless_libsvms_are_asked_for():
    X, y = load_digits(return_X_y=True)
    svm = SVC(decision_function_shape="ovo").fit(X[::3], y[::3])
    data, held_out = training(y[1::3], np.arange(10)), HeldOut(np.arange(599), svm.decision_function(X[1::3]))
    losses = []
    for keep_vote in (False, True):
        head, report = assess(data, held_out, "auto", Vote(np.arange(10), "ovo"), keep_vote)
        losses.append(log_loss(y[2::3], head.probabilities(svm.decision_function(X[2::3]))))
        assert losses[-1] == pytest.approx(report.estimates[0].value, abs=3 * report.estimates[0].error)
    assert losses[0] < 0.8 * losses[1]


def test_calibration_never_reverses_the_ranking_or_trusts_one_class(random):
    scores = random.normal(size=(200, 1))
    reversed_head = calibrate(Vote(TWO), scores, (scores[:, 0] < 0).astype(int), np.ones(200))
    assert 0 < reversed_head.slope[0] < 0.01
    one_sided = calibrate(Probabilities(TWO), scores, np.zeros(200, int), np.ones(200))
    np.testing.assert_allclose(one_sided.probabilities(scores)[:, 1], expit(scores[:, 0]))


@pytest.mark.parametrize(
    ("metric", "oracle"), [("balanced_accuracy", balanced_accuracy_score), ("mcc", matthews_corrcoef)]
)
def test_a_threshold_is_nearly_the_best_and_leaves_the_probabilities(random, metric, oracle):
    scores = 1.5 * random.normal(size=(10_000, 1)) - 4
    codes = (random.random(len(scores)) < expit(scores[:, 0])).astype(int)
    data, held_out = training(codes, TWO), HeldOut(np.arange(len(codes)), scores)
    (head, _), (default, _) = (assess(data, held_out, name, Vote(TWO)) for name in (metric, "auto"))
    best = max(oracle(codes, scores[:, 0] > cut) for cut in np.linspace(-4, 0, 17))
    assert oracle(codes, head.labels(scores)) > best - 0.015 > oracle(codes, default.labels(scores))
    assert np.array_equal(head.probabilities(scores), default.probabilities(scores))
    assert np.array_equal(head.decision(scores) > 0, head.labels(scores))


def test_class_weights_move_the_labels_and_not_the_probabilities(random):
    logits = random.normal(size=(5000, 1)) - 2
    codes = (random.random(5000) < expit(logits[:, 0])).astype(int)
    data, weighted = training(codes, TWO, np.array([1.0, 6.0])), logits + np.log(6)
    head = unassessed_head(data, Probabilities(TWO))
    np.testing.assert_allclose(head.probabilities(weighted)[:, 1], expit(logits[:, 0]))
    assert np.array_equal(head.labels(weighted), weighted[:, 0] > 0)
    head, _ = assess(data, HeldOut(np.arange(5000), weighted), "auto", Probabilities(TWO))
    assert np.abs(head.probabilities(weighted)[:, 1] - expit(logits[:, 0])).mean() < 0.01
    assert np.mean(head.labels(weighted) == (weighted[:, 0] > 0)) > 0.95


def test_the_report_is_the_score_of_fresh_rows(random):
    scores = 2 * random.normal(size=(22_000, 1))
    codes = (random.random(len(scores)) < expit(scores[:, 0])).astype(int)
    head, report = assess(training(codes[:2000], TWO), HeldOut(np.arange(2000), scores[:2000]), "auto", Vote(TWO))
    estimate = report.estimates[0]
    assert abs(estimate.value - log_loss(codes[2000:], head.probabilities(scores[2000:]))) < 2.5 * estimate.error < 0.05
    assert estimate.trivial == pytest.approx(np.log(2), abs=0.002)
    assert report.warning is None


def test_the_luck_of_a_search_on_noise_is_not_reported(random):
    won, reported, warned = [], [], []
    for _ in range(12):
        data, rows = training(random.normal(size=100)), np.arange(100)
        verdicts = [judge(data, rows, 0.3 * random.normal(size=(100, 1)), "r2", Number()) for _ in range(30)]
        winner = verdicts[choose(verdicts)]
        _, report = assess(data, HeldOut(rows, winner.scores, verdicts), "r2", Number())
        won.append(-winner.loss)
        reported.append(report.estimates[0].value)
        warned.append("say nothing" in report.warning)
    assert np.mean(won) > 0  # though every candidate's true R2 is -0.09
    assert np.mean(reported) == pytest.approx(-0.09, abs=0.05)
    assert all(warned)


def test_a_rare_class_that_is_never_predicted_is_named_as_the_cause(random):
    scores = random.normal(size=(5000, 1)) - 4
    codes = (random.random(5000) < expit(scores[:, 0])).astype(int)
    _, report = assess(training(codes, TWO), HeldOut(np.arange(5000), scores), "accuracy", Vote(TWO))
    assert "balanced_accuracy" in report.warning


def test_the_rule_for_better(random):
    y = random.normal(size=500)
    data, noise = training(y), random.normal(size=500)
    poor, good, best = (
        judge(data, np.arange(500), (y + size * noise)[:, None], "mse", Number()) for size in (1, 0.505, 0.5)
    )
    assert is_better(best, good) and is_better(good, poor, errors=2) and not is_better(good, good)
    assert (choose([poor, good, best]), choose([poor, good, best], "one_se")) == (2, 1)
