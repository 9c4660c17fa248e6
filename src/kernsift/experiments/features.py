"""The stage that derives a data set's files, and reads its windows or features once for all the jobs that use it."""

import numpy as np

from kernsift.data.catalogue import CATALOGUE
from kernsift.data.derive import derive
from kernsift.experiments.datasets import open_dataset
from kernsift.experiments.dispatch import Context, write_json


def run(context: Context) -> None:
    """Check the data, which also fills the cache with its index, and write what the report says about it."""
    data = context.settings["data"]
    if isinstance(data, str):
        derive(data, context.folder)
    dataset = open_dataset(data, context.folder)
    print(*dataset.train.notices, sep="\n")
    facts = {
        "about": CATALOGUE[data].about if isinstance(data, str) else ", ".join(data["train"]),
        "rows": len(dataset.train),
        "test_rows": None if dataset.test is None else len(dataset.test),
        "features": dataset.train.width,
        "notices": dataset.train.notices,
        "label": dataset.train.layout.get("label"),
        "classes": None if dataset.regression else len(np.unique(dataset.labels)),
    }
    write_json(context.folder / "facts.json", facts)
