"""Where the cache is."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """A private folder under `KERNSIFT_CACHE`, or else under the user's cache."""
    root = Path(os.environ.get("KERNSIFT_CACHE") or platformdirs.user_cache_dir("kernsift")).absolute()
    root.mkdir(parents=True, exist_ok=True)
    (root / name).mkdir(mode=0o700, exist_ok=True)
    return root / name
