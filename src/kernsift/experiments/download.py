"""The stage that fetches one of the catalogue's public files into the cache, and checks it."""

from kernsift.data.download import fetch
from kernsift.experiments.dispatch import Context


def run(context: Context) -> None:
    """Fetch the file, unless a good copy is at hand."""
    fetch(context.settings["file"])
