"""From an experiment's jobs to its tables, its provenance and its figures."""

import json
import platform
import shutil
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from kernsift.data.files import atomic
from kernsift.experiments.dispatch import Context
from kernsift.experiments.plan import KINDS
from kernsift.experiments.tables import load_jobs, read_tsv, write_tsv

PACKAGES = ("kernsift", "numpy", "scipy", "numba", "scikit-learn", "distributed", "snakemake")


def collect(context: Context, experiment: Any) -> None:
    kind, folder, jobs = KINDS[experiment.kind], context.output.parent, load_jobs(context.inputs)
    gather = getattr(import_module(f"kernsift.experiments.{kind.module}"), f"collect_{experiment.kind}")
    tables, headline, model = gather(experiment, jobs, context.inputs)
    for other in KINDS.values():  # what the experiment left when it was of another kind
        for file in set(other.files) - set(kind.files):
            (folder / file).unlink(missing_ok=True)
    for name in kind.tables:
        write_tsv(folder / f"{name}.tsv", tables[name])
    if model is not None:
        with atomic(folder / "model.npz") as scratch:
            shutil.copyfile(model, scratch)
    else:
        (folder / "model.npz").unlink(missing_ok=True)
    facts = context.inputs[0] / "facts.json"
    record = {
        "headline": headline,
        "experiment": experiment.model_dump(),
        "seed": context.run.seed,
        "data": json.loads(facts.read_text()) if facts.exists() else None,
        "devices": sorted({name for table in jobs.values() if "device" in table for name in table["device"].dropna()}),
        "versions": {"python": platform.python_version(), **{name: version(name) for name in PACKAGES}},
        "hardware": hardware(),
    }
    with atomic(context.output) as scratch:
        scratch.write_text(json.dumps(record, indent=1) + "\n")


def hardware() -> dict[str, Any]:
    processor = platform.processor()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = round(psutil.virtual_memory().total / 2**30)
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": processor,
        "cores": psutil.cpu_count(),
        "memory_gb": memory,
    }


def draw(context: Context, kind: str) -> None:
    from kernsift.figures import FIGURES
    from kernsift.figures.style import styled

    folder = context.output.parent
    tables = {name: read_tsv(folder / f"{name}.tsv") for name in KINDS[kind].tables}
    with styled():
        for name in KINDS[kind].figures:
            figure = FIGURES[name](tables)
            figure.suptitle(folder.name, x=0.01, ha="left", fontweight="bold")
            with atomic(folder / f"{name}.png") as scratch:
                figure.savefig(scratch, format="png", metadata={"Software": None})
