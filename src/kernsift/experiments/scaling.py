"""The stage that times the mean rule on one number of workers and threads."""

from kernsift.experiments.dispatch import Context
from kernsift.experiments.job_tables import load_tables, save_tables
from kernsift.experiments.large_scale import run as run_large_scale


def run(context: Context) -> None:
    """Measure it as a large-scale method, and note what was asked for beside what it got."""
    run_large_scale(context)
    pool = context.settings["pool"]
    scores = load_tables(context.folder)["scores"]
    save_tables(context.folder, {"scores": scores.assign(threads=pool["threads"], workers=pool["workers"])})
