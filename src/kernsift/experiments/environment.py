"""The conda environment of the workflow's jobs."""

from functools import cache

import yaml

from kernsift.compute.cache import cache_folder
from kernsift.data.files import atomic, digest
from kernsift.experiments import PACKAGE, WORKFLOW


@cache
def conda_environment() -> str:
    """Write the environment's file into the cache, and return its path.

    Snakemake copies that file alone, so the pinned packages are written into it. kernsift itself is not installed
    there. Jobs must run the code whose hash names them, so they import this package through a link to it.
    """
    environment = yaml.safe_load((WORKFLOW / "envs" / "environment.yaml").read_text())
    lines = (WORKFLOW / "envs" / "requirements.txt").read_text().splitlines()
    environment["dependencies"][-1] = {"pip": [line for line in lines if line and not line.startswith("#")]}
    del environment["name"]

    folder = cache_folder("conda") / digest(str(PACKAGE))
    environment["variables"] = {"KERNSIFT_CONDA_PYTHON": "python", "PYTHONPATH": str(folder)}
    file = folder / f"environment-{digest(environment)}.yaml"
    if not file.exists():
        with atomic(folder / "kernsift", durable=False) as link:
            link.symlink_to(PACKAGE)
        with atomic(file) as scratch:
            scratch.write_text(yaml.safe_dump(environment))
    return str(file)
