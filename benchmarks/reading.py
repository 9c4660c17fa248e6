"""`open_table(...).read()` beside `pandas.read_csv`, on real tables repeated to a given number of rows.

Each file is new to the cache. Set KERNSIFT_DATA to the folder of public data. A ratio above 1 means that we are faster.
"""

import os
import tempfile
from pathlib import Path

import pandas as pd
from harness import main, row, timed

from kernsift import open_table

# Categories and numbers; measurements; many small whole numbers; dates; many columns with gaps; single letters.
TABLES = ("adult", "house_16h", "coil2000", "bike", "ames", "splice")


def compare(name, rows):
    table = pd.read_csv(Path(os.environ["KERNSIFT_DATA"], "tables", f"{name}.csv.gz"), dtype=str)
    header, *lines = table.to_csv(index=False).splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KERNSIFT_CACHE"] = folder
        path = Path(folder, "table.csv")
        path.write_text(header + "".join((lines * (rows // len(lines) + 1))[:rows]))

        def read():
            path.touch()
            return open_table(path).read()

        ours, peer = timed(read, 3)[0], timed(lambda: pd.read_csv(path), 3)[0]
        megabytes = path.stat().st_size / 1e6
    row(f"{name}, {rows:,} rows", megabytes=megabytes, seconds=ours, pandas=peer, ratio=peer / ours)


def small():
    for name in TABLES:
        compare(name, 1000)


def usual():
    for name in TABLES:
        compare(name, 100_000)


def large():
    for name in TABLES[:4]:
        compare(name, 1_000_000)


if __name__ == "__main__":
    main(small, usual, large)
