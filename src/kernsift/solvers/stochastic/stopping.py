"""Runs of descent that are watched on held-out rows: how large they are, and where they should have stopped."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernsift.compute.arrays import Array
from kernsift.solvers.stochastic.descent import N_CHECKPOINTS, Checkpoint, Plan, Problem, descend
from kernsift.solvers.stochastic.table import Shape

N_DIMENSIONS = 24
# The two shapes that are tried. Many useless columns need the second, as do days or codes with their own effects.
BENDING, STIFF = Shape(roughness=1.5, levels=0.0), Shape(roughness=0.1, levels=0.01)
RATE = 0.15
STEPS, STEP_ROWS, STEP_GROWTH = 2000, 10_000, 0.4  # the steps for that many rows, and the power by which they grow
LARGE = 100_000  # rows; beyond, the noise of a step matters more than its speed, so batches grow and the rate falls
# A model often grows too sure of itself while it is still improving. So each checkpoint is judged at its best scale.
SCALES = (0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.25, 1.6)
PATIENCE, CLEARLY_WORSE = 5, 1.08  # a run ends this many checkpoints after its best, if its loss is this much higher


class Run(NamedTuple):
    """The checkpoints of a run, and their held-out losses, of shape (checkpoints, scales)."""

    checkpoints: list[Checkpoint]
    losses: Array


class Stop(NamedTuple):
    """Which checkpoint to take, and the scale of its scores."""

    position: int
    scale: float


def make_plan(n_rows: int, n_objects: int, shape: Shape = BENDING) -> Plan:
    """Return the plan for this many rows."""
    n_steps = math.ceil(STEPS * (n_rows / STEP_ROWS) ** STEP_GROWTH)
    excess = max(n_rows / LARGE, 1)
    return Plan(n_objects, N_DIMENSIONS, n_steps, round(math.sqrt(excess)), RATE / excess**STEP_GROWTH, shape)


def usual_objects(n_rows: int) -> int:
    """Return a number of objects beyond which more gain little, on most tables."""
    return 20 + int(1.5 * math.sqrt(n_rows))


def watch(problem: Problem, kept: Array, held: Array, plan: Plan, rng: np.random.Generator) -> Run:
    """Train on the rows `kept` until the end, or until the loss on the rows `held` has clearly turned."""
    design, loss = problem.design[held], problem.loss[held]
    checkpoints, losses = [], []
    for checkpoint in descend(problem, kept, plan, rng):
        deviations = checkpoint.scores(design) - checkpoint.constant
        checkpoints.append(checkpoint)
        losses.append([loss.value(checkpoint.constant + scale * deviations) for scale in SCALES])
        least = np.min(losses, axis=1)
        if len(least) - 1 - least.argmin() > PATIENCE and least[-1] > CLEARLY_WORSE * least.min():
            break
    missing = N_CHECKPOINTS - len(checkpoints)
    return Run(checkpoints + checkpoints[-1:] * missing, np.array(losses + losses[-1:] * missing))


def best_stop(runs: Sequence[Run]) -> Stop:
    """Return the stop with the least loss, summed over runs that held out different rows."""
    total = np.sum([run.losses for run in runs], axis=0)
    position, scale = np.unravel_index(total.argmin(), total.shape)
    return Stop(int(position), float(SCALES[scale]))


def at_stop(run: Run, stop: Stop) -> Checkpoint:
    """Return the run's checkpoint at the stop."""
    return run.checkpoints[stop.position].scaled(stop.scale)
