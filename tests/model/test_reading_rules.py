"""A model of format 1 keeps the reading rules that it was trained with.

The models and their scores were written by kernsift 0.1; never write them again. It read the columns of rows.csv
unlike today: a counter as a feature, times without their zones or calendar parts, categories in any case, 1_12 as 112,
20240131 as a plain number, and amounts, slashed dates and truth values as categories.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kernsift import load_model, open_table

HERE = Path(__file__).parent / "version1" / "reading"
SCORES = json.loads((HERE / "scores.json").read_text())


@pytest.mark.parametrize("name", ["file", "words"], ids=["trained on the file", "trained on a data frame"])
def test_from_a_file(name, command):
    error, printed, _ = command("predict", HERE / f"{name}.npz", HERE / "rows.csv")
    assert error is None
    np.testing.assert_allclose(np.array(printed.split(), float), SCORES[name], atol=1e-7)
    source = open_table(HERE / "rows.csv", date_order="dmy")
    np.testing.assert_allclose(load_model(HERE / f"{name}.npz").predict(source), SCORES[name], atol=1e-7)


def test_from_a_data_frame():
    frame = pd.read_csv(HERE / "rows.csv", keep_default_na=False, dtype={"smokes": str})
    frame["when"] = pd.to_datetime(frame["when"], utc=True, format="ISO8601")
    np.testing.assert_allclose(load_model(HERE / "frame.npz").predict(frame), SCORES["frame"], atol=1e-7)
