"""The stage that describes a comparison's data: canonical variates, Cover's probability and near-duplicate texts."""

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from kernsift.baselines.near_duplicates import duplicate_groups, sketch
from kernsift.baselines.separability import cover_probability, simulated_probability
from kernsift.baselines.vectors import Vectors
from kernsift.compute.arrays import Array
from kernsift.data.sources import Subset
from kernsift.experiments.datasets import Dataset, job_dataset
from kernsift.experiments.dispatch import Context
from kernsift.experiments.job_tables import save_tables
from kernsift.experiments.measure import in_memory
from kernsift.experiments.splitting import Splitter, row_texts, sample_rows

SHOWN_ROWS = 2000
SIMULATED_DIMENSIONS = 10
SIMULATED_ROWS = range(10, 45, 6)  # on both sides of twice the dimensions, where the probability falls
SIMULATIONS = 60


def run(context: Context) -> None:
    """Describe the training rows of the first split."""
    seed = context.settings["seed"]
    dataset = job_dataset(context)
    train, _ = Splitter(dataset, context.settings).split(0)
    shown = Subset(train, sample_rows(train, SHOWN_ROWS, dataset.regression, seed))
    objects = in_memory(shown)
    width = Vectors().fit(in_memory(train)).transform(objects).shape[1]
    tables = {
        "variates": _variates(Vectors("few").fit_transform(objects), np.asarray(shown.labels), dataset.regression),
        "separability": _separability(len(train), width, np.random.default_rng(seed)),
        "near_duplicates": _near_duplicates(dataset),
    }
    save_tables(context.folder, tables)


def _variates(vectors: Array, labels: Array, regression: bool) -> pd.DataFrame:
    """Two classes have one canonical variate, and regression none. Principal components of the rest fill in."""
    axes = {}
    rest = vectors - vectors.mean(axis=0)
    if not regression and 1 < len(np.unique(labels)) < len(labels):
        variates = LinearDiscriminantAnalysis().fit_transform(vectors, labels)[:, :2]
        axes = {f"canonical variate {k + 1}": column for k, column in enumerate(variates.T)}
        rest = rest - variates @ np.linalg.lstsq(variates, rest)[0]
    left, lengths, _ = np.linalg.svd(np.pad(rest, ((0, 0), (0, 2))), full_matrices=False)
    axes |= {f"principal component {k + 1}": left[:, k] * lengths[k] for k in range(2 - len(axes))}
    return pd.DataFrame({**axes, "value" if regression else "label": labels})


def _separability(n_rows: int, width: int, rng: np.random.Generator) -> list[dict[str, float]]:
    """Cover's probability for data of this size, and then for small sizes beside a simulation."""
    table = [
        {"dimensions": width, "rows": n_rows, "simulated": np.nan, "probability": cover_probability(n_rows, width)}
    ]
    for rows in SIMULATED_ROWS:
        table.append(
            {
                "dimensions": SIMULATED_DIMENSIONS,
                "rows": rows,
                "simulated": simulated_probability(rows, SIMULATED_DIMENSIONS, SIMULATIONS, rng),
                "probability": cover_probability(rows, SIMULATED_DIMENSIONS),
            }
        )
    return table


def _near_duplicates(dataset: Dataset) -> pd.DataFrame:
    texts = row_texts(dataset)
    if not texts:
        return pd.DataFrame(columns=["group", "object", "label", "text"])
    groups = duplicate_groups(sketch(texts))
    rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    table = {
        "group": groups[rows],
        "object": dataset.train.names(rows),
        "label": dataset.labels[rows],
        "text": [texts[row] for row in rows],
    }
    return pd.DataFrame(table).sort_values("group", kind="stable")
