"""Learn a table, objects and weights together. With z(x) the row's shares of the table's lines,

    f(x) = b + z(x).w + sum_l a_l exp(-||z(x) - c_l||^2),      c_l = z(anchor row l) + offset_l

An object follows its anchor row as the table changes, and its offset lets it move to a better place. The constants
of the schedule were chosen together on sixteen real tables, which docs/methods.md lists.
"""

import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array, Matrix, spans
from kernsift.compute.threads import one_blas_thread, raise_if_cancelled, thread_count
from kernsift.objectives.loss import SmoothLoss
from kernsift.solvers.stochastic.adam import Adam
from kernsift.solvers.stochastic.gaussians import Network, backward, forward
from kernsift.solvers.stochastic.lookup import look_up, spread_back
from kernsift.solvers.stochastic.table import Shape, TableParameters, Tree

CHUNK_ROWS = 256  # a batch is one or more chunks, and a chunk is one thread's work
N_CHECKPOINTS = 20
WARM_UP_STEPS = 50
AVERAGED_SHARE = 0.025  # of a run's steps, over which the iterates are averaged
START_RADIUS = 1.5  # the rows' root mean square distance from their centre
LOGIT_DECAY = 0.002  # as label smoothing does, it keeps separable classes from driving their scores apart for ever
REGRESSION_STRIDE = 0.3  # of the weights; a target of unit spread needs smaller scores than a logit does


class Parameters(NamedTuple):
    """All that descent moves: those of `TableParameters`, and then the offsets, a, w and b."""

    trends: Array
    increments: Array
    log_gates: Array
    log_roughness: Array
    offsets: Array
    weights: Array
    linear: Array
    intercept: Array

    @property
    def of_table(self) -> TableParameters:
        return TableParameters(*self[:4])


# For each group of parameters: its stride, and its weight decay on 10,000 rows. Like a prior, decay weakens with more.
SCHEDULE = {
    "trends": (1.0, 0.015),
    "increments": (1.0, 0.2),
    "log_gates": (0.09, 0.0),
    "log_roughness": (0.09, 0.005),
    "offsets": (0.45, 0.015),
    "weights": (18.0, 0.009),  # the stride is divided by the root of the number of objects
    "linear": (0.18, 0.006),
    "intercept": (0.3, 0.0),
}
DECAY_ROWS, FEWEST_DECAY_ROWS = 10_000, 500


class Problem(NamedTuple):
    """Rows in a piecewise-linear basis, with their loss. `starts` and `knots` are those of the basis."""

    design: Matrix
    starts: Array
    knots: Array
    loss: SmoothLoss

    def of_rows(self, rows: Array) -> "Problem":
        """Return the same problem on some of the rows."""
        return self._replace(design=self.design[rows], loss=self.loss[rows])


@dataclass(frozen=True)
class Plan:
    """The size and the manner of one run.

    Attributes
    ----------
    n_objects, n_dimensions, n_steps : int
        The dimensions are a multiple of eight.
    n_chunks : int
        The batch, in chunks of 256 rows.
    rate : float
        The peak of the learning rate.
    shape : Shape
    """

    n_objects: int
    n_dimensions: int
    n_steps: int
    n_chunks: int
    rate: float
    shape: Shape


class Checkpoint(NamedTuple):
    """The average of the recent iterates. A score is the network's plus `constant`, in the units of the loss."""

    table: Array
    network: Network
    constant: Array

    def scores(self, design: Matrix) -> Array:
        """Return the scores of the rows of a design."""
        blocks = [forward(self.network, design[span] @ self.table).scores for span in spans(design.shape[0], 2048)]
        return np.concatenate(blocks) + self.constant

    def scaled(self, factor: float) -> "Checkpoint":
        """Return the checkpoint whose scores differ from the constant by `factor` times as much."""
        network, single = self.network, np.float32(factor)
        network = network._replace(
            weights=single * network.weights, linear=single * network.linear, intercept=single * network.intercept
        )
        return self._replace(network=network)


def descend(problem: Problem, rows: Array, plan: Plan, rng: np.random.Generator) -> Generator[Checkpoint, None, None]:
    """Train on some rows of a problem, and yield `N_CHECKPOINTS` checkpoints. The caller may stop at any of them.

    The rate rises briefly and then falls along a cosine. Checkpoints are closer together at the start, where small
    data finds its best. The chunks of a batch are summed in order, so the number of threads changes nothing.
    """
    objective = _Objective(problem, rows, plan, rng)
    parameters = objective.start(rng)
    adam = _optimiser(parameters, len(rows), problem.loss)
    batches = _batches(rows, plan.n_chunks, rng)
    stops = plan.n_steps * np.linspace(0, 1, N_CHECKPOINTS + 1)[1:] ** 1.7
    n_threads = min(thread_count(), plan.n_chunks)
    with one_blas_thread(), ThreadPoolExecutor(n_threads) as pool:
        map_chunks: Callable[..., Iterator] = pool.map if n_threads > 1 else map
        for stop in np.ceil(stops).astype(int).tolist():
            for step in range(adam.n_steps + 1, stop + 1):
                raise_if_cancelled()
                rate = plan.rate * min(step / WARM_UP_STEPS, 1) * (1 + math.cos(math.pi * step / plan.n_steps)) / 2
                averaging = min(1 / min(AVERAGED_SHARE * plan.n_steps, (step + 4) / 5), 1)
                adam.step(objective.gradients(parameters, next(batches), map_chunks), rate, averaging)
            yield objective.checkpoint(Parameters(*(average.copy() for average in adam.averages)))


