"""Fetching, deriving and checking data, once for all the jobs that use it."""

import json
from typing import Any

import numpy as np

from kernsift.data.catalogue import CATALOGUE
from kernsift.data.derive import derive
from kernsift.data.download import REMOTES, fetch
from kernsift.data.files import atomic
from kernsift.experiments.datasets import open_dataset
from kernsift.experiments.dispatch import Context


def download(context: Context, file: str) -> None:
    fetch(file)
    with atomic(context.output) as scratch:
        scratch.write_text(f"{REMOTES[file].url}\n")


def prepare(context: Context, data: Any) -> None:
    if isinstance(data, str):
        derive(data, context.output)
    dataset = open_dataset(data, context.output)
    facts = {
        "about": CATALOGUE[data].about if isinstance(data, str) else ", ".join(data["train"]),
        "rows": len(dataset.train),
        "test_rows": dataset.test and len(dataset.test),
        "features": dataset.train.width,
        "label": dataset.train.layout.get("label"),
        "classes": None if dataset.regression else len(np.unique(np.asarray(dataset.train.labels))),
    }
    with atomic(context.output / "facts.json") as scratch:
        scratch.write_text(json.dumps(facts))
