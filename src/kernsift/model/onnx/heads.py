"""Each head's answers, in ONNX's operators."""

import numpy as np

from kernsift.model.heads import Head, OutlierScore, Probabilities, Vote
from kernsift.model.onnx.graph import Graph, Tensor, usual_dtype
from kernsift.model.pairwise import COUPLING_MAX_ITER, COUPLING_TOLERANCE, LEAST_PAIR_PROBABILITY


def add_outputs(graph: Graph, head: Head, scores: Tensor) -> None:
    """Declare ``prediction``, or ``label`` followed by ``probabilities`` or, in a model without them, ``scores``."""
    if isinstance(head, OutlierScore):
        graph.output("label", scores.take(0, axis=1).then("Greater", 0.0).then("Where", 1, -1), np.int64)
        graph.output("scores", scores, np.float64, 1)
        return
    if not isinstance(head, Vote):
        graph.output("prediction", scores.take(0, axis=1), np.float64)
        return

    if not isinstance(head, Probabilities):
        _add_label(graph, head, _votes(head, scores))
        graph.output("scores", scores, np.float64, len(head.sides()))
        return
    probabilities = _probabilities(head, scores)
    if head.keep_vote:
        _add_label(graph, head, _votes(head, scores))
    else:
        _add_label(graph, head, probabilities if head.thresholds is None else probabilities / head.thresholds)
    graph.output("probabilities", probabilities, np.float64, len(head.classes))


def _add_label(graph: Graph, head: Vote, preferences: Tensor) -> None:
    labels = graph.constant(head.classes).take(preferences.then("ArgMax", axis=1, keepdims=0), axis=0)
    graph.output("label", labels, usual_dtype(head.classes))


def _by_class(scores: Tensor) -> Tensor:
    """The one score of two classes, beside a zero for the first."""
    return scores * np.array([0.0, 1.0])


def _votes(head: Vote, scores: Tensor) -> Tensor:
    """A value for each class, of which the first largest wins."""
    if len(head.classes) == 2:
        return _by_class(scores)
    if not head.pairwise:
        return scores
    first, second = np.eye(len(head.classes))[np.array(head.sides()).T]
    votes = scores.then("Greater", 0.0).cast(np.float64) @ (first - second) + second.sum(axis=0)
    if not head.break_ties:
        return votes
    margins = scores @ (first - second)
    return votes + margins / (3.0 * (margins.then("Abs") + 1.0))


def _probabilities(head: Probabilities, scores: Tensor) -> Tensor:
    logits = scores * np.asarray(head.slope, float) + np.asarray(head.offset, float)
    if head.pairwise:
        logits = float(head.sharpness) * _couple(logits, len(head.classes)).then("Log")
    elif len(head.classes) == 2:
        logits = _by_class(logits)
    return logits.then("Softmax", axis=1)


def _couple(logits: Tensor, n_classes: int) -> Tensor:
    """`kernsift.model.pairwise.couple`, for all rows at once. A row that has converged takes steps of zero."""
    graph = logits.graph
    within = (0.5 + 0.5 * (0.5 * logits).then("Tanh")).then("Clip", LEAST_PAIR_PROBABILITY, 1 - LEAST_PAIR_PROBABILITY)
    zero = 0.0 * within.take([0], axis=1)
    # r[row, i, j] is the probability of i against j, and 0 where i is j.
    first, second = np.triu_indices(n_classes, 1)
    positions = np.zeros((n_classes, n_classes), np.int64)
    positions[first, second] = 1 + np.arange(len(first))
    positions[second, first] = 1 + len(first) + np.arange(len(first))
    r = graph.side_by_side([zero, within, 1.0 - within]).take(positions, axis=1)
    identity = graph.constant(np.eye(n_classes))
    Q = (r * r).sum(axis=1) * identity - r * r.then("Transpose", perm=[0, 2, 1])

    def update_one_class(step: Tensor, p: Tensor, Qp: Tensor, active: Tensor) -> list[Tensor]:
        i = step.then("Mod", n_classes)
        unit, Q_i = identity.take(i, axis=0), Q.take(i, axis=1)
        excess = (p * Qp).sum(axis=1) - Qp
        converged = excess.then("Abs").then("ReduceMax", [1]).then("Less", COUPLING_TOLERANCE / n_classes)
        active = i.then("Equal", 0).then("And", converged).then("Where", 0.0, active)
        change = active * (excess * unit).sum(axis=1) / (Q_i * unit).sum(axis=1)
        go_on = active.then("ReduceSum", keepdims=0).then("Greater", 0.0)
        return [go_on, (p + change * unit) / (1.0 + change), (Qp + change * Q_i) / (1.0 + change), active]

    start = zero + np.full(n_classes, 1 / n_classes), Q.sum(axis=2, keepdims=False) / float(n_classes), zero + 1.0
    probabilities, _, _ = graph.loop(n_classes * max(COUPLING_MAX_ITER, n_classes), update_one_class, *start)
    return probabilities
