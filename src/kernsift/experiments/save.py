"""The stage that copies an experiment's finished files from the work folder to their usual names."""

import shutil
from pathlib import Path

from kernsift.data.files import atomic
from kernsift.experiments.dispatch import Context, read_json
from kernsift.experiments.jobs import MARK


def run(context: Context) -> None:
    """Replace what an earlier run saved. Files that kernsift did not write are left alone."""
    remove_earlier_run(context.folder)
    for name in context.settings["files"]:
        stage = "figures" if name.endswith(".png") else "tables"
        source = context.work / context.settings[stage] / name
        if source.exists():
            copy_file(source, context.folder / name)
        else:  # a model that this run did not make
            (context.folder / name).unlink(missing_ok=True)


def remove_earlier_run(folder: Path) -> None:
    """Delete the mark of the job that last wrote to a folder, and the files that the mark lists."""
    for mark in folder.glob(f"{MARK}*"):
        for name in read_json(mark)["settings"]["files"]:
            (folder / Path(name).name).unlink(missing_ok=True)
        mark.unlink()


def copy_file(source: Path, target: Path) -> None:
    """Copy a file, whole or not at all."""
    with atomic(target) as scratch:
        shutil.copyfile(source, scratch)
