"""The scratch files of a streamed fit. They only save time, so a full or missing cache is no error."""

import shutil
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import dense
from kernsift.compute.cache import cache_folder
from kernsift.compute.points import SPARSE_BELOW
from kernsift.data.files import ABANDONED_AFTER, atomic
from kernsift.data.sources import Objects
from kernsift.fitting.training import Training

UNREADABLE = OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile


@dataclass(frozen=True)
class Scratch:
    """A folder of named sets of arrays. With no folder, nothing is kept."""

    folder: Path | None

    def load_arrays(self, name: str) -> dict[str, Any] | None:
        """Return the arrays that were saved under this name, or None."""
        if self.folder is not None:
            with suppress(*UNREADABLE), np.load(self.folder / f"{name}.npz") as saved:
                return dict(saved)
        return None

    def save_arrays(self, name: str, arrays: dict[str, Any]) -> None:
        """Keep the arrays, if there is room."""
        if self.folder is not None:
            with suppress(OSError), atomic(self.folder / f"{name}.npz", durable=False) as path:
                np.savez(path, **arrays)

    def objects(self, data: Training, block: slice) -> Objects:
        """Return a block's rows. Those of a text file are parsed once, and then read back from a binary copy."""
        if self.folder is None or not data.source.parses_text:
            return data.objects(block)
        name = f"rows-{block.start}-{block.stop}"
        if (saved := self.load_arrays(name)) is not None:
            if "rows" in saved:
                return saved["rows"]
            return sparse.csr_array((saved["data"], saved["indices"], saved["indptr"]), tuple(saved["shape"]))
        rows = data.objects(block)
        if rows.nnz > SPARSE_BELOW * rows.shape[0] * rows.shape[1]:
            rows = dense(rows)
            self.save_arrays(name, {"rows": rows})
        else:
            self.save_arrays(name, {key: getattr(rows, key) for key in ("data", "indices", "indptr", "shape")})
        return rows


@contextmanager
def scratch_folder(key: str | None) -> Iterator[Scratch]:
    """Provide a folder that outlives a run only if the run is killed. Without a key there is none."""
    folder = None
    if key is not None:
        with suppress(OSError):
            folder = cache_folder("passes") / key
            for other in folder.parent.iterdir():
                if time.time() - other.stat().st_mtime > ABANDONED_AFTER:
                    shutil.rmtree(other, ignore_errors=True)
    yield Scratch(folder)
    if folder is not None:
        shutil.rmtree(folder, ignore_errors=True)
