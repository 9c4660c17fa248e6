"""The stage that copies a run's small results to ``published``, which is kept in git."""

import shutil
from pathlib import Path

from kernsift.experiments.dispatch import Context
from kernsift.experiments.save import copy_file

MAX_TABLE_BYTES = 100_000
# These quote the data's own rows, which are not this project's to pass on. So do the models.
UNPUBLISHED = ("near_duplicates.tsv", "fit.tsv", "variates.tsv")


def run(context: Context) -> None:
    """Replace each experiment's published folder."""
    results = Path(context.settings["results"])
    for name in context.settings["experiments"]:
        target = results / "published" / name
        shutil.rmtree(target, ignore_errors=True)
        for path in (results / name).iterdir():
            small_table = path.suffix == ".tsv" and path.stat().st_size < MAX_TABLE_BYTES
            if path.suffix in (".png", ".json") or (small_table and path.name not in UNPUBLISHED):
                copy_file(path, target / path.name)