def _optimiser(parameters: Parameters, n_rows: int, loss: SmoothLoss) -> Adam:
    strides = {name: stride for name, (stride, _) in SCHEDULE.items()}
    strides["weights"] /= math.sqrt(len(parameters.weights))
    if loss.is_quadratic:
        strides["weights"] *= REGRESSION_STRIDE
    decays = [decay * DECAY_ROWS / max(n_rows, FEWEST_DECAY_ROWS) for _, decay in SCHEDULE.values()]
    return Adam(parameters, list(strides.values()), decays)


def _batches(rows: Array, n_chunks: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield rows in the shape (chunks, rows of a chunk), passing over all of them in a new order each time."""
    size = min(CHUNK_ROWS, len(rows) // n_chunks)
    n_batches = len(rows) // (size * n_chunks)
    while True:
        yield from rng.permutation(rows)[: n_batches * n_chunks * size].reshape(n_batches, n_chunks, size)


class _Objective:
    """The loss as a function of the parameters. They give scores less the best constant, in a standard unit."""

    def __init__(self, problem: Problem, rows: Array, plan: Plan, rng: np.random.Generator) -> None:
        self.design, self.loss, self.plan = problem.design, problem.loss, plan
        self.entries = problem.design.data, problem.design.indices, problem.design.indptr
        self.tree = Tree.of(problem.design, problem.starts, problem.knots, plan.shape)
        self.constant = self.loss.best_constant()
        own_loss = self.loss[rows]
        self.mean_weight = float(own_loss.weights.mean())
        self.unit = 1.0
        if self.loss.is_quadratic:
            self.unit = math.sqrt(own_loss.value(self.constant[None]) / own_loss.weights.sum())
        # Rows that a constant serves badly, such as those of rare classes, are more likely to become objects.
        chances = np.sqrt(np.abs(own_loss.residuals()).sum(axis=1))
        chances += chances.mean() / 10 or 1.0
        self.anchors = rng.choice(rows, min(plan.n_objects, len(rows)), replace=False, p=chances / chances.sum())

    def start(self, rng: np.random.Generator) -> Parameters:
        """Return a random projection of the trends and the categories, with weights of zero."""
        tree, width, n_outputs = self.tree, self.plan.n_dimensions, self.loss.n_outputs
        n_columns, n_objects = len(tree.starts) - 1, len(self.anchors)
        start = Parameters(
            trends=rng.normal(scale=0.5, size=(2 * n_columns, width)),
            increments=rng.normal(size=(len(tree.slopes), width)) * tree.is_category[:, None],
            log_gates=np.zeros(n_columns),
            log_roughness=np.zeros(n_columns),
            offsets=np.zeros((n_objects, width)),
            weights=np.zeros((n_objects, n_outputs)),
            linear=np.zeros((n_outputs, width)),
            intercept=np.zeros(n_outputs),
        )
        start = Parameters(*(values.astype(np.float32) for values in start))
        vectors = self._look_up(tree.build(start.of_table), rng.integers(len(self.loss), size=CHUNK_ROWS))
        radius = math.sqrt(vectors.var(axis=0, dtype=np.float64).sum()) or 1.0
        self.tree = replace(tree, slopes=tree.slopes * np.float32(START_RADIUS / radius))
        return start

    def gradients(self, parameters: Parameters, batch: Array, map_chunks: Callable[..., Iterator]) -> Parameters:
        """Return the gradient of the batch's loss."""
        table = self.tree.build(parameters.of_table)
        network = self._network(parameters, table)
        chunks = map_chunks(partial(self._chunk_gradients, table, network), batch)
        by_table, by_network = next(chunks)
        for more_by_table, more_by_network in chunks:
            by_table += more_by_table
            by_network = Network(*map(np.add, by_network, more_by_network))
        by_anchors = by_network.objects + by_network.centre / len(self.anchors)
        spread_back(*self.entries, self.anchors, by_anchors, by_table)
        return Parameters(
            *self.tree.gradients(parameters.of_table, by_table),
            offsets=by_network.objects,
            weights=_centred(by_network.weights),
            linear=by_network.linear,
            intercept=by_network.intercept,
        )

    def checkpoint(self, parameters: Parameters) -> Checkpoint:
        table = self.tree.build(parameters.of_table)
        visible = table[: self.design.shape[1]]
        return Checkpoint(visible, self._network(parameters, table), self.constant).scaled(self.unit)

    def _network(self, parameters: Parameters, table: Array) -> Network:
        anchors = self._look_up(table, self.anchors)
        return Network(
            objects=anchors + parameters.offsets,
            weights=_centred(parameters.weights),
            linear=parameters.linear,
            intercept=parameters.intercept,
            centre=_mean(anchors),
        )

    def _chunk_gradients(self, table: Array, network: Network, rows: Array) -> tuple[Array, Network]:
        batch = forward(network, self._look_up(table, rows))
        by_scores = self.loss[rows].gradient(self.constant + self.unit * batch.scores.astype(np.float64))
        by_scores /= self.mean_weight * self.unit or 1.0
        if not self.loss.is_quadratic:
            by_scores += LOGIT_DECAY * batch.scores
        by_vectors, by_network = backward(network, batch, by_scores.astype(np.float32))
        by_table = np.zeros(table.shape, np.float32)
        spread_back(*self.entries, rows, by_vectors, by_table)
        return by_table, by_network

    def _look_up(self, table: Array, rows: Array) -> Array:
        vectors = np.zeros((len(rows), table.shape[1]), np.float32)
        look_up(*self.entries, rows, table, vectors)
        return vectors


def _mean(matrix: Array) -> Array:
    """The mean row. On small matrices a product is several times as fast as `numpy.mean`."""
    return np.full(len(matrix), 1 / len(matrix), np.float32) @ matrix


def _centred(weights: Array) -> Array:
    """Wide Gaussians are nearly equal, so a step in their common weight would swamp all the others."""
    return weights - _mean(weights)
